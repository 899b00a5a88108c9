//===- LongBlocks.h - Cutting straight-line code into pieces ----*- C++ -*-===//

#ifndef TIRX_LIB_TARGET_LONGBLOCKS_H
#define TIRX_LIB_TARGET_LONGBLOCKS_H

#include "llvm/IR/Function.h"

namespace tirx {

/// LLVM's load-store vectorizer and instruction selection take more than linear
/// time in the length of a block. ptxas joins the pieces again.
void cutLongBlocks(llvm::Function &function);

} // namespace tirx

#endif // TIRX_LIB_TARGET_LONGBLOCKS_H
