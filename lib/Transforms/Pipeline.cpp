//===- Pipeline.cpp - The order of the passes -----------------------------===//

#include "tirx/Dispatch/Passes.h"
#include "tirx/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace tirx;

void tirx::addKernelLowering(OpPassManager &modulePasses,
                             const LoweringOptions &options) {
  OpPassManager &passes = modulePasses.nest<KernelOp>();
  passes.addPass(createPromoteVariables());
  // A shared allocation in an unrolled loop is still one buffer.
  passes.addPass(createPlanMemory());
  passes.addPass(createUnrollLoops());
  passes.addPass(createCSEPass());
  passes.addPass(createCheckKernel());
  passes.addPass(createCheckRoles());
  passes.addPass(createDispatchTileOps());
  passes.addPass(createCSEPass());
}
