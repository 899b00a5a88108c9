//===- Failure.h - Giving up on a text --------------------------*- C++ -*-===//

#ifndef TIRX_LIB_SYNTAX_FAILURE_H
#define TIRX_LIB_SYNTAX_FAILURE_H

#include "tirx/Syntax/Parser.h"
#include "llvm/ADT/Twine.h"

namespace tirx::syntax {

inline llvm::SMRange rangeOf(const char *begin, const char *end) {
  return {llvm::SMLoc::getFromPointer(begin), llvm::SMLoc::getFromPointer(end)};
}

inline llvm::SMRange rangeOf(llvm::StringRef text) {
  return rangeOf(text.begin(), text.end());
}

/// Throws a SyntaxError, which the functions of Parser.h catch.
[[noreturn]] void fail(llvm::SMRange range, const llvm::Twine &message);

/// Fails because the tree would be deeper than maxTreeDepth.
[[noreturn]] void failTooDeep(llvm::SMRange range);

} // namespace tirx::syntax

#endif // TIRX_LIB_SYNTAX_FAILURE_H
