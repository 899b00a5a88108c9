//===- DeviceCalls.h - Calls of CUDA C++ and of the driver ------*- C++ -*-===//

#ifndef TIRX_LIB_TARGET_DEVICECALLS_H
#define TIRX_LIB_TARGET_DEVICECALLS_H

#include "tirx/Dialect/Ops.h"

namespace llvm {
class Module;
} // namespace llvm

namespace tirx {

/// Each replaces the op with an `llvm.call`, and declares the callee.
mlir::LogicalResult convertToCall(CudaCallOp op);
mlir::LogicalResult convertToCall(PrintfOp op);

/// Compiles the functions that `tirx.cuda_call` declared in `module`, and links
/// them into its translation.
mlir::LogicalResult linkCudaFunctions(mlir::ModuleOp module,
                                      llvm::Module &translated,
                                      llvm::StringRef arch);

} // namespace tirx

#endif // TIRX_LIB_TARGET_DEVICECALLS_H
