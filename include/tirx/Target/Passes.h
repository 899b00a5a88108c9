//===- Passes.h - From dispatched kernels to the LLVM dialect ---*- C++ -*-===//

#ifndef TIRX_TARGET_PASSES_H
#define TIRX_TARGET_PASSES_H

#include "tirx/Dialect/Ops.h"

#include "mlir/Pass/Pass.h"

namespace tirx {

inline constexpr llvm::StringLiteral argumentAttrName = "tirx.argument";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tirx/Target/Passes.h.inc"

/// Adds the passes that follow dispatch. They leave a module of the
/// LLVM dialect that has its manifest.
void addTargetLowering(mlir::OpPassManager &modulePasses,
                       llvm::StringRef sourceDirectory);

} // namespace tirx

#endif // TIRX_TARGET_PASSES_H
