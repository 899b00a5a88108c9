//===- AST.h - The syntax tree of a TIRx file -------------------*- C++ -*-===//
//
// The tree covers all of Python 3.11, so that host code may stand beside a
// kernel. Nodes are immutable, live in an ASTContext, and point into the text
// that an llvm::SourceMgr owns. Use llvm::isa, cast and dyn_cast on them, or
// switch on `kind`. A pointer is null only where its comment says so.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_SYNTAX_AST_H
#define TIRX_SYNTAX_AST_H

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Casting.h"
#include "llvm/Support/SMLoc.h"

#include <cstdint>

namespace tirx::syntax {

/// Each enumerator has the name of its node's type.
enum class NodeKind : uint8_t {
#define TIRX_NODE(Type) Type,
#include "tirx/Syntax/Nodes.def"
};

struct Node {
  NodeKind kind;
  /// Half-open, without parentheses that merely enclose the node.
  llvm::SMRange range;
};

struct Expr : Node {
  bool parenthesized = false;
};
struct Stmt : Node {};
struct Pattern : Node {};

/// Gives a node type its kind, and support for llvm::isa.
template <typename Family, NodeKind Kind> struct NodeOf : Family {
  NodeOf() { this->kind = Kind; }
  static bool classof(const Node *node) { return node->kind == Kind; }
};
template <NodeKind Kind> using ExprOf = NodeOf<Expr, Kind>;
template <NodeKind Kind> using StmtOf = NodeOf<Stmt, Kind>;
template <NodeKind Kind> using PatternOf = NodeOf<Pattern, Kind>;

using ExprList = llvm::ArrayRef<const Expr *>;
using PatternList = llvm::ArrayRef<const Pattern *>;
using Block = llvm::ArrayRef<const Stmt *>;

/// A name in the source; `text` is empty where an optional name is absent.
struct Identifier {
  llvm::StringRef text;
  llvm::SMRange range;
};

//===----------------------------------------------------------------------===//
// Names, literals and displays
//===----------------------------------------------------------------------===//

struct NameExpr : ExprOf<NodeKind::NameExpr> {
  llvm::StringRef name;
};

struct IntLiteral : ExprOf<NodeKind::IntLiteral> {
  /// Never negative when read as signed. 64 bits wide if that suffices.
  const llvm::APInt *value = nullptr;
};

struct FloatLiteral : ExprOf<NodeKind::FloatLiteral> {
  double value = 0;
};

struct ImaginaryLiteral : ExprOf<NodeKind::ImaginaryLiteral> {
  double value = 0;
};

/// UTF-8, with escapes decoded and adjacent literals joined.
struct StringLiteral : ExprOf<NodeKind::StringLiteral> {
  llvm::StringRef value;
};

struct BytesLiteral : ExprOf<NodeKind::BytesLiteral> {
  llvm::StringRef value;
};

struct BoolLiteral : ExprOf<NodeKind::BoolLiteral> {
  bool value = false;
};

struct NoneLiteral : ExprOf<NodeKind::NoneLiteral> {};
struct EllipsisLiteral : ExprOf<NodeKind::EllipsisLiteral> {};

struct FStringExpr : ExprOf<NodeKind::FStringExpr> {
  /// Each is a StringLiteral or a FormattedValueExpr. `{x=}` is already
  /// expanded to the text `x=` and `{x!r}`.
  ExprList parts;
};

/// `{value!conversion:format}`; appears only as a part of an f-string.
struct FormattedValueExpr : ExprOf<NodeKind::FormattedValueExpr> {
  const Expr *value = nullptr;
  /// 's', 'r', 'a', or 0 for none.
  char conversion = 0;
  /// Null without a colon.
  const FStringExpr *format = nullptr;
};

/// The range includes the tuple's own parentheses, if it has any.
struct TupleExpr : ExprOf<NodeKind::TupleExpr> {
  ExprList elements;
};

struct ListExpr : ExprOf<NodeKind::ListExpr> {
  ExprList elements;
};

struct SetExpr : ExprOf<NodeKind::SetExpr> {
  ExprList elements;
};

struct DictItem {
  /// Null for `**value`.
  const Expr *key = nullptr;
  const Expr *value = nullptr;
};

struct DictExpr : ExprOf<NodeKind::DictExpr> {
  llvm::ArrayRef<DictItem> items;
};

/// `for target in iterable if condition ...`
struct ComprehensionClause {
  const Expr *target = nullptr;
  const Expr *iterable = nullptr;
  ExprList conditions;
  bool isAsync = false;
};

enum class ComprehensionKind : uint8_t { List, Set, Dict, Generator };

struct ComprehensionExpr : ExprOf<NodeKind::ComprehensionExpr> {
  ComprehensionKind result = ComprehensionKind::List;
  /// Null unless the result is a dict.
  const Expr *key = nullptr;
  const Expr *element = nullptr;
  llvm::ArrayRef<ComprehensionClause> clauses;
};

//===----------------------------------------------------------------------===//
// Operators
//===----------------------------------------------------------------------===//

enum class UnaryOp : uint8_t { Plus, Minus, Invert, Not };
enum class LogicalOp : uint8_t { And, Or };

enum class BinaryOp : uint8_t {
  Add,
  Sub,
  Mul,
  MatMul,
  Div,
  FloorDiv,
  Mod,
  Pow,
  Shl,
  Shr,
  BitAnd,
  BitOr,
  BitXor
};

enum class CompareOp : uint8_t { Eq, Ne, Lt, Le, Gt, Ge, Is, IsNot, In, NotIn };

/// An operator as it is written.
llvm::StringRef spelling(UnaryOp op);
llvm::StringRef spelling(LogicalOp op);
llvm::StringRef spelling(BinaryOp op);
llvm::StringRef spelling(CompareOp op);

struct UnaryExpr : ExprOf<NodeKind::UnaryExpr> {
  UnaryOp op = UnaryOp::Plus;
  const Expr *operand = nullptr;
};

struct BinaryExpr : ExprOf<NodeKind::BinaryExpr> {
  BinaryOp op = BinaryOp::Add;
  const Expr *lhs = nullptr;
  const Expr *rhs = nullptr;
};

/// `a and b and c`, with two or more operands.
struct LogicalExpr : ExprOf<NodeKind::LogicalExpr> {
  LogicalOp op = LogicalOp::And;
  ExprList operands;
};

struct Comparison {
  CompareOp op = CompareOp::Eq;
  const Expr *rhs = nullptr;
};

/// `lhs < b <= c`, with one or more comparisons.
struct CompareExpr : ExprOf<NodeKind::CompareExpr> {
  const Expr *lhs = nullptr;
  llvm::ArrayRef<Comparison> comparisons;
};

/// `thenValue if condition else elseValue`
struct ConditionalExpr : ExprOf<NodeKind::ConditionalExpr> {
  const Expr *condition = nullptr;
  const Expr *thenValue = nullptr;
  const Expr *elseValue = nullptr;
};

/// `target := value`
struct WalrusExpr : ExprOf<NodeKind::WalrusExpr> {
  const NameExpr *target = nullptr;
  const Expr *value = nullptr;
};

/// `*value` in a display, a subscript or a target.
struct StarredExpr : ExprOf<NodeKind::StarredExpr> {
  const Expr *value = nullptr;
};

struct AwaitExpr : ExprOf<NodeKind::AwaitExpr> {
  const Expr *value = nullptr;
};

struct YieldExpr : ExprOf<NodeKind::YieldExpr> {
  /// Null for a bare `yield`.
  const Expr *value = nullptr;
  bool isFrom = false;
};

//===----------------------------------------------------------------------===//
// Functions, calls and members
//===----------------------------------------------------------------------===//

/// In the order in which parameters must be declared.
enum class ParameterKind : uint8_t {
  PositionalOnly,
  Ordinary,
  VarPositional,
  KeywordOnly,
  VarKeyword
};

struct Parameter {
  ParameterKind kind = ParameterKind::Ordinary;
  Identifier name;
  /// Either may be null.
  const Expr *annotation = nullptr;
  const Expr *defaultValue = nullptr;
};

struct LambdaExpr : ExprOf<NodeKind::LambdaExpr> {
  llvm::ArrayRef<Parameter> parameters;
  const Expr *body = nullptr;
};

/// `x`, `*x`, `name=x` and `**x`.
enum class ArgumentKind : uint8_t { Positional, Star, Keyword, DoubleStar };

struct Argument {
  ArgumentKind kind = ArgumentKind::Positional;
  /// Empty unless this is a keyword argument.
  Identifier name;
  const Expr *value = nullptr;
  llvm::SMRange range;
};

struct CallExpr : ExprOf<NodeKind::CallExpr> {
  const Expr *callee = nullptr;
  /// In source order.
  llvm::ArrayRef<Argument> arguments;
};

struct AttributeExpr : ExprOf<NodeKind::AttributeExpr> {
  const Expr *object = nullptr;
  Identifier name;
};

struct SubscriptExpr : ExprOf<NodeKind::SubscriptExpr> {
  const Expr *object = nullptr;
  /// A TupleExpr for `a[i, j:k]`.
  const Expr *index = nullptr;
};

/// `lower:upper:step` in a subscript; each part may be null.
struct SliceExpr : ExprOf<NodeKind::SliceExpr> {
  const Expr *lower = nullptr;
  const Expr *upper = nullptr;
  const Expr *step = nullptr;
};

//===----------------------------------------------------------------------===//
// Simple statements
//
// The parser has checked that a target is a name, an attribute, a subscript,
// or a tuple or list of targets of which at most one is starred.
//===----------------------------------------------------------------------===//

struct ExpressionStmt : StmtOf<NodeKind::ExpressionStmt> {
  const Expr *value = nullptr;
};

/// `a = b = value`
struct AssignStmt : StmtOf<NodeKind::AssignStmt> {
  ExprList targets;
  const Expr *value = nullptr;
};

/// `target += value`
struct AugAssignStmt : StmtOf<NodeKind::AugAssignStmt> {
  const Expr *target = nullptr;
  BinaryOp op = BinaryOp::Add;
  const Expr *value = nullptr;
};

/// `target: annotation = value`
struct AnnAssignStmt : StmtOf<NodeKind::AnnAssignStmt> {
  const Expr *target = nullptr;
  const Expr *annotation = nullptr;
  /// Null for a bare declaration.
  const Expr *value = nullptr;
};

struct ReturnStmt : StmtOf<NodeKind::ReturnStmt> {
  /// Null for a bare `return`.
  const Expr *value = nullptr;
};

struct PassStmt : StmtOf<NodeKind::PassStmt> {};
struct BreakStmt : StmtOf<NodeKind::BreakStmt> {};
struct ContinueStmt : StmtOf<NodeKind::ContinueStmt> {};

struct DelStmt : StmtOf<NodeKind::DelStmt> {
  ExprList targets;
};

struct AssertStmt : StmtOf<NodeKind::AssertStmt> {
  const Expr *condition = nullptr;
  /// May be null.
  const Expr *message = nullptr;
};

/// `raise exception from cause`; either may be null.
struct RaiseStmt : StmtOf<NodeKind::RaiseStmt> {
  const Expr *exception = nullptr;
  const Expr *cause = nullptr;
};

struct GlobalStmt : StmtOf<NodeKind::GlobalStmt> {
  llvm::ArrayRef<Identifier> names;
};

struct NonlocalStmt : StmtOf<NodeKind::NonlocalStmt> {
  llvm::ArrayRef<Identifier> names;
};

/// `name as alias`. A dotted name is one identifier, such as "tvm.script".
struct ImportAlias {
  Identifier name;
  /// Empty without `as`.
  Identifier alias;
};

struct ImportStmt : StmtOf<NodeKind::ImportStmt> {
  llvm::ArrayRef<ImportAlias> names;
};

struct ImportFromStmt : StmtOf<NodeKind::ImportFromStmt> {
  /// The number of leading dots.
  unsigned level = 0;
  /// Dotted; empty in `from . import x`.
  Identifier module;
  /// Empty for `import *`.
  llvm::ArrayRef<ImportAlias> names;
};

//===----------------------------------------------------------------------===//
// Compound statements
//
// The parser has checked that `break` and `continue` are inside a loop, and
// `return` inside a function.
//===----------------------------------------------------------------------===//

/// An `elif` is an IfStmt that is alone in `elseBody`.
struct IfStmt : StmtOf<NodeKind::IfStmt> {
  const Expr *condition = nullptr;
  Block body;
  Block elseBody;
};

struct WhileStmt : StmtOf<NodeKind::WhileStmt> {
  const Expr *condition = nullptr;
  Block body;
  Block elseBody;
};

struct ForStmt : StmtOf<NodeKind::ForStmt> {
  const Expr *target = nullptr;
  const Expr *iterable = nullptr;
  Block body;
  Block elseBody;
  bool isAsync = false;
};

struct WithItem {
  const Expr *context = nullptr;
  /// Null without `as`.
  const Expr *target = nullptr;
};

struct WithStmt : StmtOf<NodeKind::WithStmt> {
  llvm::ArrayRef<WithItem> items;
  Block body;
  bool isAsync = false;
};

struct ExceptHandler {
  /// Null for a bare `except`.
  const Expr *type = nullptr;
  /// Empty without `as`.
  Identifier name;
  Block body;
};

struct TryStmt : StmtOf<NodeKind::TryStmt> {
  Block body;
  llvm::ArrayRef<ExceptHandler> handlers;
  Block elseBody;
  Block finallyBody;
  /// The handlers are written `except*`.
  bool isStar = false;
};

struct MatchCase {
  const Pattern *pattern = nullptr;
  /// May be null.
  const Expr *guard = nullptr;
  Block body;
};

struct MatchStmt : StmtOf<NodeKind::MatchStmt> {
  const Expr *subject = nullptr;
  llvm::ArrayRef<MatchCase> cases;
};

/// The range of a definition starts after its decorators.
struct FunctionDefStmt : StmtOf<NodeKind::FunctionDefStmt> {
  ExprList decorators;
  Identifier name;
  llvm::ArrayRef<Parameter> parameters;
  /// The annotation after `->`; may be null.
  const Expr *returns = nullptr;
  Block body;
  bool isAsync = false;
};

struct ClassDefStmt : StmtOf<NodeKind::ClassDefStmt> {
  ExprList decorators;
  Identifier name;
  /// Base classes and keywords.
  llvm::ArrayRef<Argument> arguments;
  Block body;
};

struct Module {
  Block body;
};

//===----------------------------------------------------------------------===//
// Patterns of `match`
//===----------------------------------------------------------------------===//

/// A literal or a dotted name.
struct ValuePattern : PatternOf<NodeKind::ValuePattern> {
  const Expr *value = nullptr;
};

struct SequencePattern : PatternOf<NodeKind::SequencePattern> {
  PatternList elements;
};

struct MappingPattern : PatternOf<NodeKind::MappingPattern> {
  ExprList keys;
  PatternList values;
  /// Empty without `**rest`.
  Identifier rest;
};

struct ClassPattern : PatternOf<NodeKind::ClassPattern> {
  const Expr *type = nullptr;
  PatternList positional;
  llvm::ArrayRef<Identifier> keywords;
  PatternList keywordValues;
};

/// `*name` in a sequence; the name is empty for `*_`.
struct StarPattern : PatternOf<NodeKind::StarPattern> {
  Identifier name;
};

/// `pattern as name`. A capture has no pattern, and `_` has no name either.
struct AsPattern : PatternOf<NodeKind::AsPattern> {
  const Pattern *pattern = nullptr;
  Identifier name;
};

struct OrPattern : PatternOf<NodeKind::OrPattern> {
  PatternList alternatives;
};

} // namespace tirx::syntax

#endif // TIRX_SYNTAX_AST_H
