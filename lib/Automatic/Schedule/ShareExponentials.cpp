//===- ShareExponentials.cpp - Powers of two on the FMA units -------------===//
//
// The exponential unit takes 16 elements in a cycle, and the FMA units 128.
// Where it is a loop's busiest unit, some columns get a polynomial of the same
// accuracy instead.
//
//   exp2(x)   becomes   2^floor(x) * polynomial(x - floor(x))
//
// The power of two is an integer addition to the exponent's bits.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "Hardware/Work.h"
#include "Layout/Fragment.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/Builder.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_SHAREEXPONENTIALS
#include "tirx/Automatic/Passes.h.inc"

/// 2^x, within 1.5e-7 and with subnormals flushed, as the instruction gives it.
static Value buildPolynomial(Builder &builder, Value x) {
  // The least relative error on [0, 1], among those that are 1 at 0.
  constexpr std::array coefficients{0.009017029F, 0.055799913F, 0.24016444F,
                                    0.6931513F, 1.0F};
  constexpr float leading = 0.0018671305F;
  constexpr float bias = 127;
  constexpr int64_t fractionBits = 23;
  auto constant = [&](float value) -> Value {
    return arith::ConstantOp::create(builder, builder.getF32FloatAttr(value));
  };
  auto round = [&](StringRef kind, StringRef mode, Value lhs,
                   Value rhs) -> Value {
    return RoundedOp::create(builder, x.getType(), kind, mode,
                             /*flush_to_zero=*/false, ValueRange{lhs, rhs});
  };
  // The two ends have the exponents of zero and of infinity.
  x = arith::MinimumFOp::create(
      builder, arith::MaximumFOp::create(builder, x, constant(-bias)),
      constant(bias + 1));
  // This sum has floor(x) + bias in its lowest bits.
  Value rounder = constant(0x1.8p23F + bias);
  Value exponent = round("add", "rm", x, rounder);
  Value fraction = round("sub", "rn", x, round("sub", "rn", exponent, rounder));
  Value power = constant(leading);
  for (float coefficient : coefficients)
    power =
        math::FmaOp::create(builder, power, fraction, constant(coefficient));
  Value scale = arith::ShLIOp::create(
      builder, builder.bitcast(exponent, builder.getI32Type()),
      builder.i32(fractionBits));
  return round("mul", "rn", power, builder.bitcast(scale, x.getType()));
}

/// A thread has whole rows, so each choice folds once the map is unrolled.
static void share(math::Exp2Op power, Value column) {
  constexpr int64_t period = 8;
  constexpr int64_t pair = 2;
  Builder builder(power);
  builder.setInsertionPointAfter(power);
  auto either = arith::SelectOp::create(
      builder,
      builder.compare(Builder::Predicate::slt, builder.floorMod(column, period),
                      pair),
      buildPolynomial(builder, power.getOperand()), power);
  power.getResult().replaceAllUsesExcept(either, either);
  decide(power, "schedule",
         llvm::formatv(
             "one in {0} of these powers is a polynomial, on the FMA units",
             period / pair));
}

/// Branches are left out, as those of masks are seldom taken.
static bool isBoundByExponentials(scf::ForOp loop) {
  Work work;
  for (Operation &op : loop.getOps())
    if (!isa<scf::IfOp>(op))
      work += Work::of(&op);
  return work.special >= std::max(work.tensor, work.arithmetic);
}

namespace {
struct ShareExponentialsPass
    : impl::ShareExponentialsBase<ShareExponentialsPass> {
  void runOnOperation() override {
    TeamOp team = getTeam(getOperation());
    if (!team || !team.getSubTiles())
      return;
    for (MapOp map : collect<MapOp>(getOperation())) {
      scf::ForOp loop = getPipelinedLoop(map);
      if (!loop || map.getType().getColumns() == 1 ||
          Fragment(map.getType()).countRegisters() !=
              map.getType().getColumns())
        continue;
      if (!isBoundByExponentials(loop))
        continue;
      for (auto power : llvm::to_vector(map.getBody()->getOps<math::Exp2Op>()))
        if (power.getType().isF32())
          share(power, map.getBody()->getArguments().back());
    }
  }
};
} // namespace

} // namespace tirx::tile
