//===- Dataflow.h - Questions about uses and dependences --------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_ANALYSIS_DATAFLOW_H
#define TIRX_LIB_AUTOMATIC_ANALYSIS_DATAFLOW_H

#include "tirx/Automatic/Ops.h"

namespace tirx::tile {

/// The ops of one kind under `root`, in program order.
template <typename Op> llvm::SmallVector<Op> collect(mlir::Operation *root) {
  llvm::SmallVector<Op> ops;
  root->walk<mlir::WalkOrder::PreOrder>([&](Op op) { ops.push_back(op); });
  return ops;
}

template <typename... Ops> bool contains(mlir::Operation *root) {
  return root
      ->walk([](mlir::Operation *op) {
        return llvm::isa<Ops...>(op) ? mlir::WalkResult::interrupt()
                                     : mlir::WalkResult::advance();
      })
      .wasInterrupted();
}

/// Every tile under `root`, in program order.
llvm::SmallVector<mlir::Value> collectTiles(mlir::Operation *root);

/// The first of the tiles with the most elements.
TileType findLargestTile(KernelOp kernel);

/// Whether `op` changes a tensor, or prints.
bool hasEffect(mlir::Operation *op);

/// The first and last ops of a block that are, or contain, one of a set.
struct Span {
  void add(mlir::Block *block, mlir::Operation *nested);
  explicit operator bool() const { return first; }
  bool operator==(const Span &) const = default;

  mlir::Operation *first = nullptr;
  mlir::Operation *last = nullptr;
};

/// Where `value` is used in the block that defines it.
Span getUses(mlir::Value value);

/// The block argument or result to which a branch, a loop or its terminator
/// passes `operand`; null for any other operand.
mlir::Value getReceiver(mlir::OpOperand &operand);

/// The result of a loop that takes the last value of `argument`, if any.
mlir::Value getFinalValue(mlir::BlockArgument argument);

/// The scalars, buffers and regions that depend on some seeds, through data or
/// through control. Tiles pass nothing on.
class Dependents {
public:
  Dependents(KernelOp kernel, llvm::ArrayRef<mlir::Value> seeds);

  bool contains(mlir::Value value) const { return values.contains(value); }
  /// Whether the seeds decide if, or how often, `op` runs.
  bool controls(mlir::Operation *op) const;
  /// Whether they control `op` or reach one of its operands.
  bool affects(mlir::Operation *op) const;

private:
  bool steers(mlir::Operation *branchOrLoop) const;
  void visit(mlir::Operation *op);

  llvm::DenseSet<mlir::Value> values;
};

/// The innermost loop around `op` that is marked as pipelined, if any.
mlir::scf::ForOp getPipelinedLoop(mlir::Operation *op);

/// Whether `gather` takes rows, for a product or in a pipelined loop.
bool isWorthFetching(GatherOp gather);

/// Whether a warpgroup gets through `op` without the others.
bool isIndependent(mlir::Operation *op);

/// The map of a tile whose elements are all 0 or +0, if `tile` is one.
MapOp getZeroFill(mlir::Value tile);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_ANALYSIS_DATAFLOW_H
