//===- Children.cpp - The children of each kind of node -------------------===//

#include "Children.h"

using namespace llvm;

namespace tirx::syntax {
namespace {

/// `walk(x)` visits the children of a node, or of a record inside one.
struct Walker {
  ChildVisitor visit;

  void child(StringRef role, const Node *node) const {
    if (node)
      visit(role, *node);
  }
  template <typename T>
  void child(StringRef role, ArrayRef<const T *> nodes) const {
    for (const Node *node : nodes)
      visit(role, *node);
  }
  template <typename Record> void walk(ArrayRef<Record> records) const {
    for (const Record &record : records)
      walk(record);
  }

  void walk(const DictItem &item) const {
    child("key", item.key);
    child(item.key ? "value" : "**", item.value);
  }
  void walk(const ComprehensionClause &clause) const {
    child(clause.isAsync ? "async target" : "target", clause.target);
    child("iterable", clause.iterable);
    child("condition", clause.conditions);
  }
  void walk(const Comparison &comparison) const {
    child(spelling(comparison.op), comparison.rhs);
  }
  void walk(const Parameter &parameter) const {
    child("annotation", parameter.annotation);
    child("default", parameter.defaultValue);
  }
  void walk(const Argument &argument) const {
    child("argument", argument.value);
  }
  void walk(const WithItem &item) const {
    child("context", item.context);
    child("target", item.target);
  }
  void walk(const ExceptHandler &handler) const {
    child("except", handler.type);
    child("handler", handler.body);
  }
  void walk(const MatchCase &matchCase) const {
    child("case", matchCase.pattern);
    child("guard", matchCase.guard);
    child("body", matchCase.body);
  }

  /// Names, literals, imports and the like have no children.
  void walk(const Node &) const {}
  void walk(const FStringExpr &node) const { child("part", node.parts); }
  void walk(const FormattedValueExpr &node) const {
    child("value", node.value);
    child("format", node.format);
  }
  void walk(const TupleExpr &node) const { child("element", node.elements); }
  void walk(const ListExpr &node) const { child("element", node.elements); }
  void walk(const SetExpr &node) const { child("element", node.elements); }
  void walk(const DictExpr &node) const { walk(node.items); }
  void walk(const ComprehensionExpr &node) const {
    child("key", node.key);
    child("element", node.element);
    walk(node.clauses);
  }
  void walk(const UnaryExpr &node) const { child("operand", node.operand); }
  void walk(const BinaryExpr &node) const {
    child("lhs", node.lhs);
    child("rhs", node.rhs);
  }
  void walk(const LogicalExpr &node) const { child("operand", node.operands); }
  void walk(const CompareExpr &node) const {
    child("lhs", node.lhs);
    walk(node.comparisons);
  }
  void walk(const ConditionalExpr &node) const {
    child("then", node.thenValue);
    child("condition", node.condition);
    child("else", node.elseValue);
  }
  void walk(const LambdaExpr &node) const {
    walk(node.parameters);
    child("body", node.body);
  }
  void walk(const WalrusExpr &node) const {
    child("target", node.target);
    child("value", node.value);
  }
  void walk(const CallExpr &node) const {
    child("callee", node.callee);
    walk(node.arguments);
  }
  void walk(const AttributeExpr &node) const { child("object", node.object); }
  void walk(const SubscriptExpr &node) const {
    child("object", node.object);
    child("index", node.index);
  }
  void walk(const SliceExpr &node) const {
    child("lower", node.lower);
    child("upper", node.upper);
    child("step", node.step);
  }
  void walk(const StarredExpr &node) const { child("value", node.value); }
  void walk(const AwaitExpr &node) const { child("value", node.value); }
  void walk(const YieldExpr &node) const { child("value", node.value); }
  void walk(const ExpressionStmt &node) const { child("value", node.value); }
  void walk(const AssignStmt &node) const {
    child("target", node.targets);
    child("value", node.value);
  }
  void walk(const AugAssignStmt &node) const {
    child("target", node.target);
    child("value", node.value);
  }
  void walk(const AnnAssignStmt &node) const {
    child("target", node.target);
    child("annotation", node.annotation);
    child("value", node.value);
  }
  void walk(const ReturnStmt &node) const { child("value", node.value); }
  void walk(const DelStmt &node) const { child("target", node.targets); }
  void walk(const AssertStmt &node) const {
    child("condition", node.condition);
    child("message", node.message);
  }
  void walk(const RaiseStmt &node) const {
    child("exception", node.exception);
    child("cause", node.cause);
  }
  void walk(const IfStmt &node) const {
    child("condition", node.condition);
    child("body", node.body);
    child("else", node.elseBody);
  }
  void walk(const WhileStmt &node) const {
    child("condition", node.condition);
    child("body", node.body);
    child("else", node.elseBody);
  }
  void walk(const ForStmt &node) const {
    child("target", node.target);
    child("iterable", node.iterable);
    child("body", node.body);
    child("else", node.elseBody);
  }
  void walk(const WithStmt &node) const {
    walk(node.items);
    child("body", node.body);
  }
  void walk(const TryStmt &node) const {
    child("body", node.body);
    walk(node.handlers);
    child("else", node.elseBody);
    child("finally", node.finallyBody);
  }
  void walk(const MatchStmt &node) const {
    child("subject", node.subject);
    walk(node.cases);
  }
  void walk(const FunctionDefStmt &node) const {
    child("decorator", node.decorators);
    walk(node.parameters);
    child("returns", node.returns);
    child("body", node.body);
  }
  void walk(const ClassDefStmt &node) const {
    child("decorator", node.decorators);
    walk(node.arguments);
    child("body", node.body);
  }
  void walk(const ValuePattern &node) const { child("value", node.value); }
  void walk(const SequencePattern &node) const {
    child("element", node.elements);
  }
  void walk(const MappingPattern &node) const {
    child("key", node.keys);
    child("value", node.values);
  }
  void walk(const ClassPattern &node) const {
    child("type", node.type);
    child("positional", node.positional);
    child("keyword", node.keywordValues);
  }
  void walk(const AsPattern &node) const { child("pattern", node.pattern); }
  void walk(const OrPattern &node) const {
    child("alternative", node.alternatives);
  }
};

} // namespace

void forEachChild(const Node &node, ChildVisitor visit) {
  withType(node, [&](const auto &typed) { Walker{visit}.walk(typed); });
}

} // namespace tirx::syntax
