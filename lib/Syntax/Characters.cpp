//===- Characters.cpp - Text beyond ASCII ---------------------------------===//

#include "Characters.h"
#include "Failure.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"

using namespace llvm;

namespace tirx::syntax {
namespace {

/// Characters that word processors, web pages and input methods put in the
/// place of ASCII ones.
struct Lookalike {
  char32_t first, last;
  const char *name;
  const char *advice;
};

constexpr const char *useSpace = "replace it with an ordinary space";
constexpr const char *removeIt = "delete it";
constexpr Lookalike lookalikes[] = {
    {0x00A0, 0x00A0, "non-breaking space", useSpace},
    {0x202F, 0x202F, "non-breaking space", useSpace},
    {0x2000, 0x200A, "typographic space", useSpace},
    {0x3000, 0x3000, "full-width space", useSpace},
    {0x00AD, 0x00AD, "invisible character", removeIt},
    {0x200B, 0x200F, "invisible character", removeIt},
    {0x2060, 0x2060, "invisible character", removeIt},
    {0xFEFF, 0xFEFF, "byte order mark", removeIt},
    {0x2018, 0x201B, "curly quote", "replace it with a straight `'`"},
    {0x201C, 0x201F, "curly quote", "replace it with a straight `\"`"},
    {0x2010, 0x2015, "typographic dash", "replace it with `-`"},
    {0x2212, 0x2212, "typographic minus sign", "replace it with `-`"},
    {0x00D7, 0x00D7, "multiplication sign", "replace it with `*`"},
    {0x2026, 0x2026, "typographic ellipsis", "replace it with `...`"},
    {0xFF01, 0xFF20, "full-width character", "use its ASCII form"},
    {0xFF3B, 0xFF40, "full-width character", "use its ASCII form"},
    {0xFF5B, 0xFF5E, "full-width character", "use its ASCII form"},
};

/// Punctuation and symbols. LLVM has no table of Unicode's letters, so any
/// other printable character passes for one.
constexpr std::pair<char32_t, char32_t> symbolBlocks[] = {
    {0x00A1, 0x00A9}, {0x00AB, 0x00B4}, {0x00B6, 0x00B6}, {0x00B8, 0x00B9},
    {0x00BB, 0x00BF}, {0x00F7, 0x00F7}, {0x2000, 0x2070}, {0x2074, 0x207E},
    {0x2080, 0x208E}, {0x20A0, 0x20CF}, {0x2190, 0x2BFF}, {0x2E00, 0x2E7F},
    {0x3000, 0x3004}, {0x3008, 0x3020}, {0xFFE0, 0xFFFF}, {0x1F000, 0x1FAFF},
};

const Lookalike *findLookalike(char32_t code) {
  for (const Lookalike &entry : lookalikes)
    if (entry.first <= code && code <= entry.last)
      return &entry;
  return nullptr;
}

bool isPrintable(char32_t code) {
  return sys::unicode::isPrintable(static_cast<int>(code));
}

/// Without a byte order mark, ASCII in a wide encoding has zeros beside it.
bool looksWide(StringRef file) {
  if (file.starts_with("\xFF\xFE") || file.starts_with("\xFE\xFF") ||
      file.starts_with(StringRef("\0\0\xFE\xFF", 4)))
    return true;
  return file.size() >= 4 && (file[0] == '\0') != (file[1] == '\0') &&
         (file[2] == '\0' || file[3] == '\0');
}

} // namespace

StringRef checkEncoding(StringRef file) {
  SMRange start = rangeOf(file.take_front(0));
  if (file.size() > maxSourceBytes)
    fail(start, "the file has " + Twine(file.size()) +
                    " bytes, more than the limit of " + Twine(maxSourceBytes));
  if (looksWide(file))
    fail(start, "the file is encoded in UTF-16 or UTF-32; save it as UTF-8");
  if (size_t zero = file.find('\0'); zero != StringRef::npos)
    fail(rangeOf(file.substr(zero, 1)),
         "the file contains a zero byte, so it is not source text");
  file.consume_front("\xEF\xBB\xBF");
  return file;
}

Character decodeCharacter(StringRef text) {
  const UTF8 *cursor = text.bytes_begin();
  if (!text.empty() && isASCII(text.front()))
    return {*cursor, text.take_front()};
  UTF32 code = 0;
  if (convertUTF8Sequence(&cursor, text.bytes_end(), &code, strictConversion) !=
      conversionOK)
    fail(rangeOf(text.take_front()),
         "byte 0x" + utohexstr(*text.bytes_begin()) +
             " is not valid UTF-8; save the file as UTF-8");
  return {code, text.take_front(cursor - text.bytes_begin())};
}

bool isNameCharacter(char32_t code) {
  if (code < 0x80)
    return code == '_' || isAlnum(static_cast<char>(code));
  for (auto [first, last] : symbolBlocks)
    if (first <= code && code <= last)
      return false;
  return !findLookalike(code) && isPrintable(code);
}

void failStrayCharacter(Character character) {
  SMRange range = rangeOf(character.bytes);
  std::string number = utohexstr(character.code);
  if (number.size() < 4)
    number.insert(0, 4 - number.size(), '0');
  if (const Lookalike *lookalike = findLookalike(character.code))
    fail(range, Twine(lookalike->name) + " (U+" + number +
                    ") outside a string or comment; " + lookalike->advice);
  if (character.code == '!')
    fail(range, "stray `!`; negation is written `not`");
  if (isPrintable(character.code))
    fail(range, "stray character `" + character.bytes + "` (U+" + number + ")");
  fail(range, "stray unprintable character (U+" + number + ")");
}

} // namespace tirx::syntax
