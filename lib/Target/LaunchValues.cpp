//===- LaunchValues.cpp - From launch values to manifest expressions ------===//

#include "LaunchValues.h"

#include "tirx/Dialect/IntegerFacts.h"

using namespace mlir;
using namespace tirx;
using manifest::Expr;
using Operator = Expr::Op;

namespace {
/// Gives each integer its value as a signed number, and an `i1` 0 or 1.
class Translator {
public:
  std::optional<Expr> run(Value value) {
    Expr expr = translate(value);
    return failed ? std::nullopt : std::optional(std::move(expr));
  }

private:
  Expr translate(Value value);
  /// Gives the exact result of the defining op, which its type may not hold.
  Expr translateExactly(Value value);
  Expr translateUnsigned(Value value);
  Expr translateParameter(ScalarParamOp parameter);
  Expr translateComparison(arith::CmpIOp comparison);
  Expr translateTruncatedDivision(Value lhs, Value rhs);
  Expr binary(Operator op, Operation *source, bool isUnsigned = false);
  Expr fail() {
    failed = true;
    return 0;
  }

  bool failed = false;
  /// A shared operand is spelled out at each use, so the size needs a limit.
  int nodesLeft = 2000;
};
} // namespace

static unsigned getWidth(Value value) {
  return value.getType().getIntOrFloatBitWidth();
}

/// The low `bits` of `expr`, as a signed number.
static Expr wrap(Expr expr, unsigned bits) {
  if (bits == 1)
    return Expr::apply(Operator::BitAnd, {std::move(expr), 1});
  int64_t sign = int64_t{1} << (bits - 1);
  Expr low = Expr::apply(Operator::BitAnd, {std::move(expr), 2 * sign - 1});
  return Expr::apply(Operator::Sub,
                     {Expr::apply(Operator::BitXor, {low, sign}), sign});
}

Expr Translator::translateUnsigned(Value value) {
  // An unsigned parameter already has the value that is asked for.
  auto parameter = value.getDefiningOp<ScalarParamOp>();
  unsigned bits = getWidth(value);
  if (parameter && parameter.getDtype().starts_with("u") && bits < 64)
    return Expr::symbol(parameter.getName().str());
  if (bits == 1 || getIntegerFacts(value).isNonNegative())
    return translate(value);
  if (bits < 64)
    return Expr::apply(Operator::BitAnd,
                       {translate(value), (int64_t{1} << bits) - 1});
  // Adding 2^64 to a negative value overflows, and so stops the launch.
  Expr raised = translate(value);
  for (int half = 0; half < 2; ++half)
    raised = Expr::apply(Operator::Sub, {std::move(raised), INT64_MIN});
  return Expr::apply(Operator::Select,
                     {Expr::apply(Operator::Lt, {translate(value), 0}),
                      std::move(raised), translate(value)});
}

Expr Translator::translateParameter(ScalarParamOp parameter) {
  Expr symbol = Expr::symbol(parameter.getName().str());
  unsigned bits = getWidth(parameter);
  return parameter.getDtype().starts_with("u") && bits < 64 ? wrap(symbol, bits)
                                                            : symbol;
}

Expr Translator::binary(Operator op, Operation *source, bool isUnsigned) {
  std::vector<Expr> operands;
  for (Value operand : source->getOperands())
    operands.push_back(isUnsigned ? translateUnsigned(operand)
                                  : translate(operand));
  return Expr::apply(op, std::move(operands));
}

Expr Translator::translateComparison(arith::CmpIOp comparison) {
  // In the order of CmpIPredicate, whose unsigned members come last.
  constexpr std::array operators = {
      Operator::Eq, Operator::Ne, Operator::Lt, Operator::Le, Operator::Gt,
      Operator::Ge, Operator::Lt, Operator::Le, Operator::Gt, Operator::Ge};
  arith::CmpIPredicate predicate = comparison.getPredicate();
  return binary(operators[static_cast<size_t>(predicate)], comparison,
                /*isUnsigned=*/predicate >= arith::CmpIPredicate::ult);
}

Expr Translator::translateTruncatedDivision(Value lhs, Value rhs) {
  auto divide = [&](Operator op) {
    return Expr::apply(op, {translate(lhs), translate(rhs)});
  };
  auto isNegative = [&](Value value) {
    return Expr::apply(Operator::Lt, {translate(value), 0});
  };
  if (getIntegerFacts(lhs).isNonNegative() &&
      getIntegerFacts(rhs).isNonNegative())
    return divide(Operator::FloorDiv);
  return Expr::apply(
      Operator::Select,
      {Expr::apply(Operator::Eq, {isNegative(lhs), isNegative(rhs)}),
       divide(Operator::FloorDiv), divide(Operator::CeilDiv)});
}

/// Whether the launcher must wrap `value` as the kernel does. It need
/// not for int32, where an overflow is required not to happen.
static bool wraps(Value value) {
  Operation *op = value.getDefiningOp();
  unsigned bits = getWidth(value);
  if (bits == 64 || (bits > 1 && getIntegerFacts(value).isNonNegative()))
    return false;
  if (op->hasAttr(unsignedAttrName) || isa<arith::MinUIOp, arith::MaxUIOp>(op))
    return true;
  return bits < 32 && mayOverflow(op);
}

