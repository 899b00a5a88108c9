//===- SubTiles.h - The issuer's work, one sub-tile at a time ---*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_LOWER_SUBTILES_H
#define TIRX_LIB_AUTOMATIC_LOWER_SUBTILES_H

#include "IR/TileBuilder.h"

namespace tirx::tile {

class SubTiles {
public:
  explicit SubTiles(KernelOp kernel)
      : kernel(kernel), count(countSubTiles(kernel)) {}

  int64_t size() const { return count; }
  /// Gives the issuer `body`, as work for the sub-tile `part`.
  OnOp on(TileBuilder &builder, int64_t part, llvm::function_ref<void()> body);
  /// Reorders that work, once all is emitted.
  void separate();

private:
  KernelOp kernel;
  int64_t count;
  llvm::DenseSet<mlir::Operation *> forSecond;
};

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_LOWER_SUBTILES_H
