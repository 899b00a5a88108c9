//===- Characters.h - Text beyond ASCII -------------------------*- C++ -*-===//

#ifndef TIRX_LIB_SYNTAX_CHARACTERS_H
#define TIRX_LIB_SYNTAX_CHARACTERS_H

#include "llvm/ADT/StringRef.h"

namespace tirx::syntax {

/// Returns a file's text without its byte order mark. Fails if the file is too
/// long, is in UTF-16 or UTF-32, or is not text at all.
llvm::StringRef checkEncoding(llvm::StringRef file);

struct Character {
  char32_t code;
  llvm::StringRef bytes;
};

/// Decodes the first character of `text`; fails if it is not UTF-8.
Character decodeCharacter(llvm::StringRef text);

/// Whether a name may contain the character.
bool isNameCharacter(char32_t code);

/// Fails on a character that starts no token, naming its likely origin.
[[noreturn]] void failStrayCharacter(Character character);

/// The length of the LF, CRLF or CR that starts `text`, or else 0.
inline size_t lineBreakLength(llvm::StringRef text) {
  if (text.starts_with("\r\n"))
    return 2;
  return text.starts_with('\n') || text.starts_with('\r') ? 1 : 0;
}

} // namespace tirx::syntax

#endif // TIRX_LIB_SYNTAX_CHARACTERS_H
