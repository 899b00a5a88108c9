//===- InlineCalls.cpp - Inline functions and their results ---------------===//

#include "Arithmetic.h"
#include "Execute.h"
#include "Jumps.h"

namespace tirx::eval {

using Return = JumpTarget::Return;

/// Reads the run-time values in a result, which later stores must not change.
static Value freeze(Interpreter &interp, Value value) {
  auto nesting = interp.nest();
  if (value.isMeta())
    return value;
  if (auto *tree = value.as<Tree>()) {
    if (tree->dtype)
      return tree->effect == Effect::None ? tree
                                          : interp.kernel().snapshot(tree);
    interp.kernel().emit(tree);
    return {};
  }
  if (!value.is(Kind::Tuple))
    return value;
  Values items = value.as<Sequence>()->items;
  for (Value &item : items)
    item = freeze(interp, item);
  return interp.makeTuple(items);
}

Flow executeInScript(Interpreter &interp, const syntax::ReturnStmt &stmt) {
  Value value = stmt.value ? evaluateKeepingMeta(interp, *stmt.value) : Value();
  interp.blame(stmt.range);
  KernelBuilder &kernel = interp.kernel();
  JumpTarget *target = interp.frame->returnTarget;
  if (!target) {
    bool isNested = kernel.builder.getBlock() != kernel.kernel.op->getBody();
    if (Value *hook = interp.frame->module->scope->names.find("__return__"))
      callWith(interp, *hook, {value, Value::ofBool(isNested)});
    // Apache TVM writes an early exit as `return 0`.
    else if (!value.is(Kind::None) && !value.isSame(Value::ofInt(0)))
      interp.fail("a kernel cannot return a value; store it in a buffer");
    if (isNested)
      ExitOp::create(kernel.builder, interp.location());
    return Flow::Return;
  }
  value = freeze(interp, value);
  target->jump();
  target->returns.push_back({kernel.mark(), value, stmt.range});
  return Flow::Return;
}

/// Passes scalars from the `return` statements to the end of the call.
static Value mergeScalars(Interpreter &interp, JumpTarget &target,
                          ArrayRef<Return> returns) {
  mlir::Type dtype;
  for (const Return &each : returns) {
    interp.blame(each.range);
    mlir::Type own = toTree(interp, each.value)->dtype;
    if (dtype && dtype != own && !(isNumeric(dtype) && isNumeric(own)))
      interp.fail("the `return` statements of this function give different "
                  "kinds of value");
    dtype = dtype && dtype != own ? commonDType(dtype, own) : own;
  }
  KernelBuilder &kernel = interp.kernel();
  mlir::Value result;
  {
    mlir::OpBuilder::InsertionGuard guard(kernel.builder);
    kernel.moveTo(target.start);
    result = kernel.makeVariable(withoutSign(dtype));
    for (const Return &each : returns) {
      kernel.moveTo(each.place);
      kernel.write(result, kernel.emit(stageCast(interp, each.value, dtype)));
    }
  }
  return makeEmitted(interp, kernel.read(result), dtype);
}

/// The result of a call in which run-time values choose the `return`.
static Value mergeResults(Interpreter &interp, JumpTarget &target,
                          ArrayRef<Return> returns) {
  auto nesting = interp.nest();
  Value first = returns.front().value;
  auto *tuple = first.is(Kind::Tuple) ? first.as<Sequence>() : nullptr;
  for (const Return &each : returns) {
    Value value = each.value;
    bool isScalar = value.isNumber() || value.is(Kind::Tree);
    bool matches = tuple ? value.is(Kind::Tuple) &&
                               lengthOf(interp, value) == tuple->items.size()
                         : isScalar;
    interp.blame(each.range);
    if (!matches)
      interp.fail("a run-time value chooses among the `return` statements of "
                  "this function, so all must give scalars, or tuples of one "
                  "length; this one gives " +
                  describe(interp, value));
  }
  if (!tuple)
    return mergeScalars(interp, target, returns);
  Values items;
  for (size_t i = 0; i < tuple->items.size(); ++i) {
    SmallVector<Return> parts(returns);
    for (Return &part : parts)
      part.value = part.value.as<Sequence>()->items[i];
    items.push_back(mergeResults(interp, target, parts));
  }
  return interp.makeTuple(items);
}

/// An assignment to a scalar parameter that the function does not use
/// afterwards can only be meant for the caller.
static void acceptOutputParameters(Interpreter &interp) {
  Frame &frame = *interp.frame;
  for (auto [name, time] : frame.parameterStores)
    if (Value *parameter = frame.scope->names.find(name);
        parameter && variableOf(*parameter) &&
        frame.lastReads.lookup(name) < time)
      interp.kernel().readings.endDispute(variableOf(*parameter));
}

Value executeInlineBody(Interpreter &interp, syntax::Block body) {
  KernelBuilder &kernel = interp.kernel();
  JumpTarget target(kernel);
  Frame &frame = *interp.frame;
  target.born = frame.scope->age.born;
  llvm::SaveAndRestore checked(kernel.readings.isLive, false);
  if (!frame.module->isBuiltIn)
    for (auto [name, value] : llvm::to_vector(frame.scope->names.entries()))
      frame.scope->names.set(name, lend(interp, value));
  frame.isScript = frame.scope->isScriptFunction = true;
  frame.returnTarget = &target;
  Flow flow = Flow::Normal;
  try {
    flow = execute(interp, body);
  } catch (Error &error) {
    // No `except` can take back the code that was emitted.
    if (kernel.mark() != target.start)
      error.type = "";
    throw;
  }
  bool isChosenAtRunTime = target.land();

  Value result;
  if (llvm::all_of(target.returns, [](const Return &each) {
        return each.value.is(Kind::None);
      })) {
    acceptOutputParameters(interp);
  } else if (!isChosenAtRunTime) {
    result = target.returns.front().value;
  } else if (flow == Flow::Return) {
    result = mergeResults(interp, target, target.returns);
  } else {
    interp.blame(frame.function->definition->name.range);
    interp.fail("`" + frame.function->name +
                "` returns a value on some paths but can also reach its end");
  }
  kernel.lastInlineResult = frame.module->isBuiltIn ? Value() : result;
  return result;
}

} // namespace tirx::eval
