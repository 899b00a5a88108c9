//===- TensorMap.h - The bytes of a tensor map ------------------*- C++ -*-===//
//
// A tensor map is opaque, so the simulator has an encoding of its own. Like the
// hardware's, it can be copied, and built from zeros by `tensormap.replace`. It
// lies in the first 64 bytes, as some kernels copy only those.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_LIB_SIM_UNITS_TMA_TENSORMAP_H
#define TIRX_LIB_SIM_UNITS_TMA_TENSORMAP_H

#include "tirx/Manifest/TensorMap.h"

namespace tirx::sim {

/// The bits that hold what `tensormap.replace` would be given for one field.
struct TensorMapField {
  unsigned firstBit;
  unsigned bits;
  /// How many dimensions have the field, each with `bits` bits.
  unsigned count = 1;

  constexpr unsigned getEnd() const { return firstBit + bits * count; }
  uint64_t read(const uint8_t *map, unsigned axis = 0) const;
  /// A value that is too large becomes the largest, and does not wrap.
  void write(uint8_t *map, uint64_t value, unsigned axis = 0) const;
};

/// Where a field has invalid values, its largest is one.
namespace map_fields {
constexpr unsigned maxRank = manifest::maxTensorMapRank;
constexpr TensorMapField address{0, 64};
/// 0 stands for 2^32.
constexpr TensorMapField dims{address.getEnd(), 32, maxRank};
constexpr TensorMapField strides{dims.getEnd(), 48, maxRank - 1};
constexpr TensorMapField box{strides.getEnd(), 10, maxRank};
constexpr TensorMapField elementStrides{box.getEnd(), 5, maxRank};
constexpr TensorMapField lastDimension{elementStrides.getEnd(), 3};
constexpr TensorMapField type{lastDimension.getEnd(), 5};
constexpr TensorMapField interleave{type.getEnd(), 2};
constexpr TensorMapField swizzle{interleave.getEnd(), 3};
constexpr TensorMapField atomicity{swizzle.getEnd(), 3};
constexpr TensorMapField fill{atomicity.getEnd(), 2};
/// Stands for bit 85 of a Blackwell map, which stays set if the launch made the
/// map for a large tensor. No `tensormap.replace` clears it.
constexpr TensorMapField isForLargeTensor{fill.getEnd(), 1};
static_assert(isForLargeTensor.getEnd() <= 64 * 8);
} // namespace map_fields

/// Writes the `manifest::tensorMapBytes` bytes that a kernel is given.
void encodeTensorMap(const manifest::TensorMapFields &fields, uint8_t *bytes);

/// Throws a Fault unless the bytes make a valid map.
manifest::TensorMapFields decodeTensorMap(const uint8_t *bytes);

/// Whether a kernel has turned a map of a large tensor into one on which
/// Blackwell faults now and then. `fields` are those of `bytes`.
bool hasStaleSizeBit(const uint8_t *bytes,
                     const manifest::TensorMapFields &fields);

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_UNITS_TMA_TENSORMAP_H
