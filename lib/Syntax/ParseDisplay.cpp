//===- ParseDisplay.cpp - Tuples, lists, sets, dicts and comprehensions ---===//

#include "ParserImpl.h"

using namespace llvm;

namespace tirx::syntax {

const Expr *Parser::parseParenthesized() {
  SMLoc start = advance().range().Start;
  const Expr *inner = nullptr;
  if (at(TokenKind::Yield)) {
    inner = parseYieldOrExpressionList();
  } else {
    inner = at(TokenKind::RParen) ? nullptr : parseStarNamedExpression();
    if (atComprehension()) {
      auto *node = parseClauses(ComprehensionKind::Generator, inner);
      expect(TokenKind::RParen);
      node->parenthesized = true;
      return finish(node, start);
    }
    if (!inner || !at(TokenKind::RParen)) {
      auto *node = context.create<TupleExpr>();
      node->elements = parseElementsAfter(inner, TokenKind::RParen);
      node->parenthesized = true;
      return finish(node, start);
    }
    if (isa<StarredExpr>(inner))
      fail(inner->range, "`*` alone in parentheses unpacks into nothing; add "
                         "a comma to make a tuple");
  }
  expect(TokenKind::RParen);
  // Nodes become immutable only when the parser hands them out.
  const_cast<Expr *>(inner)->parenthesized = true;
  return inner;
}

const Expr *Parser::parseList() {
  SMLoc start = advance().range().Start;
  const Expr *first =
      at(TokenKind::RBracket) ? nullptr : parseStarNamedExpression();
  if (atComprehension()) {
    auto *node = parseClauses(ComprehensionKind::List, first);
    expect(TokenKind::RBracket);
    return finish(node, start);
  }
  auto *node = context.create<ListExpr>();
  node->elements = parseElementsAfter(first, TokenKind::RBracket);
  return finish(node, start);
}

const Expr *Parser::parseDictOrSet() {
  SMLoc start = advance().range().Start;
  if (accept(TokenKind::RBrace))
    return finish(context.create<DictExpr>(), start);
  if (at(TokenKind::StarStar))
    return parseDict(parseDictItem(), start);

  bool mayBeKey = !at(TokenKind::Star) && !at(TokenKind::Walrus, 1);
  const Expr *first = parseStarNamedExpression();
  if (mayBeKey && accept(TokenKind::Colon))
    return parseDict({first, parseExpression()}, start);
  if (atComprehension()) {
    auto *node = parseClauses(ComprehensionKind::Set, first);
    expect(TokenKind::RBrace);
    return finish(node, start);
  }
  auto *node = context.create<SetExpr>();
  node->elements = parseElementsAfter(first, TokenKind::RBrace);
  return finish(node, start);
}

const Expr *Parser::parseDict(DictItem first, SMLoc start) {
  if (first.key && atComprehension()) {
    auto *node = parseClauses(ComprehensionKind::Dict, first.value);
    node->key = first.key;
    expect(TokenKind::RBrace);
    return finish(node, start);
  }
  SmallVector<DictItem> items = {first};
  expectSeparator(TokenKind::RBrace);
  parseCommaList(TokenKind::RBrace, [&] { items.push_back(parseDictItem()); });
  auto *node = context.create<DictExpr>();
  node->items = context.save(items);
  return finish(node, start);
}

DictItem Parser::parseDictItem() {
  if (accept(TokenKind::StarStar))
    return {nullptr, parseBitOr()};
  const Expr *key = parseExpression();
  expect(TokenKind::Colon, "after a dict's key");
  return {key, parseExpression()};
}

ExprList Parser::parseElementsAfter(const Expr *first, TokenKind closer) {
  SmallVector<const Expr *> elements;
  if (first)
    elements.push_back(first);
  expectSeparator(closer);
  parseCommaList(closer,
                 [&] { elements.push_back(parseStarNamedExpression()); });
  return context.save(elements);
}

bool Parser::atComprehension() const {
  return at(TokenKind::For) || at(TokenKind::Async);
}

ComprehensionExpr *Parser::parseClauses(ComprehensionKind kind,
                                        const Expr *element) {
  if (isa<StarredExpr>(element))
    fail(element->range, "a comprehension cannot unpack its element with `*`");
  SmallVector<ComprehensionClause, 1> clauses;
  while (atComprehension()) {
    ComprehensionClause &clause = clauses.emplace_back();
    clause.isAsync = accept(TokenKind::Async);
    expect(TokenKind::For);
    clause.target = parseTargetList();
    expect(TokenKind::In);
    clause.iterable = parseDisjunction();
    SmallVector<const Expr *, 1> conditions;
    while (accept(TokenKind::If))
      conditions.push_back(parseDisjunction());
    clause.conditions = context.save(conditions);
  }
  auto *node = context.create<ComprehensionExpr>();
  node->result = kind;
  node->element = element;
  node->clauses = context.save(clauses);
  return node;
}

} // namespace tirx::syntax
