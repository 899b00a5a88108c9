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
ArrayRef<NativeFunction> iteratorNatives();
ArrayRef<NativeFunction> numberNatives();
ArrayRef<NativeFunction> setNatives();
ArrayRef<NativeFunction> stringNatives();
/// What builds kernels.
ArrayRef<NativeFunction> stagingNatives();
/// What builds kernels from host code alone.
ArrayRef<NativeFunction> tracingNatives();
/// What makes the dialect's operations, types and attributes.
ArrayRef<NativeFunction> operationNatives();
/// What reaches the layout algebra.
ArrayRef<NativeFunction> layoutNatives();

/// `cached(function, maxsize, typed)` gives a copy of the function that
/// remembers its results, and a function that makes it forget them.
Value makeCached(Interpreter &interp, ArrayRef<Value> args);
/// `cache_attribute(instance, name, function)` keeps `function(instance)`.
Value cacheAttribute(Interpreter &interp, ArrayRef<Value> args);

/// Reads and checks the tuple that stands for a layout.
Layout toLayout(Interpreter &interp, Value value);

} // namespace tirx::eval

#endif // TIRX_EVAL_NATIVES_H
