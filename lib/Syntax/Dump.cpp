//===- Dump.cpp - Printing a syntax tree ----------------------------------===//

#include "Children.h"
#include "tirx/Syntax/Parser.h"

#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/raw_ostream.h"

#include <charconv>

using namespace llvm;

namespace tirx::syntax {
namespace {

StringRef kindName(NodeKind kind) {
  constexpr const char *names[] = {
#define TIRX_NODE(Type) #Type,
#include "tirx/Syntax/Nodes.def"
  };
  return names[static_cast<size_t>(kind)];
}

/// Prints what a node holds besides its children, each item after a space.
struct DetailPrinter {
  raw_ostream &os;

  void print(StringRef word) const {
    if (!word.empty())
      os << ' ' << word;
  }
  void print(const Identifier &name) const { print(name.text); }
  void print(const ImportAlias &name) const {
    print(name.name);
    if (!name.alias.text.empty())
      os << " as " << name.alias.text;
  }
  void print(const ExceptHandler &handler) const { print(handler.name); }
  void print(const Parameter &parameter) const {
    constexpr const char *marks[] = {"/", "", "*", "=", "**"};
    os << ' ' << marks[static_cast<size_t>(parameter.kind)]
       << parameter.name.text;
  }
  void print(const Argument &argument) const {
    constexpr const char *marks[] = {"_", "*", "=", "**"};
    os << ' ' << argument.name.text
       << marks[static_cast<size_t>(argument.kind)];
  }
  template <typename T> void print(ArrayRef<T> items) const {
    for (const T &item : items)
      print(item);
  }

  void printValue(const Expr *) const {}
  void printValue(bool value) const { print(value ? "True" : "False"); }
  void printValue(const APInt *value) const { os << ' ' << *value; }
  void printValue(double value) const {
    char text[32];
    print(
        StringRef(text, std::to_chars(text, std::end(text), value).ptr - text));
  }
  void printValue(StringRef value) const {
    os << " \"";
    os.write_escaped(value, /*UseHexEscapes=*/true) << '"';
  }

  /// Fields of one name mean the same in every node that has them.
  template <typename T> void operator()(const T &node) const {
    if constexpr (requires { node.parenthesized; })
      print(node.parenthesized ? "parenthesized" : "");
    if constexpr (requires { node.isAsync; })
      print(node.isAsync ? "async" : "");
    if constexpr (requires { node.op; })
      print(spelling(node.op));
    if constexpr (requires { node.name; })
      print(node.name);
    if constexpr (requires { node.value; })
      printValue(node.value);
    if constexpr (requires { node.parameters; })
      print(node.parameters);
    if constexpr (requires { node.arguments; })
      print(node.arguments);
    printOwnFields(node);
    if constexpr (requires { node.names; })
      print(node.names);
  }

  void printOwnFields(const Node &) const {}
  void printOwnFields(const FormattedValueExpr &node) const {
    if (node.conversion)
      os << " !" << node.conversion;
  }
  void printOwnFields(const ComprehensionExpr &node) const {
    constexpr const char *results[] = {"list", "set", "dict", "generator"};
    print(results[static_cast<size_t>(node.result)]);
  }
  void printOwnFields(const YieldExpr &node) const {
    print(node.isFrom ? "from" : "");
  }
  void printOwnFields(const ImportFromStmt &node) const {
    os << ' ' << std::string(node.level, '.') << node.module.text
       << (node.names.empty() ? " import *" : " import");
  }
  void printOwnFields(const TryStmt &node) const {
    print(node.isStar ? "except*" : "");
    print(node.handlers);
  }
  void printOwnFields(const MappingPattern &node) const { print(node.rest); }
  void printOwnFields(const ClassPattern &node) const { print(node.keywords); }
};

void dumpNode(const Node &node, unsigned depth, const SourceMgr &sources,
              raw_ostream &os) {
  auto [line, column] = sources.getLineAndColumn(node.range.Start);
  os << kindName(node.kind);
  withType(node, DetailPrinter{os});
  os << " <" << line << ':' << column << ">\n";
  forEachChild(node, [&](StringRef role, const Node &child) {
    os.indent(2 * (depth + 1)) << role << ": ";
    dumpNode(child, depth + 1, sources, os);
  });
}

} // namespace

void dump(const Module &module, const SourceMgr &sources, raw_ostream &os) {
  for (const Stmt *statement : module.body)
    dumpNode(*statement, 0, sources, os);
}

} // namespace tirx::syntax
