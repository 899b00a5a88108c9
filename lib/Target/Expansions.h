//===- Expansions.h - Arithmetic in terms of what NVPTX has -----*- C++ -*-===//
//
// Each function builds the replacement for the one result of an op, which may
// need expanding in its turn.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_LIB_TARGET_EXPANSIONS_H
#define TIRX_LIB_TARGET_EXPANSIONS_H

#include "tirx/Dialect/Builder.h"

namespace tirx {

/// Of `arith.floordivsi`, `arith.ceildivsi`, `arith.ceildivui` or
/// `tirx.floormod`, on scalars.
mlir::Value expandDivision(Builder &builder, mlir::Operation *op);

/// Whether `type` is, or is a vector of, a float of 8 bits or fewer.
bool isNarrowFloat(mlir::Type type);

/// `type` with integers in place of narrow floats.
mlir::Type getBitsType(mlir::Type type);

/// Converts one or two narrow floats to float32.
mlir::Value widenNarrowFloats(Builder &builder, mlir::Value narrow);

/// Rounds one or two float32 values to the narrow `type`, saturating. Null,
/// after an error, if the target cannot.
mlir::Value roundToNarrowFloats(Builder &builder, mlir::Value wide,
                                mlir::Type type);

/// Whether `op` is a `math` op that takes more than one exact instruction.
bool isTranscendental(mlir::Operation *op);

/// Of such an op on a float32 scalar; null if there is no short expansion.
mlir::Value expandTranscendental(Builder &builder, mlir::Operation *op);

} // namespace tirx

#endif // TIRX_LIB_TARGET_EXPANSIONS_H
