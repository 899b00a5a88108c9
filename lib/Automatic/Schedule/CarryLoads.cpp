//===- CarryLoads.cpp - Small loads, one step ahead in registers ----------===//
//
// A loop of products would stall in each step for a row of scales or a bias
// that TMA does not fetch. Each step therefore loads the next one's tile.
//
// ptxas moves no load across a barrier, so a kernel without products would
// stall too, for a label or a scale that it reads after a reduction. Such a
// load goes before its block's first reduction instead.
//
//   for k:  s = load(S[k]); use(s)   becomes
//   s = load(S[0]);  for k:  next = load(S[k + 1]); use(s); s = next
//
//===----------------------------------------------------------------------===//

#include "Schedule/CarryLoads.h"

#include "Analysis/Dataflow.h"
#include "Analysis/DependenceGraph.h"
#include "Analysis/LoopSlice.h"
#include "Analysis/Overlap.h"
#include "Hardware/Machine.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/Builder.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_CARRYLOADS
#include "tirx/Automatic/Passes.h.inc"

/// What the address of `load` needs of its loop's body, in order, and then the
/// load. Absent unless all of that follows from the loop's index.
static std::optional<SmallVector<Operation *>> findAddress(LoadOp load,
                                                           scf::ForOp loop) {
  return findLoopSlice(loop, load, [](Operation *op) {
    return op->getNumRegions() == 0 && !isa<ItemOp>(op) &&
           isMemoryEffectFree(op);
  });
}

static bool isSmall(Value tile) {
  constexpr int64_t mostElements = 512;
  return !isTile(tile) ||
         llvm::product_of(getTileType(tile).getShape()) <= mostElements;
}

bool canCarry(LoadOp load) {
  scf::ForOp loop = getPipelinedLoop(load);
  if (load->getParentOp() != loop || load->use_empty() || load.getDispatch() ||
      isOrdered(load) || !isSmall(load) || !contains<MmaOp>(loop))
    return false;
  // The first load comes even if the loop is empty.
  auto tensor = dyn_cast_if_present<BufferParamOp>(
      getParameter(cast<RegionAccessOpInterface>(*load).getSlice()));
  auto writes = [&](const AccessSite &site) {
    return site.writes && (!site.tensor || site.tensor == tensor);
  };
  return tensor && !tensor.getScratch() &&
         llvm::none_of(collectAccesses(load->getParentOfType<KernelOp>()),
                       writes) &&
         findAddress(load, loop);
}

/// The op before which the next step's tile is loaded.
static Operation *findPlaceOfNext(LoadOp load) {
  Operation *last = getUses(load).last;
  for (Operation *op = last; op; op = op->getNextNode()) {
    auto product = dyn_cast<MmaOp>(op);
    // It waits for its own parts, so only a load before it runs beside them.
    if (product && product.getPromoted())
      return op;
    // Once a product has started, the tile's registers are free for the next. A
    // copy from other registers would wait for the load.
    if (product && !isa<MmaOp>(op->getNextNode()))
      return op->getNextNode();
  }
  return last->getNextNode() ? last->getNextNode() : last;
}

static void carry(LoadOp load) {
  scf::ForOp loop = getPipelinedLoop(load);
  SmallVector<Operation *> address = *findAddress(load, loop);
  decide(load, "pipeline", "loaded into registers one step ahead");
  auto loadAt = [&](Builder &builder, Value index) {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), index);
    for (Operation *op : address)
      builder.clone(*op, mapping);
    return mapping.lookup(load.getResult());
  };
  Builder before(loop);
  Value first = loadAt(before, loop.getLowerBound());
  Builder inside(findPlaceOfNext(load));
  // The last step loads its own tile again.
  Value index = loop.getInductionVar();
  Value hasNext = inside.compare(Builder::Predicate::slt, loop.getStep(),
                                 inside.sub(loop.getUpperBound(), index));
  Value next = loadAt(
      inside, inside.select(hasNext, inside.add(index, loop.getStep()), index));
  IRRewriter rewriter(loop);
  LoopLikeOpInterface longer = *loop.replaceWithAdditionalYields(
      rewriter, first, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument>) {
        return SmallVector<Value>{next};
      });
  load.replaceAllUsesWith(longer.getRegionIterArgs().back());
  load.erase();
}

/// Moves `load` before `earlier`, with the small values that it needs.
static void hoist(Operation *load, Operation *earlier) {
  SetVector<Operation *> moved;
  moved.insert(load);
  for (size_t next = 0; next < moved.size(); ++next) {
    Operation *op = moved[next];
    bool isLoad = isa<LoadOp, GatherOp, tirx::LoadOp>(op) && !isOrdered(op);
    if (op == earlier || !(isLoad || isMemoryEffectFree(op)) ||
        (getFetcher(op) ? op != load
                        : !llvm::all_of(op->getResults(), isSmall)))
      return;
    for (Value input : getInputs(op))
      if (Operation *source = input.getDefiningOp();
          source && source->getBlock() == earlier->getBlock() &&
          !source->isBeforeInBlock(earlier))
        moved.insert(source);
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::make_range(
           earlier->getIterator(), std::next(load->getIterator()))))
    if (moved.contains(&op))
      op.moveBefore(earlier);
}

/// Moves the loads that `fetcher` makes before the block's first `Op`.
template <typename Op>
static void hoistLoads(Block *block, std::optional<Actor> fetcher) {
  auto ops = block->getOps<Op>();
  if (ops.empty())
    return;
  Operation *first = *ops.begin();
  for (Operation *op = first; op;)
    if (Operation *load = std::exchange(op, op->getNextNode());
        isa<LoadOp, GatherOp>(load) && getFetcher(load) == fetcher)
      hoist(load, first);
}

namespace {
struct CarryLoadsPass : impl::CarryLoadsBase<CarryLoadsPass> {
  void runOnOperation() override {
    for (LoadOp load : collect<LoadOp>(getOperation()))
      if (!load.getActor() && canCarry(load))
        carry(load);
    bool hasProducts = contains<MmaOp>(getOperation());
    getOperation().walk([&](Block *block) {
      if (!hasProducts)
        hoistLoads<ReduceOp>(block, /*fetcher=*/std::nullopt);
      else if (!Machine::of(getOperation()).hasTma() &&
               block->getParentOp()->hasAttr(TileDialect::pipelinedAttrName))
        hoistLoads<MmaOp>(block, Actor::Copier);
    });
  }
};
} // namespace

} // namespace tirx::tile
