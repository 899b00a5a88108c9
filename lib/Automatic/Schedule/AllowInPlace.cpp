//===- AllowInPlace.cpp - Parameters that may be one tensor ---------------===//
//
// A launch is refused if an output overlaps another argument, but for the pairs
// listed here, which may be the very same tensor. That is safe if their
// accesses meet only where a store replaces the region that it was computed
// from, as in an elementwise kernel or a product's residual.
//
//   Y[m, n] = product(A, B) + R[m, n]    Y may be R, but neither A nor B
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "Analysis/Overlap.h"

#include "tirx/Automatic/Passes.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_ALLOWINPLACE
#include "tirx/Automatic/Passes.h.inc"

/// Whether `store` takes a tile that is computed from `load` in its block.
static bool isComputedFrom(StoreOp store, LoadOp load) {
  SetVector<Value> tiles;
  tiles.insert(store.getValue());
  for (size_t next = 0; next < tiles.size(); ++next) {
    Operation *op = tiles[next].getDefiningOp();
    if (!op || op->getBlock() != store->getBlock())
      continue;
    if (op == load)
      return true;
    if (isa<MapOp, ReduceOp, TransposeOp, ConvertOp>(op))
      tiles.insert_range(op->getOperands());
  }
  return false;
}

/// Whether a thread could reach its store while another still reads its own
/// copy of the same element.
static bool needsBarrier(LoadOp load) {
  return load.getType().isIn(Space::Local) &&
         !load.getType().getHome().getLayout().getValue().replica.empty();
}

static bool haveOneForm(BufferParamOp lhs, BufferParamOp rhs) {
  return llvm::equal(lhs.getShape(), rhs.getShape()) &&
         llvm::equal(lhs.getStrides(), rhs.getStrides());
}

/// Whether `write` and `other` keep their meaning in one tensor. Adds the store
/// to `barred` if that takes a barrier before it.
static bool mayAlias(const AccessSite &write, const AccessSite &other,
                     SmallVectorImpl<Operation *> &barred) {
  if (mayOverlapAcrossTiles(write, other) ||
      mayOverlapAcrossIterations(write, other))
    return false;
  if (!mayOverlapInOneIteration(write, other))
    return true;
  auto store = dyn_cast<StoreOp>(write.op);
  auto load = dyn_cast<LoadOp>(other.op);
  if (!store || store.getAdds() || !load || write.origin != other.origin ||
      write.extents != other.extents ||
      load.getTransposed() != store.getTransposed() ||
      !isComputedFrom(store, load))
    return false;
  if (needsBarrier(load))
    barred.push_back(store);
  return !needsBarrier(load) || !store.getMayStage();
}

static void allowInPlace(KernelOp kernel) {
  llvm::MapVector<BufferParamOp, SmallVector<AccessSite, 0>> sites;
  for (const AccessSite &site : collectAccesses(kernel))
    sites[site.tensor].push_back(site);
  if (sites.contains(BufferParamOp()))
    return;
  SmallVector<int32_t> pairs;
  for (auto *first = sites.begin(); first != sites.end(); ++first)
    for (auto *second = first + 1; second != sites.end(); ++second) {
      bool anyWrite = false;
      bool isSafe = haveOneForm(first->first, second->first);
      SmallVector<Operation *> barred;
      for (const AccessSite &lhs : first->second)
        for (const AccessSite &rhs : second->second) {
          anyWrite |= lhs.writes || rhs.writes;
          if (isSafe && (lhs.writes || rhs.writes))
            isSafe = lhs.writes ? mayAlias(lhs, rhs, barred)
                                : mayAlias(rhs, lhs, barred);
        }
      if (!isSafe || !anyWrite)
        continue;
      llvm::for_each(barred, setOrdered);
      pairs.push_back(static_cast<int32_t>(first->first.getPosition()));
      pairs.push_back(static_cast<int32_t>(second->first.getPosition()));
    }
  if (!pairs.empty())
    kernel->setAttr("tirx.in_place",
                    DenseI32ArrayAttr::get(kernel.getContext(), pairs));
}

namespace {
struct AllowInPlacePass : impl::AllowInPlaceBase<AllowInPlacePass> {
  void runOnOperation() override {
    if (isAutomatic(getOperation()))
      allowInPlace(getOperation());
  }
};
} // namespace

} // namespace tirx::tile
