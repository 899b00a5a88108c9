//===- Fragment.cpp - Matrices in the registers of a warp -----------------===//

#include "Units/Matrix/Fragment.h"

#include "Units/Matrix/HostKernels.h"

#include <charconv>

namespace tirx::sim {

Shape Shape::decode(Form &form) {
  std::string_view name = form.requireNumbered('m'), rest = name;
  auto take = [&](char letter) {
    unsigned extent = 0;
    if (rest.starts_with(letter))
      rest = {
          std::from_chars(rest.data() + 1, rest.data() + rest.size(), extent)
              .ptr,
          rest.data() + rest.size()};
    return extent;
  };
  Shape shape{take('m'), take('n'), take('k')};
  if (!rest.empty() || !shape.m || !shape.n || !shape.k || shape.k > 256)
    form.reject({"`.", name, "` is not a shape"});
  return shape;
}

ProductTypes ProductTypes::decode(Form &form) {
  auto d = Accumulator(form.require("f32 f16 s32"));
  auto a = Element(form.require(elementNames));
  auto b = Element(form.require(elementNames));
  bool sumsIntegers = d == Accumulator::S32;
  bool matches = bitsOf(a) == 8 ? bitsOf(b) == 8 : a == b;
  if (!matches || isInteger(a) != sumsIntegers ||
      isInteger(b) != sumsIntegers ||
      (d == Accumulator::F16 && (a == Element::BF16 || a == Element::TF32)))
    form.reject({"these types cannot be combined"});
  if (sumsIntegers && form.has("satfinite"))
    d = Accumulator::SaturatingS32;
  return {d, a, b};
}

void readOperand(Warp &warp, std::span<const Reg> registers, Element element,
                 unsigned lines, unsigned paddedLines, Panel &panel) {
  std::array<uint8_t, fragmentRows * Panel::lineBytes> bytes{};
  size_t groups = lines / 8, lineBytes = registers.size() / groups * 16;
  for (size_t index = 0; index < registers.size(); ++index)
    for (size_t line = 0; line < 8; ++line)
      std::memcpy(
          &bytes[(index % groups * 8 + line) * lineBytes + index / groups * 16],
          warp.lanesOf<uint32_t>(registers[index]) + 4 * line, 16);
  panel.load(element, std::span(bytes).first(paddedLines * lineBytes),
             paddedLines, Major::K);
}

/// From one lane's columns to the next lane's.
constexpr unsigned pairStride = 2 * fragmentRows;

/// Where the element with this index in lane 0 lies among the columns.
static size_t placeOf(size_t element) {
  return (element / 4 * 8 + element % 2) * fragmentRows + element / 2 % 2 * 8;
}

void readSums(Warp &warp, std::span<const Reg> registers, Accumulator type,
              uint32_t *words) {
  for (size_t index = 0; index < registers.size(); ++index) {
    const uint32_t *lanes = warp.lanesOf<uint32_t>(registers[index]);
    if (type != Accumulator::F16) {
      lanesToColumns(lanes, words + placeOf(index), pairStride);
      continue;
    }
    for (size_t half = 0; half < 2; ++half) {
      Lanes<uint32_t> halves;
      for (unsigned lane = 0; lane < warpSize; ++lane)
        halves[lane] = uint16_t(lanes[lane] >> 16 * half);
      lanesToColumns(halves.data(), words + placeOf(2 * index + half),
                     pairStride);
    }
  }
}

void writeSums(Warp &warp, std::span<const Reg> registers, Accumulator type,
               const uint32_t *words) {
  for (size_t index = 0; index < registers.size(); ++index) {
    uint32_t *lanes = warp.lanesOf<uint32_t>(registers[index]);
    if (type != Accumulator::F16) {
      columnsToLanes(words + placeOf(index), pairStride, lanes);
      continue;
    }
    Lanes<uint32_t> high;
    columnsToLanes(words + placeOf(2 * index), pairStride, lanes);
    columnsToLanes(words + placeOf(2 * index + 1), pairStride, high.data());
    for (unsigned lane = 0; lane < warpSize; ++lane)
      lanes[lane] |= high[lane] << 16;
  }
}

} // namespace tirx::sim
