//===- Hooks.h - Looking into a compile -------------------------*- C++ -*-===//

#ifndef TIRX_DRIVER_HOOKS_H
#define TIRX_DRIVER_HOOKS_H

#include "tirx/Dialect/Ops.h"
#include "tirx/Driver/Compile.h"

namespace tirx::driver {

struct Hooks {
  /// It may change the module. One that fails has emitted an error.
  using Hook = std::function<mlir::LogicalResult(mlir::ModuleOp)>;

  /// Whether a program of one phase must stay a single grid.
  bool needsOneGrid = false;
  /// Gets the kernel as it was written.
  Hook afterEvaluation;
  /// Gets each variant as an explicit kernel whose memory is planned, and which
  /// still has its buffers and tile operations.
  Hook afterPlanning;
};

CompileResult compile(const CompileOptions &options, const Hooks &hooks);

} // namespace tirx::driver

#endif // TIRX_DRIVER_HOOKS_H
