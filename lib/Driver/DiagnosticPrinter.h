//===- DiagnosticPrinter.h - Diagnostics for a terminal ---------*- C++ -*-===//

#ifndef TIRX_LIB_DRIVER_DIAGNOSTICPRINTER_H
#define TIRX_LIB_DRIVER_DIAGNOSTICPRINTER_H

#include "tirx/Target/SourceFrames.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SourceMgr.h"

#include <string>

namespace tirx::driver {

/// While it lives, appends each diagnostic of a context to a string.
///
/// A diagnostic is shown at the innermost place in the user's own code, with a
/// note for each call that led there. One that repeats is shown once.
class DiagnosticPrinter : public mlir::ScopedDiagnosticHandler {
public:
  DiagnosticPrinter(mlir::MLIRContext &context, llvm::SourceMgr &sources,
                    std::string &text);

private:
  void print(mlir::Diagnostic &diagnostic);
  void printMessage(const SourceFrame *frame, llvm::StringRef severity,
                    const llvm::Twine &message);
  void printCalls(llvm::ArrayRef<SourceFrame> calls);
  void printExcerpt(mlir::FileLineColRange range);
  std::optional<llvm::StringRef> findLine(mlir::FileLineColRange range);

  llvm::SourceMgr &sources;
  llvm::raw_string_ostream stream;
  llvm::StringSet<> printed;
};

} // namespace tirx::driver

#endif // TIRX_LIB_DRIVER_DIAGNOSTICPRINTER_H
