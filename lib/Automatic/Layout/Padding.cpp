//===- Padding.cpp - The extents that tiles are padded to -----------------===//

#include "Layout/Padding.h"

#include "Analysis/Dataflow.h"
#include "Layout/Homes.h"

using namespace mlir;

namespace tirx::tile {

std::array<std::optional<int64_t>, 2>
getBoxDimensions(RegionAccessOpInterface access) {
  SmallVector<int64_t> dimensions;
  for (auto [dimension, extent] : llvm::enumerate(access.getBox()))
    if (extent != 1)
      dimensions.push_back(static_cast<int64_t>(dimension));
  TileType type = getTileType(access.getTile());
  std::array<std::optional<int64_t>, 2> result;
  if (type.getColumns() != 1)
    result[1] = dimensions.pop_back_val();
  if (dimensions.size() == 1)
    result[0] = dimensions.front();
  return result;
}

TileType Padding::pad(TileType type) const {
  return TileType::get(type.getContext(), pad(type.getRows()),
                       pad(type.getColumns()), type.getElementType(), {});
}

bool Padding::isNeeded() const {
  return llvm::any_of(
      extents, [](const auto &each) { return each.first != each.second; });
}

/// Tries each split of the threads between rows and columns that gives a row
/// 128 bytes of lanes or more, and keeps the one with the fewest elements for
/// each thread.
void Padding::fitThreads(TileType type, int64_t vector, KernelOp kernel) {
  constexpr int64_t lanesPerLine = 8;
  int64_t warps = getComputeWarps(kernel);
  int64_t threads = warpSize * (warps & -warps);
  auto countElements = [&](int64_t rows, int64_t columns) {
    auto padded = TileType::get(type.getContext(), rows, columns,
                                type.getElementType(), {});
    Spread spread = Spread::of(padded);
    spread.narrowestBits = 128 / vector;
    return placeInRegisters(padded, spread, warps, Machine::of(kernel).products)
        .getHome()
        .getLayout()
        .getValue()
        .span(Axis::Memory);
  };
  auto roundUp = [&](int64_t extent, int64_t unit) -> int64_t {
    return extents.lookup_or(
        extent, llvm::alignTo(extent, std::min<int64_t>(
                                          unit, llvm::PowerOf2Ceil(extent))));
  };
  std::pair best(pad(type.getRows()), pad(type.getColumns()));
  int64_t fewest = countElements(best.first, best.second);
  for (int64_t along = lanesPerLine; along <= threads; along *= 2) {
    int64_t columns = roundUp(type.getColumns(), along * vector);
    int64_t taken = std::clamp<int64_t>(columns / vector, 1, along);
    int64_t rows = type.getRows() == type.getColumns()
                       ? columns
                       : roundUp(type.getRows(),
                                 threads / llvm::bit_floor<uint64_t>(taken));
    if (rows * columns > TileType::maxElements)
      continue;
    if (int64_t elements = countElements(rows, columns); elements < fewest) {
      fewest = elements;
      best = {rows, columns};
    }
  }
  extents.try_emplace(type.getRows(), best.first);
  extents.try_emplace(type.getColumns(), best.second);
}

DenseMap<int64_t, Operation *> findFixedExtents(KernelOp kernel) {
  DenseMap<int64_t, Operation *> fixed;
  for (auto access : collect<RegionAccessOpInterface>(kernel))
    for (auto [extent, dimension] :
         llvm::zip(getTileType(access.getTile()).getShape(),
                   getBoxDimensions(access)))
      if (extent != 1 &&
          (!dimension || getBufferType(access.getSlice()).getLayout()))
        fixed.try_emplace(extent, access);
  return fixed;
}

/// Adds to `units` what each extent of `product` must be a multiple of.
static LogicalResult fitProduct(MatmulOp product,
                                const DenseMap<int64_t, Operation *> &fixed,
                                DenseMap<int64_t, int64_t> &units) {
  const ProductUnit &unit = Machine::around(product).products;
  TileType sum = product.getType();
  std::array extents{sum.getRows(), sum.getColumns(), product.getDepth()};
  std::array<int64_t, 3> steps{unit.rowStep, unit.columnStep,
                               unit.depthBytes * 8 /
                                   product.getA().getType().getElementBits()};
  for (auto [extent, step] : llvm::zip(extents, steps)) {
    units[extent] = std::max(units[extent], step);
    if (extent % step == 0 || (extent != 1 && !fixed.contains(extent)))
      continue;
    InFlightDiagnostic error = emitError(product.getLoc());
    error << "this product is " << extents[0] << " x " << extents[1] << " x "
          << extents[2] << ", and its extent of " << extent
          << " cannot be padded to the " << steps[0] << " x " << steps[1]
          << " x " << steps[2] << " of the tensor cores; use larger tiles";
    if (extent != 1)
      error.attachNote(fixed.lookup(extent)->getLoc())
          << "here it is not one strided dimension of the tensor";
    return error;
  }
  return success();
}

FailureOr<Padding> Padding::choose(KernelOp kernel) {
  DenseMap<int64_t, Operation *> fixed = findFixedExtents(kernel);
  DenseMap<int64_t, int64_t> units;
  for (MatmulOp product : collect<MatmulOp>(kernel))
    if (failed(fitProduct(product, fixed, units)))
      return failure();
  Padding padding;
  padding.extents[1] = 1;
  for (auto [extent, unit] : units)
    padding.extents[extent] = static_cast<int64_t>(llvm::alignTo(extent, unit));
  for (int64_t extent : fixed.keys())
    padding.extents.try_emplace(extent, extent);
  kernel.walk([&](MatmulOp product) {
    for (Value scales : product.getBlockScales())
      padding.extents.try_emplace(getTileType(scales).getColumns(),
                                  getTileType(scales).getColumns());
  });

  // A tile keeps its shape if the author has chosen what depends on that.
  unsigned narrowestBits = 32;
  kernel.walk([&](Operation *op) {
    auto access = dyn_cast<RegionAccessOpInterface>(op);
    auto pin = dyn_cast<PinOp>(op);
    auto indexed = dyn_cast<IndexedAccessOpInterface>(op);
    if (Value moved = access    ? access.getTile()
                      : indexed ? indexed.getTile()
                                : nullptr)
      narrowestBits =
          std::min(narrowestBits, Spread::of(getTileType(moved)).narrowestBits);
    if ((pin && (pin.getSwizzle() || pin.getDistribution() == "mma")) ||
        (access && access.getDispatch() == "tma"))
      for (int64_t extent :
           getTileType(pin ? pin.getValue() : access.getTile()).getShape())
        padding.extents.try_emplace(extent, extent);
  });

  // The largest tiles choose first.
  SmallVector<TileType> types =
      llvm::map_to_vector<6>(collectTiles(kernel), getTileType);
  llvm::sort(types, [](TileType lhs, TileType rhs) {
    return std::pair(llvm::product_of(lhs.getShape()), lhs.getColumns()) >
           std::pair(llvm::product_of(rhs.getShape()), rhs.getColumns());
  });
  if (int64_t ctas = getTeam(kernel).getCtas(); ctas != 1) {
    TileType whole = findLargestTile(kernel);
    auto part = TileType::get(kernel.getContext(), whole.getRows(),
                              llvm::divideCeilSigned(whole.getColumns(), ctas),
                              whole.getElementType(), {});
    padding.fitThreads(part, 128 / narrowestBits, kernel);
    int64_t columns = padding.pad(part.getColumns());
    padding.extents[whole.getColumns()] = ctas * columns;
  }
  for (TileType type : types)
    if (!padding.extents.contains(type.getRows()) ||
        !padding.extents.contains(type.getColumns()))
      padding.fitThreads(type, 128 / narrowestBits, kernel);
  for (TileType type : types)
    if (padding.pad(type.getRows()) * padding.pad(type.getColumns()) >
        TileType::maxElements)
      return emitError(kernel.getLoc()) << "a tile of " << describeTile(type)
                                        << " is too large once it is padded";
  return padding;
}

} // namespace tirx::tile
