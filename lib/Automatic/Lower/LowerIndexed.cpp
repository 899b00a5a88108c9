//===- LowerIndexed.cpp - Gathers, scatters and rearrangements ------------===//

#include "Layout/Fragment.h"
#include "Lower/Exchanges.h"
#include "Lower/Limits.h"
#include "Lower/Lowering.h"

using namespace mlir;

namespace tirx::tile {

IndexedOp createIndexed(TileBuilder &builder, StringRef kind, Value tile,
                        Value buffer, ArrayRef<AffineExpr> place,
                        ValueRange scalars, ValueRange inputs,
                        function_ref<SmallVector<Value>(ValueRange)> pick) {
  bool inRegisters = getBufferType(tile).getSpace() == Space::Local;
  auto op =
      IndexedOp::create(builder, inRegisters ? Scope::Warpgroup : Scope::Cta,
                        kind, tile, buffer, builder.getEmptyAffineMap(),
                        scalars, inputs, /*mask=*/nullptr, /*old=*/nullptr);
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&op.getBodyRegion());
  for (Value input : inputs)
    body->addArgument(getBufferType(input).getElementType(), builder.getLoc());
  for (int axis = 0; axis < 2; ++axis)
    body->addArgument(builder.getI32Type(), builder.getLoc());
  SmallVector<Value> picks;
  if (pick)
    picks = pick(body->getArguments());
  YieldOp::create(builder, picks);
  op.setMap(AffineMap::get(/*dimCount=*/2, scalars.size() + picks.size(), place,
                           builder.getContext()));
  return op;
}

/// Where each element of `tile` is in the buffer of `slice`, whose starts are
/// the first symbols.
static SmallVector<AffineExpr> getPlaces(SliceOp slice, Value tile) {
  SmallVector<AffineExpr> place =
      getBoxOffsets(slice.getType().getShape(), getTileType(tile));
  for (auto [symbol, index] : llvm::enumerate(place))
    index = index + getAffineSymbolExpr(symbol, slice.getContext());
  return place;
}

IndexedOp Lowering::emitIndexed(TileBuilder &builder,
                                IndexedAccessOpInterface access, StringRef kind,
                                Value tile) {
  SliceOp slice = access.getSlice();
  SmallVector<AffineExpr> place = getPlaces(slice, access.getTile());
  unsigned symbol = place.size();
  for (int64_t dimension : access.getPicked())
    place[dimension] = place[dimension] + builder.getAffineSymbolExpr(symbol++);

  // Warps that hold no tiles compute the indices from their maps.
  bool recomputes = getFetcher(access).has_value();
  SmallVector<Value> inputs;
  if (!recomputes)
    for (Value index : access.getIndices())
      inputs.push_back(builder.whole(getRegisters(index)));
  Value mask = access.getMask() ? builder.whole(getRegisters(access.getMask()))
                                : nullptr;
  IndexedOp op = createIndexed(
      builder, kind, tile, slice.getBuffer(), place, slice.getStarts(), inputs,
      [&](ValueRange arguments) -> SmallVector<Value> {
        if (!recomputes)
          return arguments.drop_back(2);
        return llvm::map_to_vector<6>(access.getIndices(), [&](Value index) {
          SmallVector<Value> position(arguments);
          for (auto [at, extent] :
               llvm::zip(position, getTileType(index).getShape()))
            if (extent == 1)
              at = builder.i32(0);
          return inlineBody(builder, *index.getDefiningOp<MapOp>().getBody(),
                            position);
        });
      });
  if (mask)
    op.getMaskMutable().assign(mask);
  return op;
}

void Lowering::lower(TileBuilder &builder, GatherOp op) {
  if (op.getActor())
    return;
  builder.on(Actor::Compute, [&] {
    if (isOrdered(op))
      builder.syncCompute();
    emitIndexed(builder, op, "load", builder.whole(getRegisters(op)));
  });
}

void Lowering::lower(TileBuilder &builder, ScatterOp op) {
  builder.on(Actor::Compute, [&] {
    if (isOrdered(op))
      builder.syncCompute();
    Value old = op.getOld() ? getRegisters(op.getOld()) : nullptr;
    Value oldRegion = old ? builder.whole(old) : nullptr;
    IndexedOp indexed =
        emitIndexed(builder, op, op.getAtomic().value_or("store"),
                    builder.whole(getRegisters(op.getValue())));
    indexed.setIsUnsigned(op.getIsUnsigned());
    if (!old)
      return;
    indexed.getOldMutable().assign(oldRegion);
    // Of the threads that hold an element, only the first has made the update.
    if (getScratchBytes(op) != 0)
      redistribute(builder, scratch, old, old);
  });
}

void Lowering::accessRegion(TileBuilder &builder, StringRef kind,
                            RegionAccessOpInterface access, Value tile) {
  auto slice = getClippedRegion(builder, access).getDefiningOp<SliceOp>();
  createIndexed(builder, kind, tile, slice.getBuffer(),
                getPlaces(slice, access.getTile()), slice.getStarts());
}

static void rename(TileBuilder &builder, Value dst, Value src,
                   ArrayRef<int64_t> registers) {
  SmallVector<Value> held = readRegisters(builder, src);
  Value zero = builder.zero(held.front().getType());
  writeRegisters(builder, dst, llvm::map_to_vector(registers, [&](int64_t reg) {
                   return reg < 0 ? zero : held[reg];
                 }));
}

void Lowering::lower(TileBuilder &builder, RearrangeOp op) {
  builder.on(Actor::Compute, [&] {
    Value src = getRegisters(op.getSource());
    if (std::optional<ArrayRef<int64_t>> registers = op.getRegisters())
      return rename(builder, getRegisters(op), src, *registers);
    ArrayRef<int64_t> window = *op.getWindow();
    Value shared = viewScratch(builder, scratch, window.drop_front(2),
                               op.getType().getElementType());
    SmallVector<AffineExpr> written;
    SmallVector<AffineExpr> read;
    for (unsigned axis : {0, 1}) {
      written.push_back(builder.getAffineDimExpr(axis) - window[axis]);
      if (!op.getOffsets().empty())
        written.back() = written.back() - builder.getAffineSymbolExpr(axis);
      read.push_back(op.getMap().getResult(axis) - window[axis]);
    }
    exchange(
        builder,
        [&] {
          if (op.getOffsets().empty() &&
              window.drop_front(2) == getBufferType(src).getShape())
            return builder.copy(builder.whole(shared), builder.whole(src));
          createIndexed(builder, "store", builder.whole(src), shared, written,
                        op.getOffsets());
        },
        [&] {
          createIndexed(builder, "load", builder.whole(getRegisters(op)),
                        shared, read, /*scalars=*/{});
        });
  });
}

} // namespace tirx::tile
