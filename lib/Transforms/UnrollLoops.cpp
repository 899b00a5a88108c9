//===- UnrollLoops.cpp - Full unrolling -----------------------------------===//
//
// Loops are expanded from the outside in, folding in between, as the bounds of
// an inner loop may depend on an outer one's variable.
//
//   for i in 0 .. 3:  for j in 0 .. i:  f(i, j)
//   f(1, 0);  f(2, 0);  f(2, 1)
//
//===----------------------------------------------------------------------===//

#include "tirx/Dialect/ExpandLoop.h"
#include "tirx/Dialect/Simplify.h"
#include "tirx/Transforms/Passes.h"

namespace tirx {
#define GEN_PASS_DEF_UNROLLLOOPS
#include "tirx/Transforms/Passes.h.inc"
} // namespace tirx

using namespace mlir;
using namespace tirx;

static SmallVector<scf::ForOp> findOutermostMarked(KernelOp kernel) {
  SmallVector<scf::ForOp> loops;
  kernel.walk<WalkOrder::PreOrder>([&](scf::ForOp loop) {
    auto mark = loop->getAttrOfType<IntegerAttr>(TirxDialect::unrollAttrName);
    if (!mark || mark.getInt() != 0)
      return WalkResult::advance();
    loops.push_back(loop);
    return WalkResult::skip();
  });
  return loops;
}

namespace {
struct UnrollLoopsPass : tirx::impl::UnrollLoopsBase<UnrollLoopsPass> {
  using Base::Base;

  LogicalResult unroll(scf::ForOp loop, int64_t &budget) {
    std::optional<APInt> count = loop.getStaticTripCount();
    if (!hasConstantBounds(loop) && loop->removeAttr("tirx.may_stay_rolled")) {
      emitWarning(loop.getLoc()) << "`unroll=True` has no effect, as the "
                                    "bounds are not known at compile time";
      loop->removeAttr(TirxDialect::unrollAttrName);
      return success();
    }
    if (!hasConstantBounds(loop) || !count)
      return emitError(loop.getLoc())
             << "the bounds of an unrolled loop must be known at compile time; "
                "use `range` for a run-time loop";
    int64_t size = 0;
    loop.getBody()->walk([&](Operation *) { ++size; });
    auto trips = static_cast<int64_t>(count->getLimitedValue(INT64_MAX));
    if (trips > budget / size)
      return emitError(loop.getLoc())
             << "unrolling these " << trips
             << " iterations takes the kernel past " << maxOperations.getValue()
             << " operations; use `range` for a run-time loop";
    budget -= trips * size;
    expandLoop(loop, trips);
    return success();
  }

  void runOnOperation() override {
    int64_t budget = maxOperations;
    while (true) {
      simplify(getOperation());
      SmallVector<scf::ForOp> loops = findOutermostMarked(getOperation());
      if (loops.empty())
        return;
      // A bound may be the result of another loop of this round.
      if (llvm::any_of(loops, hasConstantBounds))
        llvm::erase_if(loops, std::not_fn(hasConstantBounds));
      for (scf::ForOp loop : loops)
        if (failed(unroll(loop, budget)))
          return signalPassFailure();
    }
  }
};
} // namespace
