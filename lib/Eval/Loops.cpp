//===- Loops.cpp - Run-time loops -----------------------------------------===//

#include "Arithmetic.h"
#include "Jumps.h"
#include "Operations.h"

namespace tirx::eval {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::OpBuilder;
using syntax::BinaryOp;

/// Moves all but the terminator of `from` to the builder's place.
static void moveCode(mlir::Block *from, OpBuilder &builder) {
  builder.getBlock()->getOperations().splice(
      builder.getInsertionPoint(), from->getOperations(), from->begin(),
      std::prev(from->end()));
}

/// Makes the loop stop, without testing its condition, after a jump out of it.
static void stopAfterJump(KernelBuilder &kernel, scf::WhileOp loop,
                          const JumpWatch &watch) {
  OpBuilder &builder = kernel.builder;
  OpBuilder::InsertionGuard guard(builder);
  scf::ConditionOp terminator = loop.getConditionOp();
  mlir::Block *test = loop.getBeforeBody();
  mlir::Location location = loop.getLoc();

  mlir::Block *head = builder.createBlock(test);
  auto branch = scf::IfOp::create(builder, location, builder.getI1Type(),
                                  watch.emitNotJumped(),
                                  /*withElseRegion=*/true);
  builder.setInsertionPointToEnd(branch.thenBlock());
  moveCode(test, builder);
  scf::YieldOp::create(builder, location, terminator.getCondition());
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, location, kernel.makeBool(false));
  terminator.getConditionMutable().assign(branch.getResult(0));
  terminator->moveBefore(head, head->end());
  test->erase();
}

/// Emits a `while` loop with its test, and continues in its body.
static scf::WhileOp enterWhileOp(KernelBuilder &kernel,
                                 llvm::function_ref<mlir::Value()> condition) {
  OpBuilder &builder = kernel.builder;
  mlir::Location location = kernel.interp.location();
  auto loop = scf::WhileOp::create(builder, location, mlir::TypeRange(),
                                   mlir::ValueRange());
  builder.createBlock(&loop.getBefore());
  scf::ConditionOp::create(builder, location, condition(), mlir::ValueRange());
  builder.createBlock(&loop.getAfter());
  scf::YieldOp::create(builder, location);
  kernel.enter(loop.getAfterBody());
  return loop;
}

OpenLoop::OpenLoop(KernelBuilder &kernel,
                   llvm::function_ref<Tree *()> condition)
    : kernel(kernel), watch(kernel),
      op(enterWhileOp(kernel, [&] { return kernel.emit(condition()); })) {}

void emitWhile(KernelBuilder &kernel, llvm::function_ref<Tree *()> condition,
               llvm::function_ref<void()> body) {
  std::optional<OpenLoop> loop;
  {
    OpBuilder::InsertionGuard guard(kernel.builder);
    RunTimeBlock repeated(kernel.interp.changes, /*isLoop=*/true);
    loop.emplace(kernel, condition);
    body();
    kernel.readings.checkNextIteration();
  }
  loop->close();
}

/// Replaces a counted loop, which cannot end early, by a `while` loop.
static void convertToWhile(KernelBuilder &kernel, scf::ForOp loop,
                           const JumpWatch &watch) {
  OpBuilder &builder = kernel.builder;
  mlir::Location location = loop.getLoc();
  mlir::Value counter = kernel.makeVariable(loop.getStep().getType());
  kernel.write(counter, loop.getLowerBound());
  auto condition = [&]() -> mlir::Value {
    mlir::Value isInRange =
        arith::CmpIOp::create(builder, location, arith::CmpIPredicate::slt,
                              kernel.read(counter), loop.getUpperBound());
    return arith::AndIOp::create(builder, location, isInRange,
                                 watch.emitNotJumped());
  };
  OpBuilder::InsertionGuard guard(builder);
  enterWhileOp(kernel, condition);
  mlir::Value index = kernel.read(counter);
  loop.getInductionVar().replaceAllUsesWith(index);
  moveCode(loop.getBody(), builder);
  kernel.write(counter,
               arith::AddIOp::create(builder, location, index, loop.getStep()));
  loop->dropAllReferences();
  loop->remove();
  kernel.kernel.retired.emplace_back(loop);
}

