//===- InlineAsm.cpp - From inline PTX to LLVM's inline assembly ----------===//

#include "InlineAsm.h"

#include "tirx/Dialect/Builder.h"

using namespace mlir;
using namespace tirx;

/// The type in which a value of `type` sits in its register.
static Type getRegisterType(Type type) {
  if (type.isInteger(1) || type.isF32() || type.isF64() ||
      isa<LLVM::LLVMPointerType>(type))
    return type;
  return IntegerType::get(type.getContext(),
                          std::max(getStorageBits(type), 16U));
}

static StringRef getConstraint(Type type) {
  if (auto pointer = dyn_cast<LLVM::LLVMPointerType>(type)) {
    auto space = static_cast<Space>(pointer.getAddressSpace());
    return space == Space::Generic || space == Space::Global ? "l" : "r";
  }
  if (isa<FloatType>(type))
    return type.isF32() ? "f" : "d";
  switch (type.getIntOrFloatBitWidth()) {
  case 1:
    return "b";
  case 16:
    return "h";
  case 32:
    return "r";
  case 64:
    return "l";
  default:
    return "q";
  }
}

static Value toRegister(tirx::Builder &builder, Value value) {
  Type type = getRegisterType(value.getType());
  if (type == value.getType() || getStorageBits(value.getType()) != 8)
    return builder.bitcast(value, type);
  return arith::ExtUIOp::create(builder, type,
                                builder.bitcast(value, builder.getI8Type()));
}

static Value fromRegister(tirx::Builder &builder, Value value, Type type) {
  if (type != value.getType() && getStorageBits(type) == 8)
    value = builder.resize(value, builder.getI8Type());
  return builder.bitcast(value, type);
}

static std::optional<std::string> spellImmediate(Value value) {
  Attribute constant;
  if (!matchPattern(value, m_Constant(&constant)))
    return std::nullopt;
  if (auto integer = dyn_cast<IntegerAttr>(constant))
    return llvm::toString(integer.getValue(), 10,
                          /*Signed=*/!integer.getType().isInteger(1));
  auto real = dyn_cast<FloatAttr>(constant);
  if (!real)
    return std::nullopt;
  APInt bits = real.getValue().bitcastToAPInt();
  const char *prefix = bits.getBitWidth() == 64   ? "0d"
                       : bits.getBitWidth() == 32 ? "0f"
                                                  : "0x";
  return prefix + llvm::utohexstr(bits.getZExtValue(), /*LowerCase=*/false,
                                  bits.getBitWidth() / 4);
}

/// Replaces each `$N` with `spellings[N]`.
static std::string substitute(StringRef text, ArrayRef<std::string> spellings) {
  std::string result;
  for (size_t dollar; (dollar = text.find('$')) != StringRef::npos;) {
    result += text.take_front(dollar);
    text = text.drop_front(dollar + 1);
    unsigned index = 0;
    if (text.consume_front("$"))
      result += "$$";
    else if (!text.consumeInteger(10, index))
      result += spellings[index];
  }
  return result + text.str();
}

LogicalResult tirx::convertToInlineAsm(InlinePtxOp op) {
  Builder builder(op);
  SmallVector<Type> types =
      llvm::map_to_vector(op.getResultTypes(), getRegisterType);
  SmallVector<std::string> constraints;
  SmallVector<std::string> spellings;
  auto addRegister = [&](std::string constraint) {
    spellings.push_back("$" + std::to_string(constraints.size()));
    constraints.push_back(std::move(constraint));
  };
  for (Type type : types)
    addRegister(("=" + getConstraint(type)).str());

  SmallVector<Value> operands;
  for (auto [index, input] : llvm::enumerate(op.getInputs())) {
    if (llvm::is_contained(op.getImmediates(), static_cast<int32_t>(index))) {
      std::optional<std::string> immediate = spellImmediate(input);
      if (!immediate)
        return builder.emitError()
               << "operand `$" << types.size() + index << "` of `"
               << op.getText() << "` must be a compile-time constant";
      spellings.push_back(*immediate);
      continue;
    }
    operands.push_back(toRegister(builder, input));
    bool isTied = index < op.getTied();
    if (isTied &&
        getConstraint(operands.back().getType()) != getConstraint(types[index]))
      return builder.emitError() << "input " << index
                                 << " of inline PTX shares its register with a "
                                    "result of another type";
    addRegister(isTied ? std::to_string(index)
                       : getConstraint(operands.back().getType()).str());
  }
  // Text without an instruction only pins its registers.
  if (!op.getPure() && !op.getText().empty())
    constraints.emplace_back("~{memory}");

  Type resultType = types.size() == 1 ? types.front() : Type();
  if (types.size() > 1)
    resultType = LLVM::LLVMStructType::getLiteral(op.getContext(), types);
  auto assembly = LLVM::InlineAsmOp::create(
      builder, resultType, operands, substitute(op.getText(), spellings),
      llvm::join(constraints, ","), /*has_side_effects=*/!op.getPure(),
      /*is_align_stack=*/false, LLVM::TailCallKind::None, nullptr, nullptr);
  for (auto [index, result] : llvm::enumerate(op.getResults())) {
    Value value = assembly.getRes();
    if (types.size() > 1)
      value = LLVM::ExtractValueOp::create(builder, value, int64_t(index));
    result.replaceAllUsesWith(fromRegister(builder, value, result.getType()));
  }
  op.erase();
  return success();
}
