//===- Calls.cpp - Calling functions and classes --------------------------===//

#include "Execute.h"

namespace tirx::eval {

using syntax::ParameterKind;

namespace {

/// Matches the arguments of a call with the parameters of a function.
class ArgumentBinder {
public:
  ArgumentBinder(Interpreter &interp, const Function &function)
      : interp(interp), function(function), values(function.parameters.size()) {
  }

  void bindPositional(ArrayRef<Value> arguments) {
    size_t given = arguments.size();
    for (auto [parameter, value] : llvm::zip(function.parameters, values)) {
      if (parameter.kind == ParameterKind::VarPositional) {
        value = interp.makeTuple(arguments);
        arguments = {};
      } else if (parameter.kind == ParameterKind::VarKeyword) {
        value = extraKeywords = interp.make<Dict>();
      } else if (parameter.kind <= ParameterKind::Ordinary &&
                 !arguments.empty()) {
        value = arguments.consume_front();
      }
    }
    if (!arguments.empty())
      refuse("takes at most " + Twine(given - arguments.size()) +
             " positional arguments, but was given " + Twine(given));
  }

  void bindKeyword(StringRef name, Value argument) {
    SmallVector<StringRef> names;
    for (auto [parameter, value] : llvm::zip(function.parameters, values)) {
      if (parameter.kind != ParameterKind::Ordinary &&
          parameter.kind != ParameterKind::KeywordOnly)
        continue;
      names.push_back(parameter.name.text);
      if (parameter.name.text != name)
        continue;
      if (value)
        refuse("was given two values for `" + name + "`");
      value = argument;
      return;
    }
    if (!extraKeywords)
      refuse("has no parameter `" + name + "`" + suggest(name, names));
    Value key = interp.makeString(name);
    if (findKey(interp, extraKeywords, key))
      refuse("was given two values for `" + name + "`");
    setKey(interp, extraKeywords, key, argument);
  }

  std::shared_ptr<Scope> finish() {
    auto scope = interp.makeScope(function.closure);
    for (auto [parameter, value, fallback] :
         llvm::zip(function.parameters, values, function.defaults)) {
      std::optional<Value> bound = value ? value : fallback;
      if (!bound)
        refuse("needs a value for `" + parameter.name.text + "`");
      scope->names.set(parameter.name.text, *bound);
    }
    return scope;
  }

private:
  [[noreturn]] void refuse(const Twine &problem) {
    StringRef name = function.name;
    if (name == "__init__" || name == "__new__")
      if (Value *owner = function.closure->lookup("__class__"))
        if (auto *type = owner->as<Class>())
          name = type->name;
    // CPython's version may have more parameters than ours.
    interp.raise(function.module->standsForPython() ? "" : "TypeError",
                 "`" + name + "` " + problem);
  }

