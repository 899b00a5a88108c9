//===- SplitSums.h - One tile's products, on several CTAs -------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_SCHEDULE_SPLITSUMS_H
#define TIRX_LIB_AUTOMATIC_SCHEDULE_SPLITSUMS_H

#include "tirx/Automatic/Ops.h"

namespace tirx::tile {

/// Why CTAs cannot share the loop of products in `tiles`; empty if they can.
llvm::StringRef findSplitObstacle(LoopOp tiles);

/// Carries out the `split` of `tiles`, or else drops it, with a remark.
/// `cluster` is the user's flag, or 0.
void splitSums(LoopOp tiles, int cluster);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_SCHEDULE_SPLITSUMS_H
