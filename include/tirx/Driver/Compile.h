//===- Compile.h - The compile pipeline as a library ------------*- C++ -*-===//

#ifndef TIRX_DRIVER_COMPILE_H
#define TIRX_DRIVER_COMPILE_H

#include "tirx/Eval/Request.h"
#include "tirx/Target/EntryResources.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tirx::driver {

/// The stage after which a compile stops, and whose result it returns.
enum class Emit : uint8_t { Ast, Mlir, Llvm, Manifest, Ptx, Cubin };

struct CompileOptions : eval::Request {
  Emit emit = Emit::Cubin;

  /// Choices of the automatic level; absent to let the compiler decide.
  std::optional<int> stages;
  std::optional<int> cluster;
  bool pipeline = true;
  bool warpSpecialize = true;

  /// Texts by path, which stand in for those files.
  std::map<std::string, std::string> files;
};

/// The values are the exit statuses of `tirxc`.
enum class Status : uint8_t {
  Success = 0,
  ProgramFault = 1,
  WrongUsage = 2,
  MissingTool = 3
};

struct CompileResult {
  Status status = Status::Success;
  /// Text, or a cubin's bytes. PTX and cubins have the manifest embedded.
  std::string output;
  /// Errors and warnings, formatted for a terminal.
  std::string diagnostics;
  /// The source files that were read, without the built-in library.
  std::vector<std::string> dependencies;
  /// Where imports looked, and the environment variables that were read.
  std::vector<std::string> probedPaths, variablesRead;
  /// Each combination of the program's choices, as a value for `picks`.
  std::vector<std::vector<size_t>> picks;
  /// What a function of `tirxc.jit` returns, in the JSON of `tirx._python`.
  std::string results;
  /// For a cubin, the registers and spills of each variant.
  std::vector<EntryResources> resources;
};

std::vector<std::string> supportedArchs();

/// Compiles one kernel. Writes no file that outlives the call.
CompileResult compile(const CompileOptions &options);

/// Turns PTX into a cubin, as the last step of `compile` does.
CompileResult assemble(std::string_view ptx, const std::string &arch);

} // namespace tirx::driver

#endif // TIRX_DRIVER_COMPILE_H
