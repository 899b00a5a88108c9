//===- Division.cpp - Division that rounds down or up ---------------------===//

#include "Expansions.h"

#include "tirx/Dialect/IntegerFacts.h"

using namespace mlir;
using namespace tirx;
using Predicate = arith::CmpIPredicate;

/// Whether the division that left `remainder` truncated a negative quotient,
/// or else a positive one.
static Value wasTruncated(tirx::Builder &builder, Value remainder,
                          Value divisor, bool negative) {
  if (getIntegerFacts(divisor).isNonNegative())
    return builder.compare(negative ? Predicate::slt : Predicate::sgt,
                           remainder, 0);
  Value signs = arith::XOrIOp::create(builder, remainder, divisor);
  return builder.both(
      builder.compare(Predicate::ne, remainder, 0),
      builder.compare(negative ? Predicate::slt : Predicate::sge, signs, 0));
}

static Value divideRoundingUp(tirx::Builder &builder, Value lhs, Value rhs,
                              bool isUnsigned) {
  Value quotient = isUnsigned ? Value(arith::DivUIOp::create(builder, lhs, rhs))
                              : arith::DivSIOp::create(builder, lhs, rhs);
  Value remainder = builder.sub(lhs, builder.mul(quotient, rhs));
  Value inexact =
      isUnsigned ? builder.compare(Predicate::ne, remainder, 0)
                 : wasTruncated(builder, remainder, rhs, /*negative=*/false);
  return builder.add(quotient,
                     arith::ExtUIOp::create(builder, lhs.getType(), inexact));
}

Value tirx::expandDivision(Builder &builder, Operation *op) {
  Value lhs = op->getOperand(0);
  Value rhs = op->getOperand(1);
  Type type = lhs.getType();
  bool nonNegative = getIntegerFacts(lhs).isNonNegative() &&
                     getIntegerFacts(rhs).isNonNegative();
  if (isa<arith::CeilDivSIOp, arith::CeilDivUIOp>(op))
    return divideRoundingUp(builder, lhs, rhs,
                            nonNegative || isa<arith::CeilDivUIOp>(op));

  bool isRemainder = isa<FloorModOp>(op);
  if (int64_t divisor = getConstant(rhs).value_or(0);
      divisor > 0 && llvm::isPowerOf2_64(divisor)) {
    if (isRemainder)
      return arith::AndIOp::create(builder, lhs,
                                   builder.constant(type, divisor - 1));
    return arith::ShRSIOp::create(
        builder, lhs, builder.constant(type, llvm::Log2_64(divisor)));
  }
  if (nonNegative) {
    if (isRemainder)
      return arith::RemUIOp::create(builder, lhs, rhs);
    return arith::DivUIOp::create(builder, lhs, rhs);
  }

  Value remainder = arith::RemSIOp::create(builder, lhs, rhs);
  Value roundedUp = wasTruncated(builder, remainder, rhs, /*negative=*/true);
  if (isRemainder)
    return builder.select(roundedUp, builder.add(remainder, rhs), remainder);
  Value quotient = arith::DivSIOp::create(builder, lhs, rhs);
  return builder.sub(quotient,
                     arith::ExtUIOp::create(builder, type, roundedUp));
}
