//===- Expr.h - Integers that are known at launch ---------------*- C++ -*-===//

#ifndef TIRX_MANIFEST_EXPR_H
#define TIRX_MANIFEST_EXPR_H

#include "tirx/Manifest/Result.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tirx::manifest {

/// A tree over int64 constants, symbols and the SM count. A truth value is 0
/// or 1, and any other value counts as true.
struct Expr {
  enum class Op : uint8_t {
    Constant,
    Symbol,
    SmCount,
    // These take one operand.
    Not,
    // These take two. And and Or skip the second if the first decides.
    Add,
    Sub,
    Mul,
    FloorDiv,
    FloorMod,
    CeilDiv,
    Min,
    Max,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
    Shl,
    /// Keeps the sign.
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    /// Takes a condition and two values, and evaluates only the chosen one.
    Select,
  };

  Expr(int64_t value = 0) : value(value) {}
  /// Names a Symbol or an integer scalar parameter.
  static Expr symbol(std::string name);
  static Expr smCount();
  static Expr apply(Op op, std::vector<Expr> operands);

  bool isConstant() const { return op == Op::Constant; }
  bool isSymbol() const { return op == Op::Symbol; }
  bool operator==(const Expr &other) const;

  Op op = Op::Constant;
  int64_t value = 0;
  std::string name;
  std::vector<Expr> operands;
};

/// The operator's name in JSON, such as "floordiv".
std::string_view nameOf(Expr::Op op);
std::optional<Expr::Op> parseOp(std::string_view name);
size_t operandCount(Expr::Op op);

/// Spells `expr` as TIRx would, for messages.
std::string toString(const Expr &expr);

struct SymbolValue {
  std::string name;
  int64_t value;
};

struct Bindings {
  std::vector<SymbolValue> symbols;
  int64_t smCount = 0;
  /// The values of the manifest's definitions, which messages leave out.
  std::vector<SymbolValue> defined;

  std::optional<int64_t> lookup(std::string_view name) const;
};

/// Fails on overflow, division by zero, a shift outside 0 to 63 or a symbol
/// without a value.
Result<int64_t> evaluate(const Expr &expr, const Bindings &bindings);

} // namespace tirx::manifest

#endif // TIRX_MANIFEST_EXPR_H
