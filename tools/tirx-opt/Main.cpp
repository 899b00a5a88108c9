//===- Main.cpp - tirx-opt, which runs any pass alone ---------------------===//

#include "tirx/Automatic/Passes.h"
#include "tirx/Dispatch/Passes.h"
#include "tirx/Driver/Stages.h"
#include "tirx/Target/Passes.h"
#include "tirx/Transforms/Passes.h"

#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

static void addKernelLowering(OpPassManager &passes, bool automatic) {
  tirx::driver::addPlanning(passes, {.automatic = automatic});
  tirx::driver::addDispatch(passes);
}

int main(int argc, char **argv) {
  registerCanonicalizerPass();
  registerCSEPass();
  tirx::tile::registerAutomaticPasses();
  tirx::registerTransformsPasses();
  tirx::registerDispatchPasses();
  tirx::registerTargetPasses();
  PassPipelineRegistration<>("tirx-lower-kernel",
                             "All passes up to and including dispatch",
                             [](OpPassManager &passes) {
                               addKernelLowering(passes, /*automatic=*/false);
                             });
  PassPipelineRegistration<>("tirx-lower-tile-program",
                             "The same for the automatic level",
                             [](OpPassManager &passes) {
                               addKernelLowering(passes, /*automatic=*/true);
                             });
  PassPipelineRegistration<>(
      "tirx-lower-target", "All passes from there to the LLVM dialect",
      [](OpPassManager &passes) { tirx::addTargetLowering(passes, "."); });

  DialectRegistry registry;
  registry.insert<tirx::TirxDialect, tirx::tile::TileDialect,
                  arith::ArithDialect, LLVM::LLVMDialect, math::MathDialect,
                  scf::SCFDialect, ub::UBDialect>();
  return asMainReturnCode(MlirOptMain(argc, argv, "tirx-opt", registry));
}
