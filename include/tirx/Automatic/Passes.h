//===- Passes.h - From tile programs to the explicit level ------*- C++ -*-===//

#ifndef TIRX_AUTOMATIC_PASSES_H
#define TIRX_AUTOMATIC_PASSES_H

#include "tirx/Automatic/Ops.h"

#include "mlir/Pass/Pass.h"

namespace tirx::tile {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tirx/Automatic/Passes.h.inc"

} // namespace tirx::tile

#endif // TIRX_AUTOMATIC_PASSES_H
