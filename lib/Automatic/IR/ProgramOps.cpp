//===- ProgramOps.cpp - Verifiers of a tile program's ops -----------------===//

#include "tirx/Automatic/Ops.h"

using namespace mlir;

namespace tirx::tile {

static LogicalResult verifyChoice(Operation *op, StringRef option,
                                  std::optional<StringRef> value,
                                  ArrayRef<StringRef> choices) {
  if (!value || llvm::is_contained(choices, *value))
    return success();
  return emitError(op->getLoc())
         << "`" << option << "` is `" << *value << "`, but must be one of `"
         << llvm::join(choices, "`, `") << "`";
}

LogicalResult LoopOp::verify() {
  if (getExtents().empty() ||
      !llvm::equal(getBody()->getArgumentTypes(), getExtents().getTypes()))
    return emitOpError("needs extents, and an index for each");
  if (static_cast<int32_t>(getBand().value_or(1)) < 1)
    return mlir::emitError(getLoc()) << "`band` must be positive";
  if (!llvm::is_contained({1U, 2U}, getCluster().value_or(1)))
    return mlir::emitError(getLoc()) << "a tile loop's cluster has 1 or 2 CTAs";
  return success();
}

static LogicalResult verifyIsTensor(Operation *op, Value region) {
  Space space = getBufferType(region).getSpace();
  if (space == Space::Global)
    return success();
  return emitError(op->getLoc())
         << "tiles are loaded from and stored to tensors, but "
         << describeBuffer(region) << " is in " << stringifySpace(space)
         << " memory";
}

static bool broadcasts(TileType input, TileType result) {
  return llvm::equal(
      input.getShape(), result.getShape(),
      [](int64_t from, int64_t to) { return from == to || from == 1; });
}

template <typename Access>
static LogicalResult verifyAccess(Access op, Value region, TileType type) {
  if (!region.getDefiningOp<SliceOp>())
    return op.emitOpError("needs a region that comes from `tirx.slice`");
  BufferType tensor = getBufferType(region);
  if (failed(verifyIsTensor(op, region)))
    return failure();
  if (op.getTransposed())
    type = type.transpose();
  SmallVector<int64_t> box =
      squeeze(cast<RegionType>(region.getType()).getShape());
  if (type.getColumns() == 1 && !box.empty())
    box = {llvm::product_of(box)};
  else if (box.size() > 2)
    box = {llvm::product_of(ArrayRef(box).drop_back()), box.back()};
  if (box != squeeze(type.getShape()) ||
      tensor.getElementType() != type.getElementType())
    return op.emitOpError("has a tile that does not match its region");
  if (op.getLimits().size() != op.getLimited().size() ||
      llvm::any_of(op.getLimited(), [&](int64_t dimension) {
        return dimension < 0 || dimension >= tensor.getRank();
      }))
    return op.emitOpError("needs a dimension of its tensor for each limit");
  return verifyChoice(op, "dispatch", op.getDispatch(), {"tma", "threads"});
}

LogicalResult LoadOp::verify() {
  return verifyAccess(*this, getSource(), getType());
}

LogicalResult StoreOp::verify() {
  return verifyAccess(*this, getTarget(), getValue().getType());
}

LogicalResult MapOp::verifyRegions() {
  SmallVector<Type> arguments;
  for (Value input : getInputs()) {
    TileType type = getTileType(input);
    if (!broadcasts(type, getType()))
      return emitOpError("has an input that does not broadcast to its result");
    arguments.push_back(type.getElementType());
  }
  arguments.append(2, IntegerType::get(getContext(), 32));
  auto yield =
      getBody()->empty() ? nullptr : dyn_cast<YieldOp>(getBody()->back());
  if (!llvm::equal(getBody()->getArgumentTypes(), arguments) || !yield ||
      yield.getValues().getTypes() != TypeRange(getType().getElementType()))
    return emitOpError("has a body that does not match its tiles");
  return success();
}

LogicalResult ReduceOp::verify() {
  SmallVector<int64_t, 2> shape = getSource().getType().getShape();
  if (getAxis() > 1 || std::exchange(shape[getAxis()], 1) == 1 ||
      shape != getType().getShape())
    return emitOpError("must shrink axis 0 or 1 to one element");
  return success();
}

LogicalResult TransposeOp::verify() {
  if (getSource().getType().transpose().getShape() != getType().getShape())
    return emitOpError("must swap the extents");
  return success();
}

LogicalResult RearrangeOp::verify() {
  AffineMap map = getMap();
  if (map.getNumDims() != 2 || map.getNumSymbols() != 0 ||
      map.getNumResults() != 2 || !map.getResult(0).isPureAffine() ||
      !map.getResult(1).isPureAffine())
    return emitOpError("needs a map from a row and a column to the same");
  if (!getOffsets().empty() && getOffsets().size() != 2)
    return emitOpError("takes two offsets or none");
  if (getSource().getType().getElementType() != getType().getElementType())
    return emitOpError("cannot change the elements");
  return success();
}

LogicalResult ScanOp::verify() {
  if (getAxis() > 1 || getSource().getType().getShape() != getType().getShape())
    return emitOpError("must keep the shape, and follow axis 0 or 1");
  return success();
}

LogicalResult SortOp::verify() {
  if (getKeys().empty() || getKeys().size() != getSorted().size() ||
      getAxis() > 1)
    return emitOpError("needs a result for each word, and axis 0 or 1");
  int64_t extent = getTileType(getKeys().front()).getShape()[getAxis()];
  if (!llvm::isPowerOf2_64(extent) || !llvm::isPowerOf2_64(getKept()) ||
      getKept() > extent)
    return emitOpError("sorts and keeps powers of two");
  return success();
}

static LogicalResult verifyIndexed(IndexedAccessOpInterface op) {
  if (!op.getSlice())
    return op.emitOpError("needs a region that comes from `tirx.slice`");
  if (failed(verifyIsTensor(op, op.getAccessed())))
    return failure();
  if (op.getIndices().size() != op.getPicked().size() ||
      llvm::any_of(op.getPicked(), [&](int64_t dimension) {
        return dimension < 0 ||
               dimension >= getBufferType(op.getAccessed()).getRank();
      }))
    return op.emitOpError("needs a dimension of its tensor for each index");
  for (Value operand : llvm::make_filter_range(op->getOperands(), isTile))
    if (!broadcasts(getTileType(operand), getTileType(op.getTile())))
      return op.emitOpError("has an operand that does not broadcast");
  return success();
}

LogicalResult GatherOp::verify() { return verifyIndexed(*this); }

LogicalResult ScatterOp::verify() {
  if (getOld() && !getAtomic())
    return emitOpError("gives old values only if it is atomic");
  return failure(failed(verifyIndexed(*this)) ||
                 failed(verifyChoice(*this, "atomic", getAtomic(),
                                     {"add", "max", "min"})));
}

LogicalResult MatmulOp::verify() {
  SmallVector<int64_t, 2> c = getType().getShape();
  SmallVector<int64_t, 2> a = getA().getType().getShape();
  SmallVector<int64_t, 2> b = getB().getType().getShape();
  bool transA = getTransA();
  bool transB = getTransB();
  auto error = [&] { return mlir::emitError(getLoc()); };
  if (a[transA] != c[0] || b[transB] != c[1] || a[!transA] != b[!transB])
    return error() << "the tiles have shapes " << describeShape(c) << ", "
                   << describeShape(a) << " and " << describeShape(b)
                   << ", but this product needs (M, N), "
                   << (transA ? "(K, M)" : "(M, K)") << " and "
                   << (transB ? "(K, N)" : "(N, K)")
                   << (!transB && a[!transA] == b[0] && a[!transA] != b[1]
                           ? "; for a `b` of shape (K, N), pass `trans_b=True`"
                           : "");
  return success();
}

LogicalResult ItemOp::verify() {
  TileType type = getSource().getType();
  if (type.getRows() * type.getColumns() != 1 ||
      type.getElementType() != getType())
    return emitOpError("needs a tile of one element, of the result's type");
  return success();
}

LogicalResult PinOp::verify() {
  if (!llvm::is_contained({16U, 32U, 64U, 128U}, getSwizzle().value_or(16)))
    return mlir::emitError(getLoc())
           << "a swizzle has rows of 32, 64 or 128 bytes, or 16 for none";
  return failure(failed(verifyChoice(*this, "space", getSpace(),
                                     {"registers", "shared", "tmem"})) ||
                 failed(verifyChoice(*this, "distribution", getDistribution(),
                                     {"mma", "coalesced"})));
}

} // namespace tirx::tile
