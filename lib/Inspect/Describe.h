//===- Describe.h - Words for the parts of a kernel -------------*- C++ -*-===//

#ifndef TIRX_LIB_INSPECT_DESCRIBE_H
#define TIRX_LIB_INSPECT_DESCRIBE_H

#include "tirx/Dialect/Ops.h"
#include "tirx/Inspect/Inspect.h"

namespace tirx::inspect {

/// "file:line" of the innermost place in the user's code.
std::string describeSource(mlir::Location location);

/// As in "float16[128, 64]".
std::string describeElements(BufferType type);

std::string describeLayout(BufferType type);

/// For each warp, the hardware units that it drives, as in "TMA loads, MMA".
std::vector<std::string> describeWarps(KernelOp kernel);

/// Where each element lives. The buffer has a static shape and no strides.
llvm::Expected<std::string> drawElements(llvm::StringRef name, BufferType type,
                                         const PictureOptions &options);

} // namespace tirx::inspect

#endif // TIRX_LIB_INSPECT_DESCRIBE_H
