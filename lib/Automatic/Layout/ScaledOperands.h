//===- ScaledOperands.h - Block scales on their way to TMEM -----*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_LAYOUT_SCALEDOPERANDS_H
#define TIRX_LIB_AUTOMATIC_LAYOUT_SCALEDOPERANDS_H

#include "tirx/Automatic/Ops.h"

namespace tirx::tile {

/// Whether a product takes `tile` as its block scales.
bool isBlockScale(mlir::Value tile);

/// Adds a `tile.move_signs` for each block scale that may be negative, and
/// makes the other loads of scales gathers, which need no wait by their
/// threads.
void prepareBlockScales(KernelOp kernel);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_LAYOUT_SCALEDOPERANDS_H
