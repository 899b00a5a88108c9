//===- ParseCompoundStatement.cpp - Blocks and control flow ---------------===//

#include "ParserImpl.h"

using namespace llvm;

namespace tirx::syntax {

Block Parser::parseStatementsUntil(TokenKind closer) {
  SmallVector<const Stmt *> statements;
  while (!accept(closer)) {
    if (const Stmt *compound = parseCompoundStatement())
      statements.push_back(compound);
    else
      parseSimpleLine(statements);
  }
  return context.save(statements);
}

const Stmt *Parser::parseCompoundStatement() {
  switch (peek().kind) {
  case TokenKind::If:
    return parseIf();
  case TokenKind::While:
    return parseWhile();
  case TokenKind::For:
    return parseFor();
  case TokenKind::With:
    return parseWith();
  case TokenKind::Try:
    return parseTry();
  case TokenKind::Async:
    if (at(TokenKind::For, 1))
      return parseFor();
    return at(TokenKind::With, 1) ? parseWith() : parseDefinition();
  case TokenKind::At:
  case TokenKind::Def:
  case TokenKind::Class:
    return parseDefinition();
  case TokenKind::Indent:
    fail(peek().range(), "this line is indented, but no block begins here");
  case TokenKind::Elif:
  case TokenKind::Else:
  case TokenKind::Except:
  case TokenKind::Finally:
    fail(peek().range(), "this " + describe(peek().kind) +
                             " continues no statement at its indentation");
  default:
    return atMatch() ? parseMatch() : nullptr;
  }
}

Block Parser::parseBlock(StringRef owner) {
  if (owner == "else" && at(TokenKind::If))
    fail(peek().range(), "`else if` is written `elif`");
  if (!accept(TokenKind::Colon))
    failExpected("`:` to begin the block of `" + owner + "`");
  if (!accept(TokenKind::Newline)) {
    SmallVector<const Stmt *> statements;
    parseSimpleLine(statements);
    return context.save(statements);
  }
  if (!accept(TokenKind::Indent))
    fail(since(lastEnd), "the block of `" + owner +
                             "` is empty; indent its statements or write "
                             "`pass`");
  return parseStatementsUntil(TokenKind::Dedent);
}

Block Parser::parseOptionalBlock(TokenKind keyword) {
  return at(keyword) ? parseBlock(advance().text()) : Block();
}

const Expr *Parser::parseCondition() {
  const Expr *condition = parseNamedExpression();
  if (at(TokenKind::Equal))
    fail(peek().range(), "`=` assigns; a comparison is written `==`");
  return condition;
}

const Stmt *Parser::parseIf() {
  Nesting nesting(*this);
  Token keyword = advance();
  auto *node = context.create<IfStmt>();
  node->condition = parseCondition();
  node->body = parseBlock(keyword.text());
  node->elseBody = at(TokenKind::Elif)
                       ? context.save(SmallVector<const Stmt *, 1>{parseIf()})
                       : parseOptionalBlock(TokenKind::Else);
  return finish(node, keyword.range().Start);
}

const Stmt *Parser::parseWhile() {
  SMLoc start = advance().range().Start;
  auto *node = context.create<WhileStmt>();
  node->condition = parseCondition();
  node->body = parseBlock("while");
  node->elseBody = parseOptionalBlock(TokenKind::Else);
  return finish(node, start);
}

const Stmt *Parser::parseFor() {
  SMLoc start = here();
  auto *node = context.create<ForStmt>();
  node->isAsync = accept(TokenKind::Async);
  advance();
  node->target = parseTargetList();
  expect(TokenKind::In);
  node->iterable = parseExpressionList();
  node->body = parseBlock("for");
  node->elseBody = parseOptionalBlock(TokenKind::Else);
  return finish(node, start);
}

const Stmt *Parser::parseWith() {
  SMLoc start = here();
  auto *node = context.create<WithStmt>();
  node->isAsync = accept(TokenKind::Async);
  advance();
  SmallVector<WithItem, 2> items;
  auto parseItem = [&] {
    WithItem item{parseExpression()};
    if (accept(TokenKind::As)) {
      item.target = parseStarTarget();
      checkTarget(item.target, TargetUse::Assign);
    }
    items.push_back(item);
  };
  if (atParenthesizedWithItems()) {
    advance();
    parseCommaList(TokenKind::RParen, parseItem);
  } else {
    do
      parseItem();
    while (accept(TokenKind::Comma));
  }
  node->items = context.save(items);
  node->body = parseBlock("with");
  return finish(node, start);
}

/// Parentheses that reach to the colon enclose the items, unless what they
/// hold can only be an expression.
bool Parser::atParenthesizedWithItems() const {
  using enum TokenKind;
  if (!at(LParen) || at(RParen, 1))
    return false;
  size_t ahead = 1;
  int openLambdas = 0;
  for (unsigned open = 1; open > 0; ++ahead) {
    TokenKind kind = peek(ahead).kind;
    if (open == 1) {
      bool startsItem =
          ahead == 1 || (at(Comma, ahead - 1) && openLambdas == 0);
      if (is_contained({For, Walrus, Yield}, kind) ||
          (kind == Star && startsItem))
        return false;
      if (kind == Lambda || kind == Colon)
        openLambdas += kind == Lambda ? 1 : -1;
    }
    open += is_contained({LParen, LBracket, LBrace}, kind) ? 1 : 0;
    open -= is_contained({RParen, RBracket, RBrace}, kind) ? 1 : 0;
  }
  return at(Colon, ahead);
}

const Stmt *Parser::parseTry() {
  SMLoc start = advance().range().Start;
  auto *node = context.create<TryStmt>();
  node->body = parseBlock("try");
  if (!at(TokenKind::Except) && !at(TokenKind::Finally))
    failExpected("`except` or `finally`");
  node->isStar = at(TokenKind::Star, 1);
  SmallVector<ExceptHandler, 1> handlers;
  while (at(TokenKind::Except))
    handlers.push_back(parseHandler(node->isStar));
  node->handlers = context.save(handlers);
  node->elseBody = parseOptionalBlock(TokenKind::Else);
  node->finallyBody = parseOptionalBlock(TokenKind::Finally);
  return finish(node, start);
}

ExceptHandler Parser::parseHandler(bool isStar) {
  SMRange keyword = advance().range();
  if (accept(TokenKind::Star) != isStar)
    fail(keyword, "one `try` cannot have both `except` and `except*`");
  ExceptHandler handler;
  if (isStar || !at(TokenKind::Colon)) {
    handler.type = parseExpression();
    if (accept(TokenKind::As))
      handler.name = expectName();
  }
  handler.body = parseBlock("except");
  return handler;
}

} // namespace tirx::syntax
