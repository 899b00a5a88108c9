//===- Fault.cpp - What ends a simulation ---------------------------------===//

#include "Fault.h"

#include <array>
#include <charconv>

namespace tirx::sim {

std::string concat(Phrases phrases) {
  std::string result;
  for (const Phrase &phrase : phrases) {
    if (phrase.isNumber)
      result += std::to_string(phrase.number);
    else
      result += phrase.text;
  }
  return result;
}

std::string hex(uint64_t value) {
  std::array<char, 16> digits;
  char *end = std::to_chars(digits.begin(), digits.end(), value, 16).ptr;
  return "0x" + std::string(digits.data(), end);
}

std::string counted(int64_t count, std::string_view noun) {
  return concat({count, " ", noun, count == 1 ? "" : "s"});
}

void fail(FindingKind kind, Phrases message) {
  throw Fault({.kind = kind, .message = concat(message)});
}

void failAt(uint32_t line, uint32_t column, Phrases message) {
  throw Fault({.kind = FindingKind::InvalidPtx,
               .message = concat(message),
               .location = {"", line, column}});
}

} // namespace tirx::sim
