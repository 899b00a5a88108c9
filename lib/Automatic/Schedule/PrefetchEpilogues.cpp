//===- PrefetchEpilogues.cpp - Loads that hide behind products ------------===//
//
// A tile that is loaded into registers before or after a loop of products, such
// as a residual, stalls the compute warps for a trip to memory. The loader runs
// ahead of them, so it fetches the tile instead, if a slot for it leaves the
// loop's own rings deep enough.
//
//   loader:   a[0], b[0], ..., a[n], b[n], the residual, the next tile's a[0]
//   compute:  the products; wait for the residual; add it; store
//
//===----------------------------------------------------------------------===//

#include "Analysis/Overlap.h"
#include "Hardware/BulkCopy.h"
#include "Hardware/Machine.h"
#include "Layout/Homes.h"
#include "Schedule/Rings.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_PREFETCHEPILOGUES
#include "tirx/Automatic/Passes.h.inc"

/// Sends the tile through a ring, and returns the conversion that reads it.
static ConvertOp moveToShared(LoadOp load) {
  TileType held = load.getType();
  OpBuilder builder(load->getNextNode());
  load.getResult().setType(placeInShared(held, getSwizzleBytes(held)));
  load.setActor(Actor::Loader);
  auto read = ConvertOp::create(builder, load.getLoc(), held, load);
  load.getResult().replaceAllUsesExcept(read, read);
  return read;
}

static void moveBack(LoadOp load, ConvertOp read) {
  load.getResult().setType(read.getType());
  load.removeActorAttr();
  read.replaceAllUsesWith(load.getResult());
  read.erase();
}

static void prefetchEpilogues(KernelOp kernel, const RingOptions &options) {
  // A loop of products needs this many stages to cover the latency of its
  // loads.
  constexpr int64_t leastDepth = 3;
  // Each try plans all memory anew.
  constexpr size_t mostTries = 8;
  Dependents computed(kernel, getComputedScalars(kernel));
  SmallVector<LoadOp> loads = collect<LoadOp>(kernel);
  llvm::erase_if(loads, [&](LoadOp load) {
    return load.getActor() || load.getDispatch() || load.getTransposed() ||
           (getSwizzleBytes(load.getType()) == 0 &&
            load.getType().getRows() != 1) ||
           isOrdered(load) || computed.affects(load) || findTmaObstacle(load);
  });
  if (loads.empty())
    return;
  MemoryPlan before(kernel, options);
  for (LoadOp load : ArrayRef(loads).take_front(mostTries)) {
    ConvertOp read = moveToShared(load);
    MemoryPlan after(kernel, options);
    if (after.fits && after.stagedStores.size() == before.stagedStores.size() &&
        after.streamDepth >= std::min(before.streamDepth, leastDepth)) {
      decide(load, "pipeline", "fetched by TMA during the products");
      continue;
    }
    moveBack(load, read);
    decline(load, "pipeline",
            "this load is not prefetched: shared memory is full");
  }
}

namespace {
struct PrefetchEpiloguesPass
    : impl::PrefetchEpiloguesBase<PrefetchEpiloguesPass> {
  using Base::Base;

  void runOnOperation() override {
    if (contains<MmaOp>(getOperation()) && Machine::of(getOperation()).hasTma())
      prefetchEpilogues(getOperation(), {stages});
  }
};
} // namespace

} // namespace tirx::tile
