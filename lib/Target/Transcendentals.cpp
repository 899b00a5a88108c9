//===- Transcendentals.cpp - Functions from the hardware's approximations -===//

#include "Expansions.h"

#include <numbers>

using namespace mlir;
using namespace tirx;
using Comparison = arith::CmpFPredicate;

namespace {
/// Shorthands for float32 arithmetic.
class Formulas {
public:
  explicit Formulas(tirx::Builder &builder) : builder(builder) {}

  Value constant(double value) {
    return arith::ConstantOp::create(builder, builder.getF32FloatAttr(value));
  }
  Value scale(Value x, double factor) {
    return arith::MulFOp::create(builder, x, constant(factor));
  }
  Value approximate(StringRef function, Value x) {
    return builder.purePtx(function + ".approx.ftz.f32 $0, $1;", x,
                           x.getType());
  }
  Value exp(Value x) {
    return approximate("ex2", scale(x, std::numbers::log2e));
  }
  /// Unlike the others, this one takes subnormal inputs.
  Value log2(Value x) {
    return builder.purePtx("lg2.approx.f32 $0, $1;", x, x.getType());
  }
  Value periodic(StringRef function, Value x);
  Value pow(Value base, Value exponent);
  Value expm1(Value x);
  Value log1p(Value x);
  Value sinh(Value x);
  Value cosh(Value x);

private:
  Value compare(Comparison comparison, Value lhs, Value rhs) {
    return arith::CmpFOp::create(builder, comparison, lhs, rhs);
  }
  Value isWithin(Value x, double bound) {
    return compare(Comparison::OLT, math::AbsFOp::create(builder, x),
                   constant(bound));
  }
  /// The coefficients start with that of the highest power.
  Value polynomial(Value x, ArrayRef<double> coefficients) {
    Value sum = constant(coefficients.front());
    for (double coefficient : coefficients.drop_front())
      sum = math::FmaOp::create(builder, sum, x, constant(coefficient));
    return sum;
  }
  Value isWhole(Value x) {
    return compare(Comparison::OEQ, math::FloorOp::create(builder, x), x);
  }

  tirx::Builder &builder;
};
} // namespace

/// The hardware is accurate within one turn, so whole turns are taken off
/// first.
Value Formulas::periodic(StringRef function, Value x) {
  constexpr double turn = 2 * std::numbers::pi;
  constexpr double turnHigh = static_cast<float>(turn);
  Value turns = math::RoundEvenOp::create(builder, scale(x, 1 / turn));
  x = math::FmaOp::create(builder, turns, constant(-turnHigh), x);
  x = math::FmaOp::create(builder, turns, constant(turnHigh - turn), x);
  return approximate(function, x);
}

Value Formulas::pow(Value base, Value exponent) {
  Value one = constant(1);
  Value size = math::AbsFOp::create(builder, base);
  Value power =
      approximate("ex2", arith::MulFOp::create(builder, log2(size), exponent));
  power = builder.select(compare(Comparison::OEQ, size, one), one, power);
  Value ofNegative = builder.select(isWhole(scale(exponent, 0.5)), power,
                                    arith::NegFOp::create(builder, power));
  ofNegative = builder.select(isWhole(exponent), ofNegative, constant(NAN));
  power = builder.select(compare(Comparison::OLT, base, constant(0)),
                         ofNegative, power);
  return builder.select(compare(Comparison::OEQ, exponent, constant(0)), one,
                        power);
}

/// Near 0 the error of `ex2` would swamp the result, so the series is taken.
Value Formulas::expm1(Value x) {
  Value series = polynomial(x, {1. / 40320, 1. / 5040, 1. / 720, 1. / 120,
                                1. / 24, 1. / 6, 1. / 2, 1});
  Value near = arith::MulFOp::create(builder, series, x);
  Value far = arith::SubFOp::create(builder, exp(x), constant(1));
  return builder.select(isWithin(x, 0.5), near, far);
}

/// Likewise for `lg2`, with the series of 2 atanh(s), where s = x / (x + 2).
Value Formulas::log1p(Value x) {
  Value s = arith::DivFOp::create(
      builder, x, arith::AddFOp::create(builder, x, constant(2)));
  Value series = polynomial(arith::MulFOp::create(builder, s, s),
                            {2. / 11, 2. / 9, 2. / 7, 2. / 5, 2. / 3, 2});
  Value near = arith::MulFOp::create(builder, series, s);
  Value far = scale(log2(arith::AddFOp::create(builder, x, constant(1))),
                    std::numbers::ln2);
  return builder.select(isWithin(x, 0.45), near, far);
}

/// With e = expm1(|x|), this is (e + e / (e + 1)) / 2, which cancels nothing.
Value Formulas::sinh(Value x) {
  Value e = expm1(math::AbsFOp::create(builder, x));
  Value ratio = arith::DivFOp::create(
      builder, e, arith::AddFOp::create(builder, e, constant(1)));
  ratio = arith::MinNumFOp::create(builder, ratio, constant(1));
  return math::CopySignOp::create(
      builder, scale(arith::AddFOp::create(builder, e, ratio), 0.5), x);
}

Value Formulas::cosh(Value x) {
  Value sum = arith::AddFOp::create(builder, exp(x), exp(scale(x, -1)));
  return scale(sum, 0.5);
}

bool tirx::isTranscendental(Operation *op) {
  return isa<math::MathDialect>(op->getDialect()) &&
         !isa<math::AbsFOp, math::AbsIOp, math::CeilOp, math::ClampFOp,
              math::CopySignOp, math::CountLeadingZerosOp,
              math::CountTrailingZerosOp, math::CtPopOp, math::FloorOp,
              math::FmaOp, math::IsFiniteOp, math::IsInfOp, math::IsNaNOp,
              math::RoundEvenOp, math::RoundOp, math::SqrtOp, math::TruncOp>(
             op);
}

Value tirx::expandTranscendental(Builder &builder, Operation *op) {
  using namespace std::numbers;
  Formulas formulas(builder);
  Value x = op->getOperand(0);
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::Exp2Op) { return formulas.approximate("ex2", x); })
      .Case([&](math::ExpOp) { return formulas.exp(x); })
      .Case([&](math::ExpM1Op) { return formulas.expm1(x); })
      .Case([&](math::Log1pOp) { return formulas.log1p(x); })
      .Case([&](math::Log2Op) { return formulas.log2(x); })
      .Case([&](math::LogOp) { return formulas.scale(formulas.log2(x), ln2); })
      .Case([&](math::Log10Op) {
        return formulas.scale(formulas.log2(x), ln2 / ln10);
      })
      .Case([&](math::RsqrtOp) { return formulas.approximate("rsqrt", x); })
      .Case([&](math::SinOp) { return formulas.periodic("sin", x); })
      .Case([&](math::CosOp) { return formulas.periodic("cos", x); })
      .Case([&](math::TanOp) -> Value {
        Value sine = formulas.periodic("sin", x);
        return arith::DivFOp::create(builder, sine,
                                     formulas.periodic("cos", x));
      })
      .Case([&](math::SinhOp) { return formulas.sinh(x); })
      .Case([&](math::CoshOp) { return formulas.cosh(x); })
      .Case([&](math::PowFOp pow) { return formulas.pow(x, pow.getRhs()); })
      .Case([&](math::TanhOp tanh) -> Value {
        if (!bitEnumContainsAll(tanh.getFastmath(), arith::FastMathFlags::afn))
          return nullptr;
        return builder.purePtx("tanh.approx.f32 $0, $1;", x, x.getType());
      })
      .Default(Value());
}
