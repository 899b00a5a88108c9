//===- Transcendentals.cpp - Functions from the hardware's approximations -===//

#include "Expansions.h"

#include <bit>
#include <numbers>

using namespace mlir;
using namespace tirx;
using Comparison = arith::CmpFPredicate;

namespace {
/// An angle of `quadrant` right angles and `rest`, which is within ±pi/4.
struct Angle {
  Value quadrant;
  Value rest;
};

/// Shorthands for float32 and float64 arithmetic.
class Formulas {
public:
  explicit Formulas(tirx::Builder &builder) : builder(builder) {}

  Value constant(double value) {
    return arith::ConstantOp::create(builder, builder.getF32FloatAttr(value));
  }
  Value scale(Value x, double factor) {
    return arith::MulFOp::create(builder, x, like(x, factor));
  }
  Value approximate(StringRef function, Value x) {
    return builder.purePtx(function + ".approx.f32 $0, $1;", x, x.getType());
  }
  /// The square of a normal number reaches the subnormals without a test.
  Value exp(Value x) {
    Value root =
        builder.purePtx("ex2.approx.ftz.f32 $0, $1;",
                        scale(x, std::numbers::log2e / 2), x.getType());
    return arith::MulFOp::create(builder, root, root);
  }
  /// The logarithm in the base whose natural logarithm is `lnBase`.
  Value log(Value x, double lnBase);
  Angle reduce(Value x);
  /// The sine of the angle and `rightAngles` more.
  Value sine(Angle angle, int rightAngles);
  Value pow(Value base, Value exponent);
  Value expm1(Value x);
  Value log1p(Value x);
  Value sinh(Value x);
  Value cosh(Value x);
  Value tanh(Value x);
  Value erf(Value x);
  Value erfAsTerm(Value x);
  Value divide(Value lhs, Value rhs);

private:
  Value like(Value model, double value) {
    return arith::ConstantOp::create(
        builder, builder.getFloatAttr(model.getType(), value));
  }
  Value offset(Value x, double addend) {
    return arith::AddFOp::create(builder, x, like(x, addend));
  }
  Value widen(Value x) {
    return arith::ExtFOp::create(builder, builder.getF64Type(), x);
  }
  Value narrow(Value x) {
    return arith::TruncFOp::create(builder, builder.getF32Type(), x);
  }
  /// Of a number that is normal, as its reciprocal is.
  Value reciprocal(Value x) {
    return builder.purePtx("rcp.approx.ftz.f32 $0, $1;", x, x.getType());
  }
  Value logNearOne(Value distance);
  Value preciseLog2(Value x);
  Value preciseExp2(Value x);
  Angle reduceLarge(Value x);
  Value compare(Comparison comparison, Value lhs, Value rhs) {
    return arith::CmpFOp::create(builder, comparison, lhs, rhs);
  }
  Value isWithin(Value x, double bound) {
    return compare(Comparison::OLT, math::AbsFOp::create(builder, x),
                   constant(bound));
  }
  /// The coefficients start with that of the highest power.
  Value polynomial(Value x, ArrayRef<double> coefficients) {
    Value sum = like(x, coefficients.front());
    for (double coefficient : coefficients.drop_front())
      sum = math::FmaOp::create(builder, sum, x, like(x, coefficient));
    return sum;
  }
  Value isWhole(Value x) {
    return compare(Comparison::OEQ, math::FloorOp::create(builder, x), x);
  }

  tirx::Builder &builder;
};
} // namespace

/// Each piece of 1 / (2 pi) has 28 bits, so its product with a float32 is exact
/// in float64, and whole turns can be taken off it.
Angle Formulas::reduceLarge(Value x) {
  x = widen(x);
  Value turns = like(x, 0);
  for (double piece :
       {0x28be60dp-28, 0xb939105p-56, 0x4a7f09dp-84, 0x5f47d4dp-112,
        0x377036dp-140, 0x8a5664fp-168, 0x10e4107p-196}) {
    Value product = scale(x, piece);
    turns = arith::AddFOp::create(
        builder, turns,
        arith::SubFOp::create(builder, product,
                              math::RoundEvenOp::create(builder, product)));
  }
  Value rightAngles = scale(turns, 4);
  Value quadrant = math::RoundEvenOp::create(builder, rightAngles);
  Value rest = arith::SubFOp::create(builder, rightAngles, quadrant);
  return {narrow(quadrant), narrow(scale(rest, std::numbers::pi / 2))};
}

