//===- AsyncRegisters.h - Registers that hardware uses later ----*- C++ -*-===//
//
// To LLVM, wgmma and tcgen05.ld have their results at once, so it could move a
// use above the wait, or the making of an operand below the fence. Passing the
// registers through an empty instruction beside the wait or fence prevents it.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_LIB_DISPATCH_ASYNCREGISTERS_H
#define TIRX_LIB_DISPATCH_ASYNCREGISTERS_H

#include "Tile.h"

#include "llvm/ADT/SetVector.h"

namespace tirx {

class AsyncRegisters {
public:
  enum class Unit : uint8_t { Wgmma, Tmem };

  /// Notes 32-bit registers of `tile`, each named by its first element.
  void addReads(mlir::Operation *wgmma, const Tile &tile,
                llvm::ArrayRef<Coordinate> words);
  void addWrites(mlir::Operation *instruction, Unit unit, const Tile &tile,
                 llvm::ArrayRef<Coordinate> words);

  /// Pins what has been noted at each fence and wait of `kernel`.
  void pin(KernelOp kernel);

  /// A local allocation, a byte offset in it, and the type to read there.
  using Word = std::tuple<mlir::Value, int64_t, mlir::Type>;
  using Words = llvm::SetVector<Word>;
  using WordsByOp = llvm::DenseMap<mlir::Operation *, Words>;

private:
  WordsByOp reads;
  std::array<WordsByOp, 2> writes;
};

} // namespace tirx

#endif // TIRX_LIB_DISPATCH_ASYNCREGISTERS_H
