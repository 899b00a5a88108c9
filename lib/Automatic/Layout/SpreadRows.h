//===- SpreadRows.h - Rows that a cluster holds -----------------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_LAYOUT_SPREADROWS_H
#define TIRX_LIB_AUTOMATIC_LAYOUT_SPREADROWS_H

#include "tirx/Automatic/Ops.h"

namespace tirx::tile {

/// Whether several CTAs can share the columns of the largest tile, and of all
/// that are as wide.
bool canSpreadRows(KernelOp kernel);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_LAYOUT_SPREADROWS_H
