//===- Operators.cpp - Operators, truth, equality and hashing -------------===//

#include "Arithmetic.h"
#include "Operations.h"

#include <cmath>

namespace tirx::eval {

using syntax::BinaryOp;
using syntax::CompareOp;
using syntax::UnaryOp;

/// The special method of an operator, such as "__radd__" for the prefix "r".
static std::string methodName(BinaryOp op, StringRef prefix) {
  static constexpr std::array names = {
      "add", "sub",    "mul",    "matmul", "truediv", "floordiv", "mod",
      "pow", "lshift", "rshift", "and",    "or",      "xor"};
  return ("__" + prefix + names[static_cast<size_t>(op)] + "__").str();
}

/// Calls a binary special method, unless it is absent or declines.
static std::optional<Value> tryMethod(Interpreter &interp, StringRef name,
                                      Value self, Value other) {
  Value *method = classOf(interp, self)->findMember(name);
  if (!method)
    return std::nullopt;
  Value result = callWith(interp, *method, {self, other});
  if (result.isSame(interp.builtin("NotImplemented")))
    return std::nullopt;
  return result;
}

static bool isScalar(Value value) {
  return value.isNumber() || value.is(Kind::Tree);
}

[[noreturn]] static void refuseOperands(Interpreter &interp, StringRef op,
                                        Value lhs, Value rhs) {
  refusePlaceholder(interp, lhs);
  refusePlaceholder(interp, rhs);
  interp.raise("TypeError", "`" + op + "` is not defined for " +
                                describe(interp, lhs) + " and " +
                                describe(interp, rhs));
}

Value asNumberIfIndex(Interpreter &interp, Value value) {
  if (!value.is(Kind::Instance))
    return value;
  return callSpecial(interp, value, "__index__").value_or(value);
}

int64_t toIndex(Interpreter &interp, Value value) {
  value = asNumberIfIndex(interp, value);
  if (value.isSmallInt())
    return value.smallInt();
  if (value.is(Kind::BigInt))
    interp.raise("OverflowError", "the integer does not fit in 64 bits");
  refusePlaceholder(interp, value);
  interp.raise("TypeError",
               "expected a compile-time integer, found " +
                   describe(interp, value) +
                   (value.is(Kind::Tree) ? stagingHint.data() : ""));
}

SmallVector<int64_t> toIndices(Interpreter &interp, Value iterable) {
  return llvm::map_to_vector(collect(interp, iterable),
                             [&](Value item) { return toIndex(interp, item); });
}

static std::optional<Value> concatenate(Interpreter &interp, Value lhs,
                                        Value rhs) {
  if (lhs.kind() != rhs.kind())
    return std::nullopt;
  if (auto *string = lhs.as<String>())
    return interp.makeString(string->text + rhs.as<String>()->text);
  auto *sequence = lhs.as<Sequence>();
  if (!sequence)
    return std::nullopt;
  Values items = sequence->items;
  items.append(rhs.as<Sequence>()->items);
  return interp.makeSequence(lhs.kind(), items);
}

template <typename Items>
static Items repeated(Interpreter &interp, const Items &items, int64_t count) {
  Items result;
  for (int64_t i = 0; i < count && !items.empty(); ++i) {
    result.append(items);
    interp.checkLength(result.size());
  }
  return result;
}

static std::optional<Value> repeat(Interpreter &interp, Value items,
                                   Value count) {
  if (!isScalar(count))
    return std::nullopt;
  if (auto *string = items.as<String>())
    return interp.makeString(
        repeated(interp, string->text, toIndex(interp, count)));
  if (auto *sequence = items.as<Sequence>())
    return interp.makeSequence(items.kind(), repeated(interp, sequence->items,
                                                      toIndex(interp, count)));
  return std::nullopt;
}

static std::optional<Value> tryBinary(Interpreter &interp, BinaryOp op,
                                      Value lhs, Value rhs) {
  if (lhs.isNumber() && rhs.isNumber())
    return applyToNumbers(interp, op, lhs, rhs);
  if (isScalar(lhs) && isScalar(rhs))
    return stageBinary(interp, op, lhs, rhs);
  std::optional<Value> result;
  if (op == BinaryOp::Add)
    result = concatenate(interp, lhs, rhs);
  if (op == BinaryOp::Mul)
    result =
        isScalar(rhs) ? repeat(interp, lhs, rhs) : repeat(interp, rhs, lhs);
  if (!result)
    result = tryMethod(interp, methodName(op, ""), lhs, rhs);
  if (!result)
    result = tryMethod(interp, methodName(op, "r"), rhs, lhs);
  return result;
}

Value applyBinary(Interpreter &interp, BinaryOp op, Value lhs, Value rhs) {
  if (auto result = tryBinary(interp, op, lhs, rhs))
    return *result;
  if (auto result = tryBinary(interp, op, asNumberIfIndex(interp, lhs),
                              asNumberIfIndex(interp, rhs)))
    return *result;
  refuseOperands(interp, syntax::spelling(op), lhs, rhs);
}

Value applyInPlace(Interpreter &interp, BinaryOp op, Value lhs, Value rhs) {
  if (!isScalar(lhs))
    if (auto result = tryMethod(interp, methodName(op, "i"), lhs, rhs))
      return *result;
  return applyBinary(interp, op, lhs, rhs);
}

Value applyUnary(Interpreter &interp, UnaryOp op, Value operand) {
  if (auto *tree = operand.as<Tree>())
    return stageUnary(interp, op, tree);
  if (op == UnaryOp::Not)
    return Value::ofBool(!isTrue(interp, operand));
  static constexpr std::array methods = {"__pos__", "__neg__", "__invert__"};
  if (auto result =
          callSpecial(interp, operand, methods[static_cast<size_t>(op)]))
    return *result;
  operand = asNumberIfIndex(interp, operand);
  if (op == UnaryOp::Invert && operand.isInteger())
    return applyBinary(interp, BinaryOp::Sub, Value::ofInt(-1), operand);
  if (op != UnaryOp::Invert && operand.isNumber())
    return applyBinary(interp, BinaryOp::Mul, operand,
                       Value::ofInt(op == UnaryOp::Minus ? -1 : 1));
  refusePlaceholder(interp, operand);
  interp.raise("TypeError", "`" + syntax::spelling(op) +
                                "` is not defined for " +
                                describe(interp, operand));
}

static Value compareOrder(Interpreter &interp, CompareOp op, int64_t order) {
  return Value::ofBool(
      compareNumbers(interp, op, Value::ofInt(order), Value::ofInt(0)));
}

static Value compareSequences(Interpreter &interp, CompareOp op,
                              const Values &lhs, const Values &rhs) {
  bool asksEquality = op == CompareOp::Eq || op == CompareOp::Ne;
  if (!asksEquality || lhs.size() == rhs.size())
    for (size_t i = 0; i < std::min(lhs.size(), rhs.size()); ++i)
      if (!isEqual(interp, lhs[i], rhs[i]))
        return asksEquality ? Value::ofBool(op == CompareOp::Ne)
                            : compare(interp, op, lhs[i], rhs[i]);
  return compareOrder(interp, op, std::ssize(lhs) - std::ssize(rhs));
}

static std::optional<Value> compareByMethod(Interpreter &interp, CompareOp op,
                                            Value lhs, Value rhs) {
  static constexpr std::array methods = {"__eq__", "__ne__", "__lt__",
                                         "__le__", "__gt__", "__ge__"};
  static constexpr std::array mirrored = {"__eq__", "__ne__", "__gt__",
                                          "__ge__", "__lt__", "__le__"};
  auto index = static_cast<size_t>(op);
  if (auto result = tryMethod(interp, methods[index], lhs, rhs))
    return result;
  return tryMethod(interp, mirrored[index], rhs, lhs);
}

static Value compareValues(Interpreter &interp, CompareOp op, Value lhs,
                           Value rhs) {
  if (lhs.isNumber() && rhs.isNumber())
    return Value::ofBool(compareNumbers(interp, op, lhs, rhs));
  if (isScalar(lhs) && isScalar(rhs))
    return stageComparison(interp, op, lhs, rhs);
  if (lhs.is(Kind::String) && rhs.is(Kind::String))
    return compareOrder(interp, op,
                        textOf(interp, lhs).compare(textOf(interp, rhs)));
  auto nesting = interp.nest();
  if (lhs.kind() == rhs.kind() && lhs.as<Sequence>())
    return compareSequences(interp, op, lhs.as<Sequence>()->items,
                            rhs.as<Sequence>()->items);
  if (auto result = compareByMethod(interp, op, lhs, rhs))
    return *result;
  Value lhsNumber = asNumberIfIndex(interp, lhs);
  Value rhsNumber = asNumberIfIndex(interp, rhs);
  if (isScalar(lhsNumber) && isScalar(rhsNumber))
    return compareValues(interp, op, lhsNumber, rhsNumber);
  if (op == CompareOp::Eq)
    return Value::ofBool(lhs.isSame(rhs));
  if (op == CompareOp::Ne)
    return applyUnary(interp, UnaryOp::Not,
                      compareValues(interp, CompareOp::Eq, lhs, rhs));
  refuseOperands(interp, syntax::spelling(op), lhs, rhs);
}

Value compare(Interpreter &interp, CompareOp op, Value lhs, Value rhs) {
  switch (op) {
  case CompareOp::Is:
  case CompareOp::IsNot:
    return Value::ofBool(lhs.isSame(rhs) == (op == CompareOp::Is));
  case CompareOp::In:
  case CompareOp::NotIn:
    return Value::ofBool(contains(interp, rhs, lhs) == (op == CompareOp::In));
  default:
    return compareValues(interp, op, lhs, rhs);
  }
}

bool isEqual(Interpreter &interp, Value lhs, Value rhs) {
  interp.chargeSteps();
  return lhs.isSame(rhs) ||
         isTrue(interp, compareValues(interp, CompareOp::Eq, lhs, rhs));
}

bool isTrue(Interpreter &interp, Value value) {
  switch (value.kind()) {
  case Kind::None:
    return false;
  case Kind::Bool:
  case Kind::Int:
    return value.smallInt() != 0;
  case Kind::Float:
    return value.real() != 0;
  case Kind::String:
    return !value.as<String>()->text.empty();
  case Kind::Tuple:
  case Kind::List:
  case Kind::Dict:
    return lengthOf(interp, value) != 0;
  case Kind::Tree:
    interp.fail("compile-time code cannot test a run-time value; use "
                "`T.if_then_else`, `T.min` or `T.max`, a function marked "
                "`@T.inline`, or `T.require` for a check at launch");
  case Kind::Instance: {
    auto nesting = interp.nest();
    for (StringRef method : {"__bool__", "__len__"})
      if (auto result = callSpecial(interp, value, method))
        return isTrue(interp, *result);
    return true;
  }
  default:
    refusePlaceholder(interp, value);
    return true;
  }
}

size_t hashOf(Interpreter &interp, Value value) {
  auto nesting = interp.nest();
  switch (value.kind()) {
  case Kind::Float:
    if (std::isfinite(value.real()) && value.real() == std::floor(value.real()))
      return hashOf(interp, truncateToInteger(interp, value.real()));
    return value.identity();
  case Kind::BigInt:
    return hash_value(toAPInt(value));
  case Kind::String:
    return hash_value(textOf(interp, value));
  case Kind::Tuple: {
    llvm::hash_code hash(0);
    for (Value item : value.as<Sequence>()->items)
      hash = llvm::hash_combine(hash, hashOf(interp, item));
    return hash;
  }
  case Kind::List:
  case Kind::Dict:
    interp.raise("TypeError", describe(interp, value) +
                                  " can change, so it cannot be hashed");
  default:
    if (auto hash = callSpecial(interp, value, "__hash__"))
      return hashOf(interp, *hash);
    return value.identity();
  }
}

} // namespace tirx::eval
