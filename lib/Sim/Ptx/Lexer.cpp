//===- Lexer.cpp - The tokens of PTX --------------------------------------===//

#include "Ptx/Lexer.h"

#include "Fault.h"

#include <cctype>

namespace tirx::sim::ptx {

static bool isDigit(char c) { return c >= '0' && c <= '9'; }

static bool isWordCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '$' ||
         c == '%';
}

void Lexer::advance() {
  if (text[position++] == '\n') {
    ++line;
    lineStart = position;
  }
}

void Lexer::skipBlanks() {
  while (position < text.size()) {
    if (peek() == '/' && peek(1) == '/') {
      position = std::min(text.find('\n', position), text.size());
    } else if (peek() == '/' && peek(1) == '*') {
      size_t end = text.find("*/", position + 2);
      if (end == std::string_view::npos)
        failAt(line, position - lineStart + 1, {"the comment never ends"});
      while (position < end + 2)
        advance();
    } else if (std::isspace(static_cast<unsigned char>(peek())) || !peek()) {
      advance();
    } else {
      return;
    }
  }
}

void Lexer::skipWord(bool withDots) {
  while (true) {
    if (isWordCharacter(peek()) || (withDots && peek() == '.'))
      ++position;
    else if (peek() == ':' && peek(1) == ':')
      position += 2;
    else
      return;
  }
}

void Lexer::skipNumber() {
  bool isDecimal =
      peek() != '0' || !std::isalpha(static_cast<unsigned char>(peek(1)));
  skipWord(/*withDots=*/true);
  char last = text[position - 1];
  if (isDecimal && (last == 'e' || last == 'E') &&
      (peek() == '-' || peek() == '+')) {
    ++position;
    skipWord(/*withDots=*/false);
  }
}

void Lexer::skipString(const Token &start) {
  for (++position; peek() != '"'; position += peek() == '\\' ? 2 : 1)
    if (position >= text.size() || peek() == '\n')
      failAt(start.line, start.column, {"the string never ends"});
  ++position;
}

Token Lexer::next() {
  skipBlanks();
  Token token{.line = line, .column = uint32_t(position - lineStart + 1)};
  if (position >= text.size())
    return token;

  size_t start = position;
  if (peek() == '"') {
    skipString(token);
    token.kind = Token::Kind::String;
    token.text = text.substr(start + 1, position - start - 2);
    return token;
  }
  if (isDigit(peek())) {
    token.kind = Token::Kind::Number;
    skipNumber();
  } else if (isWordCharacter(peek())) {
    token.kind = Token::Kind::Name;
    skipWord(/*withDots=*/true);
  } else if (peek() == '.' && isWordCharacter(peek(1))) {
    token.kind = Token::Kind::Directive;
    start = ++position;
    skipWord(/*withDots=*/false);
  } else {
    token.kind = Token::Kind::Punctuation;
    ++position;
  }
  token.text = text.substr(start, position - start);
  return token;
}

} // namespace tirx::sim::ptx
