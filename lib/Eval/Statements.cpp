//===- Statements.cpp - Statements in host mode ---------------------------===//

#include "Execute.h"
#include "KernelBuilder.h"

namespace tirx::eval {

using namespace syntax;
using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;

/// Takes one item more than it needs, to see that there are too many.
static Values takeExactly(Interpreter &interp, Value iterable, size_t count) {
  Values items;
  Value iterator = makeIterator(interp, iterable);
  while (auto item = advance(interp, iterator)) {
    if (items.size() == count)
      interp.raise("ValueError", "cannot unpack more than " + Twine(count) +
                                     " values into " + Twine(count) + " names");
    items.push_back(*item);
  }
  return items;
}

std::optional<SmallVector<std::pair<const Expr *, Value>>>
unpack(Interpreter &interp, const Expr &target, Value value) {
  ExprList targets;
  if (const auto *tuple = dyn_cast<TupleExpr>(&target))
    targets = tuple->elements;
  else if (const auto *list = dyn_cast<ListExpr>(&target))
    targets = list->elements;
  else
    return std::nullopt;

  interp.blame(target.range);
  size_t stars = llvm::count_if(targets, llvm::IsaPred<StarredExpr>);
  size_t needed = targets.size() - stars;
  Values items = stars != 0 || value.as<Sequence>()
                     ? collect(interp, value.withMeta(false))
                     : takeExactly(interp, value.withMeta(false), needed);
  if (items.size() < needed || (stars == 0 && items.size() > needed))
    interp.raise("ValueError", "cannot unpack " + Twine(items.size()) +
                                   " values into " + Twine(needed) + " names");
  SmallVector<std::pair<const Expr *, Value>> pairs;
  ArrayRef<Value> rest = items;
  for (const Expr *element : targets) {
    if (const auto *starred = dyn_cast<StarredExpr>(element)) {
      size_t count = items.size() - needed;
      pairs.emplace_back(starred->value,
                         interp.makeList(rest.take_front(count)));
      rest = rest.drop_front(count);
    } else {
      Value item = rest.consume_front();
      pairs.emplace_back(element,
                         item.withMeta(item.isMeta() || value.isMeta()));
    }
  }
  return pairs;
}

void assign(Interpreter &interp, const Expr &target, Value value) {
  if (const auto *name = dyn_cast<NameExpr>(&target)) {
    bindName(interp, name->name, value);
  } else if (const auto *attribute = dyn_cast<AttributeExpr>(&target)) {
    Value object = evaluate(interp, *attribute->object);
    interp.blame(target.range);
    setAttribute(interp, object, attribute->name.text,
                 keep(interp, value).withMeta(false));
  } else if (const auto *subscript = dyn_cast<SubscriptExpr>(&target)) {
    Value container = evaluateUnread(interp, *subscript->object);
    Value index = evaluate(interp, *subscript->index);
    interp.blame(target.range);
    keepAsItem(interp, container, index, value);
  } else if (auto pairs = unpack(interp, target, value)) {
    for (auto [element, item] : *pairs)
      assign(interp, *element, item);
  }
}

static void executeAssign(Interpreter &interp, const AssignStmt &stmt) {
  bool isScript = interp.frame->isScript;
  if (isScript && stmt.targets.size() > 1)
    interp.fail("a kernel's assignment can have only one target");
  Value value = evaluateKeepingMeta(interp, *stmt.value);
  for (const Expr *target : stmt.targets)
    (isScript ? assignInScript : assign)(interp, *target, value);
}

static void executeAugAssign(Interpreter &interp, const AugAssignStmt &stmt) {
  bool isScript = interp.frame->isScript;
  // Gives nothing for a tile that was updated in place.
  auto update = [&](Value old) -> std::optional<Value> {
    if (old.is(Kind::Tree) && interp.currentKernel)
      old = interp.currentKernel->readings.fetch(old, /*isName=*/false);
    Value operand = evaluateAfter(interp, old, *stmt.value);
    interp.blame(stmt.range);
    if (old.is(Kind::List) || old.is(Kind::Dict))
      operand = keepItems(interp, operand);
    Value result = applyInPlace(interp, stmt.op, old, operand);
    if (result.isSame(old) && isCopiedByBinding(old))
      return std::nullopt;
    return result;
  };
  if (const auto *attribute = dyn_cast<AttributeExpr>(stmt.target)) {
    Value object = evaluate(interp, *attribute->object);
    StringRef name = attribute->name.text;
    interp.blame(attribute->name.range);
    if (auto value = update(getAttribute(interp, object, name)))
      (isScript ? assignAttributeInScript : setAttribute)(interp, object, name,
                                                          *value);
  } else if (const auto *subscript = dyn_cast<SubscriptExpr>(stmt.target)) {
    Value container = evaluate(interp, *subscript->object);
    Value index = evaluate(interp, *subscript->index);
    interp.blame(subscript->range);
    if (auto value = update(getItem(interp, container, index)))
      (isScript ? assignItemInScript : setItem)(interp, container, index,
                                                *value);
  } else {
    StringRef name = cast<NameExpr>(stmt.target)->name;
    Value old = evaluate(interp, *stmt.target);
    if (auto value = update(old))
      (isScript ? updateNameInScript : bindName)(interp, name, *value);
  }
}

static void executeAnnAssign(Interpreter &interp, const AnnAssignStmt &stmt) {
  // A class lists its annotated names, for `dataclass`. Annotations may name
  // packages that we lack, so each is a placeholder for its text.
  Scope &scope = *interp.frame->scope;
  const auto *name = dyn_cast<NameExpr>(stmt.target);
  if (name && scope.isClassBody) {
    if (!scope.names.find("__annotations__"))
      scope.names.set("__annotations__", interp.make<Dict>());
    auto [start, end] = stmt.annotation->range;
    setItem(interp, *scope.names.find("__annotations__"),
            interp.makeString(name->name),
            interp.make<Placeholder>(
                std::string(start.getPointer(), end.getPointer())));
  }
  if (stmt.value)
    assign(interp, *stmt.target, evaluate(interp, *stmt.value));
}

static bool test(Interpreter &interp, const Expr &condition) {
  Value value = evaluate(interp, condition);
  interp.blame(condition.range);
  return isTrue(interp, value);
}

static Flow executeLoop(Interpreter &interp, llvm::function_ref<bool()> next,
                        Block body, Block elseBody) {
  while (next()) {
    Flow flow = execute(interp, body);
    if (flow == Flow::Break)
      return Flow::Normal;
    if (flow == Flow::Return)
      return flow;
  }
  return execute(interp, elseBody);
}

static Flow executeFor(Interpreter &interp, const ForStmt &stmt) {
  Value iterable = evaluateIterable(interp, *stmt.iterable);
  interp.blame(stmt.iterable->range);
  Value iterator = makeIterator(interp, iterable);
  auto next = [&] {
    interp.blame(stmt.iterable->range);
    auto item = advance(interp, iterator);
    if (item)
      assign(interp, *stmt.target, *item);
    return item.has_value();
  };
  return executeLoop(interp, next, stmt.body, stmt.elseBody);
}

/// The message of a failed assertion, and the arguments of its exception.
static std::pair<std::string, Values> explain(Interpreter &interp,
                                              const AssertStmt &stmt) {
  llvm::SaveAndRestore wording(interp.isWordingError, true);
  std::string message = "assertion failed";
  Values args;
  if (stmt.message) {
    args.push_back(evaluate(interp, *stmt.message));
    message += ": " + toStr(interp, args[0]);
  }
  interp.blame(stmt.condition->range);
  return {message, args};
}

void failAssertion(Interpreter &interp, const AssertStmt &stmt) {
  auto [message, args] = explain(interp, stmt);
  raiseWith(interp, "AssertionError", args, message);
}

static void executeAssert(Interpreter &interp, const AssertStmt &stmt) {
  Value condition = evaluate(interp, *stmt.condition);
  interp.blame(stmt.condition->range);
  // Outside a kernel, a run-time value can only stem from dynamic extents.
  if (condition.is(Kind::Tree) && !interp.currentKernel)
    require(interp, condition, explain(interp, stmt).first);
  else if (!isTrue(interp, condition))
    failAssertion(interp, stmt);
}

static void deleteTarget(Interpreter &interp, const Expr &target) {
  if (const auto *subscript = dyn_cast<SubscriptExpr>(&target)) {
    Value container = evaluate(interp, *subscript->object);
    Value index = evaluate(interp, *subscript->index);
    interp.blame(target.range);
    return deleteItem(interp, container, index);
  }
  if (const auto *attribute = dyn_cast<AttributeExpr>(&target)) {
    Value object = evaluate(interp, *attribute->object);
    interp.blame(target.range);
    return deleteAttribute(interp, object, attribute->name.text);
  }
  if (const auto *name = dyn_cast<NameExpr>(&target)) {
    interp.blame(target.range);
    if (!deleteName(interp, name->name))
      interp.raise(unboundErrorOf(interp, name->name),
                   "there is nothing here to delete");
    return;
  }
  const auto *tuple = dyn_cast<TupleExpr>(&target);
  for (const Expr *element :
       tuple ? tuple->elements : cast<ListExpr>(target).elements)
    deleteTarget(interp, *element);
}

/// Gives nothing for a statement that means the same in both modes.
static std::optional<Flow> executeIfStaged(Interpreter &interp,
                                           const Stmt &stmt) {
  switch (stmt.kind) {
  case NodeKind::ExpressionStmt:
    executeInScript(interp, cast<ExpressionStmt>(stmt));
    return Flow::Normal;
  case NodeKind::AnnAssignStmt:
    executeInScript(interp, cast<AnnAssignStmt>(stmt));
    return Flow::Normal;
  case NodeKind::AssertStmt:
    executeInScript(interp, cast<AssertStmt>(stmt));
    return Flow::Normal;
  case NodeKind::IfStmt:
    return executeInScript(interp, cast<IfStmt>(stmt));
  case NodeKind::WhileStmt:
    return executeInScript(interp, cast<WhileStmt>(stmt));
  case NodeKind::ForStmt:
    return executeInScript(interp, cast<ForStmt>(stmt));
  case NodeKind::ReturnStmt:
    return executeInScript(interp, cast<ReturnStmt>(stmt));
  case NodeKind::BreakStmt:
  case NodeKind::ContinueStmt: {
    Flow flow = isa<BreakStmt>(stmt) ? Flow::Break : Flow::Continue;
    jumpInScript(interp, flow);
    return flow;
  }
  case NodeKind::TryStmt:
    interp.fail("`try` cannot be used in a kernel; move it into an "
                "undecorated helper");
  default:
    return std::nullopt;
  }
}

/// Runs a statement that cannot jump.
static void executeSimple(Interpreter &interp, const Stmt &stmt) {
  switch (stmt.kind) {
  case NodeKind::ExpressionStmt:
    // Such a call is made for its effect, which cannot be had.
    if (Value value = evaluate(interp, *cast<ExpressionStmt>(stmt).value);
        isUnmadeCall(value))
      refusePlaceholder(interp, value);
    return;
  case NodeKind::AssignStmt:
    return executeAssign(interp, cast<AssignStmt>(stmt));
  case NodeKind::AugAssignStmt:
    return executeAugAssign(interp, cast<AugAssignStmt>(stmt));
  case NodeKind::AnnAssignStmt:
    return executeAnnAssign(interp, cast<AnnAssignStmt>(stmt));
  case NodeKind::AssertStmt:
    return executeAssert(interp, cast<AssertStmt>(stmt));
  case NodeKind::RaiseStmt:
    executeRaise(interp, cast<RaiseStmt>(stmt));
  case NodeKind::DelStmt:
    for (const Expr *target : cast<DelStmt>(stmt).targets)
      deleteTarget(interp, *target);
    return;
  case NodeKind::GlobalStmt:
    return redirectNames(interp, cast<GlobalStmt>(stmt).names,
                         /*isGlobal=*/true);
  case NodeKind::NonlocalStmt:
    return redirectNames(interp, cast<NonlocalStmt>(stmt).names,
                         /*isGlobal=*/false);
  case NodeKind::ImportStmt:
    return executeImport(interp, cast<ImportStmt>(stmt));
  case NodeKind::ImportFromStmt:
    return executeImport(interp, cast<ImportFromStmt>(stmt));
  case NodeKind::FunctionDefStmt:
    return bindName(interp, cast<FunctionDefStmt>(stmt).name.text,
                    define(interp, cast<FunctionDefStmt>(stmt)));
  case NodeKind::ClassDefStmt:
    return bindName(interp, cast<ClassDefStmt>(stmt).name.text,
                    define(interp, cast<ClassDefStmt>(stmt)));
  case NodeKind::PassStmt:
    return;
  default:
    interp.fail("`match` is not supported; use `if` and `elif`");
  }
}

const Expr *targetOf(const Stmt &stmt) {
  if (const auto *assignment = dyn_cast<AssignStmt>(&stmt))
    return assignment->targets.front();
  if (const auto *update = dyn_cast<AugAssignStmt>(&stmt))
    return update->target;
  const auto *declaration = dyn_cast<AnnAssignStmt>(&stmt);
  return declaration ? declaration->target : nullptr;
}

static Flow executeStatement(Interpreter &interp, const Stmt &stmt) {
  auto nesting = interp.nest();
  interp.blame(stmt.range);
  if (interp.frame->isScript) {
    const auto *name = llvm::dyn_cast_if_present<NameExpr>(targetOf(stmt));
    interp.frame->assignedName = name ? name->name : "";
    interp.frame->readsAssignedName = false;
    if (auto flow = executeIfStaged(interp, stmt))
      return *flow;
  }
  switch (stmt.kind) {
  case NodeKind::IfStmt: {
    const auto &branch = cast<IfStmt>(stmt);
    return execute(interp, test(interp, *branch.condition) ? branch.body
                                                           : branch.elseBody);
  }
  case NodeKind::WhileStmt: {
    const auto &loop = cast<WhileStmt>(stmt);
    return executeLoop(
        interp, [&] { return test(interp, *loop.condition); }, loop.body,
        loop.elseBody);
  }
  case NodeKind::ForStmt:
    return executeFor(interp, cast<ForStmt>(stmt));
  case NodeKind::ReturnStmt: {
    const Expr *value = cast<ReturnStmt>(stmt).value;
    interp.frame->result =
        value ? evaluateKeepingMeta(interp, *value) : Value();
    return Flow::Return;
  }
  case NodeKind::BreakStmt:
    return Flow::Break;
  case NodeKind::ContinueStmt:
    return Flow::Continue;
  case NodeKind::TryStmt:
    return executeTry(interp, cast<TryStmt>(stmt));
  case NodeKind::WithStmt:
    return executeWith(interp, cast<WithStmt>(stmt).items,
                       cast<WithStmt>(stmt).body);
  default:
    executeSimple(interp, stmt);
    return Flow::Normal;
  }
}

Flow execute(Interpreter &interp, Block block) {
  for (const Stmt *stmt : block)
    if (Flow flow = executeStatement(interp, *stmt); flow != Flow::Normal)
      return flow;
  return Flow::Normal;
}

} // namespace tirx::eval
