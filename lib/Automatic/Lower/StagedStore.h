//===- StagedStore.h - Results that leave through TMA -----------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_LOWER_STAGEDSTORE_H
#define TIRX_LIB_AUTOMATIC_LOWER_STAGEDSTORE_H

#include "IR/TileBuilder.h"

namespace tirx::tile {

/// Stores a tile in the tensor cores' distribution, a panel of columns at a
/// time. Each warp sends its own rows, so no warp waits for another.
class StagedStore {
public:
  /// Declares shared memory for `slots` panels, with rows of up to
  /// `mostRowBytes`.
  StagedStore(TileBuilder &builder, StoreOp store, int64_t slots,
              unsigned mostRowBytes);

  /// Emits the store of `tile`. `prologue` builds declarations.
  void emit(mlir::Value tile, TileBuilder &prologue);

  /// Sends what is deferred, and waits until TMA has read all. This must
  /// precede the CTA's end.
  void finish(TileBuilder &builder);

private:
  void defer(TileBuilder &prologue);
  void send(TileBuilder &builder, int64_t first, int64_t count);
  void sendDeferred(TileBuilder &builder, bool all);

  StoreOp store;
  /// Each iteration of this sends a deferred panel; null not to defer.
  mlir::scf::ForOp loop;
  /// Otherwise the warp's own threads read the panel back, and store it.
  bool byTma;
  mlir::Value staging;
  int64_t panels;
  mlir::Value registers;
  mlir::Value tensor;
  llvm::SmallVector<int64_t> box;
  /// When deferring, these are variables, as is the number of panels sent.
  llvm::SmallVector<mlir::Value> starts;
  /// The ragged end of the rows, if any.
  mlir::Value end;
  mlir::Value sent;
};

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_LOWER_STAGEDSTORE_H
