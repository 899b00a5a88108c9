//===- BulkCopy.h - Which accesses the copy engine can make -----*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_HARDWARE_BULKCOPY_H
#define TIRX_LIB_AUTOMATIC_HARDWARE_BULKCOPY_H

#include "tirx/Automatic/Ops.h"

namespace tirx::tile {

/// The operands of `view` that TMA needs to be whole multiples of 16 bytes.
llvm::SmallVector<mlir::OpOperand *> getDynamicPitches(ViewOp view);

struct TmaObstacle {
  std::string reason;
  /// Whether it is only a dynamic stride, for which another variant exists.
  bool hasVariant = false;
};

/// Why TMA cannot make `access`; absent if it can.
std::optional<TmaObstacle> findTmaObstacle(RegionAccessOpInterface access);

/// Whether the copier fills shared memory for `source` by `cp.async`.
bool isCopiedAsync(mlir::Operation *source);

/// The limit on the rows of `access`, if only the kernel can know it. A tensor
/// map holds all others.
mlir::Value getRaggedEnd(RegionAccessOpInterface access);

/// The dimension that gives the rows of a region with two that exceed 1.
inline size_t getRowDimension(llvm::ArrayRef<int64_t> box) {
  return llvm::find_if(box, [](int64_t extent) { return extent != 1; }) -
         box.begin();
}

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_HARDWARE_BULKCOPY_H
