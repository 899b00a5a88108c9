//===- Words.h - Lists of words in one string -------------------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_WORDS_H
#define TIRX_LIB_SIM_WORDS_H

#include <optional>
#include <string_view>

namespace tirx::sim {

/// The index of `word` in `words`, which single spaces separate.
constexpr std::optional<unsigned> indexAmong(std::string_view word,
                                             std::string_view words) {
  for (unsigned index = 0;; ++index) {
    size_t end = words.find(' ');
    if (words.substr(0, end) == word)
      return index;
    if (end == std::string_view::npos)
      return std::nullopt;
    words.remove_prefix(end + 1);
  }
}

constexpr bool isAmong(std::string_view word, std::string_view words) {
  return indexAmong(word, words).has_value();
}

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_WORDS_H
