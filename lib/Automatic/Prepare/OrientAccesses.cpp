//===- OrientAccesses.cpp - Tiles that follow the order of memory ---------===//
//
// A tile of a column-major tensor becomes the transpose of a tile of its
// row-major view, which TMA and vector accesses can move. The transpose then
// folds into a product, cancels against another, or passes through shared
// memory.
//
//   load(X[m : m + 128, k : k + 64])   becomes
//   transpose(load(X^T[k : k + 64, m : m + 128]))
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "Hardware/BulkCopy.h"
#include "IR/TileBuilder.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/IntegerFacts.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_ORIENTACCESSES
#include "tirx/Automatic/Passes.h.inc"

/// Makes the rows' dimension the last of the access's view, if it is the
/// contiguous one. Returns whether it did.
static bool moveRowsLast(RegionAccessOpInterface access) {
  SliceOp slice = access.getSlice();
  ViewOp view = getView(slice);
  SmallVector<int64_t> box(access.getBox());
  if (view.getStrides().empty() || squeeze(box).size() != 2 ||
      box.back() == 1 || getTileType(access.getTile()).getColumns() == 1)
    return false;
  auto rows = static_cast<int64_t>(getRowDimension(box));
  int64_t last = std::ssize(box) - 1;
  SmallVector<Value> strides(view.getStrides());
  if (getConstant(strides[rows]) != 1 || getConstant(strides[last]) == 1)
    return false;

  TileBuilder builder(access);
  SmallVector<int64_t> shape(view.getType().getShape());
  SmallVector<Value> extents = getExtents(builder, view);
  SmallVector<Value> starts(slice.getStarts());
  [&](auto &...lists) {
    (std::swap(lists[rows], lists[last]), ...);
  }(box, shape, extents, strides, starts);
  access.getAccessedMutable().set(builder.slice(
      restride(builder, view, shape, extents, strides), box, starts));
  Value rowLimit = access.getLimit(rows);
  access.setLimit(rows, access.getLimit(last));
  access.setLimit(last, rowLimit);
  return true;
}

static void orient(RegionAccessOpInterface access) {
  if (!moveRowsLast(access))
    return;
  decide(access, "layouts",
         describeBuffer(access.getSlice()) +
             " is column-major, so its transpose is what moves");
  Builder builder(access);
  Value tile = access.getTile();
  TileType type = getTileType(tile);
  if (auto store = dyn_cast<StoreOp>(access.getOperation()))
    return store.getValueMutable().set(
        TransposeOp::create(builder, type.transpose(), tile));
  builder.setInsertionPointAfter(access);
  tile.setType(type.transpose());
  auto transposed = TransposeOp::create(builder, type, tile);
  tile.replaceAllUsesExcept(transposed, transposed);
}

/// Whether the author has fixed how the tile is held, which a transpose would
/// change.
static bool isPinned(RegionAccessOpInterface access) {
  return llvm::any_of(access.getTile().getUsers(), llvm::IsaPred<PinOp>);
}

namespace {
struct OrientAccessesPass : impl::OrientAccessesBase<OrientAccessesPass> {
  void runOnOperation() override {
    for (auto access : collect<RegionAccessOpInterface>(getOperation()))
      if (!isPinned(access))
        orient(access);
  }
};
} // namespace

} // namespace tirx::tile
