//===- Tree.cpp - Making trees, and the names of dtypes -------------------===//

#include "Tree.h"

#include "Operations.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/TypeUtilities.h"

namespace tirx::eval {

using mlir::IntegerType;
using mlir::Type;

Tree *makeTree(Interpreter &interp, Tree::Form form, Type dtype,
               ArrayRef<Tree *> operands) {
  auto *tree = interp.make<Tree>(form, dtype, interp.location());
  tree->operands.assign(operands);
  for (Tree *operand : operands) {
    if (!operand->dtype)
      interp.raise("TypeError", "an intrinsic without a value is used as one");
    tree->effect = std::max(tree->effect, operand->effect);
    tree->mayTrap |= operand->mayTrap;
  }
  return tree;
}

Tree *makeOperation(Interpreter &interp, StringRef name, Type dtype,
                    ArrayRef<Tree *> operands,
                    ArrayRef<mlir::NamedAttribute> attributes) {
  Tree *tree = makeTree(interp, Tree::Form::Operation, dtype, operands);
  tree->name = name;
  tree->attributes = mlir::DictionaryAttr::get(&interp.context, attributes);
  return tree;
}

Tree *makeEmitted(Interpreter &interp, mlir::Value value, Type dtype) {
  Tree *tree = makeTree(interp, Tree::Form::Emitted, dtype);
  tree->value = value;
  return tree;
}

void nameSymbol(Interpreter &interp, Tree *symbol, StringRef name) {
  auto isTaken = [&](StringRef text) {
    return interp.symbolNames.contains(text) ||
           llvm::any_of(interp.request.dynamicExtents, [&](const auto &extent) {
             return extent.name == text;
           });
  };
  std::string unique = name.str();
  for (unsigned i = 2; isTaken(unique); ++i) {
    interp.chargeSteps();
    unique = (name + "_" + Twine(i)).str();
  }
  symbol->name = interp.symbolNames.insert(unique).first->getKey();
}

static SmallVector<std::pair<StringRef, Type>, 24>
scalarDTypes(mlir::MLIRContext *context) {
  auto integer = [&](unsigned width, bool isSigned) {
    return IntegerType::get(
        context, width, isSigned ? IntegerType::Signed : IntegerType::Unsigned);
  };
  return {{"bool", IntegerType::get(context, 1)},
          {"int8", integer(8, true)},
          {"int16", integer(16, true)},
          {"int32", integer(32, true)},
          {"int64", integer(64, true)},
          {"uint8", integer(8, false)},
          {"uint16", integer(16, false)},
          {"uint32", integer(32, false)},
          {"uint64", integer(64, false)},
          {"float16", mlir::Float16Type::get(context)},
          {"float32", mlir::Float32Type::get(context)},
          {"float64", mlir::Float64Type::get(context)},
          {"bfloat16", mlir::BFloat16Type::get(context)},
          {"float8_e4m3fn", mlir::Float8E4M3FNType::get(context)},
          {"float8_e5m2", mlir::Float8E5M2Type::get(context)},
          {"float8_e8m0fnu", mlir::Float8E8M0FNUType::get(context)},
          {"float6_e2m3fn", mlir::Float6E2M3FNType::get(context)},
          {"float6_e3m2fn", mlir::Float6E3M2FNType::get(context)},
          {"float4_e2m1fn", mlir::Float4E2M1FNType::get(context)}};
}

Type parseDType(mlir::MLIRContext &context, StringRef name) {
  if (name == "handle")
    return mlir::LLVM::LLVMPointerType::get(&context);
  // It has no arithmetic, and only fills a register of 128 bits.
  if (name == "uint128")
    name = "uint64x2";
  for (auto [scalarName, type] : scalarDTypes(&context)) {
    StringRef rest = name;
    if (!rest.consume_front(scalarName))
      continue;
    if (rest.empty())
      return type;
    unsigned lanes = 0;
    if (rest.consume_front("x") && !rest.getAsInteger(10, lanes) &&
        lanes >= 2 && lanes <= 64)
      return mlir::VectorType::get(lanes, type);
  }
  return {};
}

std::string dtypeName(Type dtype) {
  if (!dtype)
    return "void";
  if (auto vector = llvm::dyn_cast<mlir::VectorType>(dtype))
    return dtypeName(vector.getElementType()) + "x" +
           std::to_string(vector.getNumElements());
  for (auto [name, type] : scalarDTypes(dtype.getContext()))
    if (type == dtype)
      return name.str();
  if (llvm::isa<mlir::LLVM::LLVMPointerType>(dtype))
    return "handle";
  std::string text;
  llvm::raw_string_ostream(text) << dtype;
  return text;
}

Type toDType(Interpreter &interp, Value value) {
  if (auto *attribute = value.as<IRAttribute>())
    if (auto type = llvm::dyn_cast<mlir::TypeAttr>(attribute->value))
      return type.getValue();
  std::string name = toStr(interp, value);
  if (Type dtype = parseDType(interp.context, name))
    return dtype;
  SmallVector<StringRef> names(
      llvm::make_first_range(scalarDTypes(&interp.context)));
  interp.raise("ValueError",
               "`" + name + "` is not a dtype" + suggest(name, names));
}

static Type withSignedness(Type type,
                           IntegerType::SignednessSemantics signedness) {
  if (auto vector = llvm::dyn_cast<mlir::VectorType>(type))
    return vector.clone(withSignedness(vector.getElementType(), signedness));
  auto integer = llvm::dyn_cast<IntegerType>(type);
  if (!integer || integer.getWidth() == 1)
    return type;
  return IntegerType::get(type.getContext(), integer.getWidth(), signedness);
}

Type withoutSign(Type dtype) {
  return withSignedness(dtype, IntegerType::Signless);
}

Type withSign(Type type) { return withSignedness(type, IntegerType::Signed); }

bool isNumeric(Type dtype) {
  if (auto vector = llvm::dyn_cast_if_present<mlir::VectorType>(dtype))
    dtype = vector.getElementType();
  return dtype && dtype.isIntOrFloat();
}

} // namespace tirx::eval
