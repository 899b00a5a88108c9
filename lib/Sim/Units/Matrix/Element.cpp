//===- Element.cpp - The number formats of the matrix units ---------------===//

#include "Units/Matrix/Element.h"

#include "Decode/Type.h"
#include "Units/Matrix/HostKernels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace tirx::sim {

using ByteTable = std::array<float, 256>;

static double valueOf(Element element, uint8_t byte) {
  using enum FloatFormat::Specials;
  switch (element) {
  case Element::E4M3:
    return FloatFormat{4, 3, NaNOnly}.decode(byte);
  case Element::UE4M3:
    return FloatFormat{4, 3, NaNOnly}.decode(byte & 0x7F);
  case Element::E5M2:
    return FloatFormat{5, 2}.decode(byte);
  case Element::E2M3:
    return FloatFormat{2, 3, None}.decode(byte);
  case Element::E3M2:
    return FloatFormat{3, 2, None}.decode(byte);
  case Element::E2M1:
    return FloatFormat{2, 1, None}.decode(byte >> 2);
  case Element::PackedE2M1:
    return FloatFormat{2, 1, None}.decode(byte);
  case Element::UE8M0:
    return byte == 0xFF ? NAN : std::ldexp(1.0, byte - 127);
  case Element::S8:
    return int8_t(byte);
  default:
    return byte;
  }
}

static const ByteTable &tableOf(Element element) {
  static const auto tables = [] {
    std::array<ByteTable, size_t(Element::UE4M3) + 1> all;
    for (size_t kind = 0; kind < all.size(); ++kind)
      for (size_t byte = 0; byte < all[kind].size(); ++byte)
        all[kind][byte] = float(valueOf(Element(kind), byte));
    return all;
  }();
  return tables[size_t(element)];
}

float decodeByte(Element element, uint8_t byte) {
  return tableOf(element)[byte];
}

void widen(Element element, std::span<const uint8_t> bytes, float *values) {
  if (element == Element::F16)
    return widenHalves(bytes, values);
  if (element == Element::BF16)
    return widenBFloats(bytes, values);
  if (element == Element::TF32)
    return truncateToTf32(bytes, values);
  const ByteTable &table = tableOf(element);
  for (uint8_t byte : bytes) {
    *values++ = table[byte];
    if (element == Element::PackedE2M1)
      *values++ = table[byte >> 4];
  }
}

void spreadChunks(std::span<uint8_t> bytes, unsigned bits) {
  for (size_t first = 0; first < bytes.size(); first += 16) {
    unsigned __int128 packed;
    std::memcpy(&packed, &bytes[first], sizeof(packed));
    for (size_t index = 0; index < 16; ++index, packed >>= bits)
      bytes[first + index] = (packed & lowBits(bits)) << (6 - bits);
  }
}

uint32_t accumulate(Accumulator type, uint32_t old, float keep, float sum) {
  if (keep == 0)
    old = 0;
  if (type == Accumulator::F32)
    return std::bit_cast<uint32_t>(std::bit_cast<float>(old) * keep + sum);
  if (type == Accumulator::F16)
    return FloatFormat{5, 10}.encode(double(halfToFloat(old)) * keep + sum);
  int64_t total = int64_t(int32_t(old)) + int64_t(sum);
  return type == Accumulator::S32
             ? total
             : std::clamp<int64_t>(total, INT32_MIN, INT32_MAX);
}

} // namespace tirx::sim
