//===- PointerUses.h - Stores through a pointer -----------------*- C++ -*-===//

#ifndef TIRX_LIB_TARGET_POINTERUSES_H
#define TIRX_LIB_TARGET_POINTERUSES_H

#include "mlir/IR/Value.h"

namespace tirx {

/// False only if every use of `pointer`, and of what derives from it, reads.
bool mayBeWritten(mlir::Value pointer);

} // namespace tirx

#endif // TIRX_LIB_TARGET_POINTERUSES_H
