//===- ScaleFactors.h - Scale factors in TMEM -------------------*- C++ -*-===//

#ifndef TIRX_LIB_DISPATCH_SCALEFACTORS_H
#define TIRX_LIB_DISPATCH_SCALEFACTORS_H

#include "Tile.h"

namespace tirx {

/// A matrix of 8-bit scale factors, (rows, scales along K). Row r is in lane
/// r mod 32 of each warp's quarter of TMEM, and in cell r div 32. A cell holds
/// four scales.
class ScaleFactors {
public:
  static constexpr int64_t perCell = 4;

  /// Fails, with an error, unless `tile` is laid out so.
  static mlir::FailureOr<ScaleFactors> get(mlir::Location loc,
                                           const Tile &tile);

  const Tile &getTile() const { return tile; }
  /// The byte in its lane of a scale of row 0, from the first cell's start.
  int64_t getByte(int64_t scale) const { return bytes[scale]; }
  /// Whether the `count` scales from `first` are an aligned part of one cell.
  bool isPacked(int64_t first, int64_t count) const;
  /// The address of the cell that holds a scale.
  mlir::Value getAddress(int64_t row, int64_t scale) const;

private:
  explicit ScaleFactors(const Tile &tile) : tile(tile) {}

  Tile tile;
  llvm::SmallVector<int64_t> bytes;
};

} // namespace tirx

#endif // TIRX_LIB_DISPATCH_SCALEFACTORS_H
