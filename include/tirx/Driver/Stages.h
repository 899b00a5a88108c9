//===- Stages.h - The order of the passes -----------------------*- C++ -*-===//

#ifndef TIRX_DRIVER_STAGES_H
#define TIRX_DRIVER_STAGES_H

#include "mlir/Pass/PassManager.h"

#include <optional>

namespace tirx::driver {

struct LoweringOptions {
  /// Whether the kernels are tile programs.
  bool automatic = false;
  /// The user's choices for those; absent to leave one open.
  std::optional<int> stages;
  std::optional<int> cluster;
  bool pipeline = true;
  bool warpSpecialize = true;
  /// Whether a sum may be split with a second phase, unasked.
  bool mayAddPhases = true;
};

/// The passes of a tile program up to where its time can be estimated.
void addLayouts(mlir::OpPassManager &modulePasses,
                const LoweringOptions &options);

/// Takes the front end's IR to explicit kernels that are checked and have their
/// memory planned.
void addPlanning(mlir::OpPassManager &modulePasses,
                 const LoweringOptions &options);

/// Turns their tile operations into scalar code and single instructions.
void addDispatch(mlir::OpPassManager &modulePasses);

} // namespace tirx::driver

#endif // TIRX_DRIVER_STAGES_H
