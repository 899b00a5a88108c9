//===- ScheduleWarpgroups.cpp - Warpgroups out of step --------------------===//
//
// Where the compute warps start their own products, the tensor cores idle while
// all warpgroups do something else at once. Three things keep them apart:
//
//   turns     In a loop that also works in registers, they start their products
//             one after the other.
//   a lead    The first of two ends the last loop of products early, and runs
//             its epilogue while the second catches up.
//   deferral  A result waits in registers, and leaves during the first loop of
//             the next tile.
//
// With an issuer, two accumulators in TMEM do as much.
//
//===----------------------------------------------------------------------===//

#include "Hardware/Work.h"
#include "Schedule/Rings.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/IntegerFacts.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_SCHEDULEWARPGROUPS
#include "tirx/Automatic/Passes.h.inc"

/// The work of the ops that follow `op` in its block.
static Work getWorkAfter(Operation *op) {
  Work work;
  while ((op = op->getNextNode()))
    work += Work::of(op);
  return work;
}

static void scheduleTurns(scf::ForOp loop) {
  SmallVector<MmaOp> products(loop.getOps<MmaOp>());
  if (!loop->hasAttr(TileDialect::pipelinedAttrName) || products.size() < 2)
    return;
  // Whoever holds the turn must not wait for the others.
  Operation *last = products.back();
  if (!llvm::all_of(llvm::make_range(products.front()->getIterator(),
                                     last->getIterator()),
                    [](Operation &op) { return isIndependent(&op); }) ||
      llvm::none_of(
          llvm::make_range(last->getIterator(), loop.getBody()->end()),
          llvm::IsaPred<ReadOp>))
    return;
  products.front().setTakesTurn(true);
  products.back().setPassesTurn(true);
  decide(products.front(), "roles",
         "the warpgroups take turns at starting these products");
}

/// Whether the warps only wait in `loop`, while the tensor cores work.
static bool onlyMultiplies(scf::ForOp loop) {
  return llvm::all_of(loop.getBody()->without_terminator(), [](Operation &op) {
    return isIndependent(&op) && !isa<MapOp, SumOp>(op);
  });
}

static void scheduleLead(scf::ForOp loop, const MemoryPlan &plan) {
  // A warpgroup's store takes about as long as this many steps of its products.
  constexpr int64_t stepsOfStore = 3;
  std::optional<int64_t> depth = plan.getDepthOfSteps(loop);
  std::optional<APInt> trips = loop.getStaticTripCount();
  if (depth.value_or(1) == 1 || getConstant(loop.getStep()) <= 0 ||
      (trips && trips->ult(*depth)) || !onlyMultiplies(loop))
    return;
  int64_t lead = std::min(
      *depth - 1,
      stepsOfStore + static_cast<int64_t>(getWorkAfter(loop).inRegisters() /
                                          Work::of(loop).tensor));
  loop->setAttr(TileDialect::leadAttrName,
                OpBuilder(loop).getI32IntegerAttr(static_cast<int32_t>(lead)));
  decide(loop, "roles",
         llvm::formatv("the first warpgroup ends this loop with a lead of {0}, "
                       "and stores while the second catches up",
                       lead));
}

static void scheduleDeferral(scf::ForOp loop, const MemoryPlan &plan) {
  // The coordinates of the tile that waits.
  constexpr int64_t savedRegisters = 18;
  auto kernel = loop->getParentOfType<KernelOp>();
  SmallVector<StoreOp> stores = collect<StoreOp>(kernel);
  // With a second store, the groups of bulk copies would mingle.
  if (stores.size() != 1 || !plan.stagedStores.contains(stores.front()))
    return;
  StoreOp store = stores.front();
  auto result = store.getValue().getDefiningOp<MapOp>();
  if (!result || isa<KernelOp>(result->getParentOp()) ||
      loop->getBlock() != result->getBlock() ||
      !loop->isBeforeInBlock(result) ||
      contains<MapOp, ReadOp, ConvertOp>(loop) ||
      llvm::any_of(collect<MmaOp>(kernel),
                   [](MmaOp each) { return each.getPromoted(); }))
    return;
  int64_t warpgroups = getComputeWarpgroups(kernel);
  int64_t registers =
      savedRegisters + countRegisters(result.getType(), warpgroups);
  for (ReadOp read : collect<ReadOp>(kernel))
    registers += countRegisters(read.getType(), warpgroups);
  if (registers > getTileRegisters(warpgroups))
    return;
  store.setDeferred(true);
  loop->setAttr(TileDialect::sendsAttrName, UnitAttr::get(loop.getContext()));
  decide(store, "pipeline", "the tile leaves during the next tile's products");
}

namespace {
struct ScheduleWarpgroupsPass
    : impl::ScheduleWarpgroupsBase<ScheduleWarpgroupsPass> {
  using Base::Base;

  void runOnOperation() override {
    KernelOp kernel = getOperation();
    SmallVector<MmaOp> products = collect<MmaOp>(kernel);
    if (getenv("K_TURN") && getComputeWarpgroups(kernel) == 2 && products.size() > 1)
      for (MmaOp product : products) {
        product.setTakesTurn(true);
        product.setPassesTurn(true);
      }
    if (products.empty() || !Machine::of(kernel).products.runsBesideCompute())
      return;
    MemoryPlan plan(kernel, {stages, pipeline});
    int64_t warpgroups = specialize ? getComputeWarpgroups(kernel) : 1;
    if (warpgroups > 1)
      llvm::for_each(collect<scf::ForOp>(kernel), scheduleTurns);
    if (auto last = dyn_cast<scf::ForOp>(products.back()->getParentOp());
        last && warpgroups == 2 && !contains<CombineOp>(kernel))
      scheduleLead(last, plan);
    if (auto first = dyn_cast<scf::ForOp>(products.front()->getParentOp());
        first && pipeline)
      scheduleDeferral(first, plan);
  }
};
} // namespace

} // namespace tirx::tile
