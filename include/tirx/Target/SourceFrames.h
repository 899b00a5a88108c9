//===- SourceFrames.h - Locations as chains of inlined calls ----*- C++ -*-===//

#ifndef TIRX_TARGET_SOURCEFRAMES_H
#define TIRX_TARGET_SOURCEFRAMES_H

#include "mlir/IR/Location.h"

#include <string>

namespace tirx {

struct SourceFrame {
  mlir::FileLineColRange range;
  /// The function that is called here, if that is known.
  llvm::StringRef callee;

  /// False in the built-in library, whose file names start with `<`.
  bool isUserCode() const;
};

/// The places in user code that `location` names, innermost first; if there are
/// none, those in the library.
llvm::SmallVector<SourceFrame> getUserFrames(mlir::Location location);

/// Spells file names the same wherever the compiler is started.
class RelativePaths {
public:
  explicit RelativePaths(llvm::StringRef directory) : directory(directory) {}
  mlir::StringAttr get(const SourceFrame &frame);

private:
  std::string directory;
  llvm::DenseMap<mlir::StringAttr, mlir::StringAttr> known;
};

} // namespace tirx

#endif // TIRX_TARGET_SOURCEFRAMES_H
