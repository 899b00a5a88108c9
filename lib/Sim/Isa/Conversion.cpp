//===- Conversion.cpp - `cvt` ---------------------------------------------===//

#include "Isa/InstructionSet.h"
#include "Isa/Lanewise.h"

#include <algorithm>
#include <cmath>

namespace tirx::sim {
namespace {

constexpr std::string_view convertibleTypes =
    "u8 u16 u32 u64 s8 s16 s32 s64 f16 f16x2 bf16 bf16x2 tf32 f32 f64 e4m3x2 "
    "e5m2x2 e2m3x2 e3m2x2 e2m1x2 ue8m0x2";

bool isScale(const Type &type) { return type.name == "ue8m0x2"; }
bool isInteger(const Type &type) { return !type.isFloat() && !isScale(type); }

__int128 clampTo(const Type &type, __int128 value) {
  __int128 highest = lowBits(type.bits - type.isSigned());
  return std::clamp<__int128>(value, type.isSigned() ? -highest - 1 : 0,
                              highest);
}

double roundToIntegral(double value, Rounding rounding) {
  switch (rounding) {
  case Rounding::Zero:
    return std::trunc(value);
  case Rounding::Down:
    return std::floor(value);
  case Rounding::Up:
    return std::ceil(value);
  default:
    return std::nearbyint(value);
  }
}

/// The power of two at or above `value`, or else at or below it.
uint64_t encodeScale(double value, bool upwards, bool finite) {
  constexpr int bias = 127, nan = 255;
  if (std::isnan(value))
    return nan;
  int exponent = std::clamp(std::ilogb(value), -bias, bias + 1);
  exponent += upwards && std::abs(value) > std::ldexp(1, exponent);
  return std::min(exponent + bias, nan - finite);
}

struct Conversion {
  explicit Conversion(Form &form)
      : to(form.type(convertibleTypes)), from(form.type(convertibleTypes)),
        flushes(form.has("ftz")), saturates(form.has("sat")),
        rectifies(form.has("relu")), staysFinite(form.has("satfinite")) {
    if (std::optional<unsigned> index = form.choose("rni rzi rmi rpi"))
      integral = Rounding(*index);
    else if (form.has("rna"))
      rounding = Rounding::NearestAway;
    else
      rounding = takeRounding(form).value_or(rounding);
  }

  bool isPlain() const {
    return !flushes && !saturates && !rectifies && !staysFinite && !integral &&
           rounding == Rounding::Nearest;
  }
  /// These take and give one part of a packed type.
  uint64_t convert(uint64_t bits) const;
  double readInteger(uint64_t bits) const;
  uint64_t writeInteger(double value) const;
  uint64_t writeFloat(double value) const;

