//===- Type.cpp - The types of PTX and their encodings --------------------===//

#include "Decode/Type.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>

namespace tirx::sim {

static int biasOf(const FloatFormat &format) {
  return (1 << (format.exponentBits - 1)) - 1;
}

static uint64_t largestFinite(const FloatFormat &format) {
  uint64_t ones = lowBits(format.exponentBits + format.fractionBits);
  switch (format.specials) {
  case FloatFormat::Specials::InfinityAndNaN:
    return ones - (uint64_t(1) << format.fractionBits);
  case FloatFormat::Specials::NaNOnly:
    return ones - 1;
  case FloatFormat::Specials::None:
    break;
  }
  return ones;
}

constexpr unsigned doubleFractionBits = 52;
constexpr int doubleBias = 1023;

double FloatFormat::decode(uint64_t bits) const {
  if (fractionBits == doubleFractionBits)
    return std::bit_cast<double>(bits);
  unsigned width = exponentBits + fractionBits;
  uint64_t magnitude = bits & lowBits(width);
  uint64_t fraction = bits & lowBits(fractionBits);
  int exponent = int(magnitude >> fractionBits);
  uint64_t unit =
      std::max(exponent, 1) - biasOf(*this) - fractionBits + doubleBias;
  double value = double(fraction | uint64_t(exponent != 0) << fractionBits) *
                 std::bit_cast<double>(unit << doubleFractionBits);
  if (magnitude > largestFinite(*this))
    value = fraction ? NAN : INFINITY;
  return bits >> width & 1 ? -value : value;
}

uint64_t FloatFormat::encode(double value, Rounding rounding,
                             bool finite) const {
  unsigned width = exponentBits + fractionBits;
  if (std::isnan(value))
    return lowBits(width);
  auto bits = std::bit_cast<uint64_t>(value);
  if (fractionBits == doubleFractionBits)
    return bits;
  bool negative = std::signbit(value);
  uint64_t sign = uint64_t(negative) << width;
  uint64_t largest = largestFinite(*this);
  finite |= specials != Specials::InfinityAndNaN;
  if (std::isinf(value))
    return sign | (largest + !finite);

  int given = int(bits >> doubleFractionBits & 0x7FF) - doubleBias;
  uint64_t digits = (bits & lowBits(doubleFractionBits)) |
                    uint64_t(given > -doubleBias) << doubleFractionBits;
  int exponent = std::max(given, 1 - biasOf(*this));
  unsigned dropped =
      std::min(doubleFractionBits - fractionBits + exponent - given, 63U);
  uint64_t significand = digits >> dropped, rest = digits & lowBits(dropped);
  uint64_t half = uint64_t(1) << (dropped - 1);
  bool outwards = rounding == (negative ? Rounding::Down : Rounding::Up);
  if (rounding == Rounding::Nearest)
    significand += rest + (significand & 1) > half;
  else if (rounding == Rounding::NearestAway)
    significand += rest >= half;
  else
    significand += outwards && rest;

  uint64_t magnitude =
      (uint64_t(exponent + biasOf(*this) - 1) << fractionBits) + significand;
  if (magnitude <= largest)
    return sign | magnitude;
  bool overflows = outwards || rounding == Rounding::Nearest ||
                   rounding == Rounding::NearestAway;
  return sign | (largest + (overflows && !finite));
}

uint64_t FloatFormat::flush(uint64_t bits) const {
  return bits >> fractionBits & lowBits(exponentBits)
             ? bits
             : bits & ~lowBits(fractionBits);
}

uint64_t FloatFormat::encodeFlushed(double value, Rounding rounding,
                                    bool finite) const {
  bool isTiny =
      (encode(2 * value, rounding) >> fractionBits & lowBits(exponentBits)) < 2;
  return encode(isTiny ? std::copysign(0, value) : value, rounding, finite);
}

double Type::toDouble(uint64_t value) const {
  if (!isFloat())
    return isSigned() ? double(int64_t(extend(value))) : double(extend(value));
  // A tf32 lies in the high bits of its word.
  return format.decode(name == "tf32" ? value >> 13 : value);
}

const Type *findType(std::string_view name) {
  using enum Type::Kind;
  using enum FloatFormat::Specials;
  static constexpr auto types = std::to_array<Type>({
      {"pred", Predicate, 1},
      {"b8", Bits, 8},
      {"b16", Bits, 16},
      {"b32", Bits, 32},
      {"b64", Bits, 64},
      {"b128", Bits, 128},
      {"u8", Unsigned, 8},
      {"u16", Unsigned, 16},
      {"u32", Unsigned, 32},
      {"u64", Unsigned, 64},
      {"s8", Signed, 8},
      {"s16", Signed, 16},
      {"s32", Signed, 32},
      {"s64", Signed, 64},
      {"u16x2", Unsigned, 32, 2},
      {"s16x2", Signed, 32, 2},
      {"f16", Float, 16, 1, {5, 10}},
      {"f16x2", Float, 32, 2, {5, 10}},
      {"bf16", Float, 16, 1, {8, 7}},
      {"bf16x2", Float, 32, 2, {8, 7}},
      {"tf32", Float, 32, 1, {8, 10}},
      {"f32", Float, 32, 1, {8, 23}},
      {"f32x2", Float, 64, 2, {8, 23}},
      {"f64", Float, 64, 1, {11, 52}},
      {"e4m3", Float, 8, 1, {4, 3, NaNOnly}},
      {"e5m2", Float, 8, 1, {5, 2}},
      {"e4m3x2", Float, 16, 2, {4, 3, NaNOnly}},
      {"e5m2x2", Float, 16, 2, {5, 2}},
      {"e2m3x2", Float, 16, 2, {2, 3, None}},
      {"e3m2x2", Float, 16, 2, {3, 2, None}},
      {"e2m1x2", Float, 8, 2, {2, 1, None}},
      {"ue8m0x2", Bits, 16, 2},
  });
  auto found = std::ranges::find(types, name, &Type::name);
  return found == types.end() ? nullptr : &*found;
}

const Type &typeNamed(std::string_view name) {
  const Type *type = findType(name);
  assert(type && "unknown type");
  return *type;
}

} // namespace tirx::sim
