//===- Arithmetic.cpp - Operators on trees --------------------------------===//

#include "Arithmetic.h"

#include "Operations.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

namespace tirx::eval {

using mlir::Type;
using syntax::BinaryOp;
using syntax::CompareOp;
using syntax::UnaryOp;

static bool isFloat(Type dtype) {
  return llvm::isa<mlir::FloatType>(mlir::getElementTypeOrSelf(dtype));
}

static bool isSigned(Type dtype) {
  return mlir::getElementTypeOrSelf(dtype).isSignedInteger();
}

static bool isBool(Type dtype) {
  return mlir::getElementTypeOrSelf(dtype).isInteger(1);
}

static Tree *applyToFloats(Interpreter &interp, BinaryOp op, Tree *lhs,
                           Tree *rhs) {
  auto apply = [&](StringRef name, ArrayRef<Tree *> operands) {
    return makeOperation(interp, name, lhs->dtype, operands);
  };
  auto floorDiv = [&] {
    return apply("math.floor", apply("arith.divf", {lhs, rhs}));
  };
  switch (op) {
  case BinaryOp::Add:
    return apply("arith.addf", {lhs, rhs});
  case BinaryOp::Sub:
    return apply("arith.subf", {lhs, rhs});
  case BinaryOp::Mul:
    return apply("arith.mulf", {lhs, rhs});
  case BinaryOp::Div:
    return apply("arith.divf", {lhs, rhs});
  case BinaryOp::FloorDiv:
    return floorDiv();
  case BinaryOp::Mod:
    return apply("arith.subf", {lhs, apply("arith.mulf", {floorDiv(), rhs})});
  default:
    interp.raise("TypeError", "`" + syntax::spelling(op) +
                                  "` needs integers, found `" +
                                  dtypeName(lhs->dtype) + "`");
  }
}

static Tree *divideIntegers(Interpreter &interp, BinaryOp op, Tree *lhs,
                            Tree *rhs) {
  if (op == BinaryOp::Div && isSigned(lhs->dtype))
    interp.raise("TypeError", "`/` on run-time integers is ambiguous; use "
                              "`//`, or cast an operand to a float");
  std::optional<int64_t> divisor = constantValue(interp, rhs);
  if (divisor == 0)
    interp.raise("ZeroDivisionError", "division by zero");
  bool isModulo = op == BinaryOp::Mod;
  Tree *result =
      isSigned(lhs->dtype)
          ? makeTree(interp,
                     isModulo ? Tree::Form::Modulo : Tree::Form::FloorDiv,
                     lhs->dtype, {lhs, rhs})
          : makeOperation(interp, isModulo ? "arith.remui" : "arith.divui",
                          lhs->dtype, {lhs, rhs});
  result->mayTrap |= !divisor;
  return result;
}

static Tree *shift(Interpreter &interp, BinaryOp op, Tree *lhs, Tree *rhs) {
  int64_t width =
      mlir::getElementTypeOrSelf(lhs->dtype).getIntOrFloatBitWidth();
  if (auto count = constantValue(interp, rhs);
      count && (*count < 0 || *count >= width))
    interp.raise("ValueError", "cannot shift `" + dtypeName(lhs->dtype) +
                                   "` by " + Twine(*count) + " bits");
  StringRef right = isSigned(lhs->dtype) ? "arith.shrsi" : "arith.shrui";
  return makeOperation(interp, op == BinaryOp::Shl ? "arith.shli" : right,
                       lhs->dtype, {lhs, rhs});
}

static Tree *applyToIntegers(Interpreter &interp, BinaryOp op, Tree *lhs,
                             Tree *rhs) {
  auto apply = [&](StringRef name) {
    return makeOperation(interp, name, lhs->dtype, {lhs, rhs});
  };
  if (op == BinaryOp::BitAnd)
    return apply("arith.andi");
  if (op == BinaryOp::BitOr)
    return apply("arith.ori");
  if (op == BinaryOp::BitXor)
    return apply("arith.xori");
  if (isBool(lhs->dtype)) {
    Type int32 = parseDType(interp.context, "int32");
    lhs = stageCast(interp, lhs, int32);
    rhs = stageCast(interp, rhs, int32);
  }
  switch (op) {
  case BinaryOp::Add:
    return apply("arith.addi");
  case BinaryOp::Sub:
    return apply("arith.subi");
  case BinaryOp::Mul:
    return apply("arith.muli");
  case BinaryOp::Shl:
  case BinaryOp::Shr:
    return shift(interp, op, lhs, rhs);
  default:
    return divideIntegers(interp, op, lhs, rhs);
  }
}

Value stageBinary(Interpreter &interp, BinaryOp op, Value lhs, Value rhs) {
  if (op == BinaryOp::Pow || op == BinaryOp::MatMul)
    interp.raise("TypeError",
                 "`" + syntax::spelling(op) + "` needs compile-time operands" +
                     (op == BinaryOp::Pow
                          ? ", so write a product or `T.pow` for a run-time one"
                          : "") +
                     stagingHint);
  // A promise of `--dynamic` answers a factory's check at compile time.
  if (auto *tree = lhs.as<Tree>(); op == BinaryOp::Mod &&
                                   !interp.currentKernel && tree &&
                                   rhs.is(Kind::Int) && rhs.smallInt() > 0 &&
                                   tree->multipleOf % rhs.smallInt() == 0 &&
                                   tree->form == Tree::Form::Symbol)
    return Value::ofInt(0);
  auto [left, right] = promote(interp, lhs, rhs);
  return isFloat(left->dtype) ? applyToFloats(interp, op, left, right)
                              : applyToIntegers(interp, op, left, right);
}

Value stageUnary(Interpreter &interp, UnaryOp op, Tree *operand) {
  Type dtype = toNumericTree(interp, operand)->dtype;
  auto constant = [&](int64_t value) {
    return stageCast(interp, Value::ofInt(value), dtype);
  };
  switch (op) {
  case UnaryOp::Plus:
    return operand;
  case UnaryOp::Minus:
    if (isFloat(dtype))
      return makeOperation(interp, "arith.negf", dtype, operand);
    return stageBinary(interp, BinaryOp::Sub, constant(0), operand);
  case UnaryOp::Invert:
    return stageBinary(interp, BinaryOp::BitXor, operand, constant(-1));
  case UnaryOp::Not:
    break;
  }
  return stageBinary(interp, BinaryOp::BitXor, toCondition(interp, operand),
                     Value::ofBool(true));
}

/// The dtype in which a tree is compared with a number: the tree's own, unless
/// that would change the number's meaning.
static Type dtypeAgainstLiteral(Interpreter &interp, Type dtype, Value number) {
  if (isFloat(dtype))
    return dtype;
  if (number.is(Kind::Float))
    return commonDType(dtype, toTree(interp, number)->dtype);
  llvm::APInt value = toAPInt(number);
  unsigned width = mlir::getElementTypeOrSelf(dtype).getIntOrFloatBitWidth();
  if (isSigned(dtype) ? value.isSignedIntN(width)
                      : !value.isNegative() && value.isIntN(width))
    return dtype;
  interp.raise("ValueError", "`" + dtypeName(dtype) + "` is compared with " +
                                 toRepr(interp, number) +
                                 ", which it cannot hold");
}

static std::pair<Tree *, Tree *> matchForComparison(Interpreter &interp,
                                                    Value lhs, Value rhs) {
  if (lhs.isNumber() || rhs.isNumber()) {
    auto [tree, number] =
        lhs.isNumber() ? std::pair(rhs, lhs) : std::pair(lhs, rhs);
    Type dtype =
        dtypeAgainstLiteral(interp, toNumericTree(interp, tree)->dtype, number);
    return {stageCast(interp, lhs, dtype), stageCast(interp, rhs, dtype)};
  }
  Type left = toNumericTree(interp, lhs)->dtype;
  Type right = toNumericTree(interp, rhs)->dtype;
  if (interp.frame->isScript && !interp.frame->isTvmTirx() && left != right)
    interp.raise("TypeError", "cannot compare `" + dtypeName(left) +
                                  "` with `" + dtypeName(right) +
                                  "`; cast one side with `T.cast`");
  return promote(interp, lhs, rhs);
}

Value stageComparison(Interpreter &interp, CompareOp op, Value lhs, Value rhs) {
  using F = mlir::arith::CmpFPredicate;
  using I = mlir::arith::CmpIPredicate;
  static constexpr std::array floats = {F::OEQ, F::UNE, F::OLT,
                                        F::OLE, F::OGT, F::OGE};
  static constexpr std::array signeds = {I::eq,  I::ne,  I::slt,
                                         I::sle, I::sgt, I::sge};
  static constexpr std::array unsigneds = {I::eq,  I::ne,  I::ult,
                                           I::ule, I::ugt, I::uge};
  auto [left, right] = matchForComparison(interp, lhs, rhs);
  Type dtype = left->dtype;
  auto index = static_cast<size_t>(op);
  mlir::Attribute predicate;
  if (isFloat(dtype))
    predicate =
        mlir::arith::CmpFPredicateAttr::get(&interp.context, floats[index]);
  else
    predicate = mlir::arith::CmpIPredicateAttr::get(
        &interp.context, (isSigned(dtype) ? signeds : unsigneds)[index]);
  Type result = parseDType(interp.context, "bool");
  if (auto vector = llvm::dyn_cast<mlir::VectorType>(dtype))
    result = vector.clone(result);
  return makeOperation(interp, isFloat(dtype) ? "arith.cmpf" : "arith.cmpi",
                       result, {left, right},
                       mlir::NamedAttribute("predicate", predicate));
}

Tree *makeChoice(Interpreter &interp, Tree *condition, Value whenTrue,
                 Value whenFalse) {
  Tree *left = toTree(interp, whenTrue);
  Tree *right = toTree(interp, whenFalse);
  if (left->dtype != right->dtype)
    std::tie(left, right) = promote(interp, whenTrue, whenFalse);
  return makeTree(interp, Tree::Form::Choice, left->dtype,
                  {condition, left, right});
}

} // namespace tirx::eval
