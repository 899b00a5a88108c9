//===- SplitSums.cpp - One tile's products, on several CTAs ---------------===//
//
// With few tiles and a long K, most SMs would idle. A cluster then takes one
// tile, and each of its CTAs some of the loop's steps:
//
//   for k in own steps:  acc += a[k] b[k]
//   acc = combine(acc)
//   if this warp owns its rows here:  the epilogue
//
// If the warps need not meet in the epilogue, they have their owners in
// different CTAs, which spreads the traffic. Otherwise the first CTA owns all.
//
//===----------------------------------------------------------------------===//

#include "Schedule/SplitSums.h"

#include "Analysis/Coordinates.h"
#include "Analysis/Dataflow.h"
#include "Analysis/Overlap.h"
#include "Lower/Exchanges.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/Builder.h"
#include "tirx/Dialect/IntegerFacts.h"

#include <numeric>

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_SPLITSUMS
#include "tirx/Automatic/Passes.h.inc"

bool onlyAdds(scf::ForOp loop, unsigned index) {
  if (!isTile(loop.getResult(index)) ||
      !getZeroFill(loop.getInitArgs()[index]) ||
      getTileType(loop.getResult(index)).getElementBits() != 32)
    return false;
  for (Value sum = loop.getRegionIterArg(index); sum.hasOneUse();) {
    OpOperand &use = *sum.use_begin();
    if (auto product = dyn_cast<MatmulOp>(use.getOwner());
        product && &use == &product.getCMutable() &&
        product->getParentOp() == loop) {
      sum = product;
      continue;
    }
    auto map = dyn_cast<MapOp>(use.getOwner());
    if (!map || map->getParentOp() != loop || map.getType() != sum.getType())
      return &use == loop.getTiedLoopYieldedValue(loop.getRegionIterArg(index));
    Value old = map.getBody()->getArgument(use.getOperandNumber());
    Operation *last =
        map.getBody()->getTerminator()->getOperand(0).getDefiningOp();
    if (!old.hasOneUse() || *old.user_begin() != last || !last->hasOneUse() ||
        !isa<arith::AddFOp, arith::AddIOp>(last))
      return false;
    sum = map;
  }
  return false;
}

/// Whether `op` can run in every CTA, though only an owner needs it.
static bool mayRunAhead(Operation *op, scf::ForOp loop) {
  // An owner might store in place while another CTA still loads.
  if (isa<LoadOp, GatherOp>(op))
    return llvm::all_of(op->getUsers(), [&](Operation *user) {
      return loop->isAncestor(user);
    });
  return llvm::none_of(collect<Operation *>(op), [&](Operation *nested) {
    return hasEffect(nested) || (nested != op && isa<LoadOp, GatherOp>(nested));
  });
}

static scf::ForOp findProductLoop(LoopOp tiles) {
  SmallVector<MmaOp> products = collect<MmaOp>(tiles);
  return products.empty() ? nullptr : getPipelinedLoop(products.front());
}

StringRef findSplitObstacle(LoopOp tiles) {
  scf::ForOp loop = findProductLoop(tiles);
  if (!loop || loop->getParentOp() != tiles ||
      getConstant(loop.getStep()) <= 0 ||
      collect<MmaOp>(loop).size() != collect<MmaOp>(tiles).size() ||
      llvm::none_of(loop.getOps(), [](Operation &op) {
        return getFetcher(&op) && getFetcher(&op) != Actor::Compute;
      }))
    return "its products are not all in one pipelined loop with loads";
  if (!llvm::all_of(tiles.getExtents(), isLaunchValue) || tiles.getSteal() ||
      tiles.getCluster().value_or(1) != 1)
    return "the tiles must be counted at launch, and neither stolen nor paired";
  if (llvm::any_of(collect<Operation *>(tiles), isOrdered))
    return "the kernel reads a tensor that it writes";
  auto startsApart = [](SumOp sum) {
    return sum.getInitial() || sum.isUpdated();
  };
  if (llvm::any_of(collect<Operation *>(loop), hasEffect) ||
      llvm::any_of(tiles.getOps<SumOp>(), startsApart) ||
      !llvm::all_of(llvm::seq(loop.getNumResults()),
                    [&](unsigned index) { return onlyAdds(loop, index); }))
    return "the loop does more than add to sums that start from zero";
  if (!llvm::all_of(
          llvm::make_range(tiles.getBody()->begin(), loop->getIterator()),
          [&](Operation &op) { return mayRunAhead(&op, loop); }))
    return "the tile accesses tensors before the loop";
  if (loop.getNumResults() == 0 && tiles.getOps<ReadOp>().empty())
    return "the loop has no result";
  return "";
}

