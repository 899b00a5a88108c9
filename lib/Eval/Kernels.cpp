//===- Kernels.cpp - From a function to a kernel --------------------------===//

#include "Arithmetic.h"
#include "Execute.h"
#include "KernelBuilder.h"

namespace tirx::eval {

using syntax::Parameter;
using syntax::ParameterKind;

Function *demandDefinition(Interpreter &interp, Value value) {
  auto *function = value.as<Function>();
  if (!function || !function->definition)
    interp.raise("TypeError", "this decorator needs a function made by `def`, "
                              "found " +
                                  describe(interp, value));
  return function;
}

static void bindParameters(Interpreter &interp, Function *function,
                           Namespace &constants) {
  for (auto [name, value] : constants.entries())
    bindName(interp, name, value);
  for (const Parameter &parameter : function->parameters)
    interp.kernel().parameterNames.insert(parameter.name.text);
  int64_t position = 0;
  for (auto [parameter, fallback] :
       llvm::zip(function->parameters, function->defaults)) {
    StringRef name = parameter.name.text;
    if (constants.find(name))
      continue;
    interp.blame(parameter.name.range);
    if (parameter.kind == ParameterKind::VarPositional ||
        parameter.kind == ParameterKind::VarKeyword)
      interp.fail("a kernel cannot take a variable number of arguments");
    if (!parameter.annotation)
      interp.fail("the parameter `" + name +
                  "` needs a type, such as `T.Buffer((n,), \"float32\")` or "
                  "`T.int32`");
    Value annotation = evaluate(interp, *parameter.annotation);
    interp.blame(parameter.annotation->range);
    if (findAttribute(interp, annotation, "__constexpr__"))
      interp.fail("a `T.constexpr` parameter needs `@T.jit`");
    if (fallback)
      interp.fail("only a `T.constexpr` parameter can have a default");
    auto value =
        callSpecial(interp, annotation, "__parameter__",
                    {interp.makeString(name), Value::ofInt(position++)});
    if (!value)
      interp.fail("expected `T.Buffer(...)`, `T.handle` or a dtype such as "
                  "`T.int32`, found " +
                  describe(interp, annotation));
    bindName(interp, name, *value);
    nameStorage(interp, *value, name);
  }
}

static void buildBody(Interpreter &interp, Kernel &kernel,
                      llvm::function_ref<void()> body) {
  Function *function = kernel.function;
  ActiveFrame frame(interp, function->module, function,
                    interp.makeScope(function->closure));
  // What called the factory is no part of the kernel's locations.
  frame.caller = nullptr;
  llvm::SMRange name = function->definition->name.range;
  interp.blame(name);

  mlir::OpBuilder detached(&interp.context);
  auto ones = detached.getDenseI64ArrayAttr({1, 1, 1});
  kernel.op = KernelOp::create(
      detached, interp.location(), detached.getStringAttr(function->name),
      detached.getStringAttr(interp.request.arch), ones, ones, nullptr);
  kernel.op->getBodyRegion().emplaceBlock();
  KernelBuilder builder(interp, kernel);
  llvm::SaveAndRestore building(interp.currentKernel, &builder);

  body();
  interp.blame(name);
  // A finalizer may add another.
  while (!builder.finalizers.empty())
    for (Value finalizer : std::exchange(builder.finalizers, {}))
      callWith(interp, finalizer, {});
  for (Tree *effect : builder.effects)
    if (!effect->wasEmitted)
      throw Error{"",
                  "the effect of this call is lost, because compile-time code "
                  "only builds it; mark the helper `@T.inline`, or pass the "
                  "call to `T.evaluate`",
                  effect->location};
}

Kernel *buildKernel(Interpreter &interp, Function *function,
                    Namespace constants) {
  return buildKernel(interp, function, [&] {
    bindParameters(interp, function, constants);
    interp.frame->isScript = interp.frame->scope->isScriptFunction = true;
    execute(interp, function->definition->body);
  });
}

Kernel *buildKernel(Interpreter &interp, Function *function,
                    llvm::function_ref<void()> body) {
  if (interp.currentKernel)
    interp.fail("a kernel cannot be defined inside another; use `@T.inline`");
  auto *kernel = interp.make<Kernel>(function);
  std::swap(interp.warnings, kernel->warnings);
  size_t depth = interp.changes.depth();
  try {
    buildBody(interp, *kernel, body);
  } catch (Error &error) {
    kernel->error = std::move(error);
  }
  std::swap(interp.warnings, kernel->warnings);
  interp.changes.closeTo(depth);
  interp.changes.settle();
  // Past a limit, the next step would fail too and blame the wrong place.
  if (kernel->error && interp.isExhausted())
    throw Error(*kernel->error);
  return kernel;
}

SmallVector<size_t> findConstexprParameters(Interpreter &interp,
                                            Function *function) {
  ActiveFrame frame(interp, function->module, function, function->closure);
  SmallVector<size_t> positions;
  for (auto [position, parameter] : llvm::enumerate(function->parameters)) {
    // Other annotations may mention parameters that have no value yet.
    if (llvm::isa_and_present<syntax::NameExpr, syntax::AttributeExpr>(
            parameter.annotation) &&
        llvm::none_of(function->parameters,
                      [&](const Parameter &other) {
                        const auto *name = llvm::dyn_cast<syntax::NameExpr>(
                            parameter.annotation);
                        return name && name->name == other.name.text;
                      }) &&
        findAttribute(interp, evaluate(interp, *parameter.annotation),
                      "__constexpr__"))
      positions.push_back(position);
  }
  return positions;
}

/// Whether `name` is a parameter with the annotation `T.Optional(...)`.
static bool isOptional(Interpreter &interp, Function *function,
                       StringRef name) {
  ActiveFrame frame(interp, function->module, function, function->closure);
  return llvm::any_of(function->parameters, [&](const Parameter &parameter) {
    const auto *call =
        llvm::dyn_cast_if_present<syntax::CallExpr>(parameter.annotation);
    return parameter.name.text == name && call &&
           findAttribute(interp, evaluate(interp, *call->callee),
                         "__optional__");
  });
}

Kernel *specialize(Interpreter &interp, Kernel *jit, const Arguments &values) {
  Function *function = jit->function;
  if (!jit->isTemplate)
    interp.raise("TypeError", "only a `@T.jit` function can be specialized");
  Namespace constants;
  SmallVector<StringRef> names;
  SmallVector<size_t> positions = findConstexprParameters(interp, function);
  for (size_t position : positions) {
    names.push_back(function->parameters[position].name.text);
    if (auto fallback = function->defaults[position])
      constants.set(names.back(), *fallback);
  }
  for (auto [name, value] : llvm::zip(names, values.positional))
    constants.set(name, value);
  for (auto [name, value] : values.keywords) {
    if (isOptional(interp, function, name)) {
      if (!value.is(Kind::None))
        interp.raise("TypeError", "the optional parameter `" + name +
                                      "` can be given only `None`");
    } else if (!llvm::is_contained(names, name)) {
      interp.raise("TypeError", "`" + function->name +
                                    "` has no `T.constexpr` parameter `" +
                                    name + "`" + suggest(name, names));
    }
    constants.set(name, value);
  }
  for (StringRef name : names)
    if (!constants.find(name))
      interp.raise("TypeError",
                   "`" + function->name + "` needs a value for `" + name + "`");
  return buildKernel(interp, function, std::move(constants));
}

void require(Interpreter &interp, Value condition, StringRef message) {
  if (!condition.is(Kind::Tree)) {
    if (!isTrue(interp, condition))
      interp.raise("ValueError", message);
    return;
  }
  Tree *check = makeOperation(
      interp, RequireOp::getOperationName(), {}, toCondition(interp, condition),
      mlir::NamedAttribute("message",
                           mlir::StringAttr::get(&interp.context, message)));
  if (interp.currentKernel)
    interp.currentKernel->emit(check);
  else
    interp.launchChecks.push_back(check);
}

} // namespace tirx::eval
