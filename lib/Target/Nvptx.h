//===- Nvptx.h - Running LLVM's NVPTX back end ------------------*- C++ -*-===//

#ifndef TIRX_LIB_TARGET_NVPTX_H
#define TIRX_LIB_TARGET_NVPTX_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <string>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace tirx {

/// Optimizes `module` and prints it as PTX or as LLVM IR. It takes the module
/// and its context, as after a fatal error neither can be used or destroyed.
llvm::Expected<std::string>
compileForNvptx(std::unique_ptr<llvm::LLVMContext> context,
                std::unique_ptr<llvm::Module> module, llvm::StringRef arch,
                bool emitsPtx);

} // namespace tirx

#endif // TIRX_LIB_TARGET_NVPTX_H
