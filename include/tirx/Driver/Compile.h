//===- Compile.h - The compile pipeline as a library ------------*- C++ -*-===//

#ifndef TIRX_DRIVER_COMPILE_H
#define TIRX_DRIVER_COMPILE_H

#include "tirx/Target/EntryResources.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tirx::driver {

/// The stage after which a compile stops, and whose result it returns.
enum class Emit : uint8_t { Ast, Mlir, Llvm, Manifest, Ptx, Cubin };

/// A parameter of the entry whose value is known only at launch.
struct DynamicExtent {
  std::string name;
  /// The user's promise; 1 promises nothing.
  int64_t multipleOf = 1;
};

struct CompileOptions {
  std::string path;
  /// Absent to take the file's only candidate.
  std::optional<std::string> entry;
  /// Names and unparsed values of the entry's parameters.
  std::vector<std::pair<std::string, std::string>> defines;
  std::vector<DynamicExtent> dynamicExtents;
  std::vector<std::string> includeDirs;
  std::string arch = "sm_100a";
  Emit emit = Emit::Cubin;

  /// Choices of the automatic level; absent to let the compiler decide.
  std::optional<int> stages;
  std::optional<int> cluster;
  bool pipeline = true;
  bool warpSpecialize = true;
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
  /// For a cubin, the registers and spills of each variant.
  std::vector<EntryResources> resources;
};

/// Compiles one kernel. Writes no file that outlives the call.
CompileResult compile(const CompileOptions &options);

/// Turns PTX into a cubin, as the last step of `compile` does.
CompileResult assemble(std::string_view ptx, const std::string &arch);

} // namespace tirx::driver

#endif // TIRX_DRIVER_COMPILE_H
