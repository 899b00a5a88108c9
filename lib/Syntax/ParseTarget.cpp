//===- ParseTarget.cpp - What may be assigned to --------------------------===//
//
// A target is read as an expression, since only the token after it tells the
// two apart, and is then checked.
//
//===----------------------------------------------------------------------===//

#include "ParserImpl.h"

using namespace llvm;

namespace tirx::syntax {
namespace {

StringRef describeNonTarget(const Expr *target) {
  if (isa<CallExpr>(target))
    return "a call";
  if (isa<TupleExpr, ListExpr>(target))
    return "several targets at once";
  if (isa<IntLiteral, FloatLiteral, ImaginaryLiteral, StringLiteral,
          BytesLiteral, BoolLiteral, NoneLiteral, EllipsisLiteral>(target))
    return "a literal";
  return "this expression";
}

} // namespace

const Expr *Parser::parseTargetList() {
  const Expr *target = parseTupleOf(&Parser::parseStarTarget);
  checkTarget(target, TargetUse::Assign);
  return target;
}

const Expr *Parser::parseStarTarget() {
  return parseStarredOr(&Parser::parseBitOr);
}

void Parser::checkTarget(const Expr *target, TargetUse use) {
  if (isa<NameExpr, AttributeExpr, SubscriptExpr>(target))
    return;
  if (const auto *starred = dyn_cast<StarredExpr>(target);
      starred && use == TargetUse::Assign)
    return checkTarget(starred->value, use);
  if (isa<TupleExpr, ListExpr>(target) &&
      (use == TargetUse::Assign || use == TargetUse::Delete)) {
    const auto *tuple = dyn_cast<TupleExpr>(target);
    for (const Expr *element :
         tuple ? tuple->elements : cast<ListExpr>(target)->elements)
      checkTarget(element, use);
    return;
  }
  constexpr const char *verbs[] = {"assign to", "update", "annotate", "delete"};
  fail(target->range, Twine("cannot ") + verbs[static_cast<size_t>(use)] + " " +
                          describeNonTarget(target));
}

} // namespace tirx::syntax
