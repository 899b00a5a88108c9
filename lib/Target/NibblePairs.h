//===- NibblePairs.h - Both halves of a byte as 16-bit floats ---*- C++ -*-===//

#ifndef TIRX_LIB_TARGET_NIBBLEPAIRS_H
#define TIRX_LIB_TARGET_NIBBLEPAIRS_H

#include "llvm/IR/Function.h"

namespace tirx {

/// After optimizing: converts the two nibbles of a byte together.
void joinNibbles(llvm::Function &function);

} // namespace tirx

#endif // TIRX_LIB_TARGET_NIBBLEPAIRS_H
