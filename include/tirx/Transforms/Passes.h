//===- Passes.h - Rewrites within the tirx dialect --------------*- C++ -*-===//

#ifndef TIRX_TRANSFORMS_PASSES_H
#define TIRX_TRANSFORMS_PASSES_H

#include "tirx/Dialect/Ops.h"

#include "mlir/Pass/Pass.h"

namespace tirx {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tirx/Transforms/Passes.h.inc"

struct LoweringOptions {
  /// Whether the kernels are tile programs.
  bool automatic = false;
  /// The user's choices for those; absent to leave one open.
  std::optional<int> stages;
  std::optional<int> cluster;
  bool pipeline = true;
  bool warpSpecialize = true;
};

/// Adds the passes that take a module's kernels from the front end's IR to
/// scalar code and single instructions.
void addKernelLowering(mlir::OpPassManager &modulePasses,
                       const LoweringOptions &options);

} // namespace tirx

#endif // TIRX_TRANSFORMS_PASSES_H
