//===- Expr.cpp - Integers that are known at launch -----------------------===//

#include "tirx/Manifest/Expr.h"

#include "tirx/Manifest/Message.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <limits>

namespace tirx::manifest {
namespace {

using Op = Expr::Op;

struct OpTraits {
  std::string_view name;
  size_t operands;
  /// Empty if messages spell the operator as a call.
  std::string_view infix;
};

constexpr auto table = std::to_array<OpTraits>({
    {"constant", 0},      {"symbol", 0},
    {"sm_count", 0},      {"not", 1},
    {"add", 2, "+"},      {"sub", 2, "-"},
    {"mul", 2, "*"},      {"floordiv", 2, "//"},
    {"floormod", 2, "%"}, {"ceildiv", 2},
    {"min", 2},           {"max", 2},
    {"eq", 2, "=="},      {"ne", 2, "!="},
    {"lt", 2, "<"},       {"le", 2, "<="},
    {"gt", 2, ">"},       {"ge", 2, ">="},
    {"and", 2, "and"},    {"or", 2, "or"},
    {"shl", 2, "<<"},     {"shr", 2, ">>"},
    {"bitand", 2, "&"},   {"bitor", 2, "|"},
    {"bitxor", 2, "^"},   {"select", 3},
});

const OpTraits &traitsOf(Op op) { return table[static_cast<size_t>(op)]; }

/// Computes a tree. After a fault it goes on with zeros, and keeps the first.
class Evaluator {
public:
  explicit Evaluator(const Bindings &bindings) : bindings(bindings) {}

  int64_t run(const Expr &expr);

  std::optional<Error> error;

private:
  int64_t binary(const Expr &expr, int64_t a, int64_t b);
  int64_t divide(const Expr &expr, int64_t a, int64_t b);
  int64_t shift(const Expr &expr, int64_t a, int64_t b);
  int64_t fail(const Expr &expr, std::string_view why) {
    if (!error)
      error = argumentError("`", toString(expr), "` ", why);
    return 0;
  }
  int64_t overflow(const Expr &expr) { return fail(expr, "overflows int64"); }

  const Bindings &bindings;
};

int64_t Evaluator::run(const Expr &expr) {
  const std::vector<Expr> &operands = expr.operands;
  switch (expr.op) {
  case Op::Constant:
    return expr.value;
  case Op::Symbol:
    if (std::optional<int64_t> value = bindings.lookup(expr.name))
      return *value;
    return fail(expr, "has no value");
  case Op::SmCount:
    return bindings.smCount;
  case Op::Not:
    return !run(operands[0]);
  case Op::And:
    return run(operands[0]) && run(operands[1]);
  case Op::Or:
    return run(operands[0]) || run(operands[1]);
  case Op::Select:
    return run(operands[run(operands[0]) ? 1 : 2]);
  default: {
    int64_t first = run(operands[0]);
    return binary(expr, first, run(operands[1]));
  }
  }
}

int64_t Evaluator::binary(const Expr &expr, int64_t a, int64_t b) {
  int64_t result = 0;
  switch (expr.op) {
  case Op::Add:
    return __builtin_add_overflow(a, b, &result) ? overflow(expr) : result;
  case Op::Sub:
    return __builtin_sub_overflow(a, b, &result) ? overflow(expr) : result;
  case Op::Mul:
    return __builtin_mul_overflow(a, b, &result) ? overflow(expr) : result;
  case Op::Min:
    return std::min(a, b);
  case Op::Max:
    return std::max(a, b);
  case Op::Eq:
    return a == b;
  case Op::Ne:
    return a != b;
  case Op::Lt:
    return a < b;
  case Op::Le:
    return a <= b;
  case Op::Gt:
    return a > b;
  case Op::Ge:
    return a >= b;
  case Op::BitAnd:
    return a & b;
  case Op::BitOr:
    return a | b;
  case Op::BitXor:
    return a ^ b;
  case Op::Shl:
  case Op::Shr:
    return shift(expr, a, b);
  default:
    return divide(expr, a, b);
  }
}

int64_t Evaluator::divide(const Expr &expr, int64_t a, int64_t b) {
  if (b == 0)
    return fail(expr, "divides by zero");
  if (a == std::numeric_limits<int64_t>::min() && b == -1)
    return expr.op == Op::FloorMod ? 0 : overflow(expr);
  int64_t remainder = a % b;
  bool roundedUp = remainder != 0 && (remainder < 0) != (b < 0);
  if (expr.op == Op::FloorMod)
    return roundedUp ? remainder + b : remainder;
  int64_t floor = a / b - roundedUp;
  return expr.op == Op::CeilDiv ? floor + (remainder != 0) : floor;
}

int64_t Evaluator::shift(const Expr &expr, int64_t a, int64_t b) {
  if (b < 0 || b > 63)
    return fail(expr, "shifts by less than 0 or more than 63");
  if (expr.op == Op::Shr)
    return a >> b;
  return (a << b) >> b == a ? a << b : overflow(expr);
}

std::string toOperandString(const Expr &expr) {
  std::string text = toString(expr);
  return traitsOf(expr.op).infix.empty() ? text : "(" + text + ")";
}

} // namespace

Expr Expr::symbol(std::string name) {
  Expr expr;
  expr.op = Op::Symbol;
  expr.name = std::move(name);
  return expr;
}

Expr Expr::smCount() { return apply(Op::SmCount, {}); }

Expr Expr::apply(Op op, std::vector<Expr> operands) {
  assert(operands.size() == operandCount(op));
  Expr expr;
  expr.op = op;
  expr.operands = std::move(operands);
  return expr;
}

bool Expr::operator==(const Expr &other) const = default;

std::string_view nameOf(Op op) { return traitsOf(op).name; }

std::optional<Op> parseOp(std::string_view name) {
  for (auto i = static_cast<size_t>(Op::SmCount); i < table.size(); ++i)
    if (table[i].name == name)
      return static_cast<Op>(i);
  return std::nullopt;
}

size_t operandCount(Op op) { return traitsOf(op).operands; }

std::string toString(const Expr &expr) {
  if (expr.isConstant())
    return std::to_string(expr.value);
  if (expr.isSymbol())
    return expr.name;
  const OpTraits &traits = traitsOf(expr.op);
  if (traits.infix.empty())
    return concat(traits.name, "(", commaSeparated(expr.operands, toString),
                  ")");
  return concat(toOperandString(expr.operands[0]), " ", traits.infix, " ",
                toOperandString(expr.operands[1]));
}

std::optional<int64_t> Bindings::lookup(std::string_view name) const {
  for (const auto *list : {&symbols, &defined})
    for (const SymbolValue &symbol : *list)
      if (symbol.name == name)
        return symbol.value;
  return std::nullopt;
}

Result<int64_t> evaluate(const Expr &expr, const Bindings &bindings) {
  if (expr.isConstant())
    return expr.value;
  Evaluator evaluator(bindings);
  int64_t value = evaluator.run(expr);
  if (evaluator.error)
    return *evaluator.error;
  return value;
}

} // namespace tirx::manifest
