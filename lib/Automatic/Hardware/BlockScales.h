//===- BlockScales.h - Scales that the tensor cores apply -------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_HARDWARE_BLOCKSCALES_H
#define TIRX_LIB_AUTOMATIC_HARDWARE_BLOCKSCALES_H

#include "tirx/Automatic/Ops.h"

namespace tirx::tile {

/// Whether the tensor cores have a format for operands of `element`, with a
/// `scale` for each `block` bytes of a row. A byte holds two float4_e2m1fn.
bool isScaledFormat(mlir::Type element, mlir::Type scale, int64_t block);

/// The scales of a row travel in groups of this many.
inline constexpr int64_t scalesPerCell = 4;

/// In the layout from which tcgen05.cp takes them.
TileType placeScalesInShared(TileType scales);

/// Their layout in TMEM, from the 32-bit `firstColumn` on.
Layout getScalesInTmem(TileType scales, int64_t firstColumn);

/// The 32-bit columns of TMEM that they take.
inline int64_t countScaleColumns(TileType scales) {
  return scales.getBytes() / warpSize / scalesPerCell;
}

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_HARDWARE_BLOCKSCALES_H
