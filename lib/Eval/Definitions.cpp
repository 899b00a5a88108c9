//===- Definitions.cpp - `def` and `class` --------------------------------===//

#include "Execute.h"
#include "KernelBuilder.h"

namespace tirx::eval {

using namespace syntax;

/// A default keeps the value that a run-time expression has now.
static Value evaluateDefault(Interpreter &interp, const Expr &expr) {
  Value value = evaluateKeepingMeta(interp, expr);
  auto *tree = value.as<Tree>();
  if (tree && !value.isMeta() && tree->effect != Effect::None &&
      isNumeric(tree->dtype) && interp.currentKernel &&
      !interp.currentKernel->trace)
    return interp.currentKernel->snapshot(tree);
  return value.withMeta(false);
}

/// The class or the function whose body is running, or None.
static Value findOuter(Interpreter &interp) {
  Frame &frame = *interp.frame;
  if (frame.scope->isClassBody)
    return *frame.scope->parent->names.find("__class__");
  return frame.function ? frame.function : Value();
}

Function *makeFunction(Interpreter &interp, StringRef name,
                       ArrayRef<Parameter> parameters) {
  auto *function = interp.make<Function>();
  function->name = name;
  function->parameters = parameters;
  function->module = interp.frame->module;
  function->outer = findOuter(interp);
  function->closure = interp.frame->scope;
  if (function->closure->isClassBody)
    function->closure = function->closure->parent;
  interp.chargeMemory(sizeof(Scope));
  for (const Parameter &parameter : parameters)
    function->defaults.push_back(
        parameter.defaultValue
            ? std::optional(evaluateDefault(interp, *parameter.defaultValue))
            : std::nullopt);
  return function;
}

/// Host code is often decorated by a package that we lack. What such a
/// decorator makes is a placeholder too.
static Value evaluateDecorator(Interpreter &interp, const Expr &decorator) {
  const auto *call = llvm::dyn_cast<CallExpr>(&decorator);
  if (!call)
    return evaluate(interp, decorator);
  Value callee = evaluate(interp, *call->callee);
  if (callee.is(Kind::Placeholder))
    return callee;
  Arguments arguments = evaluateArguments(interp, call->arguments);
  interp.blame(call->range);
  return eval::call(interp, callee, std::move(arguments));
}

static Value decorate(Interpreter &interp, ExprList decorators,
                      llvm::function_ref<Value()> makeDefinition) {
  Values functions;
  for (const Expr *decorator : decorators)
    functions.push_back(evaluateDecorator(interp, *decorator));
  Value result = makeDefinition();
  for (auto [decorator, function] :
       llvm::reverse(llvm::zip(decorators, functions))) {
    interp.blame(decorator->range);
    result = function.is(Kind::Placeholder)
                 ? function
                 : callWith(interp, function, result);
  }
  return result;
}

Value define(Interpreter &interp, const FunctionDefStmt &stmt) {
  return decorate(interp, stmt.decorators, [&] {
    Function *function = makeFunction(interp, stmt.name.text, stmt.parameters);
    function->definition = &stmt;
    return Value(function);
  });
}

static Class *demandBase(Interpreter &interp, Value value) {
  auto *base = value.as<Class>();
  // The library's own subclasses of `tuple` and `int` hold instances.
  bool isBuiltInType =
      base && (base->isNative ||
               (!interp.isInLibrary() &&
                base->derivesFrom(interp.builtin("dict").as<Class>())));
  if (!base || (isBuiltInType && !interp.isInLibrary()))
    interp.fail("a class cannot derive from " + describe(interp, value));
  return base;
}

/// C3 linearization: merges the orders of the bases, and the list of the bases,
/// by taking the first head that none of them has further back.
static void inherit(Interpreter &interp, Class *type, ArrayRef<Value> values) {
  // An enum has its own way to derive from `str` or `int`.
  std::optional<Value> mixed;
  if (values.size() == 2 && !interp.isInLibrary() && values[1].is(Kind::Class))
    mixed = callSpecial(interp, values[1], "__mix__", values[0]);
  SmallVector<Class *> bases;
  for (Value value :
       mixed && mixed->is(Kind::Class) ? ArrayRef(*mixed) : values)
    bases.push_back(demandBase(interp, value));
  if (Value *root = interp.findBuiltin("object"); root && bases.empty())
    bases.push_back(root->as<Class>());
  SmallVector<ArrayRef<Class *>> orders;
  for (Class *base : bases)
    orders.push_back(base->order);
  if (!bases.empty())
    orders.push_back(bases);

  type->order = {type};
  while (!orders.empty()) {
    auto *next = llvm::find_if(orders, [&](ArrayRef<Class *> order) {
      interp.chargeSteps(orders.size());
      return llvm::none_of(orders, [&](ArrayRef<Class *> other) {
        return llvm::is_contained(other.drop_front(), order.front());
      });
    });
    if (next == orders.end())
      interp.raise("TypeError", "the bases of `" + type->name +
                                    "` have no consistent order");
    type->order.push_back(next->front());
    if (type->order.size() > limits::baseClasses)
      interp.fail("a class may derive from at most " +
                  Twine(limits::baseClasses) + " classes");
    for (ArrayRef<Class *> &order : orders)
      if (order.front() == type->order.back())
        order = order.drop_front();
    llvm::erase_if(orders, std::mem_fn(&ArrayRef<Class *>::empty));
  }
}

/// Whether CPython has this function in C, where it would not become a method.
static bool isBuiltInFunction(Value value) {
  auto *function = value.as<Function>();
  return value.is(Kind::Native) ||
         (function && function->outer.is(Kind::None) &&
          function->module->standsForPython());
}

/// Does what Python does to the members of a program's class.
static void finishMembers(Interpreter &interp, Class *type) {
  Namespace &members = type->members;
  if (members.find("__eq__") && !members.find("__hash__"))
    members.set("__hash__", Value());
  for (StringRef name : {"__getattribute__", "__del__"})
    if (type->findMember(name))
      type->unsupportedMethod = name;
  Value *slots = members.find("__slots__");
  type->hasOnlySlots =
      slots &&
      !contains(interp, *slots, interp.makeString(StringRef("__dict__"))) &&
      llvm::all_of(ArrayRef(type->order).drop_front().drop_back(),
                   std::mem_fn(&Class::hasOnlySlots));
  for (auto [name, member] : llvm::to_vector(members.entries())) {
    if (isBuiltInFunction(member))
      members.set(
          name, callWith(interp, interp.builtin("_builtin_function"), member));
    else if (member.is(Kind::Instance))
      callSpecial(interp, member, "__set_name__",
                  {type, interp.makeString(name)});
  }
}

static Value makeClass(Interpreter &interp, const ClassDefStmt &stmt) {
  Arguments arguments = evaluateArguments(interp, stmt.arguments);
  interp.blame(stmt.name.range);
  for (Value base : arguments.positional)
    if (base.is(Kind::Placeholder))
      return base;
  auto *type = interp.make<Class>();
  type->name = stmt.name.text;
  type->module = interp.frame->module;
  type->outer = findOuter(interp);
  inherit(interp, type, arguments.positional);
  {
    llvm::SaveAndRestore hostMode(interp.frame->isScript, false);
    auto ownerScope = openScope(interp);
    interp.frame->scope->names.set("__class__", type);
    auto bodyScope = openScope(interp);
    interp.frame->scope->isClassBody = true;
    declareLocals(interp, stmt);
    execute(interp, stmt.body);
    type->members = interp.frame->scope->names;
  }
  interp.blame(stmt.name.range);
  if (!interp.isInLibrary())
    finishMembers(interp, type);
  arguments.positional.clear();
  Value *hook = type->findMember("__init_subclass__", /*first=*/1);
  if (hook && hook != type->order.back()->members.find("__init_subclass__"))
    call(interp,
         getAttribute(interp, interp.make<Super>(type, type),
                      "__init_subclass__"),
         std::move(arguments));
  else if (!arguments.keywords.empty())
    interp.fail("`" + arguments.keywords.front().first +
                "=` is not supported in a class definition");
  return type;
}

Value define(Interpreter &interp, const ClassDefStmt &stmt) {
  return decorate(interp, stmt.decorators,
                  [&] { return makeClass(interp, stmt); });
}

} // namespace tirx::eval
