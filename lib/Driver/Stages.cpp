//===- Stages.cpp - The order of the passes -------------------------------===//

#include "tirx/Driver/Stages.h"

#include "tirx/Automatic/Passes.h"
#include "tirx/Dispatch/Passes.h"
#include "tirx/Transforms/Passes.h"

using namespace mlir;
using namespace tirx;
using namespace tirx::driver;

void driver::addLayouts(OpPassManager &modulePasses,
                        const LoweringOptions &options) {
  OpPassManager &first = modulePasses.nest<KernelOp>();
  first.addPass(tile::createCheckTileProgram());
  first.addPass(createPromoteVariables());
  first.addPass(createUnrollLoops());
  first.addPass(createShareValues());
  first.addPass(tile::createChooseFormats());
  first.addPass(tile::createSplitThroughMemory());
  modulePasses.addPass(tile::createSplitPhases());
  modulePasses.addPass(tile::createAddAlignedVariant());
  OpPassManager &passes = modulePasses.nest<KernelOp>();
  passes.addPass(tile::createCheckAxes());
  passes.addPass(tile::createFoldRearrangements());
  passes.addPass(tile::createOrderAccesses());
  passes.addPass(tile::createRecomputeIndices());
  passes.addPass(tile::createOrientAccesses());
  passes.addPass(tile::createRotateRows());
  passes.addPass(tile::createShapeProducts());
  passes.addPass(tile::createChooseTeam());
  passes.addPass(tile::createPadTiles());
  passes.addPass(tile::createSpreadRows());
  passes.addPass(tile::createSplitOperands());
  passes.addPass(tile::createFuseMaps());
  passes.addPass(tile::createRelaxMath());
  passes.addPass(tile::createKeepSums());
  if (options.pipeline && options.warpSpecialize) {
    passes.addPass(tile::createScheduleLoops());
    passes.addPass(tile::createExpandLoops());
  }
  passes.addPass(tile::createFormAccumulators());
  passes.addPass(tile::createResolveLayouts());
  passes.addPass(tile::createPlaceOperands());
  if (options.pipeline && options.warpSpecialize)
    passes.addPass(tile::createPrefetchEpilogues({options.stages.value_or(0)}));
}

/// Leaves a tile program as an explicit one, with variables and all.
static void addAutomaticLevel(OpPassManager &modulePasses,
                              const LoweringOptions &options) {
  addLayouts(modulePasses, options);
  OpPassManager &passes = modulePasses.nest<KernelOp>();
  passes.addPass(tile::createSplitSums({options.cluster.value_or(0)}));
  if (options.pipeline)
    passes.addPass(tile::createCarryLoads());
  passes.addPass(tile::createAllowInPlace());
  passes.addPass(tile::createScheduleTiles({options.cluster.value_or(0)}));
  passes.addPass(tile::createScheduleWarpgroups(
      {options.stages.value_or(0), options.pipeline, options.warpSpecialize}));
  passes.addPass(tile::createShareExponentials());
  passes.addPass(tile::createSkipMasks());
  passes.addPass(tile::createInsertPipelines(
      {options.stages.value_or(0), options.pipeline}));
  passes.addPass(tile::createSpecializeWarps({options.warpSpecialize}));
  passes.addPass(tile::createLowerChannels());
}

void driver::addPlanning(OpPassManager &modulePasses,
                         const LoweringOptions &options) {
  if (options.automatic)
    addAutomaticLevel(modulePasses, options);
  OpPassManager &passes = modulePasses.nest<KernelOp>();
  passes.addPass(createPromoteVariables());
  // A shared allocation in an unrolled loop is still one buffer.
  passes.addPass(createPlanMemory());
  passes.addPass(createUnrollLoops());
  passes.addPass(createShareValues());
  passes.addPass(createCheckKernel());
  passes.addPass(createCheckRoles());
}

void driver::addDispatch(OpPassManager &modulePasses) {
  OpPassManager &passes = modulePasses.nest<KernelOp>();
  passes.addPass(createDispatchTileOps());
  passes.addPass(createShareValues());
}
