//===- Box.h - The part of a tensor that one copy moves ---------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_UNITS_TMA_BOX_H
#define TIRX_LIB_SIM_UNITS_TMA_BOX_H

#include "Units/Tma/Bulk.h"
#include "Units/Tma/Swizzle.h"
#include "tirx/Manifest/TensorMap.h"

namespace tirx::sim {

/// In shared memory the rows of a box follow each other, each padded to the
/// span of the swizzle. Where a function takes extents, it adds what it touches
/// to them unless they are null.
class Box {
public:
  using Coordinates = std::array<int32_t, manifest::maxTensorMapRank>;

  /// With `picksRows`, the coordinates are a column and four rows. Throws a
  /// Fault for what the hardware refuses.
  Box(const manifest::TensorMapFields &map, const Coordinates &corner,
      bool picksRows);

  void requireStorable() const;
  manifest::TensorMapType getType() const { return map.format.type; }

  /// The rows without gaps, filled where they leave the tensor.
  std::vector<uint8_t> gather(Cluster &cluster,
                              std::vector<Extent> *read) const;
  /// Puts what `gather` gave into shared memory.
  void place(Cluster &cluster, std::span<const uint8_t> rows, uint64_t shared,
             std::vector<Extent> *written) const;
  /// Copies from shared memory what lies inside the tensor.
  void store(Cluster &cluster, uint64_t shared,
             const std::optional<Reduction> &reduction,
             std::vector<Extent> *read, std::vector<Extent> *written) const;

private:
  /// The address of a row's column 0; absent outside the tensor.
  std::optional<uint64_t> findRow(unsigned row) const;
  void noteRow(std::vector<Extent> *extents, uint64_t start,
               unsigned chunks) const;

  manifest::TensorMapFields map;
  Coordinates corner;
  bool picksRows;
  Swizzle swizzle;
  /// The rows along each dimension but the innermost, and in all.
  std::array<uint32_t, manifest::maxTensorMapRank> counts{};
  uint32_t rowCount = 1;
  // In bytes of global memory.
  int64_t rowStart;
  int64_t tensorWidth;
  uint32_t rowBytes;
  /// Less than a chunk for the types that are padded in shared memory.
  uint32_t bytesPerChunk = chunkBytes;
  uint32_t pitch;
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_UNITS_TMA_BOX_H
