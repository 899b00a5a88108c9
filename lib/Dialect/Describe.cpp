//===- Describe.cpp - Buffers, shapes and types in messages ---------------===//

#include "tirx/Dialect/Ops.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tirx;

std::string tirx::describeBuffer(Value bufferOrRegion) {
  ViewOp view = getView(bufferOrRegion);
  if (std::optional<StringRef> name = view.getName())
    return ("`" + *name + "`").str();
  return ("the " + stringifySpace(view.getType().getSpace()) + " buffer").str();
}

std::string tirx::describeShape(ArrayRef<int64_t> shape) {
  return llvm::formatv("({0}{1})", llvm::make_range(shape.begin(), shape.end()),
                       shape.size() == 1 ? "," : "");
}

std::string tirx::describeType(Type type) {
  if (type.isInteger(1))
    return "bool";
  if (type.isBF16())
    return "bfloat16";
  if (type.isInteger() || type.isF16() || type.isF32() || type.isF64())
    return (type.isInteger() ? "int" : "float") +
           std::to_string(type.getIntOrFloatBitWidth());
  std::string name = llvm::formatv("{0}", type);
  if (!isa<FloatType>(type))
    return name;
  return "float" + name.substr(1, 1) + "_" + StringRef(name).substr(2).lower();
}
