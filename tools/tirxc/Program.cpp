//===- Program.cpp - A kernel that is ready to launch ---------------------===//

#include "Program.h"

#include "Files.h"
#include "tirx/Manifest/Embed.h"
#include "tirx/Runtime/ReadFile.h"

namespace tirx::tool {
namespace {

Program readProgram(const KernelOptions &kernel) {
  const std::string &path = kernel.source.path;
  if (kernel.sourceOnlyOption)
    stop(Status::WrongUsage, "`", *kernel.sourceOnlyOption,
         "` needs a source file, but `", path, "` is already compiled");
  Program program{runtime::readFile(path), {}, path};
  program.manifest =
      kernel.manifestPath
          ? valueOrStop(
                manifest::fromJson(runtime::readFile(*kernel.manifestPath)),
                *kernel.manifestPath + ": ")
          : valueOrStop(manifest::extract(program.image), path + ": ");
  if (kernel.arch && *kernel.arch != program.manifest.arch)
    stop(Status::WrongUsage, "`--arch` asks for ", *kernel.arch, ", but `",
         path, "` was compiled for ", program.manifest.arch);
  return program;
}

} // namespace

bool isCompiled(const KernelOptions &kernel) {
  const std::string &path = kernel.source.path;
  return path.ends_with(".ptx") || path.ends_with(".cubin");
}

driver::CompileResult compileSource(const KernelOptions &kernel,
                                    driver::Emit emit) {
  if (kernel.manifestPath)
    stop(Status::WrongUsage,
         "`--manifest` goes with a .ptx or .cubin file, not with a source");
  driver::CompileOptions options = kernel.source;
  options.arch = kernel.arch.value_or(options.arch);
  options.emit = emit;
  driver::CompileResult result = driver::compile(options);
  if (result.status != Status::Success)
    throw Exit{result.status, result.diagnostics};
  printToStderr(result.diagnostics);
  return result;
}

Program loadProgram(const KernelOptions &kernel, driver::Emit emit) {
  if (isCompiled(kernel))
    return readProgram(kernel);
  std::string image = compileSource(kernel, emit).output;
  manifest::Manifest manifest = valueOrStop(manifest::extract(image));
  return {std::move(image), std::move(manifest), "<ptx>"};
}

} // namespace tirx::tool
