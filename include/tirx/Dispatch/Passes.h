//===- Passes.h - The pass that picks instructions --------------*- C++ -*-===//

#ifndef TIRX_DISPATCH_PASSES_H
#define TIRX_DISPATCH_PASSES_H

#include "tirx/Dialect/Ops.h"

#include "mlir/Pass/Pass.h"

namespace tirx {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tirx/Dispatch/Passes.h.inc"

} // namespace tirx

#endif // TIRX_DISPATCH_PASSES_H
