//===- ScaleFactors.cpp - Scale factors in TMEM, and tcgen05.cp -----------===//

#include "ScaleFactors.h"

#include "Lowerings.h"
#include "MatrixDescriptor.h"

#include "llvm/ADT/DenseSet.h"

using namespace mlir;
using namespace tirx;

static bool hasRowOffsets(const Tile &tile, Axis axis, int64_t rows,
                          function_ref<int64_t(int64_t)> expected) {
  std::optional<SmallVector<int64_t>> offsets = tile.getOffsets(0, axis);
  return offsets && llvm::all_of(llvm::enumerate(*offsets), [&](auto entry) {
           auto row = static_cast<int64_t>(entry.index());
           return entry.value() - (*offsets)[row - row % rows] ==
                  expected(row % rows);
         });
}

FailureOr<ScaleFactors> ScaleFactors::get(Location loc, const Tile &tile) {
  if (tile.getRank() != 2 || tile.getElementBits() != 8)
    return emitError(loc) << "scale factors are a matrix of 8-bit elements "
                             "with at least two columns, unlike this region of "
                          << tile.describe();
  int64_t rows = tile.getShape()[0];
  Index first = tile.locate({}, Axis::TmemColumn);
  auto columns = tile.getOffsets(1, Axis::TmemColumn);
  auto lanes = tile.getOffsets(1, Axis::TmemLane);
  if (!columns || !lanes || llvm::any_of(*lanes, std::identity()) ||
      tile.locate({}, Axis::TmemLane) != 0 ||
      !first.withoutConstant().isMultipleOf(perCell) ||
      !hasRowOffsets(tile, Axis::TmemLane, rows,
                     [](int64_t row) { return row % warpSize; }) ||
      !hasRowOffsets(tile, Axis::TmemColumn, rows,
                     [](int64_t row) { return row / warpSize * perCell; }))
    return emitError(loc) << "this region of " << tile.describe()
                          << " is not laid out as scale factors are; allocate "
                             "it with `TMEMPool.alloc_sf`";
  ScaleFactors scales(tile);
  for (int64_t column : *columns)
    scales.bytes.push_back(column + llvm::mod(first.constant, perCell));
  return scales;
}

bool ScaleFactors::isPacked(int64_t first, int64_t count) const {
  return bytes[first] % count == 0 &&
         llvm::all_of(llvm::seq(count), [&](int64_t index) {
           return bytes[first + index] == bytes[first] + index;
         });
}

Value ScaleFactors::getAddress(int64_t row, int64_t scale) const {
  return tile.getTmemAddress(0, tile.locate({row, scale}, Axis::TmemColumn) -
                                    bytes[scale] % perCell);
}

/// One instruction moves 32 lines of 16 bytes, which are four scales of each of
/// 128 rows.
static constexpr int64_t blockRows = 128;
static constexpr int64_t lineBytes = 16;

/// Whether `source` has whole blocks, each with the contents of whole cells.
static bool matchesBlocks(const Tile &source, const ScaleFactors &scales) {
  std::optional<SmallVector<int64_t>> offsets = source.getOffsets(1);
  if (!offsets || source.getLayout().swizzle ||
      source.getShape()[0] % blockRows != 0 ||
      source.getAlignment(source.locate({})) < lineBytes ||
      !hasRowOffsets(source, Axis::Memory, blockRows, [](int64_t row) {
        return row % warpSize * lineBytes +
               row / warpSize * ScaleFactors::perCell;
      }))
    return false;
  llvm::DenseSet<int64_t> bytes;
  DenseMap<int64_t, int64_t> sourceOfCell;
  for (auto [scale, offset] : llvm::enumerate(*offsets)) {
    int64_t byte = scales.getByte(static_cast<int64_t>(scale));
    int64_t start = offset - byte % ScaleFactors::perCell;
    auto cell = sourceOfCell.try_emplace(byte / ScaleFactors::perCell, start);
    if (cell.first->second != start || start % lineBytes != 0)
      return false;
    bytes.insert(byte);
  }
  return bytes.size() == sourceOfCell.size() * ScaleFactors::perCell;
}

LogicalResult tirx::lower(IndexBuilder &builder, ScaleCopyOp op) {
  Tile source(builder, op.getSrc());
  FailureOr<ScaleFactors> scales =
      ScaleFactors::get(op.getLoc(), Tile(builder, op.getDst()));
  if (failed(scales))
    return failure();
  if (!matchesBlocks(source, *scales))
    return builder.emitError()
           << "tcgen05.cp cannot read this region of " << source.describe()
           << "; give it `sf_smem_layout` and `align=16`, and slice it at "
              "multiples of 128 rows and 4 scales";

  llvm::DenseSet<int64_t> copied;
  for (int64_t scale = 0; scale < source.getShape()[1]; ++scale) {
    int64_t byte = scales->getByte(scale);
    if (byte % ScaleFactors::perCell != 0 || !copied.insert(byte).second)
      continue;
    for (int64_t row = 0; row < source.getShape()[0]; row += blockRows) {
      MatrixDescriptor block = MatrixDescriptor::get(
          builder, source, source.toBytes(source.locate({row, scale})),
          lineBytes, /*leadingBytes=*/0, /*strideBytes=*/8 * lineBytes);
      builder.ptx(llvm::formatv("{{ {0}tcgen05.cp.cta_group::{1}.32x128b."
                                "warpx4 [$0], block; }",
                                block.define("block", 1), op.getCtaGroup()),
                  {scales->getAddress(row, scale), block.low});
    }
  }
  return success();
}
