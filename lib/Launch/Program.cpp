//===- Program.cpp - A kernel that is ready to launch ---------------------===//

#include "tirx/Launch/Program.h"
#include "tirx/Manifest/Fatbin.h"

#include "tirx/Launch/Files.h"
#include "tirx/Launch/Tuning.h"
#include "tirx/Manifest/Embed.h"
#include "tirx/Runtime/ReadFile.h"

#include <filesystem>

namespace tirx::launch {
namespace {

std::string directoryOf(const KernelOptions &kernel) {
  return std::filesystem::path(kernel.source.path).parent_path();
}

void followTuning(const std::string &path, driver::CompileOptions &options) {
  if (std::optional<Choice> choice = findChoice(path, options))
    choice->addTo(options);
  else
    printToStderr(
        concat("tirxc: warning: `", path,
               "` has no choice for this kernel with these options for ",
               options.arch, ", so it is not tuned\n"));
}

driver::CompileResult reported(driver::CompileResult result) {
  if (result.status != Status::Success)
    throw Exit{result.status, result.diagnostics};
  printToStderr(result.diagnostics);
  return result;
}

} // namespace

bool isCompiled(const KernelOptions &kernel) {
  const std::string &path = kernel.source.path;
  return path.ends_with(".ptx") || path.ends_with(".cubin") ||
         path.ends_with(".fatbin");
}

std::vector<Program> readPrograms(const KernelOptions &kernel) {
  const std::string &path = kernel.source.path;
  if (kernel.sourceOnlyOption)
    stop(Status::WrongUsage, "`", *kernel.sourceOnlyOption,
         "` needs a source file, but `", path, "` is already compiled");
  std::string file = runtime::readFile(path);
  std::vector<manifest::Image> images;
  if (!kernel.manifestPath)
    images = valueOrStop(manifest::readImages(file), path + ": ");
  else if (manifest::isFatbin(file))
    stop(Status::WrongUsage, "`", path,
         "` has a manifest for each target, and takes no `--manifest`");
  else
    images.push_back({file, valueOrStop(manifest::fromJson(runtime::readFile(
                                            *kernel.manifestPath)),
                                        *kernel.manifestPath + ": ")});
  std::vector<Program> programs;
  for (const auto &[bytes, described] : images)
    if (!kernel.arch || *kernel.arch == described.arch)
      programs.push_back({bytes, described, path, directoryOf(kernel)});
  if (programs.empty())
    stop(Status::WrongUsage, "`--arch` asks for ", kernel.arch.value_or(""),
         ", but `", path, "` was compiled for ", listArchs(images));
  return programs;
}

driver::CompileResult compileSource(const KernelOptions &kernel,
                                    driver::Emit emit) {
  if (kernel.manifestPath)
    stop(Status::WrongUsage,
         "`--manifest` goes with a .ptx or .cubin file, not with a source");
  driver::CompileOptions options = kernel.source;
  options.arch = kernel.arch.value_or(options.arch);
  if (options.arch.find(',') != std::string::npos)
    stop(Status::WrongUsage,
         "`--arch` takes several targets only to write a fatbin or a header");
  options.emit = emit;
  if (kernel.tuningPath)
    followTuning(*kernel.tuningPath, options);
  driver::CompileResult result = reported(
      kernel.compiler ? kernel.compiler(options) : driver::compile(options));
  if (kernel.tuningPath)
    result.dependencies.push_back(*kernel.tuningPath);
  return result;
}

std::string assemble(const Program &program, bool lacksManifest) {
  if (manifest::isCubin(program.image))
    stop(Status::WrongUsage, "`", program.path, "` is a cubin already");
  if (lacksManifest && manifest::extract(program.image))
    stop(Status::WrongUsage, "`", program.path,
         "` has a manifest of its own, so a cubin cannot take `--manifest`");
  std::string ptx =
      program.image + (lacksManifest ? embeddingFor(program.manifest) : "");
  return reported(driver::assemble(ptx, program.manifest.arch)).output;
}

Program loadProgram(const KernelOptions &kernel, driver::Emit emit) {
  if (isCompiled(kernel)) {
    // A fatbin's PTX comes last.
    std::vector<Program> programs = readPrograms(kernel);
    return emit == driver::Emit::Ptx ? programs.back() : programs.front();
  }
  std::string image = compileSource(kernel, emit).output;
  manifest::Manifest manifest = valueOrStop(manifest::extract(image));
  return {std::move(image), std::move(manifest), "<ptx>", directoryOf(kernel)};
}

} // namespace tirx::launch
