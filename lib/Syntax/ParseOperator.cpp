//===- ParseOperator.cpp - Expressions, from tuples down to powers --------===//

#include "ParserImpl.h"

using namespace llvm;

namespace tirx::syntax {
namespace {

struct BinaryOperator {
  BinaryOp op;
  TokenKind token;
  TokenKind augmented;
  /// Higher binds tighter. `**` has 0, since parsePower reads it.
  unsigned precedence;
};

constexpr BinaryOperator binaryOperators[] = {
    {BinaryOp::Pow, TokenKind::StarStar, TokenKind::StarStarEqual, 0},
    {BinaryOp::BitOr, TokenKind::Pipe, TokenKind::PipeEqual, 1},
    {BinaryOp::BitXor, TokenKind::Caret, TokenKind::CaretEqual, 2},
    {BinaryOp::BitAnd, TokenKind::Amp, TokenKind::AmpEqual, 3},
    {BinaryOp::Shl, TokenKind::Shl, TokenKind::ShlEqual, 4},
    {BinaryOp::Shr, TokenKind::Shr, TokenKind::ShrEqual, 4},
    {BinaryOp::Add, TokenKind::Plus, TokenKind::PlusEqual, 5},
    {BinaryOp::Sub, TokenKind::Minus, TokenKind::MinusEqual, 5},
    {BinaryOp::Mul, TokenKind::Star, TokenKind::StarEqual, 6},
    {BinaryOp::MatMul, TokenKind::At, TokenKind::AtEqual, 6},
    {BinaryOp::Div, TokenKind::Slash, TokenKind::SlashEqual, 6},
    {BinaryOp::FloorDiv, TokenKind::SlashSlash, TokenKind::SlashSlashEqual, 6},
    {BinaryOp::Mod, TokenKind::Percent, TokenKind::PercentEqual, 6},
};

const BinaryOperator *findBinaryOperator(TokenKind token) {
  for (const BinaryOperator &entry : binaryOperators)
    if (entry.token == token)
      return &entry;
  return nullptr;
}

} // namespace

bool Parser::atExpression() const {
  using enum TokenKind;
  return is_contained({Name, Number, String, True, False, None, Ellipsis,
                       LParen, LBracket, LBrace, Plus, Minus, Tilde, Star, Not,
                       Lambda, Await},
                      peek().kind);
}

const Expr *Parser::parseYieldOrExpressionList() {
  SMLoc start = here();
  if (!accept(TokenKind::Yield))
    return parseExpressionList();
  auto *node = context.create<YieldExpr>();
  node->isFrom = accept(TokenKind::From);
  if (node->isFrom)
    node->value = parseExpression();
  else if (atExpression())
    node->value = parseExpressionList();
  return finish(node, start);
}

const Expr *Parser::parseExpressionList() {
  return parseTupleOf(&Parser::parseStarExpression);
}

const Expr *Parser::parseTupleOf(ExprParser parseElement) {
  SMLoc start = here();
  SmallVector<const Expr *> elements = {(this->*parseElement)()};
  if (!at(TokenKind::Comma))
    return elements.front();
  while (accept(TokenKind::Comma) && atExpression())
    elements.push_back((this->*parseElement)());
  auto *node = context.create<TupleExpr>();
  node->elements = context.save(elements);
  return finish(node, start);
}

const Expr *Parser::parseStarredOr(ExprParser parseElement) {
  return at(TokenKind::Star) ? parseStarred(&Parser::parseBitOr)
                             : (this->*parseElement)();
}

const Expr *Parser::parseStarred(ExprParser parseValue) {
  SMLoc start = advance().range().Start;
  auto *node = context.create<StarredExpr>();
  node->value = (this->*parseValue)();
  return finish(node, start);
}

const Expr *Parser::parseStarExpression() {
  return parseStarredOr(&Parser::parseExpression);
}

const Expr *Parser::parseStarNamedExpression() {
  return parseStarredOr(&Parser::parseNamedExpression);
}

const Expr *Parser::parseNamedExpression() {
  if (!at(TokenKind::Name) || !at(TokenKind::Walrus, 1)) {
    const Expr *value = parseExpression();
    if (at(TokenKind::Walrus))
      fail(value->range, "`:=` can assign only to a plain name");
    return value;
  }
  auto *node = context.create<WalrusExpr>();
  node->target = parseName();
  advance();
  node->value = parseExpression();
  return finish(node, node->target->range.Start);
}

const Expr *Parser::parseExpression() {
  Nesting nesting(*this);
  if (at(TokenKind::Lambda))
    return parseLambda();
  SMLoc start = here();
  const Expr *value = parseDisjunction();
  if (!accept(TokenKind::If))
    return value;
  auto *node = context.create<ConditionalExpr>();
  node->thenValue = value;
  node->condition = parseDisjunction();
  expect(TokenKind::Else, "in a conditional expression");
  node->elseValue = parseExpression();
  return finish(node, start);
}

const Expr *Parser::parseDisjunction() {
  return parseLogical(TokenKind::Or, LogicalOp::Or, &Parser::parseConjunction);
}

const Expr *Parser::parseConjunction() {
  return parseLogical(TokenKind::And, LogicalOp::And, &Parser::parseInversion);
}

const Expr *Parser::parseLogical(TokenKind word, LogicalOp op,
                                 ExprParser parseOperand) {
  SMLoc start = here();
  SmallVector<const Expr *, 2> operands;
  do
    operands.push_back((this->*parseOperand)());
  while (accept(word));
  if (operands.size() == 1)
    return operands.front();
  auto *node = context.create<LogicalExpr>();
  node->op = op;
  node->operands = context.save(operands);
  return finish(node, start);
}

const Expr *Parser::parseInversion() {
  if (at(TokenKind::Not))
    return parseUnary(UnaryOp::Not, &Parser::parseInversion);
  return parseComparison();
}

const Expr *Parser::parseComparison() {
  SMLoc start = here();
  const Expr *lhs = parseBitOr();
  SmallVector<Comparison, 1> comparisons;
  while (std::optional<CompareOp> op = acceptCompareOp())
    comparisons.push_back({*op, parseBitOr()});
  if (comparisons.empty())
    return lhs;
  auto *node = context.create<CompareExpr>();
  node->lhs = lhs;
  node->comparisons = context.save(comparisons);
  return finish(node, start);
}

std::optional<CompareOp> Parser::acceptCompareOp() {
  static constexpr std::pair<TokenKind, CompareOp> singleTokens[] = {
      {TokenKind::EqualEqual, CompareOp::Eq},
      {TokenKind::NotEqual, CompareOp::Ne},
      {TokenKind::Less, CompareOp::Lt},
      {TokenKind::LessEqual, CompareOp::Le},
      {TokenKind::Greater, CompareOp::Gt},
      {TokenKind::GreaterEqual, CompareOp::Ge},
      {TokenKind::In, CompareOp::In}};
  for (auto [token, op] : singleTokens)
    if (accept(token))
      return op;
  if (accept(TokenKind::Is))
    return accept(TokenKind::Not) ? CompareOp::IsNot : CompareOp::Is;
  if (!accept(TokenKind::Not))
    return std::nullopt;
  expect(TokenKind::In, "after `not`");
  return CompareOp::NotIn;
}

const Expr *Parser::parseBitOr() { return parseBinary(1); }

const Expr *Parser::parseBinary(unsigned minPrecedence) {
  SMLoc start = here();
  const Expr *lhs = parseFactor();
  while (const BinaryOperator *entry = findBinaryOperator(peek().kind)) {
    if (entry->precedence < minPrecedence)
      break;
    auto *node = context.create<BinaryExpr>();
    node->op = entry->op;
    node->lhs = lhs;
    Token token = advance();
    bool isAnd = entry->op == BinaryOp::BitAnd;
    if ((isAnd || entry->op == BinaryOp::BitOr) && at(token.kind))
      fail({token.range().Start, peek().range().End},
           isAnd ? "`&&` is written `and`" : "`||` is written `or`");
    node->rhs = parseBinary(entry->precedence + 1);
    lhs = finish(node, start);
  }
  return lhs;
}

const Expr *Parser::parseFactor() {
  switch (peek().kind) {
  case TokenKind::Plus:
    return parseUnary(UnaryOp::Plus, &Parser::parseFactor);
  case TokenKind::Minus:
    return parseUnary(UnaryOp::Minus, &Parser::parseFactor);
  case TokenKind::Tilde:
    return parseUnary(UnaryOp::Invert, &Parser::parseFactor);
  default:
    return parsePower();
  }
}

const Expr *Parser::parseUnary(UnaryOp op, ExprParser parseOperand) {
  Nesting nesting(*this);
  SMLoc start = advance().range().Start;
  auto *node = context.create<UnaryExpr>();
  node->op = op;
  node->operand = (this->*parseOperand)();
  return finish(node, start);
}

const Expr *Parser::parsePower() {
  SMLoc start = here();
  bool awaits = accept(TokenKind::Await);
  const Expr *base = parsePrimary();
  if (awaits) {
    auto *await = context.create<AwaitExpr>();
    await->value = base;
    base = finish(await, start);
  }
  if (!at(TokenKind::StarStar))
    return base;
  Nesting nesting(*this);
  auto *node = context.create<BinaryExpr>();
  node->op = BinaryOp::Pow;
  node->lhs = base;
  advance();
  node->rhs = parseFactor();
  return finish(node, start);
}

std::optional<BinaryOp> Parser::acceptAugmentedOp() {
  for (const BinaryOperator &entry : binaryOperators)
    if (accept(entry.augmented))
      return entry.op;
  return std::nullopt;
}

} // namespace tirx::syntax