/// Subtracts multiples of pi / 2, in three pieces while that is enough.
Angle Formulas::reduce(Value x) {
  Value quadrant =
      math::RoundEvenOp::create(builder, scale(x, 2 / std::numbers::pi));
  Value rest = x;
  for (double piece : {0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50})
    rest = math::FmaOp::create(builder, quadrant, constant(-piece), rest);
  auto branch = scf::IfOp::create(builder, TypeRange{x.getType(), x.getType()},
                                  isWithin(x, 1e5), /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(builder, ValueRange{quadrant, rest});
  builder.setInsertionPointToStart(branch.elseBlock());
  Angle large = reduceLarge(x);
  scf::YieldOp::create(builder, ValueRange{large.quadrant, large.rest});
  return {branch.getResult(0), branch.getResult(1)};
}

/// The hardware's sine has only an absolute error bound, which would swamp
/// small results, so the series are taken.
Value Formulas::sine(Angle angle, int rightAngles) {
  Value square = arith::MulFOp::create(builder, angle.rest, angle.rest);
  Value odd = arith::MulFOp::create(
      builder, angle.rest,
      polynomial(square, {1. / 362880, -1. / 5040, 1. / 120, -1. / 6, 1}));
  Value even = polynomial(
      square, {-1. / 3628800, 1. / 40320, -1. / 720, 1. / 24, -1. / 2, 1});
  // The sum has the whole number in its low bits.
  Value quadrant = builder.bitcast(
      offset(angle.quadrant, 0x1.8p23 + rightAngles), builder.getI32Type());
  auto hasBit = [&](int bit) {
    return builder.compare(
        arith::CmpIPredicate::ne,
        arith::AndIOp::create(builder, quadrant, builder.i32(bit)), 0);
  };
  Value size = builder.select(hasBit(1), even, odd);
  return builder.select(hasBit(2), arith::NegFOp::create(builder, size), size);
}

/// Of a positive float64 that is finite and normal, to 40 bits.
Value Formulas::preciseLog2(Value x) {
  Type word = builder.getI64Type();
  Value bits = builder.bitcast(x, word);
  Value shift = builder.constant(word, 52);
  // This leaves a significand between the roots of 1/2 and of 2.
  Value exponent = arith::ShRSIOp::create(
      builder,
      builder.add(bits, -std::bit_cast<int64_t>(std::numbers::sqrt2 / 2)),
      shift);
  Value significand = builder.bitcast(
      builder.sub(bits, arith::ShLIOp::create(builder, exponent, shift)),
      x.getType());
  Value s = arith::DivFOp::create(builder, offset(significand, -1),
                                  offset(significand, 1));
  Value series =
      polynomial(arith::MulFOp::create(builder, s, s),
                 {2. / 13, 2. / 11, 2. / 9, 2. / 7, 2. / 5, 2. / 3, 2});
  return math::FmaOp::create(
      builder, series, scale(s, std::numbers::log2e),
      arith::SIToFPOp::create(builder, x.getType(),
                              builder.resize(exponent, builder.getI32Type())));
}

/// Of a float64, to 36 bits within the range of float32.
Value Formulas::preciseExp2(Value x) {
  constexpr double rounder = 0x1.8p52;
  x = builder.select(compare(Comparison::OGT, x, like(x, 200)), like(x, 200),
                     x);
  x = builder.select(compare(Comparison::OLT, x, like(x, -200)), like(x, -200),
                     x);
  Value rounded = offset(x, rounder);
  Value fraction = arith::SubFOp::create(builder, x, offset(rounded, -rounder));
  Value series = polynomial(scale(fraction, std::numbers::ln2),
                            {1. / 362880, 1. / 40320, 1. / 5040, 1. / 720,
                             1. / 120, 1. / 24, 1. / 6, 1. / 2, 1, 1});
  Type word = builder.getI64Type();
  Value power = arith::ShLIOp::create(
      builder, builder.add(builder.bitcast(rounded, word), 1023),
      builder.constant(word, 52));
  return arith::MulFOp::create(builder, series,
                               builder.bitcast(power, x.getType()));
}

/// The exponent multiplies the logarithm's error, so that is taken in float64.
Value Formulas::pow(Value base, Value exponent) {
  Value one = constant(1);
  Value size = math::AbsFOp::create(builder, base);
  Value isFinite = isWithin(base, INFINITY);
  Value logarithm = builder.select(
      builder.both(isFinite, compare(Comparison::OGT, size, constant(0))),
      preciseLog2(widen(size)), widen(approximate("lg2", size)));
  Value power = narrow(
      preciseExp2(arith::MulFOp::create(builder, logarithm, widen(exponent))));
  power = builder.select(compare(Comparison::OEQ, size, one), one, power);
  Value ofWhole =
      builder.select(isWhole(scale(exponent, 0.5)), power,
                     math::CopySignOp::create(builder, power, base));
  Value ofFraction = builder.select(
      builder.both(isFinite, compare(Comparison::OLT, base, constant(0))),
      constant(NAN), power);
  return builder.select(compare(Comparison::OEQ, exponent, constant(0)), one,
                        builder.select(isWhole(exponent), ofWhole, ofFraction));
}

/// Near 0 the error of `ex2` would swamp the result, so the series is taken.
Value Formulas::expm1(Value x) {
  Value series = polynomial(x, {1. / 40320, 1. / 5040, 1. / 720, 1. / 120,
                                1. / 24, 1. / 6, 1. / 2, 1});
  Value near = arith::MulFOp::create(builder, series, x);
  Value far = arith::SubFOp::create(builder, exp(x), constant(1));
  return builder.select(isWithin(x, 0.5), near, far);
}

/// Likewise for `lg2` near 1: this is the series of 2 atanh(s), where
/// s = distance / (distance + 2).
Value Formulas::logNearOne(Value distance) {
  Value s =
      arith::MulFOp::create(builder, distance, reciprocal(offset(distance, 2)));
  Value series = polynomial(arith::MulFOp::create(builder, s, s),
                            {2. / 11, 2. / 9, 2. / 7, 2. / 5, 2. / 3, 2});
  return arith::MulFOp::create(builder, series, s);
}

Value Formulas::log(Value x, double lnBase) {
  Value distance = offset(x, -1);
  return builder.select(
      isWithin(distance, 0.4), scale(logNearOne(distance), 1 / lnBase),
      scale(approximate("lg2", x), std::numbers::ln2 / lnBase));
}

Value Formulas::log1p(Value x) {
  Value far = scale(approximate("lg2", offset(x, 1)), std::numbers::ln2);
  return builder.select(isWithin(x, 0.45), logNearOne(x), far);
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

/// Away from 0, where a minimax polynomial is taken, this is 1 - 2 / (exp(2
/// |x|) + 1).
Value Formulas::tanh(Value x) {
  Value series = polynomial(arith::MulFOp::create(builder, x, x),
                            {-0.04781179227, 0.13278021587, -0.33331901783, 1});
  Value power = builder.purePtx(
      "ex2.approx.ftz.f32 $0, $1;",
      scale(math::AbsFOp::create(builder, x), 2 * std::numbers::log2e),
      x.getType());
  Value far = math::FmaOp::create(builder, reciprocal(offset(power, 1)),
                                  constant(-2), constant(1));
  // A score that is capped with tanh is usually small.
  Value isNear =
      LLVM::ExpectOp::create(builder, isWithin(x, 0.4), builder.boolean(true));
  return builder.select(isNear, arith::MulFOp::create(builder, series, x),
                        math::CopySignOp::create(builder, far, x));
}

/// Minimax polynomials: of erf(x) / x below 1, and of log2(1 - erf(x)) from
/// there to 4, where the result rounds to 1.
Value Formulas::erf(Value x) {
  Value near = polynomial(arith::MulFOp::create(builder, x, x),
                          {-0.0005631374127, 0.004917540588, -0.02671130288,
                           0.1128017985, -0.3761232616, 1.128379122});
  Value size = arith::MinimumFOp::create(
      builder, math::AbsFOp::create(builder, x), constant(4));
  Value rest = builder.purePtx(
      "ex2.approx.ftz.f32 $0, $1;",
      polynomial(size, {0.0002677291931, -0.004240982347, 0.03145853082,
                        -0.1486517321, -0.9207647422, -1.625975245,
                        -0.0005102648174}),
      x.getType());
  Value far = arith::SubFOp::create(builder, constant(1), rest);
  return builder.select(isWithin(x, 1), arith::MulFOp::create(builder, near, x),
                        math::CopySignOp::create(builder, far, x));
}

/// Within 1e-7, but not relative to a small result: one polynomial of
/// log2(1 - erf(x)) serves from 0 to 4.
Value Formulas::erfAsTerm(Value x) {
  Value size = arith::MinimumFOp::create(
      builder, math::AbsFOp::create(builder, x), constant(4));
  Value slope = polynomial(size, {-4.53586035e-05, 0.0004455077, -0.00148944196,
                                  -0.000774629123, 0.0282536801, -0.148481607,
                                  -0.918416381, -1.62790859});
  Value rest = builder.purePtx(
      "ex2.approx.ftz.f32 $0, $1;",
      Value(arith::MulFOp::create(builder, slope, size)), x.getType());
  return math::CopySignOp::create(
      builder, arith::SubFOp::create(builder, constant(1), rest), x);
}

/// Whether each use of `op` adds it to a constant of at least 1, or takes it
/// from one, which rounds away the last digits of a small value.
static bool isOnlyATerm(Operation *op) {
  return llvm::all_of(op->getUses(), [](OpOperand &use) {
    APFloat other(0.0F);
    return isa<arith::AddFOp, arith::SubFOp>(use.getOwner()) &&
           matchPattern(use.getOwner()->getOperand(1 - use.getOperandNumber()),
                        m_ConstantFloat(&other)) &&
           std::abs(other.convertToDouble()) >= 1;
  });
}

/// Both are scaled, so that the reciprocal is normal wherever the quotient is a
/// float. Elements with one divisor share all but two multiplications.
Value Formulas::divide(Value lhs, Value rhs) {
  Value factor = builder.select(
      isWithin(rhs, 0x1p-64), constant(0x1p32),
      builder.select(isWithin(rhs, 0x1p64), constant(1), constant(0x1p-32)));
  auto times = [&](Value a, Value b) {
    return arith::MulFOp::create(builder, a, b);
  };
  return times(times(lhs, factor), reciprocal(times(rhs, factor)));
}

Value tirx::expandCheapDivision(Builder &builder, Value lhs, Value rhs) {
  return Formulas(builder).divide(lhs, rhs);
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
      .Case([&](math::Exp2Op) {
        // Attention's inner loop has no time for subnormal results.
        return builder.purePtx("ex2.approx.ftz.f32 $0, $1;", x, x.getType());
      })
      .Case([&](math::ExpOp) { return formulas.exp(x); })
      .Case([&](math::ExpM1Op) { return formulas.expm1(x); })
      .Case([&](math::Log1pOp) { return formulas.log1p(x); })
      .Case([&](math::Log2Op) { return formulas.log(x, ln2); })
      .Case([&](math::LogOp) { return formulas.log(x, 1); })
      .Case([&](math::Log10Op) { return formulas.log(x, ln10); })
      .Case([&](math::RsqrtOp) { return formulas.approximate("rsqrt", x); })
      .Case([&](math::SinOp) { return formulas.sine(formulas.reduce(x), 0); })
      .Case([&](math::CosOp) { return formulas.sine(formulas.reduce(x), 1); })
      .Case([&](math::TanOp) -> Value {
        Angle angle = formulas.reduce(x);
        Value sine = formulas.sine(angle, 0);
        return arith::DivFOp::create(builder, sine, formulas.sine(angle, 1));
      })
      .Case([&](math::ErfOp) {
        return isOnlyATerm(op) ? formulas.erfAsTerm(x) : formulas.erf(x);
      })
      .Case([&](math::SinhOp) { return formulas.sinh(x); })
      .Case([&](math::CoshOp) { return formulas.cosh(x); })
      .Case([&](math::PowFOp pow) { return formulas.pow(x, pow.getRhs()); })
      .Case([&](math::TanhOp tanh) -> Value {
        if (!bitEnumContainsAll(tanh.getFastmath(), arith::FastMathFlags::afn))
          return formulas.tanh(x);
        return builder.purePtx("tanh.approx.f32 $0, $1;", x, x.getType());
      })
      .Default(Value());
}
