//===- InlineAsm.h - From inline PTX to LLVM's inline assembly --*- C++ -*-===//

#ifndef TIRX_LIB_TARGET_INLINEASM_H
#define TIRX_LIB_TARGET_INLINEASM_H

#include "tirx/Dialect/Ops.h"

namespace tirx {

/// Replaces `op`, which must have no narrow floats, with an `llvm.inline_asm`.
mlir::LogicalResult convertToInlineAsm(InlinePtxOp op);

} // namespace tirx

#endif // TIRX_LIB_TARGET_INLINEASM_H
