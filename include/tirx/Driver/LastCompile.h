//===- LastCompile.h - A compile that the process ends with -----*- C++ -*-===//

#ifndef TIRX_DRIVER_LASTCOMPILE_H
#define TIRX_DRIVER_LASTCOMPILE_H

#include "tirx/Driver/Compile.h"

namespace tirx::driver {

/// Like `compile`, but saves the time of freeing the IR.
CompileResult compileAndLeak(const CompileOptions &options);

} // namespace tirx::driver

#endif // TIRX_DRIVER_LASTCOMPILE_H
