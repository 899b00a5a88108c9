//===- Lexer.h - The tokens of PTX ------------------------------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_PTX_LEXER_H
#define TIRX_LIB_SIM_PTX_LEXER_H

#include <cstdint>
#include <string_view>

namespace tirx::sim::ptx {

struct Token {
  enum class Kind : uint8_t {
    End,
    /// An identifier, or an opcode with its modifiers.
    Name,
    /// A word after a dot; the text leaves out the dot.
    Directive,
    Number,
    /// The text leaves out the quotes.
    String,
    Punctuation,
  };

  Kind kind = Kind::End;
  std::string_view text;
  uint32_t line = 1;
  uint32_t column = 1;
};

class Lexer {
public:
  explicit Lexer(std::string_view text) : text(text) {}

  Token next();

private:
  char peek(size_t ahead = 0) const {
    return position + ahead < text.size() ? text[position + ahead] : '\0';
  }
  void advance();
  void skipBlanks();
  void skipWord(bool withDots);
  void skipNumber();
  void skipString(const Token &start);

  std::string_view text;
  size_t position = 0;
  size_t lineStart = 0;
  uint32_t line = 1;
};

} // namespace tirx::sim::ptx

#endif // TIRX_LIB_SIM_PTX_LEXER_H
