//===- Stdlib.h - The built-in library --------------------------*- C++ -*-===//
//
// The library is TIRx source under stdlib/, embedded at build time. It stands
// on the functions of the module `_native`, which are written in C++.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_EVAL_STDLIB_H
#define TIRX_EVAL_STDLIB_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <vector>

namespace tirx::eval {

struct EmbeddedFile {
  /// Starts with `stdlibPrefix`.
  llvm::StringRef path;
  llvm::StringRef text;
};

/// The files as they were at build time.
std::vector<EmbeddedFile> embeddedFiles();
/// The same, unless `TIRX_STDLIB` names a directory to read them from.
llvm::ArrayRef<EmbeddedFile> stdlibFiles();

} // namespace tirx::eval

#endif // TIRX_EVAL_STDLIB_H
