//===- KernelBuilder.h - Emitting the operations of a kernel ----*- C++ -*-===//

#ifndef TIRX_EVAL_KERNELBUILDER_H
#define TIRX_EVAL_KERNELBUILDER_H

#include "Readings.h"
#include "tirx/Dialect/Ops.h"

#include "llvm/ADT/StringSet.h"

namespace tirx::eval {

/// What `@T.prim_func` and `@T.jit` make of a function.
struct Kernel : ObjectOf<Kind::Kernel> {
  explicit Kernel(Function *function) : function(function) {}

  Function *function;
  /// A `@T.jit` function that waits for its compile-time parameters.
  bool isTemplate = false;
  /// Incomplete if there is an `error`.
  mlir::OwningOpRef<KernelOp> op;
  /// These are reported if the kernel is chosen as the entry.
  std::optional<Error> error;
  std::vector<Warning> warnings;
  Namespace attributes;
  /// Replaced operations, whose values trees may still point at.
  std::vector<mlir::OwningOpRef<mlir::Operation *>> retired;
};

struct Trace;

class KernelBuilder {
public:
  KernelBuilder(Interpreter &interp, Kernel &kernel);

  /// Gives null for an operation without a result.
  mlir::Value emit(Tree *tree);
  /// The same, as if the code stood before all stores later than `time`.
  mlir::Value emitAsOf(Time time, Tree *tree);
  /// Emits the tree, and gives one that stands for the value it had here.
  Tree *snapshot(Tree *tree);
  /// Whether the value was made in the current block or one around it.
  bool isVisible(mlir::Value value) const;
  /// Creates any operation, refusing attributes that it does not take.
  mlir::Operation *create(mlir::OperationState &state);

  mlir::Value makeVariable(mlir::Type type);
  mlir::Value read(mlir::Value variable);
  void write(mlir::Value variable, mlir::Value value);
  /// A mutable scalar, which is uninitialized if `initial` is null.
  Tree *makeScalar(mlir::Type dtype, Tree *initial);
  mlir::Value makeBool(bool value);

  /// A place in the code: just after `last`, or else the start of `block`.
  struct Mark {
    mlir::Block *block = nullptr;
    mlir::Operation *last = nullptr;
    bool operator==(const Mark &) const = default;
  };
  Mark mark() const;
  void moveTo(Mark mark);
  /// Continues at the start of a new block, if that is not nested too deeply.
  void enter(mlir::Block *block);
  /// Reads the tree at `before`, which was marked at `time`, if code that may
  /// change its value followed.
  Tree *snapshotIfEmittedSince(Mark before, Time time, Tree *tree);

  Interpreter &interp;
  Kernel &kernel;
  mlir::OpBuilder builder;

  /// What the library keeps about this kernel, and calls after its body.
  Dict *state;
  Values finalizers;
  /// Intrinsic calls that must be emitted before the kernel ends.
  std::vector<Tree *> effects;
  /// Names that went out of scope, for a better message.
  llvm::StringSet<> endedNames;
  llvm::StringSet<> parameterNames;
  llvm::DenseSet<mlir::Operation *> namedParameters;
  Readings readings{*this};
  /// The tuples whose items are variables that their name owns.
  llvm::DenseSet<Sequence *> carriedTuples;
  /// The identities of the lists and dicts whose items `keep` has seen.
  llvm::DenseSet<int64_t> keptContainers;
  Value lastInlineResult;
  /// The constructs that a jump can leave from here, outermost first.
  SmallVector<JumpTarget *> jumpTargets;
  size_t jumpCount = 0;
  /// Null unless the kernel is traced.
  Trace *trace = nullptr;

private:
  /// A node that a tree reaches by several paths is emitted once.
  using Emitted = llvm::DenseMap<Tree *, mlir::Value>;

  mlir::Value emit(Tree *tree, Emitted &emitted);
  mlir::Value emitNode(Tree *tree, Emitted &emitted);
  mlir::Value emitChoice(Tree *tree, Emitted &emitted);
  void countOperation();

  size_t operationCount = 0;
};

// Kernels.cpp

/// Runs the function's body. `constants` has the values of the parameters that
/// leave the signature.
Kernel *buildKernel(Interpreter &interp, Function *function,
                    Namespace constants);
/// The same with another body. The function gives a name and a location.
Kernel *buildKernel(Interpreter &interp, Function *function,
                    llvm::function_ref<void()> body);
/// Raises unless the value is a function made by `def`.
Function *demandDefinition(Interpreter &interp, Value value);
/// The parameters of a `@T.jit` function that are marked `T.constexpr`, by
/// position.
SmallVector<size_t> findConstexprParameters(Interpreter &interp,
                                            Function *function);
Kernel *specialize(Interpreter &interp, Kernel *jit, const Arguments &values);
/// Checks a condition now if it is constant, and otherwise at launch.
void require(Interpreter &interp, Value condition, StringRef message);

// OperationNatives.cpp

/// Reads a dict of attributes, or None.
SmallVector<mlir::NamedAttribute> toAttributes(Interpreter &interp, Value dict);

// Entry.cpp

/// Finds the entry that the request names and binds its parameters. Gives
/// the entry's name and its kernel.
std::pair<StringRef, Kernel *> buildEntry(Interpreter &interp, Module *main);

// Candidates.cpp

/// The names of the module's own kernels and kernel factories.
SmallVector<StringRef> findEntryCandidates(Module *module);

} // namespace tirx::eval

#endif // TIRX_EVAL_KERNELBUILDER_H
