//===- Type.h - The types of PTX and their encodings ------------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_DECODE_TYPE_H
#define TIRX_LIB_SIM_DECODE_TYPE_H

#include <bit>
#include <cstdint>
#include <string_view>

namespace tirx::sim {

enum class Rounding : uint8_t { Nearest, Zero, Down, Up, NearestAway };

/// A binary floating-point format with a sign and subnormal numbers.
struct FloatFormat {
  enum class Specials : uint8_t { InfinityAndNaN, NaNOnly, None };

  uint8_t exponentBits = 0;
  uint8_t fractionBits = 0;
  Specials specials = Specials::InfinityAndNaN;

  double decode(uint64_t bits) const;
  /// Any NaN becomes the canonical one. With `finite`, or in a format without
  /// infinities, what is too large becomes the largest finite value.
  uint64_t encode(double value, Rounding rounding = Rounding::Nearest,
                  bool finite = false) const;
  /// Replaces a subnormal number by the zero of its sign.
  uint64_t flush(uint64_t bits) const;
  /// Gives zero for what would round to less than the least normal number if
  /// exponents had no bound.
  uint64_t encodeFlushed(double value, Rounding rounding = Rounding::Nearest,
                         bool finite = false) const;
};

constexpr uint64_t lowBits(unsigned count) {
  return count >= 64 ? ~uint64_t(0) : (uint64_t(1) << count) - 1;
}

constexpr int64_t signExtend(uint64_t value, unsigned bits) {
  return int64_t(value << (64 - bits)) >> (64 - bits);
}

struct Type {
  enum class Kind : uint8_t { Predicate, Bits, Unsigned, Signed, Float };

  std::string_view name;
  Kind kind = Kind::Bits;
  /// Of all the parts together.
  uint8_t bits = 0;
  /// 2 for a packed type such as f16x2.
  uint8_t parts = 1;
  FloatFormat format;

  bool isFloat() const { return kind == Kind::Float; }
  bool isSigned() const { return kind == Kind::Signed; }
  unsigned bytes() const { return bits / 8; }
  unsigned partBits() const { return bits / parts; }
  uint64_t part(uint64_t value, unsigned index) const {
    return (value >> (index * partBits())) & lowBits(partBits());
  }
  /// Extends the low part of `value` to 64 bits as its signedness says.
  uint64_t extend(uint64_t value) const {
    return isSigned() ? signExtend(value, partBits()) : part(value, 0);
  }
  /// The number in the low part of `value`.
  double toDouble(uint64_t value) const;
};

/// Null for an unknown name.
const Type *findType(std::string_view name);
/// The name must be known.
const Type &typeNamed(std::string_view name);

/// Exact, and free of branches so that loops over it are vectorized.
inline float halfToFloat(uint32_t half) {
  constexpr uint32_t rebias = (127 - 15) << 23;
  uint32_t magnitude = (half & 0x7FFF) << 13;
  uint32_t exponent = half & 0x7C00;
  auto subnormal = std::bit_cast<uint32_t>(
      std::bit_cast<float>(magnitude + rebias + (1 << 23)) - 0x1p-14F);
  uint32_t normal = magnitude + (exponent == 0x7C00 ? 2 * rebias : rebias);
  return std::bit_cast<float>((exponent ? normal : subnormal) | (half & 0x8000)
                                                                    << 16);
}

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_DECODE_TYPE_H
