//===- ParseMatch.cpp - The match statement and its patterns --------------===//

#include "ParserImpl.h"

using namespace llvm;

namespace tirx::syntax {

/// `match` is also an ordinary name, but no simple statement ends in a colon.
bool Parser::atMatch() const {
  if (!atWord("match"))
    return false;
  size_t ahead = 1;
  while (!at(TokenKind::Newline, ahead))
    ++ahead;
  return at(TokenKind::Colon, ahead - 1);
}

const Stmt *Parser::parseMatch() {
  SMLoc start = advance().range().Start;
  auto *node = context.create<MatchStmt>();
  node->subject = parseTupleOf(&Parser::parseStarNamedExpression);
  expect(TokenKind::Colon);
  expect(TokenKind::Newline);
  expect(TokenKind::Indent, "after `match`");
  SmallVector<MatchCase, 2> cases;
  while (!accept(TokenKind::Dedent)) {
    if (!atWord("case"))
      failExpected("`case`");
    advance();
    MatchCase &next = cases.emplace_back();
    next.pattern = parseOpenSequence();
    if (accept(TokenKind::If))
      next.guard = parseCondition();
    next.body = parseBlock("case");
  }
  node->cases = context.save(cases);
  return finish(node, start);
}

/// One pattern, or a sequence without brackets.
const Pattern *Parser::parseOpenSequence() {
  SMLoc start = here();
  SmallVector<const Pattern *> elements = {parseStarOrPattern()};
  if (!at(TokenKind::Comma)) {
    if (isa<StarPattern>(elements.front()))
      failExpected("`,` after a starred pattern");
    return elements.front();
  }
  while (accept(TokenKind::Comma) && atExpression())
    elements.push_back(parseStarOrPattern());
  auto *node = context.create<SequencePattern>();
  node->elements = context.save(elements);
  return finish(node, start);
}

const Pattern *Parser::parseStarOrPattern() {
  SMLoc start = here();
  if (!accept(TokenKind::Star))
    return parsePattern();
  auto *node = context.create<StarPattern>();
  node->name = parseCapture();
  return finish(node, start);
}

const Pattern *Parser::parsePattern() {
  SMLoc start = here();
  const Pattern *pattern = parseOrPattern();
  if (!accept(TokenKind::As))
    return pattern;
  auto *node = context.create<AsPattern>();
  node->pattern = pattern;
  node->name = parseCapture();
  return finish(node, start);
}

const Pattern *Parser::parseOrPattern() {
  SMLoc start = here();
  SmallVector<const Pattern *> alternatives;
  do
    alternatives.push_back(parseClosedPattern());
  while (accept(TokenKind::Pipe));
  if (alternatives.size() == 1)
    return alternatives.front();
  auto *node = context.create<OrPattern>();
  node->alternatives = context.save(alternatives);
  return finish(node, start);
}

const Pattern *Parser::parseClosedPattern() {
  SMLoc start = here();
  if (at(TokenKind::LBrace))
    return parseMappingPattern();
  if (at(TokenKind::LBracket))
    return parseSequencePattern(TokenKind::RBracket);
  if (at(TokenKind::LParen) && at(TokenKind::RParen, 1))
    return parseSequencePattern(TokenKind::RParen);
  if (accept(TokenKind::LParen)) {
    const Pattern *pattern = parseOpenSequence();
    expect(TokenKind::RParen);
    return pattern;
  }
  bool isName = at(TokenKind::Name);
  if (isName && !at(TokenKind::Dot, 1) && !at(TokenKind::LParen, 1)) {
    auto *node = context.create<AsPattern>();
    node->name = parseCapture();
    return finish(node, start);
  }
  const Expr *value = parsePatternValue();
  if (isName && accept(TokenKind::LParen))
    return parseClassPattern(value);
  auto *node = context.create<ValuePattern>();
  node->value = value;
  return finish(node, start);
}

const Pattern *Parser::parseSequencePattern(TokenKind closer) {
  SMLoc start = advance().range().Start;
  SmallVector<const Pattern *> elements;
  parseCommaList(closer, [&] { elements.push_back(parseStarOrPattern()); });
  auto *node = context.create<SequencePattern>();
  node->elements = context.save(elements);
  return finish(node, start);
}

const Pattern *Parser::parseMappingPattern() {
  SMLoc start = advance().range().Start;
  auto *node = context.create<MappingPattern>();
  SmallVector<const Expr *> keys;
  SmallVector<const Pattern *> values;
  parseCommaList(TokenKind::RBrace, [&] {
    if (!node->rest.text.empty())
      failExpected("`}` after the `**` of a pattern");
    if (accept(TokenKind::StarStar)) {
      node->rest = expectName();
      return;
    }
    keys.push_back(parsePatternValue());
    if (isa<NameExpr>(keys.back()))
      fail(keys.back()->range, "a pattern's key is a literal or a dotted name");
    expect(TokenKind::Colon);
    values.push_back(parsePattern());
  });
  node->keys = context.save(keys);
  node->values = context.save(values);
  return finish(node, start);
}

const Pattern *Parser::parseClassPattern(const Expr *type) {
  SmallVector<const Pattern *> positional;
  SmallVector<Identifier, 2> keywords;
  SmallVector<const Pattern *> keywordValues;
  parseCommaList(TokenKind::RParen, [&] {
    if (keywords.empty() && !at(TokenKind::Equal, 1))
      return positional.push_back(parsePattern());
    keywords.push_back(expectName("an attribute's name"));
    expect(TokenKind::Equal);
    keywordValues.push_back(parsePattern());
  });
  auto *node = context.create<ClassPattern>();
  node->type = type;
  node->positional = context.save(positional);
  node->keywords = context.save(keywords);
  node->keywordValues = context.save(keywordValues);
  return finish(node, type->range.Start);
}

const Expr *Parser::parsePatternValue() {
  using enum TokenKind;
  SMLoc start = here();
  if (at(Name)) {
    const Expr *value = parseName();
    while (at(Dot))
      value = parseAttribute(value, start);
    return value;
  }
  if (is_contained({String, None, True, False}, peek().kind))
    return parseAtom();
  if (!at(Number) && !at(Minus))
    failExpected("a pattern");
  const Expr *real = at(Minus)
                         ? parseUnary(UnaryOp::Minus, &Parser::parseNumber)
                         : parseNumber();
  if (!at(Plus) && !at(Minus))
    return real;
  auto *node = context.create<BinaryExpr>();
  node->op = at(Plus) ? BinaryOp::Add : BinaryOp::Sub;
  node->lhs = real;
  advance();
  node->rhs = parseNumber();
  return finish(node, start);
}

Identifier Parser::parseCapture() {
  Identifier name = expectName();
  return name.text == "_" ? Identifier() : name;
}

} // namespace tirx::syntax
