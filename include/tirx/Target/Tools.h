//===- Tools.h - Finding and running other programs -------------*- C++ -*-===//

#ifndef TIRX_TARGET_TOOLS_H
#define TIRX_TARGET_TOOLS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace tirx {

/// The program that the environment variable `variable` names if that is set.
/// Otherwise the first of `names` beside this program, on the PATH, or in one
/// of `directories`.
llvm::Expected<std::string> findTool(llvm::StringRef variable,
                                     llvm::ArrayRef<llvm::StringRef> names,
                                     llvm::ArrayRef<std::string> directories);

/// For a compiler that is loaded into another program: the directories that
/// stand for "beside this program". No compile may be running.
void setOwnDirectories(std::vector<std::string> directories);

struct ToolRun {
  bool succeeded = false;
  std::string output;
  /// What it printed, with its input called `toolInputName`.
  std::string log;
};

inline constexpr llvm::StringLiteral toolInputName = "<input>";

/// Runs `program arguments... INPUT -o OUTPUT`. Both files exist only in
/// memory, so no way of ending leaves one behind. Fails if the program cannot
/// start or is killed. With `hidesFiles`, the program is clang, and sees no
/// file but its input.
llvm::Expected<ToolRun> runTool(llvm::StringRef program,
                                llvm::ArrayRef<llvm::StringRef> arguments,
                                llvm::StringRef input, bool hidesFiles = false);

} // namespace tirx

#endif // TIRX_TARGET_TOOLS_H
