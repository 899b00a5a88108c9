//===- SharedMatrix.cpp - Descriptors of shared matrices ------------------===//

#include "Units/Matrix/SharedMatrix.h"

#include "Decode/Type.h"
#include "Machine/Cluster.h"
#include "Units/Extents.h"

namespace tirx::sim {

static MatrixDescriptor decodeCommon(uint64_t bits, Swizzle swizzle) {
  auto bytesAt = [&](unsigned first) {
    return uint32_t((bits >> first & lowBits(14)) << 4);
  };
  swizzle.origin = bits >> 49 & 7;
  return {bytesAt(0), bytesAt(16), bytesAt(32), swizzle};
}

MatrixDescriptor MatrixDescriptor::forWgmma(uint64_t bits) {
  constexpr std::array spans{16U, 128U, 64U, 32U};
  return decodeCommon(bits, {spans[bits >> 62]});
}

MatrixDescriptor MatrixDescriptor::forTcgen05(uint64_t bits) {
  auto reject = [&](std::string_view reason) {
    fail(FindingKind::IllegalInstruction,
         {"has the matrix descriptor ", hex(bits), ", ", reason});
  };
  constexpr std::array spans{16U, 128U, 128U, 0U, 64U, 0U, 32U, 0U};
  unsigned mode = bits >> 61;
  if ((bits >> 46 & 7) != 1)
    reject("whose bits 46 to 48 must hold 1");
  if (bits >> 52 & 1)
    reject("whose absolute leading address the simulator does not model");
  if (bits >> 53 & 0xFF)
    reject("whose bits 53 to 60 must be 0");
  if (!spans[mode])
    reject("whose swizzle mode does not exist");
  return decodeCommon(bits, {spans[mode], mode == 1 ? 32U : 16U});
}

/// Lists the address of each chunk before the swizzle, and returns their end.
static uint32_t *listChunks(SharedMatrix matrix, uint32_t *next) {
  auto [start, leading, stride, swizzle] = matrix.descriptor;
  unsigned end = matrix.firstLine + matrix.lines;
  if (matrix.major == Major::K) {
    uint32_t step = swizzle.isNone() ? leading : chunkBytes;
    for (unsigned line = matrix.firstLine; line < end; ++line)
      for (unsigned chunk = 0; chunk < matrix.lineBytes / chunkBytes; ++chunk)
        *next++ =
            start + line / 8 * stride + line % 8 * swizzle.span + chunk * step;
    return next;
  }
  // Without a swizzle, the two offsets trade places.
  if (swizzle.isNone())
    std::swap(leading, stride);
  unsigned elementBytes = matrix.elementBits / 8;
  unsigned period = 128 / swizzle.atom;
  unsigned spanShift = std::countr_zero(swizzle.span);
  for (unsigned k = 0; k < matrix.lineBytes / elementBytes; ++k) {
    uint32_t base = start + k / period * stride + k % period * swizzle.span;
    for (unsigned byte = matrix.firstLine * elementBytes;
         byte < end * elementBytes; byte += chunkBytes)
      *next++ =
          base + (byte >> spanShift) * leading + (byte & (swizzle.span - 1));
  }
  return next;
}

uint8_t *SharedMatrix::read(Cta &cta, uint8_t *bytes,
                            std::vector<Extent> *touched) const {
  std::array<uint32_t, Panel::maxLines * Panel::lineBytes / chunkBytes> storage;
  std::span chunks(storage.data(), listChunks(*this, storage.data()));
  Swizzle swizzle = descriptor.swizzle;
  uint32_t lowest = UINT32_MAX, highest = 0;
  for (uint32_t &chunk : chunks) {
    chunk = swizzle.apply(chunk);
    lowest = std::min(lowest, chunk);
    highest = std::max(highest, chunk);
  }
  uint64_t base = toGeneric(Space::Shared, cta.getSharedBase());
  cta.cluster.find(base + lowest, chunkBytes, /*writing=*/false);
  cta.cluster.find(base + highest, chunkBytes, /*writing=*/false);

  const uint8_t *memory = cta.shared.data();
  for (uint32_t chunk : chunks) {
    std::memcpy(bytes, memory + chunk, chunkBytes);
    bytes += chunkBytes;
  }
  if (touched) {
    touched->reserve(touched->size() + chunks.size());
    for (uint32_t chunk : chunks)
      addExtent(*touched, {base + chunk, chunkBytes});
  }
  return bytes;
}

} // namespace tirx::sim
