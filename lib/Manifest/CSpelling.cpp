//===- CSpelling.cpp - The pieces of a manifest, spelt in C ---------------===//

#include "CSpelling.h"

#include "tirx/Manifest/Message.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstring>
#include <functional>

namespace tirx::manifest {
namespace {

using Op = Expr::Op;

constexpr std::string_view arithmetic = R"(
static inline int64_t @_within(int *bad, int64_t a, int64_t least, int64_t most) {
  return a < least || a > most ? (*bad = 1) : a;
}
static inline int64_t @_add(int *bad, int64_t a, int64_t b) {
  return (b > 0 ? a > INT64_MAX - b : a < INT64_MIN - b) ? (*bad = 1) : a + b;
}
static inline int64_t @_sub(int *bad, int64_t a, int64_t b) {
  return (b > 0 ? a < INT64_MIN + b : a > INT64_MAX + b) ? (*bad = 1) : a - b;
}
static inline int64_t @_mul(int *bad, int64_t a, int64_t b) {
  const int64_t product = (int64_t)((uint64_t)a * (uint64_t)b);
  return (a == -1 ? b == INT64_MIN : a && product / a != b) ? (*bad = 1) : product;
}
static inline int64_t @_floormod(int *bad, int64_t a, int64_t b) {
  const int64_t rest = b == 0 ? (*bad = 1) : b == -1 ? 0 : a % b;
  return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}
static inline int64_t @_floordiv(int *bad, int64_t a, int64_t b) {
  if (b == 0 || (a == INT64_MIN && b == -1))
    return *bad = 1;
  return a / b - (a % b && (a < 0) != (b < 0));
}
static inline int64_t @_ceildiv(int *bad, int64_t a, int64_t b) {
  const int inexact = @_floormod(bad, a, b) != 0;
  return @_floordiv(bad, a, b) + inexact;
}
static inline int64_t @_shr(int *bad, int64_t a, int64_t b) {
  return a >> @_within(bad, b, 0, 63);
}
static inline int64_t @_shl(int *bad, int64_t a, int64_t b) {
  const int64_t shifted = (int64_t)((uint64_t)a << @_within(bad, b, 0, 63));
  return @_shr(bad, shifted, b) != a ? (*bad = 1) : shifted;
}
#define @_DEFINE(name, value) \
  static inline int64_t name(int *bad, int64_t a, int64_t b) { \
    (void)bad; \
    return value; \
  }
@_DEFINE(@_min, a < b ? a : b)
@_DEFINE(@_max, a > b ? a : b)
@_DEFINE(@_eq, a == b)
@_DEFINE(@_ne, a != b)
@_DEFINE(@_lt, a < b)
@_DEFINE(@_le, a <= b)
@_DEFINE(@_gt, a > b)
@_DEFINE(@_ge, a >= b)
@_DEFINE(@_bitand, a & b)
@_DEFINE(@_bitor, a | b)
@_DEFINE(@_bitxor, a ^ b)
#undef @_DEFINE
)";

/// A scalar of a type that C lacks is passed as its bits, and a buffer as void.
std::string typeOf(const Parameter &parameter) {
  DType dtype = parameter.dtype;
  std::string type =
      concat(isSignedInteger(dtype) ? "int" : "uint", bitWidth(dtype), "_t");
  if (dtype == DType::Float32 || dtype == DType::Float64)
    type = dtype == DType::Float32 ? "float" : "double";
  else if (isFloat(dtype) && parameter.isBuffer())
    type = "void";
  if (!parameter.isBuffer())
    return type + " ";
  return concat(parameter.written ? "" : "const ", type, " *");
}

} // namespace

bool isCIdentifier(std::string_view name) {
  return !name.empty() && !std::isdigit(static_cast<unsigned char>(name[0])) &&
         std::ranges::all_of(
             name, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

std::string cString(std::string_view text) {
  std::string literal = "\"";
  for (unsigned char c : text) {
    if (std::isprint(c) && !std::strchr("\"\\?@", c))
      literal.push_back(static_cast<char>(c));
    else
      literal += concat("\\", c / 64, c / 8 % 8, c % 8);
  }
  return literal + "\"";
}

std::string cInteger(int64_t value) {
  if (value == INT64_MIN || value == INT64_MAX)
    return value < 0 ? "INT64_MIN" : "INT64_MAX";
  return concat(value, "LL");
}

std::string cWords(std::string_view bytes) {
  std::string text;
  for (size_t at = 0; at <= bytes.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    bytes.copy(reinterpret_cast<char *>(&word), sizeof word, at);
    std::array<char, 16> digits{};
    text += at % 48 ? "0x" : "\n0x";
    text.append(digits.data(),
                std::to_chars(digits.begin(), digits.end(), word, 16).ptr) +=
        "u,";
  }
  return text;
}

std::string_view cArithmetic() { return arithmetic; }

CSpeller::CSpeller(const Manifest &manifest) : manifest(manifest) {
  for (const Parameter &parameter : manifest.parameters)
    names.push_back(parameter.name);
  for (const Symbol &symbol : manifest.symbols)
    names.push_back(symbol.name);
}

std::string CSpeller::variable(std::string_view name) const {
  const std::vector<Definition> &definitions = manifest.definitions;
  if (auto found = std::ranges::find(definitions, name, &Definition::name);
      found != definitions.end())
    return concat("definition", found - definitions.begin());
  if (isCIdentifier(name))
    return concat(name, "_");
  return concat("parameter", std::ranges::find(names, name) - names.begin());
}

std::vector<std::string> CSpeller::variables() const {
  std::vector<std::string> all = names;
  for (std::string &name : all)
    name = variable(name);
  return all;
}

std::string CSpeller::expression(const Expr &expr) const {
  auto operand = [&](size_t i) { return expression(expr.operands[i]); };
  switch (expr.op) {
  case Op::Constant:
    return cInteger(expr.value);
  case Op::Symbol:
    return "(int64_t)" + variable(expr.name);
  case Op::SmCount:
    return "(int64_t)kernel->sm_count";
  case Op::Not:
    return concat("(", operand(0), " == 0)");
  case Op::And:
  case Op::Or:
    return concat("(", operand(0),
                  expr.op == Op::And ? " != 0 && " : " != 0 || ", operand(1),
                  " != 0)");
  case Op::Select:
    return concat("(", operand(0), " != 0 ? ", operand(1), " : ", operand(2),
                  ")");
  default:
    return concat("@_", nameOf(expr.op), "(&bad, ", operand(0), ", ",
                  operand(1), ")");
  }
}

std::string CSpeller::forComment(const Expr &expr) const {
  std::function<void(Expr &)> rename = [&](Expr &part) {
    if (part.isSymbol())
      part.name = variable(part.name);
    std::ranges::for_each(part.operands, rename);
  };
  Expr renamed = expr;
  rename(renamed);
  return toString(renamed);
}

std::string CSpeller::signature() const {
  std::string text = "const @_kernel *kernel, ";
  for (const Parameter &parameter : manifest.parameters)
    text += concat(typeOf(parameter), variable(parameter.name), ", ");
  for (const Symbol &symbol : manifest.symbols)
    text += concat("int64_t ", variable(symbol.name), ", ");
  return text + "CUstream stream";
}

std::string CSpeller::arguments() const {
  std::string text = "kernel, ";
  for (const std::string &name : variables())
    text += name + ", ";
  return text + "stream";
}

} // namespace tirx::manifest
