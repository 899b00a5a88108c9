//===- Program.h - A kernel that is ready to launch -------------*- C++ -*-===//

#ifndef TIRX_LAUNCH_PROGRAM_H
#define TIRX_LAUNCH_PROGRAM_H

#include "tirx/Launch/Options.h"
#include "tirx/Manifest/Manifest.h"

#include <string>

namespace tirx::launch {

struct Program {
  /// PTX or a cubin.
  std::string image;
  manifest::Manifest manifest;
  /// Names the image in messages.
  std::string path;
  /// That of the file which the user named.
  std::string directory;
};

/// Whether the file is PTX, a cubin or a fatbin, as opposed to a source.
bool isCompiled(const KernelOptions &kernel);

/// What a compiled file has for the chosen target, or for all, best first.
std::vector<Program> readPrograms(const KernelOptions &kernel);

/// Prints the warnings. The errors travel in the Exit that is thrown.
driver::CompileResult compileSource(const KernelOptions &kernel,
                                    driver::Emit emit);

/// Makes a cubin of PTX, with the manifest inside.
std::string assemble(const Program &program, bool lacksManifest);

/// Reads a compiled file, or compiles a source as far as `emit`.
Program loadProgram(const KernelOptions &kernel, driver::Emit emit);

} // namespace tirx::launch

#endif // TIRX_LAUNCH_PROGRAM_H
