//===- Clang.h - From CUDA C++ to LLVM IR -----------------------*- C++ -*-===//

#ifndef TIRX_LIB_TARGET_CLANG_H
#define TIRX_LIB_TARGET_CLANG_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace llvm {
class Module;
} // namespace llvm

namespace tirx {

/// The error says what to install.
llvm::Expected<std::string> findClang();

/// Gives the function `name`, which `module` declares, its body from `source`.
/// Everything that is linked in is private and marked for inlining.
llvm::Error linkCuda(llvm::Module &module, llvm::StringRef name,
                     llvm::StringRef source, llvm::StringRef arch);

} // namespace tirx

#endif // TIRX_LIB_TARGET_CLANG_H
