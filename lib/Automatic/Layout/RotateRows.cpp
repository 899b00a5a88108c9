//===- RotateRows.cpp - Vectors in rows of odd length ---------------------===//
//
// Rows of 50,257 halves start at any multiple of 2 bytes, so no thread could
// load 16 at once. But maps and reductions do not care which thread has which
// column. If a kernel's widest tiles all belong to one row, they are held
// rotated, from the row's first aligned element on. Maps get the true column as
// their index:
//
//   the row   |. . . a b c|d e f g h i j k|l m . . .
//   the tile   d e f g h i j k  l m a b c
//
//===----------------------------------------------------------------------===//

#include "Layout/RotateRows.h"

#include "Analysis/Dataflow.h"
#include "Layout/CutAxis.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/IntegerFacts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Dominance.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_ROTATEROWS
#include "tirx/Automatic/Passes.h.inc"

Value getRowOffset(TileBuilder &builder, SliceOp slice) {
  Type wide = builder.getI64Type();
  Value offset = builder.constant(wide, 0);
  for (auto [start, next] : llvm::zip(
           slice.getStarts(), getBufferType(slice).getShape().drop_front()))
    offset =
        builder.mul(builder.add(offset, builder.resize(start, wide)), next);
  return offset;
}

Value getRotatedColumn(TileBuilder &builder, SliceOp slice, int64_t vector,
                       Value position) {
  int64_t width = getBufferType(slice).getShape().back();
  Value offset =
      builder.resize(getRowOffset(builder, slice), builder.getI32Type());
  Value skipped = arith::AndIOp::create(
      builder, builder.sub(builder.i32(0), offset), builder.i32(vector - 1));
  Value column = builder.add(position, skipped);
  return builder.select(builder.compare(Builder::Predicate::slt, column, width),
                        column, builder.add(column, -width));
}

/// Whether `access` takes a whole row of a parameter, whose place is the same
/// as that of `model`.
static bool takesRowLike(RegionAccessOpInterface access,
                         RegionAccessOpInterface model) {
  SliceOp slice = access.getSlice();
  ViewOp view = getView(slice);
  ArrayRef<int64_t> shape = view.getType().getShape();
  auto tensor = view.getBase().getDefiningOp<BufferParamOp>();
  return tensor && tensor.getAlign() >= 16 && !view.getOffset() &&
         view.getStrides().empty() && access.getLimited().empty() &&
         shape.back() == access.getBox().back() &&
         shape.back() == getTileType(access.getTile()).getColumns() &&
         ShapedType::isStaticShape(shape.drop_front()) &&
         shape.drop_front() ==
             getBufferType(model.getSlice()).getShape().drop_front() &&
         getConstant(slice.getStarts().back()) == 0 &&
         llvm::equal(slice.getStarts(), model.getSlice().getStarts());
}

/// Whether all of a kernel's `wide` tiles belong to the row of `model`.
static bool stayWithRow(KernelOp kernel, ArrayRef<Value> wide,
                        RegionAccessOpInterface model) {
  DominanceInfo dominance(kernel);
  return llvm::all_of(wide, [&](Value tile) {
    Operation *op = tile.getDefiningOp();
    return getTileType(tile).getRows() == 1 &&
           llvm::all_of(model.getSlice().getStarts(), [&](Value start) {
             return dominance.properlyDominates(
                 start, op ? op : tile.getParentBlock()->getParentOp());
           });
  });
}

static void rotateIndex(MapOp map, SliceOp row, int64_t vector) {
  Value position = map.getBody()->getArguments().back();
  auto uses = llvm::to_vector(llvm::make_pointer_range(position.getUses()));
  if (uses.empty())
    return;
  TileBuilder builder(&map.getBody()->front());
  Value column = getRotatedColumn(builder, row, vector, position);
  for (OpOperand *use : uses)
    use->set(column);
}

static void rotateRows(KernelOp kernel) {
  // In a shorter row, the ends would be too large a part.
  constexpr int64_t leastWidth = 1024;
  int64_t width = findLargestTile(kernel).getColumns();
  auto isWide = [&](Value tile) {
    return getTileType(tile).getColumns() == width;
  };
  auto accesses = llvm::filter_to_vector(
      collect<RegionAccessOpInterface>(kernel),
      [&](RegionAccessOpInterface access) { return isWide(access.getTile()); });
  int64_t vector = 1;
  for (RegionAccessOpInterface access : accesses)
    vector = std::max<int64_t>(
        vector, 128 / getTileType(access.getTile()).getElementBits());
  if (width < leastWidth || width % vector == 0)
    return;

  auto ignoresOrder = [&](Operation *op) {
    auto indexed = dyn_cast<IndexedAccessOpInterface>(op);
    return (reducesRows(op, width) || canCut(op, /*axis=*/1, width)) &&
           !(indexed && isWide(indexed.getTile()) &&
             llvm::product_of(indexed.getSlice().getType().getShape()) != 1);
  };
  SmallVector<Value> wide =
      llvm::filter_to_vector<6>(collectTiles(kernel), isWide);
  if (!llvm::all_of(collect<Operation *>(kernel), ignoresOrder) ||
      !llvm::all_of(
          accesses,
          [&](auto each) { return takesRowLike(each, accesses.front()); }) ||
      !stayWithRow(kernel, wide, accesses.front()))
    return;

  // Starting at a whole sector keeps warps from sharing one.
  vector *= getenv("K_LINE") ? atoi(getenv("K_LINE")) : 2;
  for (RegionAccessOpInterface access : accesses) {
    if (auto load = dyn_cast<LoadOp>(*access))
      load.setRotated(vector);
    else
      cast<StoreOp>(*access).setRotated(vector);
    decide(access, "layouts",
           "the row is held from its first aligned element, so all but its "
           "ends move as vectors");
  }
  for (Value tile : wide)
    if (auto map = tile.getDefiningOp<MapOp>())
      rotateIndex(map, accesses.front().getSlice(), vector);
}

namespace {

struct RotateRowsPass : impl::RotateRowsBase<RotateRowsPass> {
  void runOnOperation() override {
    if (isAutomatic(getOperation()))
      rotateRows(getOperation());
  }
};

} // namespace

} // namespace tirx::tile
