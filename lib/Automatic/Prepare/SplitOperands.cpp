//===- SplitOperands.cpp - Exact products from short multipliers ----------===//
//
// The tensor cores multiply only the high bits of a float32. With a' for what
// they ignore of a, and b' for what they ignore of b,
//
//   c + a b  becomes  c + ((a' b + a b') + a b)
//
// The term a' b' is at most 2^-20 of its product. The sum starts from zero and
// is added to c in registers, as the tensor cores round their running sums
// toward zero, which adds up over a long K. An infinite element makes the first
// two terms NaN; they are then dropped, and the third gives the result.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "Hardware/Machine.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/Builder.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_SPLITOPERANDS
#include "tirx/Automatic/Passes.h.inc"

static Value mapElements(Builder &builder, TileType type, ValueRange inputs,
                         function_ref<Value(ValueRange)> element) {
  return createMap(
      builder, builder.getLoc(), type, inputs,
      [&](ValueRange elements, Value, Value) { return element(elements); });
}

/// What the multiplier ignores of each element, rounded to what it keeps.
static Value getRemainder(Builder &builder, Value tile, unsigned droppedBits) {
  TileType type = getTileType(tile);
  Type word = builder.getIntegerType(type.getElementBits());
  int64_t unit = int64_t{1} << droppedBits;
  auto roundDown = [&](Value value, int64_t bias) {
    Value kept = arith::AndIOp::create(
        builder, builder.add(builder.bitcast(value, word), bias),
        builder.constant(word, -unit));
    return builder.bitcast(kept, value.getType());
  };
  return mapElements(builder, type, tile, [&](ValueRange elements) {
    Value rest =
        arith::SubFOp::create(builder, elements[0], roundDown(elements[0], 0));
    return roundDown(rest, unit / 2);
  });
}

static void split(MatmulOp product, unsigned droppedBits) {
  Builder builder(product);
  TileType type = product.getType();
  Value zero = builder.zero(type.getElementType());
  auto add = [&](Value sum, Value a, Value b) -> Value {
    return MatmulOp::create(builder, sum, a, b, /*block_scales=*/ValueRange(),
                            product.getTransA(), product.getTransB(),
                            /*fast=*/true);
  };
  Value restA = getRemainder(builder, product.getA(), droppedBits);
  Value restB = getRemainder(builder, product.getB(), droppedBits);
  Value sum = mapElements(builder, type, {}, [&](ValueRange) { return zero; });
  sum = add(add(sum, restA, product.getB()), product.getA(), restB);
  sum = mapElements(builder, type, sum, [&](ValueRange elements) {
    Value isNumber = arith::CmpFOp::create(builder, arith::CmpFPredicate::ORD,
                                           elements[0], elements[0]);
    return builder.select(isNumber, elements[0], zero);
  });
  sum = add(sum, product.getA(), product.getB());
  if (!getZeroFill(product.getC()))
    sum = mapElements(
        builder, type, {product.getC(), sum}, [&](ValueRange elements) {
          return arith::AddFOp::create(builder, elements[0], elements[1]);
        });
  decide(product, "precision",
         "three products of split operands keep float32's precision; "
         "`precision=\"fast\"` asks for one, in tf32");
  product.replaceAllUsesWith(sum);
  product.erase();
}

namespace {
struct SplitOperandsPass : impl::SplitOperandsBase<SplitOperandsPass> {
  void runOnOperation() override {
    const ProductUnit &unit = Machine::of(getOperation()).products;
    for (MatmulOp product : collect<MatmulOp>(getOperation()))
      if (unsigned dropped =
              unit.getFormat(product.getA().getType()).droppedBits;
          dropped != 0 && !product.getFast())
        split(product, dropped);
  }
};
} // namespace

} // namespace tirx::tile
