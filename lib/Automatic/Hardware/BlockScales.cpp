//===- BlockScales.cpp - Scales that the tensor cores apply ---------------===//

#include "Hardware/BlockScales.h"

using namespace mlir;

namespace tirx::tile {

bool isScaledFormat(Type element, Type scale, int64_t block) {
  bool isPowerOfTwo = isa<Float8E8M0FNUType>(scale);
  if (!element.isInteger(8))
    return isa<Float8E4M3FNType, Float8E5M2Type>(element) && isPowerOfTwo &&
           block == 32;
  return isPowerOfTwo ? block == 8 || block == 16
                      : isa<Float8E4M3FNType>(scale) && block == 8;
}

TileType placeScalesInShared(TileType scales) {
  // A block of 128 rows by 4 scales has 32 lines, each with 4 rows.
  constexpr int64_t blockRows = 128;
  constexpr int64_t lineBytes = 16;
  Layout layout;
  layout.shard = {
      {scales.getRows() / blockRows, blockRows * scales.getColumns()},
      {blockRows / warpSize, scalesPerCell},
      {warpSize, lineBytes},
      {scales.getColumns() / scalesPerCell, blockRows * scalesPerCell},
      {scalesPerCell, 1}};
  return scales.withHome(Space::Shared, layout);
}

Layout getScalesInTmem(TileType scales, int64_t firstColumn) {
  int64_t cells = scales.getRows() / warpSize;
  Layout layout;
  layout.shard = {{cells, scalesPerCell, Axis::TmemColumn},
                  {warpSize, 1, Axis::TmemLane},
                  {scales.getColumns() / scalesPerCell, cells * scalesPerCell,
                   Axis::TmemColumn},
                  {scalesPerCell, 1, Axis::TmemColumn}};
  layout.replica = {{4, warpSize, Axis::TmemLane}};
  layout.offset[Axis::TmemColumn] = firstColumn * scalesPerCell;
  return layout;
}

} // namespace tirx::tile
