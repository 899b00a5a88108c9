//===- RelaxMath.cpp - Precision that rounding would throw away -----------===//
//
// A quotient or a tanh is marked `afn`, and so gets the back end's cheap form,
// if it only reaches casts to 16 bits or fewer, through operations that pass a
// relative error on unchanged. A sum is not one of those: it may cancel.
//
//   bfloat16(x / y * w)   gets the cheap quotient
//   bfloat16(x / y - w)   keeps the exact one
//
// A GELU that is used in that way becomes one short formula.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "Prepare/Gelu.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"

#include "mlir/IR/Iterators.h"

#include <cmath>

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_RELAXMATH
#include "tirx/Automatic/Passes.h.inc"

namespace {
/// For each value, by how many half ulps a relative error of 1 in it may move
/// the results that it is rounded into; infinite if it is used in any other
/// way.
class Sensitivity {
public:
  double of(Value value);

private:
  double of(OpOperand &use);

  DenseMap<Value, double> known;
};
} // namespace

double Sensitivity::of(Value value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  double sum = 0;
  for (OpOperand &use : value.getUses())
    sum += of(use);
  return known[value] = sum;
}

double Sensitivity::of(OpOperand &use) {
  return TypeSwitch<Operation *, double>(use.getOwner())
      .Case([](arith::TruncFOp narrow) {
        auto type = dyn_cast<FloatType>(narrow.getType());
        return type && type.getWidth() <= 16
                   ? std::ldexp(1.0,
                                static_cast<int>(type.getFPMantissaWidth()) + 1)
                   : INFINITY;
      })
      .Case<arith::MulFOp, arith::DivFOp, arith::NegFOp, arith::SelectOp,
            arith::MaxNumFOp, arith::MinNumFOp, arith::MaximumFOp,
            arith::MinimumFOp, math::AbsFOp, TransposeOp, RearrangeOp>(
          [&](Operation *op) { return of(op->getResult(0)); })
      .Case([&](MapOp map) {
        return of(map.getBody()->getArgument(use.getOperandNumber()));
      })
      .Case([&](YieldOp yield) {
        auto map = dyn_cast<MapOp>(yield->getParentOp());
        return map ? of(map.getResult()) : INFINITY;
      })
      .Default(HUGE_VAL);
}

/// Four cheap forms that meet in one result stay within half an ulp.
static constexpr double share = 0.25;

static std::optional<Gelu> findRoundedGelu(MapOp map) {
  for (auto erf : map.getBody()->getOps<math::ErfOp>())
    if (std::optional<Gelu> gelu = Gelu::find(erf);
        gelu && Sensitivity().of(gelu->product) * Gelu::error <= share)
      return gelu;
  return std::nullopt;
}

namespace {
struct RelaxMathPass : impl::RelaxMathBase<RelaxMathPass> {
  void runOnOperation() override {
    Sensitivity sensitivity;
    auto relax = [&](auto op, double error, StringRef form) {
      if (!op.getType().isF32() || sensitivity.of(op) * error > share)
        return;
      op.setFastmath(op.getFastmath() | arith::FastMathFlags::afn);
      decide(op, "precision", form + ", as the result is rounded to few bits");
    };
    // Users come first, which keeps the recursion shallow.
    getOperation().walk<WalkOrder::PostOrder, ReverseIterator>(
        [&](Operation *op) {
          if (!op->getParentOfType<MapOp>())
            return;
          if (auto division = dyn_cast<arith::DivFOp>(op))
            relax(division, 0x1p-22, "a multiplication by the reciprocal");
          else if (auto tanh = dyn_cast<math::TanhOp>(op))
            relax(tanh, 0x1p-11, "the hardware's approximation of tanh");
          else if (isa<arith::MulFOp>(op))
            sensitivity.of(op->getResult(0));
        });

    // Each rewrite erases ops, which may include another's, so the search
    // starts anew.
    for (MapOp map : collect<MapOp>(getOperation()))
      while (std::optional<Gelu> gelu = findRoundedGelu(map)) {
        decide(
            gelu->product, "precision",
            "a short formula for GELU, as the result is rounded to few bits");
        gelu->approximate();
      }
  }
};
} // namespace

} // namespace tirx::tile