  const Type &to;
  const Type &from;
  bool flushes, saturates, rectifies, staysFinite;
  Rounding rounding = Rounding::Nearest;
  std::optional<Rounding> integral;
};

/// Gives a double that rounds to the target as the integer itself does.
double Conversion::readInteger(uint64_t bits) const {
  uint64_t value = from.extend(bits);
  bool isNegative = from.isSigned() && int64_t(value) < 0;
  uint64_t magnitude = isNegative ? -value : value;
  int excess = std::max(int(std::bit_width(magnitude)) - 53, 0);
  uint64_t rest = magnitude & lowBits(excess), kept = magnitude >> excess;
  if (to.bits < 64)
    kept |= rest != 0;
  else if (rounding == Rounding::Nearest)
    kept += 2 * rest + (kept & 1) > uint64_t(1) << excess;
  else
    kept += rest && rounding == (isNegative ? Rounding::Down : Rounding::Up);
  return double(kept) * (isNegative ? -(1 << excess) : 1 << excess);
}

uint64_t Conversion::writeInteger(double value) const {
  if (std::isnan(value))
    return from.bits == 64 || to.bits == 64
               ? to.extend(uint64_t(1) << (to.bits - 1))
               : 0;
  return clampTo(to, __int128(std::clamp(value, -0x1p65, 0x1p65)));
}

uint64_t Conversion::writeFloat(double value) const {
  if (saturates)
    value = value > 0 ? std::min(value, 1.0) : 0;
  if (rectifies && value <= 0)
    value = 0;
  if (isScale(to))
    return encodeScale(value, rounding == Rounding::Up, staysFinite);
  if (flushes && to.name == "f32")
    return to.format.encodeFlushed(value, rounding, staysFinite);
  return to.format.encode(value, rounding, staysFinite)
         << (to.name == "tf32" ? 13 : 0);
}

uint64_t Conversion::convert(uint64_t bits) const {
  if (isInteger(from) && isInteger(to))
    return to.extend(clampTo(to, from.isSigned()
                                     ? __int128(int64_t(from.extend(bits)))
                                     : from.extend(bits)));
  if (isInteger(from))
    return writeFloat(readInteger(bits));
  if (isScale(from))
    return writeFloat(bits == 255 ? NAN : std::ldexp(1, int(bits) - 127));
  double value = from.toDouble(
      flushes && from.partBits() == 32 ? from.format.flush(bits) : bits);
  if (integral)
    value = roundToIntegral(value, *integral);
  return isInteger(to) ? writeInteger(value) : writeFloat(value);
}

uint32_t floatToBFloat(uint32_t bits) {
  return (bits & 0x7FFFFFFF) > 0x7F800000
             ? 0x7FFF
             : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

uint32_t floatToHalf(uint32_t bits) {
  constexpr uint32_t rebias = (127 - 15) << 23,
                     leastNormal = rebias + (1 << 23);
  uint32_t magnitude = bits & 0x7FFFFFFF;
  // Next to 0.5, floats are as far apart as subnormal halves.
  uint32_t subnormal =
      std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7FF;
  uint32_t normal = (magnitude - rebias + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  uint32_t half =
      magnitude < leastNormal ? subnormal : std::min(normal, 0x7C00U);
  return magnitude > 0x7F800000 ? 0x7FFF : half | (bits >> 16 & 0x8000);
}

/// Truncates, then extends to the width of the register.
void emitResize(Form &form, const Conversion &cvt, Reg d, Reg a) {
  auto signOf = [](const Type &type) {
    return uint64_t(type.isSigned()) << (type.bits - 1);
  };
  withWord(d.bits, [&]<typename To>(To) {
    withWord(a.bits, [&]<typename From>(From) {
      emitAllLanes<To, From>(
          form,
          [fromMask = To(lowBits(cvt.from.bits)),
           fromSign = To(signOf(cvt.from)), toMask = To(lowBits(cvt.to.bits)),
           toSign = To(signOf(cvt.to))](From x) {
            To value = ((To(x) & fromMask) ^ fromSign) - fromSign;
            return ((value & toMask) ^ toSign) - toSign;
          },
          d, a);
    });
  });
}

/// Returns false if the conversion has no vectorized form.
bool emitCommon(Form &form, const Conversion &cvt, Reg d, Reg a, Reg b) {
  if (!cvt.isPlain() || d.bits > 32 || a.bits > 32 || b.bits > 32)
    return false;
  auto emit = [&](auto compute) {
    emitAllLanes<uint32_t, uint32_t, uint32_t>(form, compute, d, a, b);
    return true;
  };
  auto narrow = [&](auto convert) {
    return emit(
        [=](uint32_t x, uint32_t y) { return convert(x) << 16 | convert(y); });
  };
  auto widen = [&](auto convert) {
    return emit([=](uint32_t x, uint32_t) {
      float value = convert(x);
      return std::isnan(value) ? 0x7FFFFFFF : std::bit_cast<uint32_t>(value);
    });
  };
  std::string_view to = cvt.to.name, from = cvt.from.name;
  if (from == "f32" && isAmong(to, "f16 f16x2"))
    return narrow([](uint32_t x) { return floatToHalf(x); });
  if (from == "f32" && isAmong(to, "bf16 bf16x2"))
    return narrow([](uint32_t x) { return floatToBFloat(x); });
  if (to == "f32" && from == "f16")
    return widen([](uint32_t x) { return halfToFloat(x); });
  if (to == "f32" && from == "bf16")
    return emit([](uint32_t x, uint32_t) { return x << 16; });
  if (to == "f32" && from == "s32")
    return widen([](uint32_t x) { return float(int32_t(x)); });
  return false;
}

void decodeConvert(Form &form) {
  Conversion cvt(form);
  if (cvt.from.parts > cvt.to.parts ||
      (cvt.to.parts > cvt.from.parts && cvt.from.name != "f32"))
    form.reject({"there is no such conversion"});
  if (isInteger(cvt.to) && !isInteger(cvt.from) && !cvt.integral)
    form.reject({"a conversion to an integer needs an integer rounding mode"});
  // Of two operands, the first gives the upper part.
  bool takesTwo = cvt.to.parts > cvt.from.parts;
  Reg d = form.result(cvt.to, Fit::OrWider);
  Reg a = form.source(cvt.from, Fit::OrWider);
  Reg b = takesTwo ? form.source(cvt.from, Fit::OrWider) : a;
  if (isInteger(cvt.to) && isInteger(cvt.from) && !cvt.saturates)
    return emitResize(form, cvt, d, a);
  if (emitCommon(form, cvt, d, a, b))
    return;
  emitEachLane(form, d, {a, b}, [=](const Operands &x) {
    uint64_t low = cvt.convert(cvt.from.part(x[1], 0));
    if (cvt.to.parts == 1)
      return low;
    return cvt.convert(cvt.from.part(x[0], !takesTwo)) << cvt.to.partBits() |
           low;
  });
}

void decodePack(Form &form) {
  unsigned index = form.require("u2 s2 u4 s4 u8 s8 u16 s16");
  Type narrow{.kind = index % 2 ? Type::Kind::Signed : Type::Kind::Unsigned,
              .bits = uint8_t(2 << index / 2)};
  const Type &type = form.type("s32");
  if (narrow.bits < 16)
    form.type("b32");
  Reg d = form.result(type);
  emitEachLane(form, d, takeSources(form, type, narrow.bits < 16 ? 3 : 2),
               [=](const Operands &x) {
                 auto field = [&](uint64_t value) {
                   return narrow.part(clampTo(narrow, int32_t(value)), 0);
                 };
                 return (x[2] << narrow.bits | field(x[0])) << narrow.bits |
                        field(x[1]);
               });
}

} // namespace

void addConversionInstructions(InstructionSet &set) {
  set.add("cvt", decodeConvert);
  set.add("cvt.pack.sat", decodePack);
}

} // namespace tirx::sim
