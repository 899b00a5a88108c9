//===- Children.h - Walking a syntax tree -----------------------*- C++ -*-===//

#ifndef TIRX_LIB_SYNTAX_CHILDREN_H
#define TIRX_LIB_SYNTAX_CHILDREN_H

#include "tirx/Syntax/AST.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace tirx::syntax {

/// Calls `action` with `node` cast to its own type.
template <typename Action> void withType(const Node &node, Action action) {
  switch (node.kind) {
#define TIRX_NODE(Type)                                                        \
  case NodeKind::Type:                                                         \
    return action(llvm::cast<Type>(node));
#include "tirx/Syntax/Nodes.def"
  }
}

/// `role` says what the child is to its parent: "target", "body", "else".
using ChildVisitor =
    llvm::function_ref<void(llvm::StringRef role, const Node &child)>;

/// Visits the direct children of `node` in source order.
void forEachChild(const Node &node, ChildVisitor visit);

} // namespace tirx::syntax

#endif // TIRX_LIB_SYNTAX_CHILDREN_H
