//===- Message.h - Building error messages ----------------------*- C++ -*-===//

#ifndef TIRX_MANIFEST_MESSAGE_H
#define TIRX_MANIFEST_MESSAGE_H

#include "tirx/Manifest/Result.h"

#include <concepts>
#include <string>
#include <string_view>

namespace tirx::manifest {

inline void append(std::string &text, std::string_view piece) { text += piece; }
void append(std::string &text, std::integral auto piece) {
  text += std::to_string(piece);
}

/// Joins strings and integers.
template <typename... Pieces> std::string concat(const Pieces &...pieces) {
  std::string text;
  (append(text, pieces), ...);
  return text;
}

/// Spells each item with `spell`, and puts commas between them.
std::string commaSeparated(const auto &items, const auto &spell) {
  std::string text;
  const char *separator = "";
  for (const auto &item : items) {
    text += concat(separator, spell(item));
    separator = ", ";
  }
  return text;
}

/// Spells a shape or the like, as in "[128, 64]".
std::string bracketed(const auto &numbers) {
  return "[" + commaSeparated(numbers, [](auto number) { return number; }) +
         "]";
}

template <typename... Pieces> Error argumentError(const Pieces &...pieces) {
  return {ErrorKind::Argument, concat(pieces...)};
}

template <typename... Pieces> Error malformed(const Pieces &...pieces) {
  return {ErrorKind::Malformed, concat(pieces...)};
}

} // namespace tirx::manifest

#endif // TIRX_MANIFEST_MESSAGE_H
