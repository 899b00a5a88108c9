//===- Estimate.h - How long a tile program takes ---------------*- C++ -*-===//

#ifndef TIRX_AUTOMATIC_ESTIMATE_H
#define TIRX_AUTOMATIC_ESTIMATE_H

#include "tirx/Automatic/Ops.h"

namespace tirx::tile {

struct EstimateOptions {
  /// As for the passes.
  int stages = 0;
  int cluster = 0;
  bool pipeline = true;
};

/// The cycles of a launch, as a launch value of 64 bits that is added to
/// `kernel`; null if its tiles do not fit in memory. The figure serves to rank
/// forms of one program, and leaves out what they all have in common.
///
/// The kernel has its layouts, and still its tile loop. It is of no other use
/// afterwards.
mlir::Value estimateCycles(KernelOp kernel, const EstimateOptions &options);

/// Whether that figure takes the GPU's own number of SMs, as the cards of the
/// kernel's target differ much in it.
bool dependsOnSmCount(KernelOp kernel);

/// The numbers of CTAs worth trying on each tile of a kernel with its layouts,
/// besides 1. Empty unless that is possible, and left to the compiler.
llvm::SmallVector<int> listSplits(KernelOp kernel);

/// The number worth trying with a second phase, where no cluster would fill the
/// SMs as well; 0 if there is none.
int findSplitInPhases(KernelOp kernel);

} // namespace tirx::tile

#endif // TIRX_AUTOMATIC_ESTIMATE_H
