//===- HardwareLayouts.cpp - Layouts that instructions dictate ------------===//

#include "tirx/Layout/HardwareLayouts.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;
using namespace tirx;

std::optional<Layout> tirx::getSharedOperandLayout(ArrayRef<int64_t> shape,
                                                   unsigned elementBits,
                                                   unsigned rowBytes) {
  int64_t width = rowBytes * 8 / elementBits;
  if (shape.size() < 2 || shape.back() % width != 0)
    return std::nullopt;
  int64_t rows = shape[shape.size() - 2];
  int64_t columns = shape.back();
  Layout layout;
  layout.shard = {{product_of(shape.drop_back(2)), rows * columns},
                  {rows, width},
                  {columns / width, rows * width},
                  {width, 1}};
  layout.swizzle = Swizzle::forRowBytes(rowBytes, elementBits);
  return layout;
}

std::optional<Layout> tirx::getWgmmaLayout(int64_t rows, int64_t columns,
                                           int64_t warpgroups) {
  if (rows <= 0 || rows % (64 * warpgroups) != 0 || columns <= 0 ||
      columns % 8 != 0)
    return std::nullopt;
  Layout layout;
  layout.shard = {{warpgroups, 1, Axis::Warpgroup},
                  {rows / warpgroups / 64, columns / 2},
                  {4, 1, Axis::WarpInWarpgroup},
                  {2, 2},
                  {8, 4, Axis::Lane},
                  {columns / 8, 4},
                  {4, 1, Axis::Lane},
                  {2, 1}};
  return layout.canonicalize();
}

std::optional<Layout> tirx::getTmemAccumulatorLayout(int64_t rows,
                                                     int64_t columns,
                                                     unsigned ctaGroup) {
  Layout layout;
  if (rows == 128)
    layout.shard = {{128, 1, Axis::TmemLane}, {columns, 1, Axis::TmemColumn}};
  else if (rows == 64 && ctaGroup == 1)
    layout.shard = {{4, 32, Axis::TmemLane},
                    {16, 1, Axis::TmemLane},
                    {columns, 1, Axis::TmemColumn}};
  else if (rows == 64 && columns % 2 == 0)
    layout.shard = {{64, 1, Axis::TmemLane},
                    {2, 64, Axis::TmemLane},
                    {columns / 2, 1, Axis::TmemColumn}};
  else
    return std::nullopt;
  return layout;
}
