//===- LowerProducts.cpp - Accumulators in registers or in TMEM -----------===//
//
// The first product into a sum of zeros overwrites it. Where control flow hides
// which is first, each asks a flag, as does the reader of a sum that may have
// had no product at all.
//
//===----------------------------------------------------------------------===//

#include "Lower/Lowering.h"

#include "Layout/Homes.h"
#include "Lower/Exchanges.h"
#include "Lower/Shares.h"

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

/// Whether the registers of `sum` are set before its first product.
static bool isPreset(SumOp sum) {
  return sum.getInitial() || Machine::around(sum).products.isSynchronous ||
         llvm::any_of(sum->getUsers(), [](Operation *user) {
           auto product = dyn_cast<MmaOp>(user);
           return product && product.getPromoted();
         });
}

static void clear(TileBuilder &builder, Value region) {
  builder.map(region, {}, [&](ValueRange) {
    return builder.zero(getBufferType(region).getElementType());
  });
}

Value Lowering::isEmpty(TileBuilder &builder, SumOp sum, Operation *at) {
  if (Value flag = emptyFlags.lookup(sum))
    return builder.get(flag);
  return builder.boolean(!isPreset(sum) && at == getCertainFirst(sum));
}

void Lowering::lower(TileBuilder &builder, SumOp op) {
  if (isPreset(op)) {
    builder.on(Actor::Compute, [&] {
      Value held = builder.whole(getRegisters(op.getRead()));
      if (op.getInitial())
        builder.copy(held, builder.whole(getRegisters(op.getInitial())));
      else
        clear(builder, held);
    });
  } else if (!getCertainFirst(op)) {
    emptyFlags[op] = builder.variable(builder.boolean(true));
  }
}

Value Lowering::getOperand(TileBuilder &builder, Value tile) {
  return !getTileType(tile).isIn(Space::Local)
             ? rings.getRegion(builder, tile.getDefiningOp(), unit.issuer)
             : builder.whole(getRegisters(tile));
}

static void startWgmma(TileBuilder &builder, MmaOp op, Value c, Value a,
                       Value b, Value adds) {
  WgmmaFenceOp::create(builder);
  WgmmaOp::create(builder, c, a, b, adds, op.getTransA(), op.getTransB(),
                  op.getUnsignedA(), op.getUnsignedB());
  WgmmaCommitOp::create(builder);
}

void Lowering::multiplyInTmem(TileBuilder &builder, MmaOp op, Value adds,
                              int64_t firstRow, int64_t rows) {
  SumOp sum = op.getAccumulator();
  Value a = getOperand(builder, op.getA());
  Value b = getOperand(builder, op.getB());
  Value c = rings.getRegion(builder, sum, std::nullopt);
  SmallVector<Value> scales = copyScales(builder, op);
  if (!scales.empty() && op.getA().getType().getElementType().isInteger()) {
    a = viewNibbles(builder, a);
    b = viewNibbles(builder, b);
  }
  int64_t block = getTmemBlockRows(rows);
  int64_t columns = sum.getRead().getType().getColumns();
  int64_t width = columns / countColumnShares(sum.getRead().getType());
  for (int64_t row = firstRow; row < firstRow + rows; row += block)
    for (int64_t column = 0; column < columns; column += width) {
      Value top = builder.i32(row);
      Value left = builder.i32(column);
      SmallVector<Value> own(scales);
      if (!own.empty())
        own.front() =
            takeRows(builder, own.front(), /*transposed=*/false, top, block);
      auto product = Tcgen05MmaOp::create(
          builder,
          takeRows(builder,
                   takeRows(builder, c, /*transposed=*/false, top, block),
                   /*transposed=*/true, left, width),
          takeRows(builder, a, op.getTransA(), top, block),
          width == columns ? b
                           : takeRows(builder, b, op.getTransB(), left, width),
          adds, op.getTransA(), op.getTransB(),
          sum.getPairing() == Pairing::Joint ? 2 : 1);
      product.getScalesMutable().assign(own);
      product.setUnsignedA(op.getUnsignedA());
      product.setUnsignedB(op.getUnsignedB());
    }
}

