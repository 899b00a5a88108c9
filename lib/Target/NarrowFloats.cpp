//===- NarrowFloats.cpp - Converting floats of 8 bits or fewer ------------===//

#include "Expansions.h"

#include <bit>

using namespace mlir;
using namespace tirx;

bool tirx::isNarrowFloat(Type type) {
  auto element = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  return element && element.getWidth() <= 8;
}

Type tirx::getBitsType(Type type) {
  if (!isNarrowFloat(type))
    return type;
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.clone(getBitsType(vector.getElementType()));
  return IntegerType::get(type.getContext(), getStorageBits(type));
}

/// The name in PTX of a pair of `element`.
static StringRef spellPair(Type element) {
  if (isa<Float4E2M1FNType>(element))
    return "e2m1x2";
  return isa<Float8E5M2Type>(element) ? "e5m2x2" : "e4m3x2";
}

/// The bits of one or two narrow floats, as one integer.
static Value toBits(tirx::Builder &builder, Value narrow) {
  Type type = narrow.getType();
  Type bits = getBitsType(type);
  return builder.bitcast(arith::BitcastOp::create(builder, bits, narrow),
                         builder.getIntegerType(getStorageBits(type)));
}

static Value fromBits(tirx::Builder &builder, Value integer, Type type) {
  Type bits = getBitsType(type);
  integer =
      builder.resize(integer, builder.getIntegerType(getStorageBits(type)));
  return arith::BitcastOp::create(builder, type,
                                  builder.bitcast(integer, bits));
}

/// Bits `first` to `first + count` of `word`, moved up to bit `to`.
static Value moveBits(tirx::Builder &builder, Value word, int first, int count,
                      int to) {
  Value low = arith::ShRUIOp::create(builder, word, builder.i32(first));
  low = arith::AndIOp::create(builder, low, builder.i32((1 << count) - 1));
  return arith::ShLIOp::create(builder, low, builder.i32(to));
}

/// An exponent alone: 0 is 2^-127, which float32 holds as a subnormal.
static Value widenE8M0(tirx::Builder &builder, Value word, int first) {
  constexpr int32_t infinity = 0x7f800000;
  constexpr int32_t half = 0x00400000;
  Value bits = moveBits(builder, word, first, 8, 23);
  Value isNaN = builder.compare(arith::CmpIPredicate::eq, bits, infinity);
  bits =
      builder.select(isNaN, builder.i32(infinity | half),
                     arith::MaxUIOp::create(builder, bits, builder.i32(half)));
  return builder.bitcast(bits, builder.getF32Type());
}

/// The bits make a float32 that is 2^126 times too small, subnormals included.
static Value widenE2M1(tirx::Builder &builder, Value word, int first) {
  Value magnitude = moveBits(builder, word, first, 3, 22);
  Value sign = moveBits(builder, word, first + 3, 1, 31);
  Value small = builder.bitcast(arith::OrIOp::create(builder, sign, magnitude),
                                builder.getF32Type());
  Value scale =
      arith::ConstantOp::create(builder, builder.getF32FloatAttr(0x1p126F));
  return arith::MulFOp::create(builder, small, scale);
}

/// The bits make a float16, which for e4m3 is 2^8 times too small.
static Value widenByte(tirx::Builder &builder, Value word, int first,
                       Type element) {
  auto fromHalf = [&](Value bits) -> Value {
    return arith::ExtFOp::create(
        builder, builder.getF32Type(),
        builder.bitcast(builder.resize(bits, builder.getI16Type()),
                        builder.getF16Type()));
  };
  if (isa<Float8E5M2Type>(element))
    return fromHalf(moveBits(builder, word, first, 8, 8));
  constexpr int32_t nanCode = 0x7f << 7;
  Value magnitude = moveBits(builder, word, first, 7, 7);
  magnitude = builder.select(
      builder.compare(arith::CmpIPredicate::eq, magnitude, nanCode),
      builder.i32(INT16_MAX), magnitude);
  return arith::MulFOp::create(
      builder,
      fromHalf(arith::OrIOp::create(builder, magnitude,
                                    moveBits(builder, word, first + 7, 1, 15))),
      arith::ConstantOp::create(builder, builder.getF32FloatAttr(0x1p8F)));
}

Value tirx::widenNarrowFloats(Builder &builder, Value narrow) {
  Type element = getElementTypeOrSelf(narrow);
  int count = isa<VectorType>(narrow.getType()) ? 2 : 1;
  Value bits = toBits(builder, narrow);
  SmallVector<Value> wide;
  bool isByte = isa<Float8E4M3FNType, Float8E5M2Type>(element);
  if (isByte && builder.getKernel().getTarget().has("fp8")) {
    Value pair =
        builder.purePtx("cvt.rn.f16x2." + spellPair(element) + " $0, $1;",
                        builder.resize(bits, builder.getI16Type()),
                        VectorType::get(2, builder.getF16Type()));
    SmallVector<Value> halves = builder.unpack(pair);
    for (Value half : ArrayRef(halves).take_front(count))
      wide.push_back(
          arith::ExtFOp::create(builder, builder.getF32Type(), half));
    return builder.pack(wide);
  }
  Value word = builder.resize(bits, builder.getI32Type());
  for (int index = 0; index < count; ++index)
    wide.push_back(isByte ? widenByte(builder, word, 8 * index, element)
                   : isa<Float4E2M1FNType>(element)
                       ? widenE2M1(builder, word, 4 * index)
                       : widenE8M0(builder, word, 8 * index));
  return builder.pack(wide);
}

