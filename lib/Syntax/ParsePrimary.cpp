//===- ParsePrimary.cpp - Atoms, attributes and subscripts ----------------===//

#include "ParserImpl.h"

using namespace llvm;

namespace tirx::syntax {

const Expr *Parser::parsePrimary() {
  SMLoc start = here();
  const Expr *value = parseAtom();
  while (true) {
    if (at(TokenKind::Dot)) {
      value = parseAttribute(value, start);
    } else if (accept(TokenKind::LParen)) {
      auto *node = context.create<CallExpr>();
      node->callee = value;
      node->arguments = parseArguments();
      value = finish(node, start);
    } else if (accept(TokenKind::LBracket)) {
      auto *node = context.create<SubscriptExpr>();
      node->object = value;
      node->index = parseIndex();
      expect(TokenKind::RBracket);
      value = finish(node, start);
    } else {
      return value;
    }
  }
}

const Expr *Parser::parseAtom() {
  SMLoc start = here();
  switch (peek().kind) {
  case TokenKind::Name:
    return parseName();
  case TokenKind::Number:
    return parseNumber();
  case TokenKind::String:
    return parseStrings();
  case TokenKind::True:
  case TokenKind::False: {
    auto *node = context.create<BoolLiteral>();
    node->value = advance().kind == TokenKind::True;
    return finish(node, start);
  }
  case TokenKind::None:
    advance();
    return finish(context.create<NoneLiteral>(), start);
  case TokenKind::Ellipsis:
    advance();
    return finish(context.create<EllipsisLiteral>(), start);
  case TokenKind::LParen:
    return parseParenthesized();
  case TokenKind::LBracket:
    return parseList();
  case TokenKind::LBrace:
    return parseDictOrSet();
  case TokenKind::SlashSlash:
    fail(peek().range(), "`//` is floor division; a comment starts with `#`");
  default:
    failExpected("an expression");
  }
}

const NameExpr *Parser::parseName() {
  Identifier name = expectName();
  auto *node = context.create<NameExpr>();
  node->name = name.text;
  node->range = name.range;
  return node;
}

const Expr *Parser::parseAttribute(const Expr *object, SMLoc start) {
  advance();
  auto *node = context.create<AttributeExpr>();
  node->object = object;
  node->name = expectName("an attribute's name");
  return finish(node, start);
}

const Expr *Parser::parseIndex() {
  SMLoc start = here();
  SmallVector<const Expr *> elements;
  bool isTuple = false;
  do {
    isTuple |= at(TokenKind::Star);
    elements.push_back(parseSlice());
    isTuple |= at(TokenKind::Comma);
    expectSeparator(TokenKind::RBracket);
  } while (!at(TokenKind::RBracket));
  if (!isTuple)
    return elements.front();
  auto *node = context.create<TupleExpr>();
  node->elements = context.save(elements);
  return finish(node, start);
}

const Expr *Parser::parseSlice() {
  if (at(TokenKind::Star))
    return parseStarred(&Parser::parseExpression);
  if (at(TokenKind::Walrus, 1))
    return parseNamedExpression();
  SMLoc start = here();
  const Expr *lower = at(TokenKind::Colon) ? nullptr : parseExpression();
  if (!accept(TokenKind::Colon))
    return lower;
  auto *node = context.create<SliceExpr>();
  node->lower = lower;
  if (atExpression())
    node->upper = parseExpression();
  if (accept(TokenKind::Colon) && atExpression())
    node->step = parseExpression();
  return finish(node, start);
}

} // namespace tirx::syntax
