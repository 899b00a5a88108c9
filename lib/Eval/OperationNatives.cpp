//===- OperationNatives.cpp - The builtins for operations and types -------===//
//
// docs/builtins.md describes each.
//
//===----------------------------------------------------------------------===//

#include "Arithmetic.h"
#include "Jumps.h"
#include "Natives.h"

#include "mlir/AsmParser/AsmParser.h"

namespace tirx::eval {

using Args = ArrayRef<Value>;
using mlir::NamedAttribute;

static Value argumentOrNone(Args args, size_t position) {
  return position < args.size() ? args[position] : Value();
}

/// Gives null for a value that leaves the attribute out.
static mlir::Attribute toAttribute(Interpreter &interp, Value value) {
  mlir::Builder builder(&interp.context);
  if (auto *attribute = value.as<IRAttribute>())
    return attribute->value;
  if (value.is(Kind::None) || value.is(Kind::Bool))
    return isTrue(interp, value) ? builder.getUnitAttr() : mlir::Attribute();
  if (value.is(Kind::String))
    return builder.getStringAttr(textOf(interp, value));
  if (value.as<Sequence>())
    return builder.getDenseI64ArrayAttr(toIndices(interp, value));
  int64_t integer = toIndex(interp, value);
  if (!llvm::isInt<32>(integer))
    interp.raise("OverflowError", Twine(integer) + " does not fit in 32 bits");
  return builder.getI32IntegerAttr(static_cast<int32_t>(integer));
}

SmallVector<NamedAttribute> toAttributes(Interpreter &interp, Value dict) {
  SmallVector<NamedAttribute> attributes;
  if (dict.is(Kind::None))
    return attributes;
  for (Value key : collect(interp, dict)) {
    StringRef name = textOf(interp, key);
    if (name.empty())
      interp.raise("ValueError", "an attribute needs a name");
    if (auto value = toAttribute(interp, getItem(interp, dict, key)))
      attributes.emplace_back(name, value);
  }
  return attributes;
}

namespace {

/// What the first three arguments of `op` and `build` describe.
struct Description {
  Description(Interpreter &interp, Args args)
      : name(textOf(interp, args[0])),
        attributes(toAttributes(interp, argumentOrNone(args, 2))) {
    auto known = mlir::RegisteredOperationName::lookup(name, &interp.context);
    if (!known)
      interp.raise("ValueError", "there is no operation `" + name + "`");
    SmallVector<int32_t> segments;
    for (Value entry : collect(interp, args[1])) {
      Values group;
      if (auto *sequence = entry.as<Sequence>())
        group = sequence->items;
      else if (!entry.is(Kind::None))
        group = {entry};
      for (Value operand : group)
        operands.push_back(toTree(interp, operand));
      segments.push_back(static_cast<int32_t>(group.size()));
    }
    if (known->hasTrait<mlir::OpTrait::AttrSizedOperandSegments>())
      attributes.emplace_back(
          "operandSegmentSizes",
          mlir::DenseI32ArrayAttr::get(&interp.context, segments));
  }