/// Rounds the magnitude to the nearest power of two, and a tie upwards.
static Value roundToE8M0(tirx::Builder &builder, Value wide) {
  Value bits = arith::AndIOp::create(
      builder, builder.bitcast(wide, builder.getI32Type()),
      builder.i32(INT32_MAX));
  Value isNaN = builder.compare(arith::CmpIPredicate::ugt, bits, 0x7f800000);
  Value isLeast = builder.compare(arith::CmpIPredicate::ult, bits, 0x00600000);
  Value exponent = arith::ShRUIOp::create(
      builder, builder.add(bits, 0x00400000), builder.i32(23));
  exponent = arith::MinUIOp::create(builder, exponent, builder.i32(254));
  exponent = builder.select(isLeast, builder.i32(0), exponent);
  return builder.select(isNaN, builder.i32(255), exponent);
}

/// What `cvt.rn.satfinite` gives for an 8-bit float, from integer instructions.
static Value roundToByte(tirx::Builder &builder, Value wide,
                         FloatType element) {
  const llvm::fltSemantics &format = element.getFloatSemantics();
  int dropped = 24 - static_cast<int>(element.getFPMantissaWidth());
  float leastNormal = APFloat::getSmallestNormalized(format).convertToFloat();
  auto bitsOf = [](float value) { return std::bit_cast<int32_t>(value); };
  Value word = builder.bitcast(wide, builder.getI32Type());
  Value size = arith::AndIOp::create(builder, word, builder.i32(INT32_MAX));
  Value clipped = arith::MinUIOp::create(
      builder, size,
      builder.i32(bitsOf(APFloat::getLargest(format).convertToFloat())));
  // The exponent counts from that of the subnormals, and a tie goes to even.
  Value normal = arith::ShRUIOp::create(
      builder,
      builder.add(
          builder.add(clipped, moveBits(builder, clipped, dropped, 1, 0)),
          (1 << (dropped - 1)) - 1 - bitsOf(leastNormal / 2)),
      builder.i32(dropped));
  // The neighbours of this sum are as far apart as the subnormals.
  float rounder = std::ldexp(leastNormal, dropped);
  Value sum = arith::AddFOp::create(
      builder, builder.bitcast(clipped, wide.getType()),
      arith::ConstantOp::create(builder, builder.getF32FloatAttr(rounder)));
  Value code = builder.select(
      builder.compare(arith::CmpIPredicate::ult, clipped, bitsOf(leastNormal)),
      builder.add(builder.bitcast(sum, word.getType()), -bitsOf(rounder)),
      normal);
  return builder.select(
      builder.compare(arith::CmpIPredicate::ugt, size, bitsOf(INFINITY)),
      builder.i32(INT8_MAX),
      builder.add(code, moveBits(builder, word, 31, 1, 7)));
}

/// A float64 is rounded to an odd float32 if it is inexact, so that a second
/// rounding gives what a single one would.
static Value toFloat32(tirx::Builder &builder, Value value) {
  Type single = builder.getF32Type();
  if (value.getType() == single)
    return value;
  if (!value.getType().isF64())
    return arith::ExtFOp::create(builder, single, value);
  Value truncated = builder.purePtx("cvt.rz.f32.f64 $0, $1;", value, single);
  Value isInexact = arith::CmpFOp::create(
      builder, arith::CmpFPredicate::ONE, value,
      arith::ExtFOp::create(builder, value.getType(), truncated));
  Type word = builder.getI32Type();
  return builder.bitcast(
      arith::OrIOp::create(builder, builder.bitcast(truncated, word),
                           arith::ExtUIOp::create(builder, word, isInexact)),
      single);
}

/// The instruction turns an infinity into the largest e5m2, whose code is one
/// less.
static Value restoreInfinities(tirx::Builder &builder, Value pair,
                               ArrayRef<Value> values) {
  Type type = pair.getType();
  Value infinity =
      arith::ConstantOp::create(builder, builder.getF32FloatAttr(INFINITY));
  for (auto [lane, value] : llvm::enumerate(values)) {
    Value isInfinite =
        arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ,
                              math::AbsFOp::create(builder, value), infinity);
    pair = builder.add(
        pair, builder.select(isInfinite, builder.constant(type, 1 << 8 * lane),
                             builder.zero(type)));
  }
  return pair;
}

Value tirx::roundToNarrowFloats(Builder &builder, Value wide, Type type) {
  Type element = getElementTypeOrSelf(type);
  SmallVector<Value> values = builder.unpack(wide);
  for (Value &value : values)
    value = toFloat32(builder, value);
  if (isa<Float8E8M0FNUType>(element)) {
    Value low = roundToE8M0(builder, values.front());
    Value high = builder.mul(roundToE8M0(builder, values.back()), 256);
    return fromBits(builder, builder.add(low, high), type);
  }
  std::string convert =
      ("cvt.rn.satfinite." + spellPair(element) + ".f32").str();
  std::string text = convert + " $0, $1, $2;";
  if (isa<Float4E2M1FNType>(element)) {
    const Arch &arch = builder.getKernel().getTarget();
    if (!arch.has("fp4")) {
      builder.emitError() << arch.name << " cannot convert to `"
                          << describeType(element) << "`";
      return nullptr;
    }
    text =
        "{ .reg .b8 pair; " + convert + " pair, $1, $2; cvt.u16.u8 $0, pair; }";
  }
  auto round = [&](Value value) {
    return roundToByte(builder, value, cast<FloatType>(element));
  };
  Value pair =
      builder.getKernel().getTarget().has("fp8")
          ? builder.purePtx(text, {values.back(), values.front()},
                            builder.getI16Type())
          : builder.resize(builder.add(round(values.front()),
                                       builder.mul(round(values.back()), 256)),
                           builder.getI16Type());
  if (isa<Float8E5M2Type>(element))
    pair = restoreInfinities(builder, pair, values);
  return fromBits(builder, pair, type);
}