/// Makes the iterations after a jump do nothing, so that the loop can still be
/// unrolled or pipelined.
static void skipAfterJump(KernelBuilder &kernel, scf::ForOp loop,
                          const JumpWatch &watch) {
  OpBuilder::InsertionGuard guard(kernel.builder);
  mlir::Block *body = loop.getBody();
  mlir::Block::iterator first = body->begin();
  kernel.builder.setInsertionPointToStart(body);
  watch.guardRest();
  kernel.builder.getBlock()->getOperations().splice(
      kernel.builder.getInsertionPoint(), body->getOperations(), first,
      std::prev(body->end()));
}

/// The dtype of a loop's variable.
static mlir::Type findIndexDType(Interpreter &interp, ArrayRef<Value> bounds) {
  mlir::Type dtype = parseDType(interp.context, "int32");
  for (Value bound : bounds) {
    Tree *tree = toNumericTree(interp, bound);
    if (!tree->dtype.isInteger())
      interp.raise("TypeError", "the bounds of a loop must be integers, not " +
                                    describe(interp, bound));
    dtype = commonDType(dtype, tree->dtype);
  }
  return dtype;
}

OpenLoop::OpenLoop(KernelBuilder &kernel, Value start, Value stop, Value step,
                   ArrayRef<mlir::NamedAttribute> attributes)
    : kernel(kernel), watch(kernel) {
  Interpreter &interp = kernel.interp;
  mlir::Type dtype = findIndexDType(interp, {start, stop, step});
  mlir::Type counted =
      dtype.isSignedInteger() ? dtype : parseDType(interp.context, "int64");
  auto fix = [&](Value value) {
    return kernel.snapshot(stageCast(interp, value, counted));
  };
  auto apply = [&](BinaryOp op, Value lhs, Value rhs) {
    return stageBinary(interp, op, lhs, rhs);
  };
  Tree *first = fix(start);
  Tree *last = fix(stop);
  Tree *stride = fix(step);
  std::optional<int64_t> knownStride = constantValue(interp, stride);
  if (knownStride == 0)
    interp.raise("ValueError", "the step of a loop is zero");

  // An `scf.for` only counts upward; any other loop counts its iterations.
  bool isUpward = knownStride > 0;
  std::array<Tree *, 3> bounds = {first, last, stride};
  if (!isUpward) {
    Value negatedCount =
        apply(BinaryOp::FloorDiv, apply(BinaryOp::Sub, first, last), stride);
    bounds = {fix(Value::ofInt(0)),
              fix(apply(BinaryOp::Sub, Value::ofInt(0), negatedCount)),
              fix(Value::ofInt(1))};
  }
  auto loop =
      scf::ForOp::create(kernel.builder, interp.location(), bounds[0]->value,
                         bounds[1]->value, bounds[2]->value);
  loop->setDiscardableAttrs(attributes);
  op = loop;
  kernel.enter(loop.getBody());
  Value value = makeEmitted(interp, loop.getInductionVar(), counted);
  if (!isUpward)
    value = apply(BinaryOp::Add, first, apply(BinaryOp::Mul, value, stride));
  index = stageCast(interp, value, dtype);
}

/// Whether an attribute asks for what only a counted loop can give.
static bool mustStayCounted(scf::ForOp loop) {
  auto unroll =
      loop->getAttrOfType<mlir::IntegerAttr>(TirxDialect::unrollAttrName);
  return loop->getDiscardableAttrDictionary().size() > (unroll ? 1 : 0) ||
         (unroll && unroll.getInt() != 1);
}

void OpenLoop::close() {
  kernel.builder.setInsertionPointAfter(op);
  if (!watch.sawJump())
    return;
  auto counted = llvm::dyn_cast<scf::ForOp>(op);
  if (!counted)
    stopAfterJump(kernel, llvm::cast<scf::WhileOp>(op), watch);
  else if (mustStayCounted(counted))
    skipAfterJump(kernel, counted, watch);
  else
    convertToWhile(kernel, counted, watch);
  watch.guardRest();
}

void emitFor(KernelBuilder &kernel, Value start, Value stop, Value step,
             ArrayRef<mlir::NamedAttribute> attributes,
             llvm::function_ref<void(Tree *)> body) {
  std::optional<OpenLoop> loop;
  {
    OpBuilder::InsertionGuard guard(kernel.builder);
    loop.emplace(kernel, start, stop, step, attributes);
    RunTimeBlock repeated(kernel.interp.changes, /*isLoop=*/true);
    body(loop->index);
    kernel.readings.checkNextIteration();
  }
  loop->close();
}

} // namespace tirx::eval
