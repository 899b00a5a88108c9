//===- PackedPairs.h - Two 16-bit floats in one register --------*- C++ -*-===//
//
// Left alone, LLVM rounds the halves of a pair one by one, and packs them where
// they are used. ptxas then keeps both float32 values until there, and spills.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_LIB_TARGET_PACKEDPAIRS_H
#define TIRX_LIB_TARGET_PACKEDPAIRS_H

#include "llvm/IR/Function.h"

namespace tirx {

/// Before optimizing: makes each rounding of a pair one that cannot be split.
void pinRoundedPairs(llvm::Function &function);

/// After optimizing: builds vectors from whole pairs instead of their halves.
void rejoinPairs(llvm::Function &function);

} // namespace tirx

#endif // TIRX_LIB_TARGET_PACKEDPAIRS_H
