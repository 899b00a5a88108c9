//===- Updates.h - Maps as updates of an accumulator ------------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_PREPARE_UPDATES_H
#define TIRX_LIB_AUTOMATIC_PREPARE_UPDATES_H

#include "tirx/Automatic/Ops.h"

namespace tirx::tile {

/// Replaces the map that takes a running sum as `old` by an update of `sum`.
void replaceByUpdate(mlir::OpOperand &old, mlir::Value sum);

/// Builds an update that sets `sum` to `tile`.
void overwriteSum(mlir::ImplicitLocOpBuilder &builder, mlir::Value sum,
                  mlir::Value tile);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_PREPARE_UPDATES_H
