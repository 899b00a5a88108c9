//===- CutAxis.cpp - A part of the rows or columns of tiles ---------------===//

#include "Layout/CutAxis.h"

#include "Analysis/Dataflow.h"
#include "IR/TileBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tirx::tile {

static bool hasExtent(Value value, unsigned axis, int64_t extent) {
  return isTile(value) && getTileType(value).getShape()[axis] == extent;
}

/// The dimensions of `box` that make up an axis of `tile`. There are none where
/// index tiles pick the places.
static SmallVector<size_t> findDimensions(ArrayRef<int64_t> box, Value tile,
                                          unsigned axis) {
  SmallVector<AffineExpr> offsets = getBoxOffsets(box, getTileType(tile));
  return llvm::filter_to_vector<6>(llvm::seq(box.size()), [&](size_t each) {
    return offsets[each].isFunctionOfDim(axis);
  });
}

/// The region and the tile of an access; null for any other op.
static std::pair<OpOperand *, Value> getAccess(Operation *op) {
  if (auto access = dyn_cast<RegionAccessOpInterface>(op))
    return {&access.getAccessedMutable(), access.getTile()};
  if (auto access = dyn_cast<IndexedAccessOpInterface>(op))
    return {&op->getOpOperand(0), access.getTile()};
  return {};
}

bool canCut(Operation *op, unsigned axis, int64_t extent) {
  auto isCut = [&](Value value) { return hasExtent(value, axis, extent); };
  if (!isa<TileDialect>(op->getDialect()) ||
      (llvm::none_of(op->getOperands(), isCut) &&
       llvm::none_of(op->getResults(), isCut)))
    return true;
  if (auto reduction = dyn_cast<ReduceOp>(op))
    return reduction.getAxis() != axis;
  auto [region, tile] = getAccess(op);
  if (!region)
    return isa<MapOp>(op);
  auto access = dyn_cast<RegionAccessOpInterface>(op);
  return !(access && (access.getTransposed() || access.getDispatch())) &&
         !getBufferType(region->get()).getLayout() &&
         findDimensions(cast<RegionType>(region->get().getType()).getShape(),
                        tile, axis)
                 .size() <= 1;
}

bool reducesRows(Operation *op, int64_t width) {
  auto reduction = dyn_cast<ReduceOp>(op);
  return reduction && reduction.getAxis() == 1 &&
         reduction.getSource().getType().getColumns() == width;
}

static void cutRegion(OpOperand &region, Value tile, unsigned axis,
                      int64_t count, Value first) {
  auto slice = region.get().getDefiningOp<SliceOp>();
  SmallVector<int64_t> box(slice.getType().getShape());
  SmallVector<Value> starts(slice.getStarts());
  TileBuilder builder(region.getOwner());
  for (size_t dimension : findDimensions(box, tile, axis)) {
    box[dimension] = count;
    starts[dimension] = builder.add(
        starts[dimension], builder.resize(first, starts[dimension].getType()));
  }
  region.set(builder.slice(slice.getBuffer(), box, starts));
}

static void shiftIndex(MapOp map, unsigned axis, Value first) {
  Value index = map.getBody()->getArguments().take_back(2)[axis];
  if (index.use_empty())
    return;
  Builder builder(&map.getBody()->front());
  auto shifted = arith::AddIOp::create(builder, index, first);
  index.replaceAllUsesExcept(shifted, shifted);
}

void cutAxis(Operation *root, unsigned axis, int64_t extent, int64_t count,
             Value first) {
  for (Operation *op : collect<Operation *>(root)) {
    if (auto [region, tile] = getAccess(op);
        region && hasExtent(tile, axis, extent))
      cutRegion(*region, tile, axis, count, first);
    if (auto map = dyn_cast<MapOp>(op); map && hasExtent(map, axis, extent))
      shiftIndex(map, axis, first);
  }
  for (Value tile : collectTiles(root)) {
    SmallVector<int64_t, 2> shape = getTileType(tile).getShape();
    if (std::exchange(shape[axis], count) == extent)
      tile.setType(TileType::get(root->getContext(), shape[0], shape[1],
                                 getTileType(tile).getElementType(), {}));
  }
}

} // namespace tirx::tile
