//===- AST.cpp - The spellings of operators -------------------------------===//

#include "tirx/Syntax/AST.h"

namespace tirx::syntax {

llvm::StringRef spelling(UnaryOp op) {
  constexpr const char *spellings[] = {"+", "-", "~", "not"};
  return spellings[static_cast<size_t>(op)];
}

llvm::StringRef spelling(LogicalOp op) {
  return op == LogicalOp::And ? "and" : "or";
}

llvm::StringRef spelling(BinaryOp op) {
  constexpr const char *spellings[] = {"+",  "-",  "*",  "@", "/", "//", "%",
                                       "**", "<<", ">>", "&", "|", "^"};
  return spellings[static_cast<size_t>(op)];
}

llvm::StringRef spelling(CompareOp op) {
  constexpr const char *spellings[] = {"==", "!=", "<",      "<=", ">",
                                       ">=", "is", "is not", "in", "not in"};
  return spellings[static_cast<size_t>(op)];
}

} // namespace tirx::syntax
