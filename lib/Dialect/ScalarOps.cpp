//===- ScalarOps.cpp - Arithmetic that `arith` lacks ----------------------===//

#include "tirx/Dialect/Ops.h"

using namespace mlir;
using namespace tirx;

OpFoldResult FloorModOp::fold(FoldAdaptor adaptor) {
  auto rhs = dyn_cast_if_present<IntegerAttr>(adaptor.getRhs());
  if (!rhs || rhs.getValue().isZero())
    return {};
  if (rhs.getValue().isOne())
    return IntegerAttr::get(getType(), 0);
  auto lhs = dyn_cast_if_present<IntegerAttr>(adaptor.getLhs());
  if (!lhs)
    return {};
  APInt remainder = lhs.getValue().srem(rhs.getValue());
  if (!remainder.isZero() &&
      remainder.isNegative() != rhs.getValue().isNegative())
    remainder += rhs.getValue();
  return IntegerAttr::get(getType(), remainder);
}

LogicalResult RoundedOp::verify() {
  if (!llvm::is_contained({"rn", "rz", "rm", "rp"}, getRounding()))
    return mlir::emitError(getLoc())
           << "unknown rounding mode `" << getRounding()
           << "`; the modes are `rn`, `rz`, `rm` and `rp`";
  if (!getElementTypeOrSelf(getType()).isF32())
    return mlir::emitError(getLoc()) << "only float32 takes a rounding mode";
  if (!llvm::is_contained({"add", "sub", "mul", "fma"}, getKind()) ||
      getInputs().size() != (getKind() == "fma" ? 3 : 2))
    return emitOpError("is `add`, `sub` or `mul` of two, or `fma` of three");
  return success();
}

void InlinePtxOp::build(OpBuilder &builder, OperationState &state,
                        TypeRange outputs, const Twine &text,
                        ValueRange inputs) {
  state.addTypes(outputs);
  state.addOperands(inputs);
  state.getOrAddProperties<Properties>().text = builder.getStringAttr(text);
}

void InlinePtxOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (getPure())
    return;
  effects.emplace_back(MemoryEffects::Read::get());
  effects.emplace_back(MemoryEffects::Write::get());
}

static bool fitsRegister(Type type) {
  if (isa<LLVM::LLVMPointerType>(type))
    return true;
  if (!getElementTypeOrSelf(type).isSignlessIntOrFloat())
    return false;
  unsigned bits = getStorageBits(type);
  return llvm::isPowerOf2_32(bits) && bits >= 8 && bits <= 128;
}

LogicalResult InlinePtxOp::verify() {
  if (!llvm::all_of(getOperandTypes(), fitsRegister) ||
      !llvm::all_of(getResultTypes(), fitsRegister))
    return mlir::emitError(getLoc())
           << "each operand of inline PTX must fit one register";
  unsigned count = getNumResults() + getNumOperands();
  for (StringRef rest = getText(); rest.contains('$');) {
    rest = rest.split('$').second;
    unsigned index = 0;
    if (!rest.consume_front("$") &&
        (rest.consumeInteger(10, index) || index >= count))
      return mlir::emitError(getLoc())
             << "a `$` in inline PTX must be doubled, or followed by the "
                "number of one of its "
             << count << " operands";
  }
  if (getTied() > std::min(getNumResults(), getNumOperands()) ||
      llvm::any_of(getImmediates(), [&](int32_t index) {
        return static_cast<unsigned>(index) >= getNumOperands();
      }))
    return emitOpError("names an input that it does not have");
  return success();
}
