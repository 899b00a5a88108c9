//===- ExpandLoop.h - A loop as straight-line code --------------*- C++ -*-===//

#ifndef TIRX_DIALECT_EXPANDLOOP_H
#define TIRX_DIALECT_EXPANDLOOP_H

#include "tirx/Dialect/Ops.h"

namespace tirx {

/// Whether the bounds and the step are all constants.
bool hasConstantBounds(mlir::scf::ForOp loop);

/// Replaces such a loop with a copy of its body for each of its `trips`.
void expandLoop(mlir::scf::ForOp loop, int64_t trips);

} // namespace tirx

#endif // TIRX_DIALECT_EXPANDLOOP_H
