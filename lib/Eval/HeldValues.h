//===- HeldValues.h - Trees that wait in containers -------------*- C++ -*-===//
//
// After `xs = [x]` and a store into `x`, Python would find the old value in
// `xs`, while a tree gives the new one, as in Apache TVM. Authors rely on each,
// so a use for which the two may differ is an error.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_EVAL_HELDVALUES_H
#define TIRX_EVAL_HELDVALUES_H

#include "Tree.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/SmallPtrSet.h"

#include <deque>

namespace tirx::eval {

class HeldValues {
public:
  HeldValues(Interpreter &interp, mlir::OpBuilder &builder)
      : interp(interp), builder(builder) {}

  /// Gives a twin of the tree whose uses are checked, or the tree itself if no
  /// store can change it.
  Tree *hold(Tree *tree);
  /// Notes that a tree is being emitted.
  void noteUse(Tree *tree);
  /// Notes a store into the variable or the view `storage`. Without `indices`
  /// it may reach any element.
  void noteStore(Tree *storage, ArrayRef<Tree *> indices = {});

private:
  using Loops = llvm::SmallPtrSet<mlir::Operation *, 2>;

  struct Held {
    Loops aroundHold;
    /// The other loops around its uses; a store in one precedes the next use.
    Loops aroundUses;
    /// Null until something that it reads is stored into.
    Tree *changed = nullptr;
  };
  struct Read {
    Held *reader;
    ArrayRef<Tree *> indices;
  };

  Loops enclosingLoops() const;
  bool mayOverlap(ArrayRef<Tree *> lhs, ArrayRef<Tree *> rhs);
  [[noreturn]] void refuse(Tree *storage);

  Interpreter &interp;
  mlir::OpBuilder &builder;
  std::deque<Held> all;
  llvm::DenseMap<Tree *, Held *> byTwin;
  llvm::DenseMap<Tree *, SmallVector<Read, 1>> readsByStorage;
};

} // namespace tirx::eval

#endif // TIRX_EVAL_HELDVALUES_H
