//===- Ptxas.h - From PTX to a cubin ----------------------------*- C++ -*-===//

#ifndef TIRX_TARGET_PTXAS_H
#define TIRX_TARGET_PTXAS_H

#include "tirx/Target/EntryResources.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>
#include <vector>

namespace tirx {

struct PtxasMessage {
  bool isError = false;
  std::string text;
  /// From the `.loc` that governs the guilty instruction; `line` is 0 if none.
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
};

struct Assembly {
  /// Absent if a message is an error.
  std::optional<std::string> cubin;
  std::vector<EntryResources> entries;
  /// Includes a warning for each thing that makes an entry slow.
  std::vector<PtxasMessage> messages;
};

/// Fails if this machine has no ptxas that is new enough.
llvm::Expected<Assembly> runPtxas(llvm::StringRef ptx, llvm::StringRef arch);

} // namespace tirx

#endif // TIRX_TARGET_PTXAS_H
