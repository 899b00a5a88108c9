//===- Chains.h - Products that add to one sum ------------------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_ANALYSIS_CHAINS_H
#define TIRX_LIB_AUTOMATIC_ANALYSIS_CHAINS_H

#include "tirx/Automatic/Ops.h"

namespace tirx::tile {

/// A run of values, each used only to make the next: by a product that adds to
/// it, by a map that is `in_place`, or by a loop or a branch whose bodies are
/// chains. It starts and ends in one block.
class Chain {
public:
  /// The longest chain from the operand `start`; absent if it has no product.
  static std::optional<Chain> find(mlir::OpOperand &start);

  llvm::SmallVector<MatmulOp> products;
  /// The operands by which maps take the sum.
  llvm::SmallVector<mlir::OpOperand *> updates;
  /// Every value but the first.
  llvm::SmallVector<mlir::Value> values;

private:
  /// Extends the chain through `op`, which has or contains `use`. Returns the
  /// next value, or null and leaves the chain as it was.
  mlir::Value step(mlir::OpOperand &use, mlir::Operation *op);
  /// Extends the chain in `block` for as long as `value` has no other use, and
  /// returns the last value.
  mlir::Value follow(mlir::Value value, mlir::Block *block);
  /// The yield of `block` that the chain from `value` ends in; null if none.
  mlir::OpOperand *reachYield(mlir::Value value, mlir::Block *block);
};

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_ANALYSIS_CHAINS_H
