//===- Operators.cpp - Operators, truth and equality ----------------------===//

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
  Value result = callMember(interp, *method, self, other);
  if (result.isSame(interp.builtin("NotImplemented")))
    return std::nullopt;
  return result;
}

/// Whether the right operand's class derives from the left one's, and so gets
/// the first say.
static bool isRefinement(Interpreter &interp, Value lhs, Value rhs) {
  Class *base = classOf(interp, lhs);
  Class *derived = classOf(interp, rhs);
  return derived != base && derived->derivesFrom(base);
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

Value asOperand(Interpreter &interp, Value value, Value other) {
  auto *instance = value.as<Instance>();
  Value *method = instance ? instance->type->findMember("__index__") : nullptr;
  if (!method)
    return value;
  if (isLibrary(*method) || other.is(Kind::Tree))
    return callMember(interp, *method, value);
  Value number =
      interp.currentKernel ? callMember(interp, *method, value) : value;
  return number.is(Kind::Tree) ? number : value;
}

/// Applies `asOperand` to both sides, and says whether that changed either.
static bool convertOperands(Interpreter &interp, Value &lhs, Value &rhs) {
  Value left = asOperand(interp, lhs, rhs);
  Value right = asOperand(interp, rhs, left);
  if (right.is(Kind::Tree))
    left = asOperand(interp, left, right);
  bool isChanged = !left.isSame(lhs) || !right.isSame(rhs);
  lhs = left;
  rhs = right;
  return isChanged;
}

Value toInteger(Interpreter &interp, Value value) {
  value = asNumberIfIndex(interp, value);
  // `__index__` may give a member of an IntEnum.
  if (value.is(Kind::Instance) && isInstance(interp, value, "int"))
    value = asNumberIfIndex(interp, value);
  if (value.isSmallInt())
    return Value::ofInt(value.smallInt());
  if (value.is(Kind::BigInt))
    return value;
  if (auto *tree = value.as<Tree>())
    if (std::optional<int64_t> constant = demandConstant(interp, tree))
      return Value::ofInt(*constant);
  refusePlaceholder(interp, value);
  interp.raise("TypeError",
               "expected a compile-time integer, found " +
                   describe(interp, value) +
                   (value.is(Kind::Tree) ? stagingHint.data() : ""));
}

int64_t toIndex(Interpreter &interp, Value value) {
  if (!value.isSmallInt())
    value = toInteger(interp, value);
  if (value.is(Kind::BigInt))
    interp.fail("the integer does not fit in 64 bits");
  return value.smallInt();
}

int64_t toClampedIndex(Interpreter &interp, Value value) {
  constexpr int64_t farthest = INT64_MAX / 2;
  value = toInteger(interp, value);
  if (auto *big = value.as<BigInt>())
    return big->value.isNegative() ? -farthest : farthest;
  return std::clamp(value.smallInt(), -farthest, farthest);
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
  if (!isScalar(count) && !classOf(interp, count)->findMember("__index__"))
    return std::nullopt;
  if (auto *string = items.as<String>())
    return interp.makeString(
        repeated(interp, string->text, toIndex(interp, count)));
  if (auto *sequence = items.as<Sequence>())
    return interp.makeSequence(items.kind(), repeated(interp, sequence->items,
                                                      toIndex(interp, count)));
  return std::nullopt;
}

static std::optional<Value> applyByMethod(Interpreter &interp, BinaryOp op,
                                          Value lhs, Value rhs) {
  std::string reflected = methodName(op, "r");
  auto findReflected = [&](Value operand) {
    return classOf(interp, operand)->findMember(reflected);
  };
  bool mayReflect = classOf(interp, lhs) != classOf(interp, rhs);
  if (isRefinement(interp, lhs, rhs) &&
      findReflected(lhs) != findReflected(rhs)) {
    if (auto result = tryMethod(interp, reflected, rhs, lhs))
      return result;
    mayReflect = false;
  }
  if (auto result = tryMethod(interp, methodName(op, ""), lhs, rhs))
    return result;
  return mayReflect ? tryMethod(interp, reflected, rhs, lhs) : std::nullopt;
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
  if (!result)
    result = applyByMethod(interp, op, lhs, rhs);
  if (!result && op == BinaryOp::Mul)
    result = repeat(interp, lhs, rhs);
  if (!result && op == BinaryOp::Mul)
    result = repeat(interp, rhs, lhs);
  return result;
}

Value applyBinary(Interpreter &interp, BinaryOp op, Value lhs, Value rhs) {
  std::optional<Value> result = tryBinary(interp, op, lhs, rhs);
  if (Value left = lhs, right = rhs; !result &&
                                     convertOperands(interp, left, right) &&
                                     isScalar(left) && isScalar(right))
    result = tryBinary(interp, op, left, right);
  if (!result)
    refuseOperands(interp, syntax::spelling(op), lhs, rhs);
  return *result;
}

Value applyInPlace(Interpreter &interp, BinaryOp op, Value lhs, Value rhs) {
  // The operand's reflected method comes before a list's own `+=` and `*=`.
  if (lhs.is(Kind::List) && rhs.is(Kind::Instance) && !isLibrary(rhs))
    if (auto result = tryMethod(interp, methodName(op, "r"), rhs, lhs))
      return *result;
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
  operand = asOperand(interp, operand);
  if (op != UnaryOp::Invert && operand.is(Kind::Float))
    return op == UnaryOp::Plus ? operand : Value::ofFloat(-operand.real());
  if (op == UnaryOp::Invert && operand.isInteger())
    return applyBinary(interp, BinaryOp::Sub, Value::ofInt(-1), operand);
  if (op != UnaryOp::Invert && operand.isInteger())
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

static std::optional<Value> tryComparison(Interpreter &interp, CompareOp op,
                                          Value self, Value other) {
  static constexpr std::array methods = {"__eq__", "__ne__", "__lt__",
                                         "__le__", "__gt__", "__ge__"};
  StringRef name = methods[static_cast<size_t>(op)];
  if (op != CompareOp::Ne || classOf(interp, self)->findMember(name))
    return tryMethod(interp, name, self, other);
  if (auto isEqual = tryMethod(interp, "__eq__", self, other))
    return applyUnary(interp, UnaryOp::Not, *isEqual);
  return std::nullopt;
}

static std::optional<Value> compareByMethod(Interpreter &interp, CompareOp op,
                                            Value lhs, Value rhs) {
  using enum CompareOp;
  static constexpr std::array mirrors = {Eq, Ne, Gt, Ge, Lt, Le};
  CompareOp mirrored = mirrors[static_cast<size_t>(op)];
  if (isRefinement(interp, lhs, rhs)) {
    std::swap(lhs, rhs);
    std::swap(op, mirrored);
  }
  if (auto result = tryComparison(interp, op, lhs, rhs))
    return result;
  return tryComparison(interp, mirrored, rhs, lhs);
}

/// Placeholders of one name stand for one object. Of others nothing is known.
static bool isSameObject(Interpreter &interp, Value lhs, Value rhs) {
  auto *left = lhs.as<Placeholder>();
  auto *right = rhs.as<Placeholder>();
  if (left && right && left->name == right->name &&
      (left == right ||
       StringRef(left->name).find_first_of("[(") == StringRef::npos))
    return true;
  refusePlaceholder(interp, lhs);
  refusePlaceholder(interp, rhs);
  return lhs.isSame(rhs);
}

/// What `==` means for objects that do not define it.
static bool isEqualByDefault(Interpreter &interp, Value lhs, Value rhs) {
  auto *left = lhs.as<Method>();
  auto *right = rhs.as<Method>();
  if (left && right)
    return left->function.isSame(right->function) &&
           left->self.isSame(right->self);
  return isSameObject(interp, lhs, rhs);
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
  if (Value left = lhs, right = rhs;
      convertOperands(interp, left, right) && isScalar(left) && isScalar(right))
    return compareValues(interp, op, left, right);
  if (op == CompareOp::Eq || op == CompareOp::Ne)
    return Value::ofBool(isEqualByDefault(interp, lhs, rhs) ==
                         (op == CompareOp::Eq));
  refuseOperands(interp, syntax::spelling(op), lhs, rhs);
}

/// Whether CPython could have one object for the two: equal constants, or a
/// tuple and its copy.
static bool mayBeShared(Interpreter &interp, Value lhs, Value rhs) {
  auto nesting = interp.nest();
  if (lhs.kind() != rhs.kind())
    return false;
  if (lhs.is(Kind::Tuple))
    return llvm::equal(lhs.as<Sequence>()->items, rhs.as<Sequence>()->items,
                       [&](Value left, Value right) {
                         return left.isSame(right) ||
                                mayBeShared(interp, left, right);
                       });
  return (lhs.isNumber() || lhs.is(Kind::String)) && isEqual(interp, lhs, rhs);
}

/// A program's `is`. Whether equal numbers, strings or tuples are one object
/// depends on how CPython came by them.
static bool isSameForProgram(Interpreter &interp, Value lhs, Value rhs) {
  auto mayBeImported = [](Value value) {
    return value.is(Kind::Placeholder) || value.is(Kind::Class) ||
           value.is(Kind::Bool);
  };
  if ((mayBeImported(lhs) && mayBeImported(rhs)) || isUnmadeCall(lhs) ||
      isUnmadeCall(rhs))
    return isSameObject(interp, lhs, rhs);
  bool isShared = lhs.is(Kind::Int)
                      ? lhs.smallInt() >= -5 && lhs.smallInt() <= 256
                  : lhs.is(Kind::Float) ? std::isnan(lhs.real())
                                        : lhs.isSame(rhs);
  if (!isShared && mayBeShared(interp, lhs, rhs))
    interp.fail("Python does not promise what `is` gives for equal numbers, "
                "strings or tuples; use `==`");
  return lhs.isSame(rhs);
}

Value compare(Interpreter &interp, CompareOp op, Value lhs, Value rhs) {
  switch (op) {
  case CompareOp::Is:
  case CompareOp::IsNot:
    return Value::ofBool((interp.isInLibrary()
                              ? lhs.isSame(rhs)
                              : isSameForProgram(interp, lhs, rhs)) ==
                         (op == CompareOp::Is));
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
  case Kind::Instance:
    if (auto result = callSpecial(interp, value, "__bool__")) {
      if (!result->is(Kind::Bool) && !result->is(Kind::Tree))
        refuseOperand(interp, *result, "cannot be the result of `__bool__`");
      return isTrue(interp, *result);
    }
    return !classOf(interp, value)->findMember("__len__") ||
           lengthOf(interp, value) != 0;
  default:
    refusePlaceholder(interp, value);
    return true;
  }
}

} // namespace tirx::eval
