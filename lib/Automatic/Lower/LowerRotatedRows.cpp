//===- LowerRotatedRows.cpp - Accesses to rotated rows --------------------===//

#include "Layout/RotateRows.h"
#include "Lower/Lowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tirx::tile {

/// How many of a rotated row's first positions are whole vectors, wherever the
/// row starts.
static int64_t countAligned(SliceOp slice, int64_t vector) {
  return (getBufferType(slice).getShape().back() - (vector - 1)) / vector *
         vector;
}

/// The region of those positions, in a view that ends with them.
static Value getAlignedPart(TileBuilder &builder, SliceOp slice,
                            int64_t vector) {
  ViewOp tensor = getView(slice);
  Type wide = builder.getI64Type();
  Value isInside = builder.boolean(true);
  for (auto [start, extent] :
       llvm::zip(slice.getStarts().drop_back(), getExtents(builder, tensor)))
    isInside =
        builder.both(isInside, builder.compare(Builder::Predicate::ult,
                                               builder.resize(start, wide),
                                               builder.resize(extent, wide)));
  Value vectors = builder.select(
      isInside, builder.i32(countAligned(slice, vector) / vector),
      builder.i32(0));
  Value first = builder.floorDiv(
      builder.add(getRowOffset(builder, slice), vector - 1), vector);
  auto row = ViewOp::create(
      builder,
      BufferType::get(builder.getContext(), ShapedType::kDynamic,
                      tensor.getType().getElementType(), Space::Global, {}),
      tensor.getBase(), "row");
  builder.setInsertionPoint(row);
  row.getSizesMutable().assign(builder.mul(vectors, vector));
  row.getOffsetMutable().assign(
      builder.mul(first, vector * tensor.getType().getElementBits() / 8));
  builder.setInsertionPointAfter(row);
  return builder.slice(row, slice.getType().getShape().back(),
                       slice.getStarts().back());
}

/// Moves the positions past the aligned ones, one by one, if `held` has those
/// from `first` on.
static void accessEnds(TileBuilder &builder, SliceOp slice, int64_t vector,
                       int64_t first, StringRef kind, Value held) {
  using Predicate = Builder::Predicate;
  SmallVector<AffineExpr> place = llvm::map_to_vector<6>(
      llvm::seq(slice.getStarts().size()),
      [&](size_t symbol) { return builder.getAffineSymbolExpr(symbol); });
  createIndexed(builder, kind, held, slice.getBuffer(), place,
                slice.getStarts().drop_back(), {},
                [&](ValueRange at) -> SmallVector<Value> {
                  Value position = builder.add(at.back(), first);
                  Value isEnd = builder.both(
                      builder.compare(Predicate::sge, position,
                                      countAligned(slice, vector)),
                      builder.compare(Predicate::slt, position,
                                      getBufferType(slice).getShape().back()));
                  return {builder.select(
                      isEnd, getRotatedColumn(builder, slice, vector, position),
                      builder.i32(-1))};
                });
}

void Lowering::accessRotated(TileBuilder &builder,
                             RegionAccessOpInterface access, int64_t vector) {
  SliceOp slice = access.getSlice();
  bool stores = isa<StoreOp>(access);
  BufferType home = getTileType(access.getTile()).getHome();
  Value held = builder.whole(getRegisters(access.getTile()));
  Value aligned = getAlignedPart(builder, slice, vector);
  builder.copy(stores ? aligned : held, stores ? held : aligned,
               /*masked=*/true);
  Value ends = stores ? held : builder.whole(prologue.allocateRegisters(home));
  if (!stores)
    builder.map(ends, {}, [&](ValueRange) {
      return builder.zero(home.getElementType());
    });
  // For a known CTA of a cluster, the ends are in known registers.
  int64_t part = home.getShape().back();
  for (int64_t first = countAligned(slice, vector) / part * part;
       first < getBufferType(slice).getShape().back(); first += part)
    builder.when(builder.compare(Builder::Predicate::eq,
                                 slice.getStarts().back(), first),
                 [&] {
                   accessEnds(builder, slice, vector, first,
                              stores ? "store" : "load", ends);
                 });
  if (stores)
    return;
  // Each load gave zeros where the other has the element.
  Type bits =
      builder.getIntegerType(home.getElementType().getIntOrFloatBitWidth());
  builder.map(held, {held, ends}, [&](ValueRange elements) {
    return builder.bitcast(
        arith::OrIOp::create(builder, builder.bitcast(elements[0], bits),
                             builder.bitcast(elements[1], bits)),
        home.getElementType());
  });
}

} // namespace tirx::tile
