//===- Jumps.h - `break`, `continue` and `return` without goto --*- C++ -*-===//
//
// Structured control flow cannot jump. A jump that depends on a run-time value
// sets a flag instead, and the code between it and its target is wrapped in
// branches on that flag.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_EVAL_JUMPS_H
#define TIRX_EVAL_JUMPS_H

#include "KernelBuilder.h"

namespace tirx::eval {

/// Notes the jumps that are made after it is created.
class JumpWatch {
public:
  explicit JumpWatch(KernelBuilder &kernel)
      : kernel(kernel), start(kernel.jumpCount) {}

  /// Whether any of them has yet to reach its target.
  bool sawJump() const { return !flags().empty(); }
  /// Emits the test that none of those was taken.
  mlir::Value emitNotJumped() const;
  /// Makes the code that follows run only if none of those was taken.
  void guardRest() const;
  /// Each of those jumps leaves all scopes that were born at or after this.
  Time startOfScopesLeft() const;

private:
  SmallVector<mlir::Value> flags() const;

  KernelBuilder &kernel;
  size_t start;
};

/// The end of a loop, of an iteration or of an inline call.
struct JumpTarget {
  explicit JumpTarget(KernelBuilder &kernel);
  ~JumpTarget();
  JumpTarget(const JumpTarget &) = delete;
  JumpTarget &operator=(const JumpTarget &) = delete;

  /// Whether no run-time branch or loop stands between the start and here.
  bool isDirect() const { return kernel.builder.getBlock() == start.block; }
  void jump();
  /// Ends the construct. Gives whether a jump may reach here at run time.
  bool land();

  KernelBuilder &kernel;
  KernelBuilder::Mark start;
  mlir::OpBuilder::InsertPoint end;
  JumpWatch watch;
  /// A jump to here leaves the scopes that were born at or after this.
  Time born;
  /// The number of run-time blocks around the construct.
  size_t depth;
  /// Null until a jump needs it.
  mlir::Value flag;
  size_t lastJump = 0;

  struct Return {
    KernelBuilder::Mark place;
    Value value;
    llvm::SMRange range;
  };
  /// What the `return` statements of an inline function give.
  SmallVector<Return, 1> returns;
};

// Loops.cpp

/// A loop whose body is emitted between its construction and `close`.
class OpenLoop {
public:
  /// Runs while `condition()` holds and no jump has left the body.
  OpenLoop(KernelBuilder &kernel, llvm::function_ref<Tree *()> condition);
  /// Runs over what Python's `range` gives.
  OpenLoop(KernelBuilder &kernel, Value start, Value stop, Value step,
           ArrayRef<mlir::NamedAttribute> attributes);

  /// Continues after the loop.
  void close();

  /// Null for a `while` loop.
  Tree *index = nullptr;

private:
  KernelBuilder &kernel;
  JumpWatch watch;
  mlir::Operation *op = nullptr;
};

/// Emits a loop that runs while `condition()` holds and no jump left `body()`.
void emitWhile(KernelBuilder &kernel, llvm::function_ref<Tree *()> condition,
               llvm::function_ref<void()> body);
/// Emits a loop over what Python's `range` gives.
void emitFor(KernelBuilder &kernel, Value start, Value stop, Value step,
             ArrayRef<mlir::NamedAttribute> attributes,
             llvm::function_ref<void(Tree *)> body);

} // namespace tirx::eval

#endif // TIRX_EVAL_JUMPS_H
