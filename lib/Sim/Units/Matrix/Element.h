//===- Element.h - The number formats of the matrix units -------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_UNITS_MATRIX_ELEMENT_H
#define TIRX_LIB_SIM_UNITS_MATRIX_ELEMENT_H

#include <cstdint>
#include <span>
#include <string_view>

namespace tirx::sim {

/// What A and B are made of. Every value, and every product of two, is exact
/// as a float.
enum class Element : uint8_t {
  F16,
  BF16,
  TF32,
  E4M3,
  E5M2,
  U8,
  S8,
  // Each of these takes a byte.
  E2M3,
  E3M2,
  E2M1,
  /// Two to a byte, the first in the low half.
  PackedE2M1,
  // Scale factors.
  UE8M0,
  UE4M3,
};

/// The modifiers that name an Element, in its order.
constexpr std::string_view elementNames = "f16 bf16 tf32 e4m3 e5m2 u8 s8";

constexpr unsigned bitsOf(Element element) {
  if (element == Element::TF32)
    return 32;
  if (element == Element::PackedE2M1)
    return 4;
  return element <= Element::BF16 ? 16 : 8;
}

constexpr bool isInteger(Element element) {
  return element == Element::U8 || element == Element::S8;
}

/// Of an element that takes a byte.
float decodeByte(Element element, uint8_t byte);

/// Converts a whole number of 16-byte chunks.
void widen(Element element, std::span<const uint8_t> bytes, float *values);

/// In place, gives a byte to each of the sixteen 4-bit or 6-bit numbers that
/// start a 16-byte chunk. Four bits go to the middle of the low six.
void spreadChunks(std::span<uint8_t> bytes, unsigned bits);

/// What D is made of, and how sums are added to it.
enum class Accumulator : uint8_t { F32, F16, S32, SaturatingS32 };

/// The bits of `old * keep + sum`. With a `keep` of 0, `old` can be anything.
uint32_t accumulate(Accumulator type, uint32_t old, float keep, float sum);

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_UNITS_MATRIX_ELEMENT_H
