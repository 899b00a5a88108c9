//===- Passes.h - Rewrites within the tirx dialect --------------*- C++ -*-===//

#ifndef TIRX_TRANSFORMS_PASSES_H
#define TIRX_TRANSFORMS_PASSES_H

#include "tirx/Dialect/Ops.h"

#include "mlir/Pass/Pass.h"

namespace tirx {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tirx/Transforms/Passes.h.inc"

} // namespace tirx

#endif // TIRX_TRANSFORMS_PASSES_H
