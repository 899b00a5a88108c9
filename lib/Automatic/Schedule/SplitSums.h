//===- SplitSums.h - One tile's products, on several CTAs -------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_SCHEDULE_SPLITSUMS_H
#define TIRX_LIB_AUTOMATIC_SCHEDULE_SPLITSUMS_H

#include "tirx/Automatic/Ops.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tirx::tile {

/// Whether `loop` starts its value number `index` from zero, and only adds to
/// it.
bool onlyAdds(mlir::scf::ForOp loop, unsigned index);

/// Leaves `loop` the steps of one of `parts`. The parts take them in turn, so
/// that they read neighbouring pieces of each row at one time.
void keepOwnSteps(mlir::scf::ForOp loop, mlir::Value part, int64_t parts);

/// Why CTAs cannot share the loop of products in `tiles`; empty if they can.
llvm::StringRef findSplitObstacle(LoopOp tiles);

/// Carries out the `split` of `tiles`, or else drops it, with a remark.
/// `cluster` is the user's flag, or 0.
void splitSums(LoopOp tiles, int cluster);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_SCHEDULE_SPLITSUMS_H