Expr Translator::translate(Value value) {
  Operation *definition = value.getDefiningOp();
  if (failed || --nodesLeft < 0 || !definition || !value.getType().isInteger())
    return fail();
  if (std::optional<int64_t> constant = getConstant(value))
    return *constant;
  Expr exact = translateExactly(value);
  return !failed && wraps(value) ? wrap(std::move(exact), getWidth(value))
                                 : exact;
}

Expr Translator::translateExactly(Value value) {
  auto as = [&](Operator op, bool isUnsigned = false) {
    return
        [=, this](Operation *source) { return binary(op, source, isUnsigned); };
  };
  bool isTruth = getWidth(value) == 1;
  return TypeSwitch<Operation *, Expr>(value.getDefiningOp())
      .Case([](SymbolOp op) { return Expr::symbol(op.getName().str()); })
      .Case([&](ScalarParamOp op) { return translateParameter(op); })
      .Case([](SmCountOp) { return Expr::smCount(); })
      .Case<arith::AddIOp>(as(Operator::Add))
      .Case<arith::SubIOp>(as(Operator::Sub))
      .Case<arith::MulIOp>(as(Operator::Mul))
      .Case<arith::FloorDivSIOp>(as(Operator::FloorDiv))
      .Case<arith::CeilDivSIOp>(as(Operator::CeilDiv))
      .Case<FloorModOp>(as(Operator::FloorMod))
      .Case<arith::MinSIOp>(as(Operator::Min))
      .Case<arith::MaxSIOp>(as(Operator::Max))
      .Case<arith::ShLIOp>(as(Operator::Shl))
      .Case<arith::ShRSIOp>(as(Operator::Shr))
      .Case<arith::XOrIOp>(as(Operator::BitXor))
      .Case<arith::AndIOp>(as(isTruth ? Operator::And : Operator::BitAnd))
      .Case<arith::OrIOp>(as(isTruth ? Operator::Or : Operator::BitOr))
      .Case<arith::DivUIOp>(as(Operator::FloorDiv, /*isUnsigned=*/true))
      .Case<arith::CeilDivUIOp>(as(Operator::CeilDiv, /*isUnsigned=*/true))
      .Case<arith::RemUIOp>(as(Operator::FloorMod, /*isUnsigned=*/true))
      .Case<arith::MinUIOp>(as(Operator::Min, /*isUnsigned=*/true))
      .Case<arith::MaxUIOp>(as(Operator::Max, /*isUnsigned=*/true))
      .Case<arith::ShRUIOp>(as(Operator::Shr, /*isUnsigned=*/true))
      .Case([&](arith::CmpIOp op) { return translateComparison(op); })
      .Case([&](arith::DivSIOp op) {
        return translateTruncatedDivision(op.getLhs(), op.getRhs());
      })
      .Case([&](arith::RemSIOp op) {
        Expr whole =
            Expr::apply(Operator::Mul,
                        {translateTruncatedDivision(op.getLhs(), op.getRhs()),
                         translate(op.getRhs())});
        return Expr::apply(Operator::Sub, {translate(op.getLhs()), whole});
      })
      .Case<arith::SelectOp>(as(Operator::Select))
      .Case([&](scf::IfOp op) {
        unsigned index = cast<OpResult>(value).getResultNumber();
        return Expr::apply(Operator::Select,
                           {translate(op.getCondition()),
                            translate(op.thenYield().getOperand(index)),
                            translate(op.elseYield().getOperand(index))});
      })
      .Case([&](arith::ExtSIOp op) {
        Expr in = translate(op.getIn());
        return getWidth(op.getIn()) == 1 ? Expr::apply(Operator::Sub, {0, in})
                                         : in;
      })
      .Case([&](arith::ExtUIOp op) { return translateUnsigned(op.getIn()); })
      .Case([&](arith::TruncIOp op) { return translate(op.getIn()); })
      .Default([&](Operation *) { return fail(); });
}

std::optional<Expr> tirx::toLaunchExpr(Value value) {
  return Translator().run(value);
}

Expr tirx::getLaunchCondition(Operation *op) {
  Expr reached = 1;
  for (; !isa<KernelOp>(op); op = op->getParentOp()) {
    auto branch = dyn_cast<scf::IfOp>(op->getParentOp());
    if (!branch)
      continue;
    std::optional<Expr> condition = toLaunchExpr(branch.getCondition());
    if (!condition)
      continue;
    bool isThen = op->getBlock() == branch.thenBlock();
    reached = conjoin(isThen ? *condition : negate(*condition), reached);
  }
  return reached;
}

Expr tirx::conjoin(Expr lhs, Expr rhs) {
  if (lhs.isConstant())
    return lhs.value ? rhs : lhs;
  if (rhs.isConstant())
    return rhs.value ? lhs : rhs;
  return Expr::apply(Operator::And, {std::move(lhs), std::move(rhs)});
}

Expr tirx::negate(Expr condition) {
  if (condition.isConstant())
    return !condition.value;
  return Expr::apply(Operator::Not, {std::move(condition)});
}

Expr tirx::imply(Expr premise, Expr conclusion) {
  if (premise.isConstant())
    return premise.value ? conclusion : 1;
  if (conclusion.isConstant())
    return conclusion.value ? 1 : negate(std::move(premise));
  return Expr::apply(Operator::Or,
                     {negate(std::move(premise)), std::move(conclusion)});
}

bool tirx::isTensorMap(Operation *op) {
  auto parameter = dyn_cast<ScalarParamOp>(op);
  return parameter ? parameter.getDtype() == "tensor_map"
                   : isa<TensorMapOp>(op);
}
