//===- StagingNatives.cpp - The builtins for trees and kernels ------------===//
//
// docs/builtins.md describes each.
//
//===----------------------------------------------------------------------===//

#include "Arithmetic.h"
#include "Execute.h"
#include "KernelBuilder.h"
#include "Natives.h"

#include "mlir/IR/TypeUtilities.h"

namespace tirx::eval {

using Args = ArrayRef<Value>;

static Value markInline(Interpreter &interp, Args args) {
  auto *copy = interp.make<Function>(*demandDefinition(interp, args[0]));
  copy->isInline = true;
  return copy;
}

static Value markTvmTirx(Interpreter &interp, Args args) {
  auto *copy = interp.make<Function>(*demandDefinition(interp, args[0]));
  copy->isTvmTirx = true;
  return copy;
}

static Value markJit(Interpreter &interp, Args args) {
  auto *kernel = interp.make<Kernel>(demandDefinition(interp, args[0]));
  kernel->isTemplate = true;
  return kernel;
}

/// `specialize(kernel, values)` takes a dict.
static Value specializeWith(Interpreter &interp, Args args) {
  auto *kernel = args[0].as<Kernel>();
  if (!kernel)
    interp.raise("TypeError", "only a `@T.jit` function can be specialized");
  Arguments values;
  for (Value name : collect(interp, args[1]))
    values.keywords.emplace_back(textOf(interp, name),
                                 getItem(interp, args[1], name));
  return specialize(interp, kernel, values);
}

static Value describeDType(Interpreter &interp, Args args) {
  mlir::Type dtype = toDType(interp, args[0]);
  mlir::Type element = mlir::getElementTypeOrSelf(dtype);
  StringRef kind = "float";
  if (!isNumeric(dtype))
    kind = "handle";
  else if (element.isInteger(1))
    kind = "bool";
  else if (element.isInteger())
    kind = element.isUnsignedInteger() ? "uint" : "int";
  auto vector = llvm::dyn_cast<mlir::VectorType>(dtype);
  return interp.makeTuple(
      {interp.makeString(dtypeName(dtype)), interp.makeString(kind),
       Value::ofInt(isNumeric(dtype) ? element.getIntOrFloatBitWidth() : 64),
       Value::ofInt(vector ? vector.getNumElements() : 1)});
}

template <auto find> static Value findConstant(Interpreter &interp, Args args) {
  Value value = asNumberIfIndex(interp, args[0]);
  if (value.isSmallInt())
    return Value::ofInt(value.smallInt());
  if (auto *tree = value.as<Tree>())
    if (auto constant = find(interp, tree))
      return Value::ofInt(*constant);
  return value.is(Kind::BigInt) ? value : Value();
}

static Value emitNow(Interpreter &interp, Args args) {
  Tree *tree = toTree(interp, args[0]);
  if (tree->dtype)
    return interp.kernel().snapshot(tree);
  interp.kernel().emit(tree);
  return {};
}

static Value makeVariable(Interpreter &interp, Args args) {
  mlir::Type dtype = toDType(interp, args[0]);
  bool hasValue = args.size() > 1 && !args[1].is(Kind::None);
  return interp.kernel().makeScalar(
      dtype, hasValue ? stageStoreCast(interp, args[1], dtype) : nullptr);
}

static Value store(Interpreter &interp, Args args) {
  Tree *scalar = toTree(interp, args[0]);
  if (scalar->store.is(Kind::None))
    interp.raise("TypeError", "expected a mutable scalar, found " +
                                  describe(interp, args[0]));
  interp.kernel().readings.store(scalar, args[1]);
  return {};
}

static Value reload(Interpreter &interp, Args args) {
  llvm::SetVector<Tree *> nodes;
  if (auto *tree = args[0].as<Tree>())
    nodes.insert(tree);
  for (size_t next = 0; next < nodes.size(); ++next) {
    interp.chargeSteps();
    if (nodes[next]->name == LoadOp::getOperationName())
      Readings::useAsPlace(nodes[next]);
    else
      nodes.insert_range(nodes[next]->operands);
  }
  return args[0];
}

static Value setWatched(Interpreter &interp, Args args) {
  auto *instance = args[0].as<Instance>();
  if (!instance)
    interp.raise("TypeError",
                 "expected an instance, found " + describe(interp, args[0]));
  StringRef name = textOf(interp, args[1]);
  interp.changes.changeWatchedAttribute(instance->age, name);
  instance->fields.set(name, args[2]);
  return {};
}

static Value addressOfVariable(Interpreter &interp, Args args) {
  auto *tree = args[0].as<Tree>();
  if (!tree || tree->name != GetOp::getOperationName())
    return {};
  Readings::useAsPlace(tree);
  return makeOperation(interp, VarAddressOp::getOperationName(),
                       parseDType(interp.context, "handle"), tree->operands);
}

static Value makeSymbol(Interpreter &interp, Args args) {
  mlir::Type dtype = toDType(interp, args[0]);
  if (!dtype.isSignedInteger(32) && !dtype.isSignedInteger(64))
    interp.raise("TypeError", "a dynamic extent must be `int32` or `int64`");
  Tree *symbol = makeTree(interp, Tree::Form::Symbol, dtype);
  symbol->isUnnamed = true;
  if (args.size() > 1 && !args[1].is(Kind::None))
    nameSymbol(interp, symbol, textOf(interp, args[1]));
  return symbol;
}

static Value describeTarget(Interpreter &interp, Args) {
  const Arch &arch = *Arch::lookup(interp.request.arch);
  Values features;
  for (StringRef feature : arch.features)
    features.push_back(interp.makeString(feature));
  return interp.makeTuple(
      {interp.makeString(arch.name), interp.makeTuple(features)});
}

static Value copyVariable(Interpreter &interp, Args args) {
  Tree *variable = variableOf(args[0]);
  if (!variable || args[0].isMeta())
    return args[0];
  return args[0].is(Kind::Tree)
             ? interp.kernel().makeScalar(variable->dtype, variable)
             : keep(interp, args[0]);
}

static Value pick(Interpreter &interp, Args args) {
  Values values = collect(interp, args[0]);
  size_t combinations = values.size();
  for (const Choice &earlier : interp.choices)
    combinations *= earlier.count;
  if (combinations > limits::combinations)
    interp.fail("the calls of `T.choice` so far give " + Twine(combinations) +
                " combinations, and the limit is " +
                Twine(limits::combinations));
  size_t call = interp.choices.size();
  size_t picked = call < interp.picks.size() ? interp.picks[call] : 0;
  if (picked >= values.size())
    interp.fail("`--pick` asks for value " + Twine(picked) + ", but these " +
                Twine(values.size()) + " are numbered from 0");
  interp.choices.push_back({interp.location(), picked, values.size(),
                            toRepr(interp, values[picked])});
  return values[picked].withMeta(true);
}

/// Wraps a conversion as the builtin `name(value, dtype)`.
template <Tree *(*Convert)(Interpreter &, Value, mlir::Type)>
static Value convert(Interpreter &interp, Args args) {
  return Convert(interp, args[0], toDType(interp, args[1]));
}

ArrayRef<NativeFunction> stagingNatives() {
  static const std::vector<NativeFunction> table = {
      {"inline", 1, 1, markInline},
      {"in_tvm_tirx_edition", 1, 1, markTvmTirx},
      {"jit", 1, 1, markJit},
      {"specialize", 2, 2, specializeWith},
      {"dtype_info", 1, 1, describeDType},
      {"constant_value", 1, 1, findConstant<constantValue>},
      {"demand_constant", 1, 1, findConstant<demandConstant>},
      {"emit", 1, 1, emitNow},
      {"variable", 1, 2, makeVariable},
      {"store", 2, 2, store},
      {"variable_address", 1, 1, addressOfVariable},
      {"set_watched", 3, 3, setWatched},
      {"reload", 1, 1, reload},
      {"copy_variable", 1, 1, copyVariable},
      {"symbol", 1, 2, makeSymbol},
      {"pick", 1, 1, pick},
      {"target", 0, 0, describeTarget},
      {"cast", 2, 2, convert<stageCast>},
      {"store_cast", 2, 2, convert<stageStoreCast>},
      {"reinterpret", 2, 2, convert<stageReinterpret>},
      {"prim_func", 1, 1,
       [](Interpreter &interp, Args args) -> Value {
         return buildKernel(interp, demandDefinition(interp, args[0]),
                            Namespace());
       }},
      {"meta_var", 1, 1,
       [](Interpreter &, Args args) { return args[0].withMeta(true); }},
      {"is_tree", 1, 1,
       [](Interpreter &, Args args) {
         return Value::ofBool(args[0].is(Kind::Tree));
       }},
      {"symbol_in", 1, 1,
       [](Interpreter &interp, Args args) -> Value {
         llvm::SetVector<Tree *> trees;
         trees.insert(toTree(interp, args[0]));
         for (size_t next = 0; next < trees.size(); ++next) {
           Tree *tree = trees[next];
           if (tree->form == Tree::Form::Symbol)
             return interp.makeString(tree->name);
           trees.insert_range(tree->operands);
         }
         return {};
       }},
      {"dtype_of", 1, 1,
       [](Interpreter &interp, Args args) {
         return interp.makeString(dtypeName(toTree(interp, args[0])->dtype));
       }},
      {"promote", 2, 2,
       [](Interpreter &interp, Args args) -> Value {
         auto [lhs, rhs] = promote(interp, args[0], args[1]);
         return interp.makeTuple({lhs, rhs});
       }},
      {"promote_exactly", 2, 2,
       [](Interpreter &interp, Args args) -> Value {
         auto [lhs, rhs] = promoteExactly(interp, args[0], args[1]);
         return interp.makeTuple({lhs, rhs});
       }},
      {"condition", 1, 1,
       [](Interpreter &interp, Args args) -> Value {
         return toCondition(interp, args[0]);
       }},
      {"choose", 3, 3,
       [](Interpreter &interp, Args args) -> Value {
         return makeChoice(interp, toCondition(interp, args[0]), args[1],
                           args[2]);
       }},
      {"assignable", 2, 2,
       [](Interpreter &interp, Args args) -> Value {
         Tree *tree = toTree(interp, args[0]);
         tree->store = args[1];
         tree->reading = nullptr;
         return tree;
       }},
      {"fresh", 1, 1,
       [](Interpreter &interp, Args args) -> Value {
         Tree *tree = toTree(interp, args[0]);
         tree->isUnnamed = true;
         return tree;
       }},
      {"require", 2, 2,
       [](Interpreter &interp, Args args) {
         require(interp, args[0], textOf(interp, args[1]));
         return Value();
       }},
      {"kernel_state", 0, 0,
       [](Interpreter &interp, Args) -> Value {
         return interp.kernel().state;
       }},
      {"at_kernel_end", 1, 1, [](Interpreter &interp, Args args) {
         interp.kernel().finalizers.push_back(args[0]);
         return Value();
       }}};
  return table;
}

} // namespace tirx::eval
