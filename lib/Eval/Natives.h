//===- Natives.h - The functions of the module `_native` --------*- C++ -*-===//

#ifndef TIRX_EVAL_NATIVES_H
#define TIRX_EVAL_NATIVES_H

#include "Operations.h"
#include "tirx/Layout/Layout.h"

namespace tirx::eval {

struct NativeFunction {
  llvm::StringLiteral name;
  size_t minArity;
  size_t maxArity;
  Value (*body)(Interpreter &, ArrayRef<Value>);
};

/// What Python's built-in names need.
ArrayRef<NativeFunction> hostNatives();
/// What builds kernels.
ArrayRef<NativeFunction> stagingNatives();
/// What makes the dialect's operations, types and attributes.
ArrayRef<NativeFunction> operationNatives();
/// What reaches the layout algebra.
ArrayRef<NativeFunction> layoutNatives();

/// Reads and checks the tuple that stands for a layout.
Layout toLayout(Interpreter &interp, Value value);

} // namespace tirx::eval

#endif // TIRX_EVAL_NATIVES_H
