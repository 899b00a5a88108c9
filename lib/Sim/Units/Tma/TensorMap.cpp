//===- TensorMap.cpp - The bytes of a tensor map --------------------------===//

#include "Units/Tma/TensorMap.h"

#include "Decode/Type.h"
#include "Fault.h"
#include "Machine/GlobalMemory.h"

#include <algorithm>

namespace tirx::sim {

using manifest::TensorMapType;

/// The ISA numbers the types in another order than the driver does.
static constexpr auto typesByCode = [] {
  using enum TensorMapType;
  return std::array{UInt8,
                    UInt16,
                    UInt32,
                    Int32,
                    UInt64,
                    Int64,
                    Float16,
                    Float32,
                    Float32Ftz,
                    Float64,
                    BFloat16,
                    TFloat32,
                    TFloat32Ftz,
                    Packed16U4Align8B,
                    Packed16U4Align16B,
                    Packed16U6Align16B};
}();

/// The driver numbers the atomicities as further swizzles after this one.
constexpr auto widestSwizzle = uint16_t(manifest::Swizzle::Bytes128);

uint64_t TensorMapField::read(const uint8_t *map, unsigned axis) const {
  unsigned start = firstBit + axis * bits;
  return loadAs<uint64_t>(map + start / 8) >> start % 8 & lowBits(bits);
}

void TensorMapField::write(uint8_t *map, uint64_t value, unsigned axis) const {
  unsigned start = firstBit + axis * bits;
  uint64_t change = read(map, axis) ^ std::min(value, lowBits(bits));
  uint64_t word = loadAs<uint64_t>(map + start / 8) ^ change << start % 8;
  std::memcpy(map + start / 8, &word, sizeof(word));
}

/// Whether the elements fill their span, each in a place of its own.
static bool isDense(const manifest::TensorMapFields &fields) {
  std::vector<std::pair<uint64_t, uint64_t>> axes;
  for (unsigned axis = 1; axis < fields.rank; ++axis)
    if (fields.dims[axis] > 1)
      axes.emplace_back(fields.strides[axis - 1], fields.dims[axis]);
  std::ranges::sort(axes);
  uint64_t filled = fields.dims[0] * manifest::bitWidth(fields.format.type) / 8;
  for (auto [stride, extent] : axes)
    if (std::exchange(filled, stride * extent) != stride)
      return false;
  return true;
}

bool hasStaleSizeBit(const uint8_t *bytes,
                     const manifest::TensorMapFields &fields) {
  return map_fields::isForLargeTensor.read(bytes) &&
         manifest::isSmallTensor(fields) && !isDense(fields);
}

void encodeTensorMap(const manifest::TensorMapFields &fields, uint8_t *bytes) {
  using namespace map_fields;
  const manifest::TensorMapFormat &format = fields.format;
  std::fill_n(bytes, manifest::tensorMapBytes, 0);
  address.write(bytes, fields.address);
  for (unsigned axis = 0; axis < maxRank; ++axis) {
    dims.write(bytes, uint32_t(fields.dims[axis]), axis);
    box.write(bytes, fields.box[axis], axis);
    elementStrides.write(bytes, fields.elementStrides[axis], axis);
    if (axis)
      strides.write(bytes, fields.strides[axis - 1], axis - 1);
  }
  lastDimension.write(bytes, fields.rank - 1);
  type.write(bytes,
             std::ranges::find(typesByCode, format.type) - typesByCode.begin());
  interleave.write(bytes, uint16_t(format.interleave));
  uint16_t width = std::min(uint16_t(format.swizzle), widestSwizzle);
  swizzle.write(bytes, width);
  atomicity.write(bytes, uint16_t(format.swizzle) - width);
  fill.write(bytes, uint16_t(format.fill));
  isForLargeTensor.write(bytes, !manifest::isSmallTensor(fields));
}

manifest::TensorMapFields decodeTensorMap(const uint8_t *bytes) {
  using namespace map_fields;
  uint64_t width = swizzle.read(bytes);
  if (lastDimension.read(bytes) >= maxRank ||
      type.read(bytes) >= typesByCode.size() || interleave.read(bytes) > 2 ||
      width > widestSwizzle || atomicity.read(bytes) > 3 ||
      fill.read(bytes) > 1)
    fail(FindingKind::IllegalInstruction,
         {"is given bytes that are not a tensor map"});
  manifest::TensorMapFields fields;
  fields.address = address.read(bytes);
  fields.rank = lastDimension.read(bytes) + 1;
  for (unsigned axis = 0; axis < fields.rank; ++axis) {
    uint64_t extent = dims.read(bytes, axis);
    fields.dims[axis] = extent ? extent : uint64_t(1) << 32;
    fields.box[axis] = box.read(bytes, axis);
    fields.elementStrides[axis] = elementStrides.read(bytes, axis);
    if (axis)
      fields.strides[axis - 1] = strides.read(bytes, axis - 1);
  }
  fields.format.type = typesByCode[type.read(bytes)];
  fields.format.interleave = manifest::Interleave(interleave.read(bytes));
  fields.format.swizzle = manifest::Swizzle(
      width + (width == widestSwizzle ? atomicity.read(bytes) : 0));
  fields.format.fill = manifest::Fill(fill.read(bytes));
  if (std::optional<std::string> rule = manifest::findBrokenRule(fields))
    fail(FindingKind::IllegalInstruction,
         {"is given an invalid tensor map: ", *rule});
  return fields;
}

} // namespace tirx::sim