void keepOwnSteps(scf::ForOp loop, Value part, int64_t parts) {
  Builder builder(loop);
  Value step = loop.getStep();
  loop.setLowerBound(
      builder.add(loop.getLowerBound(),
                  builder.mul(builder.resize(part, step.getType()), step)));
  loop.setStep(builder.mul(step, parts));
}

/// Whether threads hold copies of elements that a store may replace in place.
/// That store then waits at a barrier.
static bool mayNeedBarrier(LoadOp load) {
  auto countElements = [](TileType type) {
    return llvm::product_of(type.getShape());
  };
  return !load.getType().getHome().getLayout().getValue().replica.empty() &&
         llvm::any_of(load->getBlock()->getOps<StoreOp>(), [&](StoreOp store) {
           return countElements(store.getValue().getType()) ==
                  countElements(load.getType());
         });
}

/// Whether each warp gets through `op` on its own.
static bool isWarpsOwn(Operation &op) {
  if (auto load = dyn_cast<LoadOp>(op); load && mayNeedBarrier(load))
    return false;
  if (auto access = dyn_cast<RegionAccessOpInterface>(op))
    return getTileType(access.getTile()).isIn(Space::Local) &&
           getScratchBytes(&op) == 0;
  return isIndependent(&op);
}

void splitSums(LoopOp tiles, int cluster) {
  int64_t ctas = tiles.getSplit().value_or(1);
  if (ctas == 1)
    return;
  if (StringRef obstacle = cluster != 0 ? "`--cluster` has fixed the cluster"
                                        : findSplitObstacle(tiles);
      !obstacle.empty()) {
    tiles.removeSplitAttr();
    return decline(tiles, "cluster",
                   "each tile stays with one CTA: " + obstacle);
  }
  scf::ForOp loop = findProductLoop(tiles);
  keepOwnSteps(loop, Builder(loop).id(IdKind::ClusterRank), ctas);
  SmallVector<Value> partials(loop.getResults());
  Operation *last = loop;
  for (ReadOp read : llvm::to_vector(tiles.getOps<ReadOp>())) {
    read->moveAfter(std::exchange(last, read));
    partials.push_back(read);
  }
  auto epilogue = llvm::to_vector(llvm::make_pointer_range(llvm::make_range(
      std::next(last->getIterator()), tiles.getBody()->end())));
  int64_t owners =
      llvm::all_of(llvm::make_pointee_range(epilogue), isWarpsOwn)
          ? std::gcd(ctas, getComputeWarps(tiles->getParentOfType<KernelOp>()))
          : 1;
  Builder builder(loop);
  builder.setInsertionPointToEnd(tiles.getBody());
  auto combine = CombineOp::create(builder, ValueRange(partials).getTypes(),
                                   partials, ctas, owners);
  for (auto [partial, total] : llvm::zip(partials, combine.getTotals()))
    partial.replaceAllUsesExcept(total, combine);
  Value owner = owners == 1
                    ? builder.i32(0)
                    : builder.floorMod(builder.id(IdKind::Warp), owners);
  auto branch =
      scf::IfOp::create(builder,
                        builder.compare(Builder::Predicate::eq,
                                        builder.id(IdKind::ClusterRank), owner),
                        /*withElseRegion=*/false);
  for (Operation *op : epilogue)
    op->moveBefore(branch.thenYield());
  decide(loop, "cluster",
         llvm::formatv("{0} CTAs share the steps of this loop, and add their "
                       "sums in a fixed order",
                       ctas));
}

namespace {
struct SplitSumsPass : impl::SplitSumsBase<SplitSumsPass> {
  using Base::Base;

  void runOnOperation() override {
    for (LoopOp tiles : getOperation().getOps<LoopOp>())
      splitSums(tiles, cluster);
    for (CombineOp combine : collect<CombineOp>(getOperation()))
      if (combine.getReceivedBytes() >
          getOperation().getTarget().sharedBytesPerCta) {
        emitError(combine->getParentOp()->getLoc())
            << "the kernel needs " << combine.getReceivedBytes()
            << " bytes of shared memory to add the parts of `split="
            << combine.getCtas() << "`; use a smaller split or tile";
        signalPassFailure();
      }
  }
};
} // namespace

} // namespace tirx::tile
