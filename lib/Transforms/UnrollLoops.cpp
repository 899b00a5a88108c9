//===- UnrollLoops.cpp - Full unrolling -----------------------------------===//
//
// Loops are expanded from the outside in, folding in between, as the bounds of
// an inner loop may depend on an outer one's variable.
//
//===----------------------------------------------------------------------===//

#include "tirx/Dialect/Builder.h"
#include "tirx/Dialect/IntegerFacts.h"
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

static void expand(scf::ForOp loop, int64_t first, int64_t step,
                   int64_t trips) {
  tirx::Builder builder(loop);
  SmallVector<Value> carried(loop.getInitArgs());
  for (int64_t trip = 0; trip < trips; ++trip) {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(),
                builder.constant(loop.getInductionVar().getType(),
                                 first + trip * step));
    mapping.map(loop.getRegionIterArgs(), carried);
    for (Operation &op : loop.getBody()->without_terminator())
      builder.clone(op, mapping);
    for (auto [value, next] : llvm::zip(carried, loop.getYieldedValues()))
      value = mapping.lookupOrDefault(next);
  }
  loop.replaceAllUsesWith(carried);
  loop.erase();
}

namespace {
struct UnrollLoopsPass : tirx::impl::UnrollLoopsBase<UnrollLoopsPass> {
  using Base::Base;

  LogicalResult unroll(scf::ForOp loop, int64_t &budget) {
    std::optional<int64_t> first = getConstant(loop.getLowerBound());
    std::optional<int64_t> step = getConstant(loop.getStep());
    std::optional<APInt> count = loop.getStaticTripCount();
    if (!first || !step || !count)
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
    expand(loop, *first, *step, trips);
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
      auto isStatic = [](scf::ForOp loop) {
        return llvm::all_of(loop->getOperands().take_front(3), getConstant);
      };
      if (llvm::any_of(loops, isStatic))
        llvm::erase_if(loops, std::not_fn(isStatic));
      for (scf::ForOp loop : loops)
        if (failed(unroll(loop, budget)))
          return signalPassFailure();
    }
  }
};
} // namespace
