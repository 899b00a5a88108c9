//===- RotateRows.h - Vectors in rows of odd length -------------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_LAYOUT_ROTATEROWS_H
#define TIRX_LIB_AUTOMATIC_LAYOUT_ROTATEROWS_H

#include "IR/TileBuilder.h"

namespace tirx::tile {

/// How many elements precede the row of `slice` in its tensor, in 64 bits.
mlir::Value getRowOffset(TileBuilder &builder, SliceOp slice);

/// The column that `position` of a rotated row holds.
mlir::Value getRotatedColumn(TileBuilder &builder, SliceOp slice,
                             int64_t vector, mlir::Value position);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_LAYOUT_ROTATEROWS_H