  StringRef name;
  SmallVector<NamedAttribute> attributes;
  SmallVector<Tree *> operands;
};

} // namespace

static Value makeOperationTree(Interpreter &interp, Args args) {
  Description description(interp, args);
  Value result = argumentOrNone(args, 3);
  mlir::Type dtype = result.is(Kind::None) ? nullptr : toDType(interp, result);
  StringRef effect = dtype ? "pure" : "writes";
  if (!argumentOrNone(args, 4).is(Kind::None))
    effect = textOf(interp, args[4]);

  Tree *tree = makeOperation(interp, description.name, dtype,
                             description.operands, description.attributes);
  if (effect == "writes") {
    tree->effect = Effect::Writes;
    interp.kernel().effects.push_back(tree);
  } else if (effect == "reads") {
    tree->effect = std::max(tree->effect, Effect::Reads);
  } else if (effect != "pure") {
    interp.raise("ValueError", "`" + effect + "` is not an effect");
  }
  if (effect != "pure" && dtype && interp.currentKernel)
    interp.currentKernel->readings.stamp(tree);
  return tree;
}

static SmallVector<mlir::Type> toDTypes(Interpreter &interp, Value list) {
  return llvm::map_to_vector(collect(interp, list),
                             [&](Value item) { return toDType(interp, item); });
}

static Values toTrees(Interpreter &interp, mlir::ValueRange values,
                      ArrayRef<mlir::Type> dtypes) {
  Values trees;
  for (auto [value, dtype] : llvm::zip(values, dtypes))
    trees.push_back(makeEmitted(interp, value, dtype));
  return trees;
}

static void fillRegion(Interpreter &interp, mlir::Region &region,
                       ArrayRef<mlir::Type> dtypes, Value body) {
  KernelBuilder &kernel = interp.kernel();
  mlir::OpBuilder::InsertionGuard guard(kernel.builder);
  mlir::Block &block = region.emplaceBlock();
  for (mlir::Type dtype : dtypes)
    block.addArgument(withoutSign(dtype), interp.location());
  kernel.enter(&block);
  JumpWatch watch(kernel);
  RunTimeBlock repeated(interp.changes, /*isLoop=*/true);
  Value result =
      callWith(interp, body, toTrees(interp, block.getArguments(), dtypes));
  kernel.readings.checkNextIteration();
  if (watch.sawJump())
    interp.fail("this kind of loop cannot be left with `break` or `return`");
  if (result.is(Kind::None))
    return;
  SmallVector<mlir::Value> yielded;
  for (Value item :
       result.as<Sequence>() ? collect(interp, result) : Values{result})
    yielded.push_back(kernel.emit(toValueTree(interp, item)));
  YieldOp::create(kernel.builder, interp.location(), yielded);
}

static Value buildOperation(Interpreter &interp, Args args) {
  KernelBuilder &kernel = interp.kernel();
  Description description(interp, args);
  mlir::OperationState state(interp.location(), description.name);
  for (Tree *operand : description.operands)
    state.addOperands(kernel.emit(toValueTree(interp, operand)));
  state.addAttributes(description.attributes);
  SmallVector<mlir::Type> dtypes = toDTypes(interp, args[3]);
  state.addTypes(llvm::map_to_vector(dtypes, withoutSign));
  Value body = argumentOrNone(args, 5);
  if (!body.is(Kind::None))
    state.addRegion();
  mlir::Operation *op = kernel.create(state);
  if (!body.is(Kind::None))
    fillRegion(interp, op->getRegion(0), toDTypes(interp, args[4]), body);
  kernel.readings.noteOperation(op);
  return interp.makeList(toTrees(interp, op->getResults(), dtypes));
}

static Value buildLoop(Interpreter &interp, Args args) {
  emitFor(interp.kernel(), args[0], args[1], args[2],
          toAttributes(interp, args[3]),
          [&](Tree *index) { callWith(interp, args[4], Value(index)); });
  return {};
}

static Value setKernelAttribute(Interpreter &interp, Args args) {
  KernelOp kernel = *interp.kernel().kernel.op;
  StringRef name = textOf(interp, args[0]);
  mlir::Attribute value = toAttribute(interp, args[1]);
  if (!name.contains('.') && !kernel->getInherentAttr(name))
    interp.raise("ValueError", "a kernel has no attribute `" + name + "`");
  if (value)
    kernel->setAttr(name, value);
  return {};
}

/// Gives a copy of a finished kernel with more attributes.
static Value withAttributes(Interpreter &interp, Args args) {
  auto *kernel = args[0].as<Kernel>();
  if (!kernel || kernel->isTemplate)
    interp.raise("TypeError", "`specialize` a `@T.jit` function first");
  if (kernel->error)
    return kernel;
  auto *copy = interp.make<Kernel>(kernel->function);
  copy->warnings = kernel->warnings;
  copy->attributes = kernel->attributes;
  copy->op = kernel->op->clone();
  for (NamedAttribute attribute : toAttributes(interp, args[1]))
    (*copy->op)->setAttr(attribute.getName(), attribute.getValue());
  return copy;
}

static Value wrap(Interpreter &interp, mlir::Type type) {
  return interp.make<IRAttribute>(mlir::TypeAttr::get(type));
}

/// Gives what `make` gives, and raises the error that it reports.
template <typename Make> static auto orRaise(Interpreter &interp, Make make) {
  std::string message;
  mlir::ScopedDiagnosticHandler handler(
      &interp.context,
      [&](mlir::Diagnostic &diagnostic) { message = diagnostic.str(); });
  auto result = make();
  if (!result)
    interp.raise("ValueError", message);
  return result;
}

static Value parseAttribute(Interpreter &interp, Args args) {
  StringRef text = textOf(interp, args[0]);
  return interp.make<IRAttribute>(orRaise(
      interp, [&] { return mlir::parseAttribute(text, &interp.context); }));
}

static Value parseType(Interpreter &interp, Args args) {
  StringRef text = textOf(interp, args[0]);
  return wrap(interp, withSign(orRaise(interp, [&] {
                return mlir::parseType(text, &interp.context);
              })));
}

template <typename Enum>
static Enum toEnum(Interpreter &interp, Value value, StringRef what) {
  StringRef text = textOf(interp, value);
  if (std::optional<Enum> result = symbolizeEnum<Enum>(text))
    return *result;
  interp.raise("ValueError", "`" + text + "` is not a " + what);
}

static Space toSpace(Interpreter &interp, Value value) {
  return toEnum<Space>(interp, value, "memory space");
}

static Value findEnumCase(Interpreter &interp, Args args) {
  StringRef name = textOf(interp, args[0]);
  auto number = [](auto value) {
    return Value::ofInt(static_cast<int64_t>(value));
  };
  if (name == "Space")
    return number(toSpace(interp, args[1]));
  if (name == "Scope")
    return number(toEnum<tirx::Scope>(interp, args[1], "scope"));
  if (name == "IdKind")
    return number(toEnum<IdKind>(interp, args[1], "kind of id"));
  if (name == "FenceKind")
    return number(toEnum<FenceKind>(interp, args[1], "kind of fence"));
  interp.raise("ValueError", "the dialect has no enum `" + name + "`");
}

static Value findSpace(Interpreter &interp, Args args) {
  if (auto pointer = llvm::dyn_cast_if_present<mlir::LLVM::LLVMPointerType>(
          toTree(interp, args[0])->dtype))
    if (auto space = symbolizeSpace(pointer.getAddressSpace()))
      return interp.makeString(stringifySpace(*space));
  interp.raise("TypeError",
               "expected a pointer, found " + describe(interp, args[0]));
}

static SmallVector<int64_t> toShape(Interpreter &interp, Value list) {
  return llvm::map_to_vector(collect(interp, list), [&](Value item) {
    if (item.is(Kind::None))
      return mlir::ShapedType::kDynamic;
    int64_t extent = toIndex(interp, item);
    if (extent < 0)
      interp.raise("ValueError", "an extent cannot be " + Twine(extent));
    return extent;
  });
}

static Value makeBufferType(Interpreter &interp, Args args) {
  SmallVector<int64_t> shape = toShape(interp, args[0]);
  mlir::Type element = withoutSign(toDType(interp, args[1]));
  Space space = toSpace(interp, args[2]);
  LayoutAttr layout;
  if (!args[3].is(Kind::None))
    layout = LayoutAttr::get(&interp.context, toLayout(interp, args[3]));
  return wrap(interp, orRaise(interp, [&] {
                return BufferType::getChecked(
                    [&] { return mlir::emitError(interp.location()); },
                    &interp.context, ArrayRef(shape), element, space, layout);
              }));
}

static Value buildAtKernelStart(Interpreter &interp, Args args) {
  KernelBuilder &kernel = interp.kernel();
  mlir::OpBuilder::InsertionGuard guard(kernel.builder);
  kernel.builder.setInsertionPointToStart(kernel.kernel.op->getBody());
  return callWith(interp, args[0], {});
}

ArrayRef<NativeFunction> operationNatives() {
  static const std::vector<NativeFunction> table = {
      {"op", 2, 5, makeOperationTree},
      {"build", 4, 6, buildOperation},
      {"loop", 5, 5, buildLoop},
      {"at_kernel_start", 1, 1, buildAtKernelStart},
      {"kernel_attribute", 2, 2, setKernelAttribute},
      {"with_attributes", 2, 2, withAttributes},
      {"attribute", 1, 1, parseAttribute},
      {"ir_type", 1, 1, parseType},
      {"enum", 2, 2, findEnumCase},
      {"space_of", 1, 1, findSpace},
      {"buffer_type", 4, 4, makeBufferType},
      {"region_type", 1, 1,
       [](Interpreter &interp, Args args) {
         return wrap(interp, RegionType::get(&interp.context,
                                             toShape(interp, args[0])));
       }},
      {"pointer_type", 1, 1, [](Interpreter &interp, Args args) {
         return wrap(interp, withSign(getAddressType(
                                 &interp.context, toSpace(interp, args[0]))));
       }}};
  return table;
}

} // namespace tirx::eval
