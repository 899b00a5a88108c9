//===- Parser.h - From text to a syntax tree --------------------*- C++ -*-===//

#ifndef TIRX_SYNTAX_PARSER_H
#define TIRX_SYNTAX_PARSER_H

#include "tirx/Syntax/AST.h"
#include "tirx/Syntax/ASTContext.h"

#include <optional>
#include <string>

namespace llvm {
class SourceMgr;
class raw_ostream;
} // namespace llvm

namespace tirx::syntax {

/// Source files may be this many bytes long.
constexpr size_t maxSourceBytes = size_t{16} << 20;
/// No tree is deeper than this, so code that walks one may recurse. Each link
/// of a chain (`a + b + c`, `a.b.c`, `elif`) counts as a level.
constexpr unsigned maxTreeDepth = 1000;
/// An integer literal may have this many digits.
constexpr size_t maxIntegerDigits = 4300;

struct SyntaxError {
  /// May be empty, to point between two characters.
  llvm::SMRange range;
  /// A lower-case fragment without a full stop.
  std::string message;
};

/// Holds a tree, or else the first error in the text.
template <typename T> struct ParseResult {
  const T *tree = nullptr;
  std::optional<SyntaxError> error;
};

/// Parses a buffer of `sources` as a file. The tree is valid while both
/// `sources` and `context` live.
ParseResult<Module> parseModule(const llvm::SourceMgr &sources,
                                unsigned bufferId, ASTContext &context);

/// Parses a whole buffer as one expression, or a tuple without parentheses.
ParseResult<Expr> parseExpression(const llvm::SourceMgr &sources,
                                  unsigned bufferId, ASTContext &context);

/// Prints a tree, a node to a line, each with its line and column.
void dump(const Module &module, const llvm::SourceMgr &sources,
          llvm::raw_ostream &os);

} // namespace tirx::syntax

#endif // TIRX_SYNTAX_PARSER_H