/// Works on a block of the accumulator at a time, so that the parts take few
/// registers. Another warpgroup has the tensor cores while this one adds.
void Lowering::multiplyPromoted(TileBuilder &builder, MmaOp op) {
  constexpr int64_t maxWidth = 128;
  Share share = Share::of(builder, getRegisters(op.getAccumulator().getRead()));
  ArrayRef<int64_t> shape = getBufferType(share.registers).getShape();
  int64_t width =
      llvm::alignTo(llvm::divideCeilSigned(
                        shape[1], llvm::divideCeilSigned(shape[1], maxWidth)),
                    unit.columnStep);
  auto depth = static_cast<int64_t>(*op.getPromoted());
  Value a = getOperand(builder, op.getA());
  Value b = getOperand(builder, op.getB());
  auto addPart = [&](int64_t row, int64_t column, int64_t k) {
    if (row + column + k != 0)
      builder.endSchedulingBlock();
    int64_t columns = std::min(width, shape[1] - column);
    auto cut = [&](Value operand, bool transposed, Value first, int64_t count) {
      return takeRows(
          builder, takeRows(builder, operand, transposed, first, count),
          !transposed, builder.i32(k), std::min(depth, op.getDepth() - k));
    };
    auto type = TileType::get(op.getContext(), unit.rowStep, columns,
                              builder.getF32Type(), {});
    Value part = builder.whole(prologue.allocateRegisters(
        placeInRegisters(type, {Spread::Kind::Mma}, /*warps=*/4, unit)
            .getHome()));
    startWgmma(
        builder, op, part,
        cut(a, op.getTransA(), builder.add(share.firstRow, row), unit.rowStep),
        cut(b, op.getTransB(), builder.add(share.firstColumn, column), columns),
        builder.boolean(false));
    WgmmaWaitOp::create(builder, builder.i32(0));
    Value block = builder.slice(share.registers, type.getShape(),
                                {builder.i32(row), builder.i32(column)});
    // Were the additions to sink below the next product, two parts would be
    // live.
    SmallVector<Value> inputs{part, block};
    if (op.getScale())
      inputs.push_back(builder.slice(
          Share::of(builder, getRegisters(op.getScale())).registers,
          {unit.rowStep, 1}, builder.i32(row)));
    builder.map(block, inputs, [&](ValueRange elements) {
      return builder
          .ptx(op.getScale() ? "fma.rn.f32 $0, $1, $3, $2;"
                             : "add.f32 $0, $2, $1;",
               elements, builder.getF32Type())
          .getResult(0);
    });
  };
  for (int64_t k = 0; k < op.getDepth(); k += depth)
    for (int64_t row = 0; row < shape[0]; row += unit.rowStep)
      for (int64_t column = 0; column < shape[1]; column += width)
        addPart(row, column, k);
}

void Lowering::multiplyInRegisters(TileBuilder &builder, MmaOp op, Value adds) {
  ReadOp read = op.getAccumulator().getRead();
  Value c = getRegisters(read);
  Value a = getOperand(builder, op.getA());
  Value b = getOperand(builder, op.getB());
  if (countColumnShares(read.getType()) != 1) {
    Share share = Share::of(builder, c);
    c = share.registers;
    b = takeRows(builder, b, op.getTransB(), share.firstColumn,
                 getBufferType(c).getShape()[1]);
  }
  startWgmma(builder, op, builder.whole(c), a, b, adds);
}

void Lowering::markFilled(TileBuilder &builder, SumOp sum) {
  // Every actor keeps its own copy of the flag.
  if (Value flag = emptyFlags.lookup(sum))
    SetOp::create(builder, flag, builder.boolean(false));
}

