//===- PtxasLog.h - Reading what ptxas prints -------------------*- C++ -*-===//

#ifndef TIRX_LIB_TARGET_PTXASLOG_H
#define TIRX_LIB_TARGET_PTXASLOG_H

#include "tirx/Target/Ptxas.h"

namespace tirx {

/// All of an assembly but its cubin, from the verbose log of assembling `ptx`.
Assembly readPtxasLog(llvm::StringRef log, llvm::StringRef ptx);

} // namespace tirx

#endif // TIRX_LIB_TARGET_PTXASLOG_H
