//===- Simplify.cpp - Folding within a kernel -----------------------------===//

#include "tirx/Dialect/Simplify.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace tirx;

void tirx::simplify(KernelOp kernel) {
  // The patterns of `arith` are left to LLVM: they would hide the sums that
  // dispatch reads alignments from.
  MLIRContext *context = kernel.getContext();
  RewritePatternSet patterns(context);
  scf::ForOp::getCanonicalizationPatterns(patterns, context);
  scf::IfOp::getCanonicalizationPatterns(patterns, context);
  scf::WhileOp::getCanonicalizationPatterns(patterns, context);
  // Not reaching a fixed point loses nothing but a fold.
  (void)applyPatternsGreedily(
      kernel, std::move(patterns),
      GreedyRewriteConfig()
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled));
}
