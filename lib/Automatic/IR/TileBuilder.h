//===- TileBuilder.h - Shorthands for lowering tiles ------------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_IR_TILEBUILDER_H
#define TIRX_LIB_AUTOMATIC_IR_TILEBUILDER_H

#include "tirx/Automatic/Ops.h"
#include "tirx/Dialect/Builder.h"

namespace tirx::tile {

/// The named barriers; 0 is the whole CTA's, and each warpgroup has one for its
/// turn.
inline constexpr int64_t computeBarrier = 1;
inline constexpr int64_t staggerBarrier = 2;
inline constexpr int64_t firstTurnBarrier = 3;

class TileBuilder : public Builder {
public:
  using Builder::Builder;

  /// Runs `body` inside a new `tile.on`.
  OnOp on(Actor actor, llvm::function_ref<void()> body);

  Value variable(Value initial);
  Value get(Value variable);

  Value allocate(Space space, int64_t bytes, int64_t alignment);
  Value view(Value base, llvm::ArrayRef<int64_t> shape, mlir::Type elementType,
             Space space, const Layout &layout, llvm::StringRef name = {});
  /// New registers of type `home`.
  Value allocateRegisters(BufferType home);
  /// The same storage under another shape and layout.
  Value reshape(Value buffer, llvm::ArrayRef<int64_t> shape,
                const Layout &layout);
  Value transpose(Value matrix);

  /// The region of `shape` at `starts`; indices that are left out are zero.
  Value slice(Value buffer, llvm::ArrayRef<int64_t> shape,
              mlir::ValueRange starts = {});
  Value whole(Value buffer) {
    return slice(buffer, getBufferType(buffer).getShape());
  }

  /// A copy in which one side is a register tile.
  void copy(Value dst, Value src, bool masked = false);
  /// Sets each element of `region` to `element(its values in inputs)`.
  void map(Value region, mlir::ValueRange inputs,
           llvm::function_ref<Value(mlir::ValueRange)> element);

  /// The sum of two integers or two floats.
  Value addElements(Value lhs, Value rhs);
  /// Of two integers, in the wider of their types.
  Value min(Value lhs, Value rhs);
  void widenAlike(Value &lhs, Value &rhs);

  /// A loop from 0 up to `count` that is never unrolled.
  void repeatRolled(int64_t count, llvm::function_ref<void(Value)> body);

  /// A branch that is never taken, across which ptxas moves no instruction.
  void endSchedulingBlock();
  /// A barrier among the compute warps.
  void syncCompute();
  /// Runs `body` in one thread of the CTA's warp number `warp`.
  void whenFirstOf(int64_t warp, llvm::function_ref<void()> body);
};

/// `count` rows of a matrix, or columns if it is `transposed`. `first` counts
/// from the start of its buffer.
mlir::Value takeRows(TileBuilder &builder, mlir::Value region, bool transposed,
                     mlir::Value first, int64_t count);

/// Moves `op`, which has no results, into a branch.
void runOnlyIf(mlir::Operation *op, mlir::Value condition);

const Layout &getLayout(mlir::Value buffer);

/// Each extent of a view without a layout, and each stride in elements.
llvm::SmallVector<mlir::Value> getExtents(Builder &builder, ViewOp view);
llvm::SmallVector<mlir::Value> getStrides(Builder &builder, ViewOp view);

/// The storage of `view` under another shape. Of `extents`, only those that are
/// dynamic in `shape` are used. `strides` is empty for row-major ones.
ViewOp restride(Builder &builder, ViewOp view, llvm::ArrayRef<int64_t> shape,
                mlir::ValueRange extents, mlir::ValueRange strides);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_IR_TILEBUILDER_H
