//===- MemoryOps.cpp - Storage, views and element access ------------------===//

#include "tirx/Dialect/Ops.h"

using namespace mlir;
using namespace tirx;

ViewOp tirx::getView(Value bufferOrRegion) {
  if (auto slice = bufferOrRegion.getDefiningOp<SliceOp>())
    bufferOrRegion = slice.getBuffer();
  return bufferOrRegion.getDefiningOp<ViewOp>();
}

BufferType tirx::getBufferType(Value bufferOrRegion) {
  return getView(bufferOrRegion).getType();
}

SmallVector<int64_t> tirx::squeeze(ArrayRef<int64_t> shape) {
  return llvm::filter_to_vector(shape,
                                [](int64_t extent) { return extent != 1; });
}

LogicalResult AllocOp::verify() {
  if (getSpace() != Space::Local && getSpace() != Space::Shared)
    return mlir::emitError(getLoc())
           << "a kernel can allocate only local and shared storage";
  if (!llvm::isPowerOf2_64(getAlign()) || getAlign() > 1024)
    return mlir::emitError(getLoc())
           << "an alignment must be a power of two up to 1024, not "
           << getAlign();
  if (getType() != getAddressType(getContext(), getSpace()))
    return emitOpError("has a pointer into another space");
  return success();
}

void ViewOp::build(OpBuilder &builder, OperationState &state, BufferType type,
                   Value base, StringRef name) {
  build(builder, state, type, base, /*offset=*/nullptr, /*sizes=*/{},
        /*strides=*/{}, name.empty() ? nullptr : builder.getStringAttr(name));
}

LogicalResult ViewOp::verify() {
  BufferType type = getType();
  if (getBase().getType() != getAddressType(getContext(), type.getSpace()))
    return emitOpError("has a base in another space than its buffer");
  if (std::ssize(getSizes()) !=
      llvm::count_if(type.getShape(), ShapedType::isDynamic))
    return emitOpError("needs a size for each dynamic extent");
  if (!getStrides().empty() &&
      (type.getLayout() || std::ssize(getStrides()) != type.getRank()))
    return emitOpError("takes a stride for each dimension, and then no layout");
  return success();
}

/// Checks the operands that name an element. `value` is what is moved, if any.
static LogicalResult verifyElement(Operation *op, Value buffer,
                                   ValueRange indices, Type value = nullptr) {
  auto view = buffer.getDefiningOp<ViewOp>();
  if (!view)
    return op->emitOpError("needs a buffer that comes from `tirx.view`");
  BufferType type = view.getType();
  if (std::ssize(indices) != type.getRank())
    return emitError(op->getLoc())
           << describeBuffer(buffer) << " has " << type.getRank()
           << " dimensions, but " << indices.size() << " indices are given";
  if (!value)
    return success();
  if (type.getSpace() == Space::Tmem)
    return emitError(op->getLoc())
           << "elements of " << describeBuffer(buffer)
           << " cannot be accessed one by one, as it is in TMEM; copy a region "
              "with `Tx.wg.copy_async`";
  if (getElementTypeOrSelf(value) !=
      getElementTypeOrSelf(type.getElementType()))
    return op->emitOpError("moves another type than the buffer holds");
  if (getStorageBits(value) % 8 != 0 ||
      (type.getElementBits() < 8 && !isa<VectorType>(value)))
    return emitError(op->getLoc())
           << "elements of " << describeBuffer(buffer)
           << " are smaller than a byte; view it as uint8 to access them";
  return success();
}

LogicalResult LoadOp::verify() {
  return verifyElement(*this, getBuffer(), getIndices(), getType());
}

LogicalResult StoreOp::verify() {
  return verifyElement(*this, getBuffer(), getIndices(), getValue().getType());
}

LogicalResult AddressOfOp::verify() {
  if (getType() !=
      getAddressType(getContext(), getBuffer().getType().getSpace()))
    return emitOpError("has an address in another space than its buffer");
  return verifyElement(*this, getBuffer(), getIndices());
}

LogicalResult SliceOp::verify() {
  if (failed(verifyElement(*this, getBuffer(), getStarts())))
    return failure();
  ArrayRef<int64_t> shape = getType().getShape();
  if (shape.size() != getStarts().size())
    return emitOpError("needs an extent for each dimension");
  if (llvm::any_of(shape, [](int64_t extent) { return extent < 1; }))
    return mlir::emitError(getLoc())
           << "the region " << describeShape(shape) << " of "
           << describeBuffer(getBuffer()) << " is empty";
  return success();
}
