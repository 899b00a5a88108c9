//===- Exceptions.cpp - `raise`, `try` and `with` -------------------------===//

#include "Execute.h"

namespace tirx::eval {

using namespace syntax;

bool isCaughtBy(Interpreter &interp, const Error &error, Value type) {
  if (error.type.empty())
    return false;
  if (auto *alternatives = type.as<Sequence>()) {
    auto nesting = interp.nest();
    return llvm::any_of(alternatives->items, [&](Value alternative) {
      return isCaughtBy(interp, error, alternative);
    });
  }
  Class *raised = error.exception.is(Kind::None)
                      ? interp.builtin(error.type).as<Class>()
                      : classOf(interp, error.exception);
  return raised->derivesFrom(type.as<Class>());
}

static Value exceptionOf(Interpreter &interp, const Error &error) {
  if (!error.exception.is(Kind::None))
    return error.exception;
  return callWith(interp, interp.builtin(error.type),
                  interp.makeString(error.message));
}

void executeRaise(Interpreter &interp, const RaiseStmt &stmt) {
  if (!stmt.exception) {
    if (!interp.frame->handled)
      interp.fail("a bare `raise` needs an `except` block around it");
    interp.throwError(*interp.frame->handled);
  }
  Value exception = evaluate(interp, *stmt.exception);
  interp.blame(stmt.range);
  if (exception.is(Kind::Class))
    exception = callWith(interp, exception, {});
  Class *type = classOf(interp, exception);
  if (!type->derivesFrom(interp.builtin("BaseException").as<Class>()))
    interp.raise("TypeError",
                 describe(interp, exception) + " is not an exception");
  std::string message = toStr(interp, exception);
  if (message.empty())
    message = ("`" + type->name + "` was raised").str();
  interp.throwError({type->name, message, interp.location(), exception});
}

static Flow executeHandled(Interpreter &interp, const TryStmt &stmt) {
  Flow flow = Flow::Normal;
  try {
    flow = execute(interp, stmt.body);
  } catch (const Error &error) {
    for (const ExceptHandler &handler : stmt.handlers) {
      Value type = handler.type ? evaluate(interp, *handler.type)
                                : interp.builtin("BaseException");
      if (!isCaughtBy(interp, error, type))
        continue;
      if (!handler.name.text.empty())
        bindName(interp, handler.name.text, exceptionOf(interp, error));
      llvm::SaveAndRestore handling(interp.frame->handled, &error);
      return execute(interp, handler.body);
    }
    throw;
  }
  return flow == Flow::Normal ? execute(interp, stmt.elseBody) : flow;
}

Flow executeTry(Interpreter &interp, const TryStmt &stmt) {
  if (stmt.isStar)
    interp.fail("`except*` is not supported");
  Flow flow = Flow::Normal;
  try {
    flow = executeHandled(interp, stmt);
  } catch (const Error &error) {
    if (error.type.empty())
      throw;
    flow = execute(interp, stmt.finallyBody);
    if (flow == Flow::Normal)
      throw;
    return flow;
  }
  Flow last = execute(interp, stmt.finallyBody);
  return last == Flow::Normal ? flow : last;
}

Flow executeWith(Interpreter &interp, ArrayRef<WithItem> items, Block body) {
  if (items.empty())
    return execute(interp, body);
  auto nesting = interp.nest();
  const WithItem &item = items.front();
  Value manager = evaluate(interp, *item.context);
  interp.blame(item.context->range);
  auto executeRest = [&] {
    return executeWith(interp, items.drop_front(), body);
  };
  if (interp.frame->isScript)
    if (auto flow = executeBlockHook(interp, manager, item.target, executeRest))
      return *flow;
  Value leave = getAttribute(interp, manager, "__exit__");
  Value entered =
      callWith(interp, getAttribute(interp, manager, "__enter__"), {});
  Flow flow = Flow::Normal;
  try {
    if (item.target)
      assign(interp, *item.target, entered);
    flow = executeRest();
  } catch (const Error &error) {
    if (error.type.empty())
      throw;
    Value exception = exceptionOf(interp, error);
    if (!isTrue(interp, callWith(interp, leave,
                                 {classOf(interp, exception), exception, {}})))
      throw;
    return Flow::Normal;
  }
  interp.blame(item.context->range);
  callWith(interp, leave, Values(3));
  return flow;
}

} // namespace tirx::eval
