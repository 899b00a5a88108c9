//===- Box.cpp - The part of a tensor that one copy moves -----------------===//

#include "Units/Tma/Box.h"

#include "Units/Extents.h"

#include <algorithm>

namespace tirx::sim {

using manifest::TensorMapType;

static Swizzle swizzleOf(manifest::Swizzle mode) {
  if (mode == manifest::Swizzle::Bytes128Atom32Flip8)
    fail(FindingKind::InvalidPtx, {"uses the swizzle with an 8-byte flip, "
                                   "which the simulator does not model"});
  constexpr std::array<Swizzle, 7> swizzles{
      {{16}, {32}, {64}, {128}, {128, 32}, {}, {128, 64}}};
  return swizzles[size_t(mode)];
}

Box::Box(const manifest::TensorMapFields &map, const Coordinates &corner,
         bool picksRows)
    : map(map), corner(corner), picksRows(picksRows),
      swizzle(swizzleOf(map.format.swizzle)) {
  if (map.format.interleave != manifest::Interleave::None)
    fail(
        FindingKind::InvalidPtx,
        {"uses an interleaved tensor map, which the simulator does not model"});
  int64_t bits = manifest::bitWidth(getType());
  if (getType() > TensorMapType::Packed16U4Align8B)
    bytesPerChunk = 2 * bits;
  int64_t multiple = bytesPerChunk < chunkBytes ? 128 : 8 * chunkBytes / bits;
  if (corner[0] % multiple)
    fail(FindingKind::Misaligned,
         {"starts at ", corner[0],
          " in the innermost dimension, but needs a multiple of ", multiple,
          " elements"});
  rowStart = corner[0] * bits / 8;
  tensorWidth = int64_t(map.dims[0]) * bits / 8;
  rowBytes = map.box[0] * bits / 8;
  pitch = std::max(rowBytes / bytesPerChunk * chunkBytes, swizzle.span);

  uint64_t rows = 1;
  for (unsigned axis = 1; axis < map.rank; ++axis)
    rows *= counts[axis] = (map.box[axis] - 1) / map.elementStrides[axis] + 1;
  if (picksRows && map.box[1] != 1)
    fail(FindingKind::IllegalInstruction,
         {"picks four rows, so its box must have 1 row, but has ", map.box[1]});
  if (rows * pitch > manifest::maxSharedBytes)
    fail(FindingKind::OutOfBounds, {"has a box of ", rows * pitch,
                                    " bytes, which shared memory cannot hold"});
  rowCount = picksRows ? 4 : rows;
}

void Box::requireStorable() const {
  if (bytesPerChunk < chunkBytes)
    fail(FindingKind::InvalidPtx, {"stores padded sub-byte elements, which the "
                                   "simulator does not model"});
  for (int32_t coordinate : corner)
    if (coordinate < 0)
      fail(FindingKind::IllegalInstruction,
           {"has the coordinate ", coordinate,
            ", but a store cannot start before its tensor"});
}

std::optional<uint64_t> Box::findRow(unsigned row) const {
  uint64_t address = map.address;
  for (unsigned axis = 1; axis < map.rank; ++axis) {
    int64_t index = picksRows
                        ? corner[1 + row]
                        : int64_t(corner[axis]) +
                              row % counts[axis] * map.elementStrides[axis];
    if (uint64_t(index) >= map.dims[axis])
      return std::nullopt;
    address += index * map.strides[axis - 1];
    row /= counts[axis];
  }
  return address;
}

void Box::noteRow(std::vector<Extent> *extents, uint64_t start,
                  unsigned chunks) const {
  if (!extents)
    return;
  if (chunks * chunkBytes == pitch)
    return addExtent(*extents, {start, pitch});
  uint32_t offset = sharedOffsetOf(start);
  for (unsigned chunk = 0; chunk < chunks; ++chunk)
    addExtent(*extents,
              {start - offset + swizzle.apply(offset + chunk * chunkBytes),
               chunkBytes});
}

/// To nearest even, but for infinities and NaNs.
static void roundToTf32(std::span<uint8_t> bytes) {
  constexpr uint32_t dropped = (1 << 13) - 1, exponent = 0xFF << 23;
  for (size_t offset = 0; offset < bytes.size(); offset += 4) {
    auto word = loadAs<uint32_t>(&bytes[offset]);
    if ((word & exponent) != exponent)
      word = (word + dropped / 2 + (word >> 13 & 1)) & ~dropped;
    std::memcpy(&bytes[offset], &word, sizeof(word));
  }
}

std::vector<uint8_t> Box::gather(Cluster &cluster,
                                 std::vector<Extent> *read) const {
  std::vector<uint8_t> rows(size_t(rowCount) * rowBytes);
  if (map.format.fill == manifest::Fill::NaN) {
    constexpr uint16_t pattern = 0x7FF7;
    for (size_t offset = 0; offset < rows.size(); offset += sizeof(pattern))
      std::memcpy(&rows[offset], &pattern, sizeof(pattern));
  }
  int64_t begin = std::max<int64_t>(rowStart, 0);
  int64_t end = std::min(rowStart + rowBytes, tensorWidth);
  for (unsigned row = 0; row < rowCount && begin < end; ++row) {
    std::optional<uint64_t> address = findRow(row);
    if (!address)
      continue;
    Extent extent{*address + begin, uint32_t(end - begin)};
    std::span inside(&rows[row * rowBytes + begin - rowStart], extent.bytes);
    std::memcpy(inside.data(),
                cluster.grid.memory.find(extent.address, extent.bytes,
                                         /*writing=*/false),
                extent.bytes);
    if (getType() == TensorMapType::TFloat32 ||
        getType() == TensorMapType::TFloat32Ftz)
      roundToTf32(inside);
    if (read)
      addExtent(*read, extent);
  }
  return rows;
}

void Box::place(Cluster &cluster, std::span<const uint8_t> rows,
                uint64_t shared, std::vector<Extent> *written) const {
  uint8_t *target = cluster.find(shared, rowCount * pitch, /*writing=*/true);
  uint32_t start = sharedOffsetOf(shared), chunks = rowBytes / bytesPerChunk;
  const uint8_t *next = rows.data();
  for (unsigned row = 0; row < rowCount; ++row) {
    for (unsigned chunk = 0; chunk < chunks; ++chunk, next += bytesPerChunk) {
      uint8_t *to =
          target +
          (swizzle.apply(start + row * pitch + chunk * chunkBytes) - start);
      // The usual case has a constant size, which makes it several times
      // faster.
      if (bytesPerChunk == chunkBytes)
        std::memcpy(to, next, chunkBytes);
      else
        std::memcpy(to, next, bytesPerChunk);
    }
    noteRow(written, shared + row * pitch, chunks);
  }
  cluster.charge(costOfCopy(rows.size()));
}

void Box::store(Cluster &cluster, uint64_t shared,
                const std::optional<Reduction> &reduction,
                std::vector<Extent> *read, std::vector<Extent> *written) const {
  const uint8_t *source =
      cluster.find(shared, rowCount * pitch, /*writing=*/false);
  // As on an H100, the last chunk of a row is written whole.
  int64_t inside = std::clamp<int64_t>(tensorWidth - rowStart, 0, rowBytes);
  uint32_t start = sharedOffsetOf(shared),
           chunks = (inside + chunkBytes - 1) / chunkBytes;
  for (unsigned row = 0; row < rowCount && chunks; ++row) {
    std::optional<uint64_t> address = findRow(row);
    if (!address)
      continue;
    Extent extent{*address + rowStart, chunks * chunkBytes};
    uint8_t *target = cluster.grid.memory.find(extent.address, extent.bytes,
                                               /*writing=*/true);
    for (uint32_t byte = 0; byte < extent.bytes; byte += chunkBytes)
      deposit(cluster, reduction, target + byte,
              source + (swizzle.apply(start + row * pitch + byte) - start),
              chunkBytes);
    noteRow(read, shared + row * pitch, chunks);
    if (written)
      addExtent(*written, extent);
  }
  cluster.charge(costOfCopy(rowCount * rowBytes));
}

} // namespace tirx::sim