  Interpreter &interp;
  const Function &function;
  SmallVector<std::optional<Value>, 8> values;
  Dict *extraKeywords = nullptr;
};

} // namespace

static Value callFunction(Interpreter &interp, Function *function,
                          const Arguments &arguments) {
  if (function->wrapper && !function->isInline)
    return function->wrapper(arguments);
  ArgumentBinder binder(interp, *function);
  binder.bindPositional(arguments.positional);
  for (auto [name, value] : arguments.keywords)
    binder.bindKeyword(name, value);
  if (function->isInline)
    interp.kernel();
  if (function->definition && function->definition->isAsync)
    interp.fail("an `async` function cannot be called");

  ActiveFrame frame(interp, function->module, function, binder.finish());
  if (function->lambda) {
    declareLocals(interp, *function->lambda);
    return evaluateKeepingMeta(interp, *function->lambda->body);
  }
  if (function->isInline)
    return executeInlineBody(interp, function->definition->body);
  declareLocals(interp, *function->definition);
  Flow flow = execute(interp, function->definition->body);
  return flow == Flow::Return ? frame.result : Value();
}

static Value callNative(Interpreter &interp, const Native &native,
                        const Arguments &arguments) {
  if (!arguments.keywords.empty())
    interp.fail("`" + native.name + "` takes no keyword arguments");
  size_t count = arguments.positional.size();
  if (count < native.minArity || count > native.maxArity)
    interp.fail("`" + native.name + "` cannot take " + Twine(count) +
                " arguments");
  return native.body(interp, arguments.positional);
}

static Value callOn(Interpreter &interp, Value function, Value self,
                    Arguments arguments) {
  arguments.positional.insert(arguments.positional.begin(), self);
  return call(interp, function, std::move(arguments));
}

static Value callBound(Interpreter &interp, Value member, Value self,
                       Arguments arguments) {
  if (member.is(Kind::Function) || member.is(Kind::Native))
    return callOn(interp, member, self, std::move(arguments));
  auto *type = self.as<Class>();
  return call(interp,
              type ? bindMember(interp, member, std::nullopt, type)
                   : bindMember(interp, member, self, classOf(interp, self)),
              std::move(arguments));
}

static Value instantiate(Interpreter &interp, Class *type,
                         Arguments arguments) {
  if (!type->unsupportedMethod.empty())
    interp.fail("`" + type->name + "` defines `" + type->unsupportedMethod +
                "`, which is not supported");
  if (Value *hook =
          type->isNative ? nullptr : type->findMember("__class_call__"))
    return callBound(interp, *hook, type, std::move(arguments));
  // The root class has a `__new__` and an `__init__` for `super()` to find.
  auto findOwn = [&](StringRef name) -> Value * {
    Value *member = type->findMember(name);
    return member == type->order.back()->members.find(name) ? nullptr : member;
  };
  Value *create = findOwn("__new__");
  if (!create && type->isNative)
    interp.raise("TypeError", describe(interp, type) + " cannot be called");
  Value object = create ? callOn(interp, *create, type, arguments)
                        : interp.make<Instance>(type);
  if (type->isNative || !classOf(interp, object)->derivesFrom(type))
    return object;
  // `__new__` may have chosen a subclass.
  type = classOf(interp, object);
  if (Value *initialize = findOwn("__init__")) {
    Value result = callBound(interp, *initialize, object, std::move(arguments));
    if (!result.is(Kind::None))
      refuseOperand(interp, result, "cannot be the result of `__init__`");
  } else if (!create &&
             arguments.positional.size() + arguments.keywords.size() != 0) {
    interp.raise("TypeError", "`" + type->name + "` takes no arguments");
  }
  return object;
}

/// Whether host code can go on without making this call: it is outside any
/// kernel, and cannot reach an object that compile-time code would see change.
static bool mayLeaveUncalled(Interpreter &interp, const Placeholder &callee,
                             const Arguments &arguments) {
  // These copy the lists that they are given.
  bool makesArrays = llvm::is_contained(
      {"torch", "numpy"}, StringRef(callee.name).split('.').first);
  auto isInert = [&](auto &self, Value value) -> bool {
    auto nesting = interp.nest();
    if (value.is(Kind::Tuple) || (makesArrays && value.is(Kind::List)))
      return llvm::all_of(value.as<Sequence>()->items,
                          [&](Value item) { return self(self, item); });
    return value.isNumber() ||
           llvm::is_contained({Kind::None, Kind::String, Kind::Class,
                               Kind::Placeholder, Kind::Kernel},
                              value.kind());
  };
  Values all = arguments.positional;
  llvm::append_range(all, llvm::make_second_range(arguments.keywords));
  return !interp.currentKernel && isInert(isInert, interp.makeTuple(all));
}

Value call(Interpreter &interp, Value callee, Arguments arguments) {
  auto nesting = interp.nest();
  if (auto *function = callee.as<Function>())
    return callFunction(interp, function, arguments);
  if (auto *native = callee.as<Native>())
    return callNative(interp, *native, arguments);
  if (auto *method = callee.as<Method>())
    return callOn(interp, method->function, method->self, std::move(arguments));
  if (auto *type = callee.as<Class>())
    return instantiate(interp, type, std::move(arguments));
  if (Value *method = classOf(interp, callee)->findMember("__call__"))
    return callBound(interp, *method, callee, std::move(arguments));
  if (auto *placeholder = callee.as<Placeholder>();
      placeholder && mayLeaveUncalled(interp, *placeholder, arguments))
    return interp.make<Placeholder>(placeholder->name + "(...)");
  refusePlaceholder(interp, callee);
  interp.raise("TypeError", describe(interp, callee) + " cannot be called");
}

Value callWith(Interpreter &interp, Value callee, ArrayRef<Value> positional) {
  return call(interp, callee, {Values(positional)});
}

Value callMember(Interpreter &interp, Value member, Value self,
                 ArrayRef<Value> rest) {
  return callBound(interp, member, self, {Values(rest)});
}

std::optional<Value> callSpecial(Interpreter &interp, Value object,
                                 StringRef name, ArrayRef<Value> rest) {
  Value *method = nullptr;
  if (object.is(Kind::Instance) || object.is(Kind::Tree))
    method = classOf(interp, object)->findMember(name);
  else if (auto *type = object.as<Class>())
    method = type->findMember(("__class_" + name.drop_front(2)).str());
  if (!method)
    return std::nullopt;
  return callMember(interp, *method, object, rest);
}

} // namespace tirx::eval
