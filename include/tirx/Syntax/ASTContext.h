//===- ASTContext.h - The arena that owns syntax trees ----------*- C++ -*-===//

#ifndef TIRX_SYNTAX_ASTCONTEXT_H
#define TIRX_SYNTAX_ASTCONTEXT_H

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Allocator.h"

#include <type_traits>

namespace tirx::syntax {

/// Owns the nodes of any number of trees, and frees them all at once.
class ASTContext {
public:
  template <typename T> T *create() {
    static_assert(std::is_trivially_destructible_v<T>);
    return new (arena.Allocate<T>()) T();
  }

  template <typename T>
  llvm::ArrayRef<T> save(const llvm::SmallVectorImpl<T> &items) {
    return llvm::ArrayRef<T>(items).copy(arena);
  }

  llvm::StringRef save(llvm::StringRef text) { return text.copy(arena); }

  const llvm::APInt *save(llvm::APInt value) {
    return new (integers.Allocate()) llvm::APInt(std::move(value));
  }

private:
  llvm::BumpPtrAllocator arena;
  llvm::SpecificBumpPtrAllocator<llvm::APInt> integers;
};

} // namespace tirx::syntax

#endif // TIRX_SYNTAX_ASTCONTEXT_H
