//===- Coordinates.h - What is known of positions in tensors ----*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_ANALYSIS_COORDINATES_H
#define TIRX_LIB_AUTOMATIC_ANALYSIS_COORDINATES_H

#include "tirx/Automatic/Ops.h"

namespace tirx::tile {

/// Whether the launcher can do `op`, given its operands.
bool isLaunchOp(mlir::Operation *op);

/// Whether the launcher can compute `value`.
bool isLaunchValue(mlir::Value value);

/// The extent that an index of the tile loop stays below; null for other
/// values.
mlir::Value getTileExtent(mlir::Value value);

/// Unlike `IntegerFacts`, this trusts coordinates not to overflow.
bool isNonNegative(mlir::Value coordinate);

/// The number of tiles, from 1 to 2^31 - 1, if each dynamic extent is
/// `dynamic`.
int64_t countTiles(LoopOp loop, int64_t dynamic);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_ANALYSIS_COORDINATES_H
