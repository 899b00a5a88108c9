//===- Gelu.cpp - GELU as one formula -------------------------------------===//
//
// With the normal distribution's tail Q(a) = (1 - erf(a / sqrt(2))) / 2,
//
//   x (1 + erf(x / sqrt(2))) / 2  =  max(x, 0) - |x| Q(|x|)
//
// and log2 Q is close to a polynomial. Nothing cancels on the right.
//
//===----------------------------------------------------------------------===//

#include "Prepare/Gelu.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/RegionUtils.h"

#include <numbers>

using namespace mlir;

namespace tirx::tile {

static bool isNumber(Value value, float number) {
  APFloat found(0.0F);
  return matchPattern(value, m_ConstantFloat(&found)) &&
         found.convertToFloat() == number;
}

/// The other operand of a binary `op`, if one is `number`.
static Value getBesides(Operation *op, float number) {
  for (unsigned side : {0, 1})
    if (isNumber(op->getOperand(side), number))
      return op->getOperand(1 - side);
  return nullptr;
}

/// The x of `x / sqrt(2)`, which may be written as a product.
static Value getUnscaled(Value value) {
  constexpr float root = std::numbers::sqrt2_v<float>;
  if (auto product = value.getDefiningOp<arith::MulFOp>())
    return getBesides(product, root / 2);
  auto quotient = value.getDefiningOp<arith::DivFOp>();
  return quotient && isNumber(quotient.getRhs(), root) ? quotient.getLhs()
                                                       : nullptr;
}

template <typename OpType> static OpType getOnlyUser(Operation *op) {
  return op->hasOneUse() ? dyn_cast<OpType>(*op->user_begin()) : nullptr;
}

std::optional<Gelu> Gelu::find(math::ErfOp erf) {
  auto sum = getOnlyUser<arith::AddFOp>(erf);
  if (!erf.getType().isF32() || !sum || !getBesides(sum, 1))
    return std::nullopt;
  Gelu gelu;
  gelu.x = getUnscaled(erf.getOperand());
  for (Operation *last = sum; auto next = getOnlyUser<arith::MulFOp>(last);
       last = next)
    gelu.product = next;
  if (!gelu.x || !gelu.product)
    return std::nullopt;

  SmallVector<Value> &factors = gelu.otherFactors;
  SmallVector<Value> pending(gelu.product->getOperands());
  while (!pending.empty()) {
    Value factor = pending.pop_back_val();
    auto inner = factor.getDefiningOp<arith::MulFOp>();
    if (inner && inner->hasOneUse())
      llvm::append_range(pending, inner->getOperands());
    else if (factor != sum)
      factors.push_back(factor);
  }
  auto *found = llvm::find(factors, gelu.x);
  if (found == factors.end())
    return std::nullopt;
  factors.erase(found);
  return gelu;
}

void Gelu::approximate() {
  ImplicitLocOpBuilder builder(product.getLoc(), product);
  auto constant = [&](float number) -> Value {
    return arith::ConstantOp::create(builder, builder.getF32FloatAttr(number));
  };
  // Q is zero from there on, and an infinite x must not be multiplied by it.
  Value size = arith::MinimumFOp::create(
      builder, math::AbsFOp::create(builder, x), constant(16));
  Value exponent = constant(-0.000410327986F);
  for (float coefficient :
       {0.006636393F, -0.0507730679F, -0.460888844F, -1.15063267F, -1.0F})
    exponent =
        math::FmaOp::create(builder, exponent, size, constant(coefficient));
  Value result =
      math::FmaOp::create(builder, arith::NegFOp::create(builder, size),
                          math::Exp2Op::create(builder, exponent),
                          arith::MaximumFOp::create(builder, x, constant(0)));

  auto *half = llvm::find_if(
      otherFactors, [](Value factor) { return isNumber(factor, 0.5); });
  if (half == otherFactors.end())
    otherFactors.push_back(constant(2));
  else
    otherFactors.erase(half);
  for (Value factor : otherFactors)
    result = arith::MulFOp::create(builder, result, factor);
  product.replaceAllUsesWith(result);
  IRRewriter rewriter(builder);
  (void)runRegionDCE(rewriter, *product->getParentRegion());
}

} // namespace tirx::tile
