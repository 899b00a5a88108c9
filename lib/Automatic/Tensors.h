//===- Tensors.h - How a tile program uses global memory --------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_TENSORS_H
#define TIRX_LIB_AUTOMATIC_TENSORS_H

#include "tirx/Automatic/Ops.h"

namespace tirx::tile {

/// The parameter that a buffer or a region lies in; null if that is unknown.
BufferParamOp getParameter(mlir::Value bufferOrRegion);

/// The buffer or region that a load or a store names; null for any other op.
mlir::Value getAccessed(mlir::Operation *op);

/// Which accesses to tensors depend on each other. Distinct parameters are
/// taken not to overlap.
class TensorUses {
public:
  explicit TensorUses(KernelOp kernel);

  /// Whether `access` must keep its place among the others to its tensor: the
  /// tensor is written, and is touched more than once for each tile.
  bool isOrdered(mlir::Operation *access) const;

  /// The scalars that only the compute warps can know: elements of tiles, and
  /// of tensors that the kernel writes.
  llvm::SmallVector<mlir::Value> getComputedScalars() const;

private:
  KernelOp kernel;
  llvm::DenseSet<mlir::Operation *> ordered;
};

/// Whether the launcher can compute `value`.
bool isLaunchValue(mlir::Value value);

/// The operands of `view` that TMA needs to be whole multiples of 16 bytes.
llvm::SmallVector<mlir::OpOperand *> getDynamicPitches(ViewOp view);

struct TmaObstacle {
  std::string reason;
  /// Whether it is only a dynamic stride, for which another variant exists.
  bool hasVariant = false;
};

/// Why TMA cannot move `region`; absent if it can.
std::optional<TmaObstacle> findTmaObstacle(mlir::Value region, bool stores);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_TENSORS_H
