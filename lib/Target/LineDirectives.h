//===- LineDirectives.h - `.loc` with chains of inlined calls ---*- C++ -*-===//

#ifndef TIRX_LIB_TARGET_LINEDIRECTIVES_H
#define TIRX_LIB_TARGET_LINEDIRECTIVES_H

#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace llvm {
class DILocation;
class Module;
} // namespace llvm

namespace tirx {

/// LLVM's `.loc` leaves out `inlined_at`. So each location is replaced with a
/// number for LLVM to print, and the directives are spelled out afterwards.
class LineDirectives {
public:
  explicit LineDirectives(llvm::Module &module);
  /// Takes what LLVM printed for the module.
  std::string restore(llvm::StringRef ptx) const;

private:
  std::vector<const llvm::DILocation *> locations;
};

} // namespace tirx

#endif // TIRX_LIB_TARGET_LINEDIRECTIVES_H
