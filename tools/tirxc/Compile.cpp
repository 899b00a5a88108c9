//===- Compile.cpp - tirxc FILE -------------------------------------------===//

#include "Commands.h"
#include "Depfile.h"
#include "tirx/Driver/LastCompile.h"
#include "tirx/Launch/Files.h"
#include "tirx/Launch/Program.h"
#include "tirx/Manifest/CHeader.h"
#include "tirx/Manifest/Cubin.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <malloc.h>
#include <ranges>
#include <set>
#include <unistd.h>

using namespace tirx::launch;

namespace tirx::tool {
namespace {

using driver::Emit;

struct Format {
  std::string_view name;
  std::string_view extension;
  Emit stage;
};

constexpr auto formats = std::to_array<Format>({
    {"cubin", ".cubin", Emit::Cubin},
    {"fatbin", ".fatbin", Emit::Cubin},
    {"ptx", ".ptx", Emit::Ptx},
    {"llvm", ".ll", Emit::Llvm},
    {"mlir", ".mlir", Emit::Mlir},
    {"ast", ".ast", Emit::Ast},
    {"manifest", ".json", Emit::Manifest},
    {"header", ".h", Emit::Cubin},
});

/// Those that `--arch` lists, each once.
std::set<std::string> listedArchs(const KernelOptions &kernel) {
  std::set<std::string> archs;
  std::string list = kernel.arch.value_or(kernel.source.arch);
  for (auto item : std::views::split(list, ','))
    if (!item.empty())
      archs.emplace(item.begin(), item.end());
  return archs;
}

Format chooseFormat(const CompileCommand &command) {
  std::string extension =
      std::filesystem::path(command.output.value_or("")).extension();
  if (!command.emit && extension.empty())
    return formats[listedArchs(command.kernel).size() > 1 ? 1 : 0];
  for (const Format &format : formats)
    if (command.emit ? *command.emit == format.name
                     : extension == format.extension)
      return format;
  std::string names =
      manifest::commaSeparated(formats, std::mem_fn(&Format::name));
  if (command.emit)
    stop(Status::WrongUsage, "`--emit` takes one of ", names, ", not `",
         *command.emit, "`");
  stop(Status::WrongUsage, "the extension `", extension,
       "` does not say what to write; add `--emit` with one of ", names);
}

std::string chooseOutput(const CompileCommand &command, const Format &format) {
  bool isBinary = format.name == "cubin" || format.name == "fatbin";
  std::filesystem::path source = command.kernel.source.path;
  std::string output = command.output.value_or(
      isBinary ? source.filename().replace_extension(format.extension) : "-");
  if (output.empty())
    stop(Status::WrongUsage, "`-o` needs the name of a file");
  if (output == "-" && isBinary && ::isatty(STDOUT_FILENO))
    stop(Status::WrongUsage, "a ", format.name,
         " cannot be shown on a terminal");
  if (output == "-" && command.depfile)
    stop(Status::WrongUsage, "`--depfile` needs `-o` with the name of a file");
  return output;
}

std::string makeHeader(const CompileCommand &command,
                       const std::vector<manifest::Image> &images) {
  manifest::Result<std::string> header =
      toCHeader(images, command.prefix.value_or(images[0].manifest.name));
  if (!header)
    stop(Status::WrongUsage, header.error().message,
         "; choose another with `--prefix`");
  return *header;
}

/// A cubin for each target. The newest target that later GPUs can run is there
/// as PTX too.
driver::CompileResult compileFatbin(KernelOptions kernel) {
  driver::CompileResult all;
  std::vector<std::string> images;
  auto add = [&](const std::string &arch, Emit stage) {
    kernel.arch = arch;
    driver::CompileResult result = compileSource(kernel, stage);
    images.push_back(std::move(result.output));
    for (auto list : {&driver::CompileResult::dependencies,
                      &driver::CompileResult::probedPaths,
                      &driver::CompileResult::variablesRead})
      for (const std::string &item : result.*list)
        if (std::ranges::count(all.*list, item) == 0)
          (all.*list).push_back(item);
  };
  std::optional<std::string> portable;
  for (const std::string &arch : listedArchs(kernel)) {
    add(arch, Emit::Cubin);
    if (!arch.ends_with('a'))
      portable = arch;
  }
  if (portable)
    add(*portable, Emit::Ptx);
  all.output = valueOrStop(manifest::makeFatbin(images));
  return all;
}

driver::CompileResult fromSource(const CompileCommand &command,
                                 const Format &format) {
  // The passes then reuse the memory that the evaluator's thread has freed.
  // Other commands have threads that run at once, and need a heap each.
  ::mallopt(M_ARENA_MAX, 1);
  KernelOptions kernel = command.kernel;
  kernel.compiler = driver::compileAndLeak;
  bool isHeader = format.name == "header";
  driver::CompileResult result =
      format.name == "fatbin" || (isHeader && listedArchs(kernel).size() > 1)
          ? compileFatbin(kernel)
          : compileSource(kernel, format.stage);
  if (format.name == "cubin")
    result.output = manifest::seal(std::move(result.output));
  if (isHeader)
    result.output =
        makeHeader(command, valueOrStop(manifest::readImages(result.output)));
  return result;
}

std::vector<manifest::Image> readImages(const KernelOptions &kernel) {
  std::vector<manifest::Image> images;
  for (Program &program : readPrograms(kernel))
    images.push_back({std::move(program.image), std::move(program.manifest)});
  return images;
}

driver::CompileResult fromCompiled(const CompileCommand &command,
                                   const Format &format) {
  const KernelOptions &kernel = command.kernel;
  if (format.name == "fatbin" ||
      (format.stage != Emit::Manifest && format.stage != Emit::Cubin))
    stop(Status::WrongUsage, "`", kernel.source.path,
         "` is already compiled, so `--emit` can only be cubin, manifest or "
         "header");
  Program program = loadProgram(kernel, format.stage);
  driver::CompileResult result{.dependencies = {program.path}};
  if (kernel.manifestPath)
    result.dependencies.push_back(*kernel.manifestPath);
  if (format.name == "cubin")
    result.output =
        manifest::seal(assemble(program, kernel.manifestPath.has_value()));
  else if (format.name == "header")
    result.output = makeHeader(command, readImages(kernel));
  else
    result.output = toJson(program.manifest) + "\n";
  return result;
}

} // namespace

Status CompileCommand::execute() const {
  Format format = chooseFormat(*this);
  if (prefix && format.name != "header")
    stop(Status::WrongUsage, "`--prefix` goes with `--emit header`");
  std::string path = chooseOutput(*this, format);
  if (depfile && isSameFile(*depfile, path))
    stop(Status::WrongUsage, "`--depfile` and `-o` name the same file");
  if (inputList && (isSameFile(*inputList, path) ||
                    (depfile && isSameFile(*inputList, *depfile))))
    stop(Status::WrongUsage, "`--list-inputs` needs a file of its own");
  driver::CompileResult result = isCompiled(kernel)
                                     ? fromCompiled(*this, format)
                                     : fromSource(*this, format);

  OutputFiles files;
  auto write = [&](const std::string &target, std::string_view bytes) {
    auto isTarget = [&](const std::string &source) {
      return isSameFile(target, source);
    };
    if (isTarget(kernel.source.path) ||
        std::ranges::any_of(result.dependencies, isTarget))
      stop(Status::WrongUsage, "`", target,
           "` is an input, and would be overwritten");
    requireWritable(target);
    files.write(target, bytes);
  };
  write(path, result.output);
  if (depfile)
    write(*depfile, makeRule(path, result.dependencies));
  if (inputList)
    write(*inputList, listInputs(result));
  files.commit();
  return Status::Success;
}

} // namespace tirx::tool
