//===- DebugTable.h - Names for the simulator's findings --------*- C++ -*-===//

#ifndef TIRX_LIB_TARGET_DEBUGTABLE_H
#define TIRX_LIB_TARGET_DEBUGTABLE_H

#include "tirx/Dialect/Ops.h"
#include "tirx/Manifest/Manifest.h"
#include "tirx/Target/SourceFrames.h"

namespace tirx {

manifest::DebugTable buildDebugTable(KernelOp kernel, RelativePaths &paths);

} // namespace tirx

#endif // TIRX_LIB_TARGET_DEBUGTABLE_H
