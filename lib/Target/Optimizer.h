//===- Optimizer.h - The LLVM passes before the back end --------*- C++ -*-===//

#ifndef TIRX_LIB_TARGET_OPTIMIZER_H
#define TIRX_LIB_TARGET_OPTIMIZER_H

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace tirx {

/// Takes translated kernels to what the NVPTX back end compiles well.
void optimize(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace tirx

#endif // TIRX_LIB_TARGET_OPTIMIZER_H
