//===- Validate.cpp - Rules that the grammar does not express -------------===//

#include "Validate.h"
#include "Children.h"
#include "Failure.h"

#include "llvm/ADT/DenseSet.h"

using namespace llvm;

namespace tirx::syntax {
namespace {

/// Where a node stands.
struct Place {
  unsigned depth = 1;
  bool inFunction = false;
  bool inLoop = false;
  bool isTarget = false;
  bool mayUnpack = false;
};

template <typename Named>
void checkDistinct(ArrayRef<Named> items, StringRef what) {
  SmallDenseSet<StringRef, 8> seen;
  for (const Named &item : items)
    if (!item.name.text.empty() && !seen.insert(item.name.text).second)
      fail(item.name.range, what + " `" + item.name.text + "` is repeated");
}

void checkNames(const Node &node) {
  withType(node, [](const auto &typed) {
    if constexpr (requires { typed.parameters; })
      checkDistinct(typed.parameters, "parameter");
    if constexpr (requires { typed.arguments; })
      checkDistinct(typed.arguments, "keyword argument");
  });
}

void checkPlace(const Node &node, Place place) {
  if (place.depth > maxTreeDepth)
    failTooDeep({node.range.Start, node.range.Start});
  if (isa<BreakStmt, ContinueStmt>(node) && !place.inLoop)
    fail(node.range, Twine(isa<BreakStmt>(node) ? "`break`" : "`continue`") +
                         " is outside a loop");
  if (isa<ReturnStmt, YieldExpr>(node) && !place.inFunction)
    fail(node.range, Twine(isa<ReturnStmt>(node) ? "`return`" : "`yield`") +
                         " is outside a function");
  if (isa<StarredExpr>(node) && !place.mayUnpack)
    fail(node.range, "`*` unpacks only inside a tuple, list, set or call");
}

Place placeOfChild(const Node &parent, Place place, StringRef role) {
  ++place.depth;
  bool isDisplay = isa<TupleExpr, ListExpr, SetExpr>(parent);
  place.isTarget = role.ends_with("target") ||
                   (place.isTarget && (isDisplay || isa<StarredExpr>(parent)));
  place.mayUnpack = isDisplay || role == "annotation";
  if (role != "body")
    return place;
  if (isa<ForStmt, WhileStmt>(parent))
    place.inLoop = true;
  if (isa<FunctionDefStmt, LambdaExpr, ClassDefStmt>(parent)) {
    place.inLoop = false;
    place.inFunction = !isa<ClassDefStmt>(parent);
  }
  return place;
}

void check(const Node &node, Place place) {
  checkPlace(node, place);
  checkNames(node);
  bool sawStar = false;
  forEachChild(node, [&](StringRef role, const Node &child) {
    if (place.isTarget && isa<StarredExpr>(child) &&
        std::exchange(sawStar, true))
      fail(child.range, "only one target of an assignment may have a `*`");
    check(child, placeOfChild(node, place, role));
  });
}

} // namespace

void validate(const Module &module) {
  for (const Stmt *statement : module.body)
    check(*statement, Place());
}

void validate(const Expr &expr) { check(expr, Place()); }

} // namespace tirx::syntax
