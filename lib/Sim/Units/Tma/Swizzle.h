//===- Swizzle.h - Permuted chunks of shared memory -------------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_UNITS_TMA_SWIZZLE_H
#define TIRX_LIB_SIM_UNITS_TMA_SWIZZLE_H

#include <cstdint>

namespace tirx::sim {

/// The unit that a swizzle moves.
constexpr unsigned chunkBytes = 16;

/// Within each `span` bytes, exchanges pieces of `atom` bytes in a way that
/// depends on which 128 bytes of shared memory they lie in.
struct Swizzle {
  unsigned span = chunkBytes;
  unsigned atom = chunkBytes;
  /// Where the pattern starts, in units of 128 bytes.
  unsigned origin = 0;

  bool isNone() const { return span == atom; }
  uint32_t apply(uint32_t address) const {
    return address ^ ((address / 128 - origin) * atom & (span - 1));
  }
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_UNITS_TMA_SWIZZLE_H
