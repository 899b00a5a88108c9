//===- LowerProducts.cpp - Accumulators in registers or in TMEM -----------===//
//
// The first product into a sum of zeros overwrites it. Where control flow hides
// which is first, each asks a flag, as does the reader of a sum that may have
// had no product at all.
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"

#include "Homes.h"

using namespace mlir;

namespace tirx::tile {

/// The first product of `sum`, if it runs whenever the sum does.
static MmaOp getCertainFirst(SumOp sum) {
  return dyn_cast<MmaOp>(getUses(sum).first);
}

/// Whether some product runs whenever the sum does.
static bool isNeverEmpty(SumOp sum) {
  return llvm::any_of(sum->getUsers(), [&](Operation *user) {
    if (!isa<MmaOp>(user))
      return false;
    while (user->getBlock() != sum->getBlock()) {
      auto loop = dyn_cast<scf::ForOp>(user = user->getParentOp());
      std::optional<APInt> trips =
          loop ? loop.getStaticTripCount() : std::nullopt;
      if (!trips || trips->isZero())
        return false;
    }
    return true;
  });
}

Value Lowering::isEmpty(TileBuilder &builder, SumOp sum, Operation *at) {
  if (Value flag = emptyFlags.lookup(sum))
    return builder.get(flag);
  return builder.boolean(!sum.getInitial() && at == getCertainFirst(sum));
}

void Lowering::lower(TileBuilder &builder, SumOp op) {
  if (op.getInitial()) {
    builder.on(Actor::Compute, [&] {
      builder.copy(builder.whole(getRegisters(op.getRead())),
                   builder.whole(getRegisters(op.getInitial())));
    });
  } else if (!getCertainFirst(op)) {
    emptyFlags[op] = builder.variable(builder.boolean(true));
  }
}

/// `count` rows of a matrix in a ring's slot, or columns if it is `transposed`.
static Value takeRows(TileBuilder &builder, Value region, bool transposed,
                      int64_t first, int64_t count) {
  auto slice = region.getDefiningOp<SliceOp>();
  SmallVector<int64_t> shape(slice.getType().getShape());
  SmallVector<Value> starts(slice.getStarts());
  shape[1 + transposed] = count;
  starts[1 + transposed] = builder.i32(first);
  return builder.slice(slice.getBuffer(), shape, starts);
}

void Lowering::lower(TileBuilder &builder, MmaOp op) {
  auto sum = op.getSum().getDefiningOp<SumOp>();
  Actor actor = hasTmem ? Actor::Issuer : Actor::Compute;
  auto getOperand = [&](Value tile) {
    return getTileType(tile).isIn(Space::Shared)
               ? rings.getRegion(builder, tile.getDefiningOp(), actor)
               : builder.whole(getRegisters(tile));
  };
  builder.on(actor, [&] {
    Value a = getOperand(op.getA());
    Value b = getOperand(op.getB());
    Value adds = builder.createOrFold<arith::XOrIOp>(isEmpty(builder, sum, op),
                                                     builder.boolean(true));
    if (!hasTmem) {
      WgmmaFenceOp::create(builder);
      WgmmaOp::create(builder, builder.whole(getRegisters(sum.getRead())), a, b,
                      adds, op.getTransA(), op.getTransB());
      WgmmaCommitOp::create(builder);
      return;
    }
    Value c = rings.getRegion(builder, sum, std::nullopt);
    int64_t rows = sum.getRead().getType().getRows();
    int64_t block = getTmemBlockRows(rows);
    for (int64_t row = 0; row < rows; row += block)
      Tcgen05MmaOp::create(builder, takeRows(builder, c, false, row, block),
                           takeRows(builder, a, op.getTransA(), row, block), b,
                           adds, op.getTransA(), op.getTransB(),
                           sum.getPairing() == Pairing::Joint ? 2 : 1);
  });
  // Every actor keeps its own copy of the flag.
  if (Value flag = emptyFlags.lookup(sum))
    SetOp::create(builder, flag, builder.boolean(false));
}

void Lowering::lower(TileBuilder &builder, ReadOp op) {
  auto sum = op.getSum().getDefiningOp<SumOp>();
  builder.on(Actor::Compute, [&] {
    Value held = builder.whole(getRegisters(op));
    if (!sum.getInitial() && !isNeverEmpty(sum)) {
      auto branch = scf::IfOp::create(builder, isEmpty(builder, sum, op),
                                      /*withElseRegion=*/true);
      builder.setInsertionPoint(branch.thenYield());
      builder.map(held, {}, [&](ValueRange) {
        return builder.zero(builder.getF32Type());
      });
      builder.setInsertionPoint(branch.elseYield());
    }
    if (!hasTmem)
      return;
    TmemCopyOp::create(builder, held,
                       rings.getRegion(builder, sum, Actor::Compute));
    TmemWaitOp::create(builder);
  });
}

} // namespace tirx::tile
