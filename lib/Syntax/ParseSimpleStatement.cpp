//===- ParseSimpleStatement.cpp - Statements without a block --------------===//

#include "ParserImpl.h"

using namespace llvm;

namespace tirx::syntax {

void Parser::parseSimpleLine(SmallVectorImpl<const Stmt *> &statements) {
  do {
    SMLoc start = here();
    statements.push_back(finish(parseSimpleStatement(), start));
  } while (accept(TokenKind::Semicolon) && !at(TokenKind::Newline));
  expect(TokenKind::Newline);
}

Stmt *Parser::parseSimpleStatement() {
  if (accept(TokenKind::Pass))
    return context.create<PassStmt>();
  if (accept(TokenKind::Break))
    return context.create<BreakStmt>();
  if (accept(TokenKind::Continue))
    return context.create<ContinueStmt>();
  if (accept(TokenKind::Del))
    return parseDel();
  if (accept(TokenKind::Raise))
    return parseRaise();
  if (accept(TokenKind::Import))
    return parseImport();
  if (accept(TokenKind::From))
    return parseImportFrom();
  if (accept(TokenKind::Return)) {
    auto *node = context.create<ReturnStmt>();
    if (atExpression())
      node->value = parseExpressionList();
    return node;
  }
  if (accept(TokenKind::Assert)) {
    auto *node = context.create<AssertStmt>();
    node->condition = parseExpression();
    if (accept(TokenKind::Comma))
      node->message = parseExpression();
    return node;
  }
  if (accept(TokenKind::Global)) {
    auto *node = context.create<GlobalStmt>();
    node->names = parseNames();
    return node;
  }
  if (accept(TokenKind::Nonlocal)) {
    auto *node = context.create<NonlocalStmt>();
    node->names = parseNames();
    return node;
  }
  return parseAssignmentOrExpression();
}

Stmt *Parser::parseAssignmentOrExpression() {
  const Expr *first = parseYieldOrExpressionList();
  if (accept(TokenKind::Colon)) {
    checkTarget(first, TargetUse::Annotate);
    auto *node = context.create<AnnAssignStmt>();
    node->target = first;
    node->annotation = parseExpression();
    if (accept(TokenKind::Equal))
      node->value = parseYieldOrExpressionList();
    return node;
  }
  if (std::optional<BinaryOp> op = acceptAugmentedOp()) {
    checkTarget(first, TargetUse::Update);
    auto *node = context.create<AugAssignStmt>();
    node->target = first;
    node->op = *op;
    node->value = parseYieldOrExpressionList();
    return node;
  }
  if (!at(TokenKind::Equal)) {
    auto *node = context.create<ExpressionStmt>();
    node->value = first;
    return node;
  }
  auto *node = context.create<AssignStmt>();
  SmallVector<const Expr *> targets;
  node->value = first;
  while (accept(TokenKind::Equal)) {
    checkTarget(node->value, TargetUse::Assign);
    targets.push_back(node->value);
    node->value = parseYieldOrExpressionList();
  }
  node->targets = context.save(targets);
  return node;
}

Stmt *Parser::parseDel() {
  SmallVector<const Expr *> targets;
  do {
    targets.push_back(parseStarTarget());
    checkTarget(targets.back(), TargetUse::Delete);
  } while (accept(TokenKind::Comma) && atExpression());
  auto *node = context.create<DelStmt>();
  node->targets = context.save(targets);
  return node;
}

Stmt *Parser::parseRaise() {
  auto *node = context.create<RaiseStmt>();
  if (atExpression()) {
    node->exception = parseExpression();
    if (accept(TokenKind::From))
      node->cause = parseExpression();
  }
  return node;
}

Stmt *Parser::parseImport() {
  SmallVector<ImportAlias, 2> names;
  do
    names.push_back(parseAlias(parseDottedName()));
  while (accept(TokenKind::Comma));
  auto *node = context.create<ImportStmt>();
  node->names = context.save(names);
  return node;
}

Stmt *Parser::parseImportFrom() {
  auto *node = context.create<ImportFromStmt>();
  while (at(TokenKind::Dot) || at(TokenKind::Ellipsis))
    node->level += advance().length;
  if (node->level == 0 || !at(TokenKind::Import))
    node->module = parseDottedName();
  expect(TokenKind::Import);
  if (accept(TokenKind::Star))
    return node;

  SmallVector<ImportAlias, 2> names;
  bool isEnclosed = accept(TokenKind::LParen);
  do
    names.push_back(parseAlias(expectName("a name to import")));
  while (accept(TokenKind::Comma) && !at(TokenKind::RParen));
  if (isEnclosed && !accept(TokenKind::RParen))
    failExpected("`,` or `)`");
  node->names = context.save(names);
  return node;
}

ImportAlias Parser::parseAlias(Identifier name) {
  return {name, accept(TokenKind::As) ? expectName() : Identifier()};
}

Identifier Parser::parseDottedName() {
  SMLoc start = here();
  std::string name;
  do {
    name += name.empty() ? "" : ".";
    name += expectName("a module's name").text;
  } while (accept(TokenKind::Dot));
  return {context.save(StringRef(name)), since(start)};
}

ArrayRef<Identifier> Parser::parseNames() {
  SmallVector<Identifier, 2> names;
  do
    names.push_back(expectName());
  while (accept(TokenKind::Comma));
  return context.save(names);
}

} // namespace tirx::syntax
