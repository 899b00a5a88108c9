//===- Lexer.h - From text to tokens ----------------------------*- C++ -*-===//

#ifndef TIRX_LIB_SYNTAX_LEXER_H
#define TIRX_LIB_SYNTAX_LEXER_H

#include "Failure.h"

#include <vector>

namespace tirx::syntax {

enum class TokenKind : uint8_t {
#define TIRX_TOKEN(Name, text) Name,
#include "TokenKinds.def"
};

/// How a message names a kind: "a number", "`else`".
llvm::StringRef describe(TokenKind kind);

bool isKeyword(TokenKind kind);

struct Token {
  const char *begin;
  uint32_t length;
  TokenKind kind;

  llvm::StringRef text() const { return {begin, length}; }
  llvm::SMRange range() const { return rangeOf(text()); }
};

enum class LexMode : uint8_t {
  /// Lines and indentation give Newline, Indent and Dedent tokens.
  Lines,
  /// They are white space, as they are between brackets.
  Expression
};

/// Splits `text` into tokens, of which the last is End. Brackets are balanced.
/// Numbers and strings are only delimited: the parser decodes them.
std::vector<Token> lex(llvm::StringRef text, LexMode mode);

} // namespace tirx::syntax

#endif // TIRX_LIB_SYNTAX_LEXER_H
