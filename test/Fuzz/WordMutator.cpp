//===- WordMutator.cpp - Mutations that keep a program's syntax -----------===//
//
// Nearly every change to a program's bytes ends in a syntax error. A change of
// one word or one line gets as far as the code behind the parser.
//
//===----------------------------------------------------------------------===//

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

using std::string_view;
using Pieces = std::vector<string_view>;

/// Numbers near limits, and values of other types where a number is expected.
static constexpr auto oddValues =
    std::to_array<string_view>({"0",
                                "1",
                                "2",
                                "3",
                                "4",
                                "7",
                                "8",
                                "16",
                                "24",
                                "32",
                                "33",
                                "64",
                                "128",
                                "255",
                                "256",
                                "512",
                                "1024",
                                "65536",
                                "-1",
                                "-8",
                                "2147483647",
                                "2147483648",
                                "-2147483648",
                                "4294967296",
                                "4611686018427387904",
                                "9223372036854775807",
                                "-9223372036854775808",
                                "18446744073709551615",
                                "0.5",
                                "1e400",
                                "None",
                                "True",
                                "()",
                                "[]",
                                "\"\"",
                                "(1, 2)"});

static bool isWordPart(unsigned char c) { return std::isalnum(c) || c == '_'; }
static bool isLinePart(unsigned char c) { return c != '\n'; }

/// The longest runs of characters that satisfy `belongs`.
static Pieces split(string_view text, bool (*belongs)(unsigned char)) {
  Pieces pieces;
  for (auto end = text.begin(); end != text.end();) {
    auto begin = std::find_if(end, text.end(), belongs);
    end = std::find_if_not(begin, text.end(), belongs);
    if (begin != end)
      pieces.emplace_back(begin, end);
  }
  return pieces;
}

/// `text` with `with` in the place of `piece`, which lies inside it.
static std::string replace(string_view text, string_view piece,
                           string_view with) {
  return std::string(text).replace(piece.data() - text.data(), piece.size(),
                                   with);
}

static string_view indentOf(string_view line) {
  return line.substr(0, line.find_first_not_of(' '));
}

/// A word can stand in for another if the same characters surround the two.
static auto surroundings(string_view text, string_view word) {
  size_t begin = word.data() - text.data(), end = begin + word.size();
  return std::array{begin ? text[begin - 1] : '\n',
                    end < text.size() ? text[end] : '\n'};
}

/// Changes one word or line of `text`, with material from `donor`. Absent
/// where the bytes should be mutated instead.
static std::optional<std::string> mutate(string_view text, string_view donor,
                                         unsigned seed) {
  std::mt19937 random(seed);
  auto pick = [&](const auto &pieces) {
    return pieces[random() % pieces.size()];
  };
  Pieces words = split(text, isWordPart), offered = split(donor, isWordPart);
  bool isBinary = text.find('\0') != string_view::npos;
  if (isBinary || words.empty() || offered.empty())
    return std::nullopt;
  string_view word = pick(words), line = pick(split(text, isLinePart));

  switch (random() % 10) {
  case 0:
    return std::nullopt;
  case 1:
    return replace(text, line, "");
  case 2:
  case 3: {
    string_view added = pick(split(donor, isLinePart));
    added.remove_prefix(indentOf(added).size());
    return replace(text, line.substr(0, 0),
                   std::string(indentOf(line)).append(added) + '\n');
  }
  case 4:
  case 5:
  case 6:
    std::erase_if(words,
                  [](string_view each) { return each[0] > '9'; }); // Names.
    return replace(text, words.empty() ? word : pick(words), pick(oddValues));
  default:
    std::erase_if(offered, [&](string_view each) {
      return each == word ||
             surroundings(donor, each) != surroundings(text, word);
    });
    return replace(text, word,
                   offered.empty() ? pick(oddValues) : pick(offered));
  }
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
size_t LLVMFuzzerMutate(char *data, size_t size, size_t capacity);

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t capacity,
                               unsigned seed) {
  auto text = mutate({data, size}, {data, size}, seed);
  return text ? text->copy(data, capacity)
              : LLVMFuzzerMutate(data, size, capacity);
}

size_t LLVMFuzzerCustomCrossOver(const char *data, size_t size,
                                 const char *donor, size_t donorSize, char *out,
                                 size_t capacity, unsigned seed) {
  auto text = mutate({data, size}, {donor, donorSize}, seed);
  return text ? text->copy(out, capacity) : 0;
}
}
// NOLINTEND(readability-identifier-naming)
