//===- CutAxis.h - A part of the rows or columns of tiles -------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_LAYOUT_CUTAXIS_H
#define TIRX_LIB_AUTOMATIC_LAYOUT_CUTAXIS_H

#include "tirx/Automatic/Ops.h"

namespace tirx::tile {

/// Whether `op` can work on a part of each tile that has `extent` along `axis`,
/// without the rest. A reduction along that axis cannot.
bool canCut(mlir::Operation *op, unsigned axis, int64_t extent);

/// Whether `op` is a reduction along rows of `width` columns.
bool reducesRows(mlir::Operation *op, int64_t width);

/// Leaves each such tile under `root` only `count` rows or columns, from the
/// run-time index `first` on.
void cutAxis(mlir::Operation *root, unsigned axis, int64_t extent,
             int64_t count, mlir::Value first);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_LAYOUT_CUTAXIS_H