void Lowering::lower(TileBuilder &builder, MmaOp op) {
  SumOp sum = op.getAccumulator();
  auto getAdds = [&] {
    return builder.createOrFold<arith::XOrIOp>(isEmpty(builder, sum, op),
                                               builder.boolean(true));
  };
  if (unit.accumulator == Space::Tmem) {
    Value adds = getAdds();
    int64_t rows = sum.getRead().getType().getRows() / subTiles.size();
    for (int64_t part : llvm::seq(subTiles.size()))
      subTiles.on(builder, part, [&] {
        multiplyInTmem(builder, op, adds, part * rows, rows);
      });
  } else {
    builder.on(Actor::Compute, [&] {
      if (unit.isSynchronous)
        multiplyByWarps(builder, op);
      else if (op.getPromoted())
        multiplyPromoted(builder, op);
      else
        multiplyInRegisters(builder, op, getAdds());
    });
  }
  markFilled(builder, sum);
}

/// Reads a region of a sum in TMEM, which holds nothing yet if it `isZero`.
static void fetchSum(TileBuilder &builder, Value held, Value slot,
                     Value isZero) {
  builder.choose(
      isZero, [&] { clear(builder, held); },
      [&] {
        TmemCopyOp::create(builder, held, slot);
        TmemWaitOp::create(builder);
      });
}

void Lowering::lower(TileBuilder &builder, UpdateOp op) {
  // A thread holds about this many of the sum's elements at a time.
  constexpr int64_t elementsAtOnce = 32;
  SumOp sum = op.getAccumulator();
  TileType type = sum.getRead().getType();
  int64_t width = type.getColumns();
  for (int64_t elements = type.getHome().getStorageBytes() / 4;
       elements > elementsAtOnce && width % (2 * unit.columnStep) == 0 &&
       countColumnShares(type) == 1;
       elements /= 2)
    width /= 2;
  builder.on(Actor::Compute, [&] {
    Value isZero = isEmpty(builder, sum, op);
    Value isNeeded;
    if (op.getChanges()) {
      isNeeded = isZero;
      for (Value changes :
           readRegisters(builder, getRegisters(op.getChanges())))
        isNeeded = arith::OrIOp::create(builder, isNeeded, changes);
      isNeeded = builder
                     .ptx("vote.sync.any.pred $0, $1, -1;", isNeeded,
                          builder.getI1Type())
                     .getResult(0);
    }
    builder.when(isNeeded, [&] {
      Value slot = rings.getRegion(builder, sum, Actor::Compute);
      Value held = builder.whole(prologue.allocateRegisters(type.getHome()));
      for (int64_t column = 0; column < type.getColumns(); column += width) {
        auto cut = [&](Value region) {
          return getBufferType(region).getShape().back() == 1
                     ? region
                     : takeRows(builder, region, /*transposed=*/true,
                                builder.i32(column), width);
        };
        SmallVector<Value> inputs{cut(held)};
        for (Value input : op.getInputs())
          inputs.push_back(cut(builder.whole(getRegisters(input))));
        fetchSum(builder, inputs.front(), cut(slot), isZero);
        builder.map(inputs.front(), inputs, [&](ValueRange elements) {
          return inlineBody(builder, *op.getBody(), elements);
        });
        TmemCopyOp::create(builder, cut(slot), inputs.front());
      }
      TmemWaitOp::create(builder, /*stores=*/true);
    });
  });
  markFilled(builder, sum);
}

void Lowering::lower(TileBuilder &builder, ReadOp op) {
  auto sum = op.getSum().getDefiningOp<SumOp>();
  builder.on(Actor::Compute, [&] {
    Value held = builder.whole(getRegisters(op));
    Value isZero = isPreset(sum) || isNeverEmpty(sum)
                       ? builder.boolean(false)
                       : isEmpty(builder, sum, op);
    if (unit.accumulator == Space::Tmem)
      fetchSum(builder, held, rings.getRegion(builder, sum, Actor::Compute),
               isZero);
    else
      builder.when(isZero, [&] { clear(builder, held); });
  });
}

} // namespace tirx::tile
