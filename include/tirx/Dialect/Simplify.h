//===- Simplify.h - Folding within a kernel ---------------------*- C++ -*-===//

#ifndef TIRX_DIALECT_SIMPLIFY_H
#define TIRX_DIALECT_SIMPLIFY_H

#include "tirx/Dialect/Ops.h"

namespace tirx {

/// Folds constants, and removes dead code and branches that are never taken.
void simplify(KernelOp kernel);

} // namespace tirx

#endif // TIRX_DIALECT_SIMPLIFY_H
