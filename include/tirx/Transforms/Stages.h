//===- Stages.h - The two halves of addKernelLowering -----------*- C++ -*-===//

#ifndef TIRX_TRANSFORMS_STAGES_H
#define TIRX_TRANSFORMS_STAGES_H

#include "tirx/Transforms/Passes.h"

namespace tirx {

/// Leaves explicit kernels that are checked and have their memory planned.
void addPlanning(mlir::OpPassManager &modulePasses,
                 const LoweringOptions &options);

/// Turns their tile operations into instructions.
void addDispatch(mlir::OpPassManager &modulePasses);

} // namespace tirx

#endif // TIRX_TRANSFORMS_STAGES_H
