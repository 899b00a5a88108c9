//===- Access.h - Loads and stores of a tile's elements ---------*- C++ -*-===//

#ifndef TIRX_LIB_DISPATCH_ACCESS_H
#define TIRX_LIB_DISPATCH_ACCESS_H

#include "Tile.h"

namespace tirx {

/// Moves a scalar or vector of any element type through a pointer, which is
/// aligned to its size, or to `alignment` bytes if that is more.
mlir::Value loadValue(Builder &builder, mlir::Type type, mlir::Value pointer,
                      unsigned alignment = 1);
void storeValue(Builder &builder, mlir::Value value, mlir::Value pointer);

/// Reads and writes lists of elements with the widest accesses that fit.
class Access {
public:
  /// With `masked`, elements outside the buffer read as zero and are not
  /// written.
  Access(IndexBuilder &builder, const Tile &tile, bool masked = false)
      : builder(builder), tile(tile), masked(masked) {}

  /// Gives zeros where `wanted` is false; null stands for true.
  llvm::SmallVector<mlir::Value> load(llvm::ArrayRef<Coordinate> elements,
                                      mlir::Value wanted = nullptr);
  void store(llvm::ArrayRef<Coordinate> elements, mlir::ValueRange values);

  /// Whether `elements` lie side by side, aligned to their total size.
  bool isVector(llvm::ArrayRef<Coordinate> elements) const;

  /// The 32-bit register that holds `at` and its neighbours along `dimension`.
  mlir::Value loadWord(const Coordinate &at, unsigned dimension);
  void storeWord(const Coordinate &at, unsigned dimension, mlir::Value word);

  /// How many of the first elements one access can move.
  size_t getWidth(llvm::ArrayRef<Coordinate> elements) const;
  /// Null when the element is known to be inside the buffer.
  mlir::Value isInside(const Coordinate &at);

private:
  IndexBuilder &builder;
  const Tile &tile;
  bool masked;
};

/// `count` neighbours along `dimension`, from `first`.
llvm::SmallVector<Coordinate> getRun(const Coordinate &first,
                                     unsigned dimension, int64_t count);

} // namespace tirx

#endif // TIRX_LIB_DISPATCH_ACCESS_H
