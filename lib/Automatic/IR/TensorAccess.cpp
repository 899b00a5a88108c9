//===- TensorAccess.cpp - What an op reads or writes ----------------------===//

#include "tirx/Automatic/Ops.h"
#include "tirx/Dialect/Index.h"

using namespace mlir;

namespace tirx::tile {

SmallVector<TensorAccess, 1> getTensorAccesses(Operation *op) {
  if (auto interface = dyn_cast<TensorAccessOpInterface>(op))
    return interface.getTensorAccesses();
  return {};
}

bool writesTensors(Operation *op) {
  return llvm::any_of(getTensorAccesses(op),
                      [](const TensorAccess &each) { return each.writes; });
}

BufferParamOp getParameter(Value storage) {
  Operation *op = storage.getDefiningOp();
  while (isa_and_present<SliceOp, ViewOp, AddressOfOp, LLVM::GEPOp,
                         LLVM::AddrSpaceCastOp>(op))
    op = op->getOperand(0).getDefiningOp();
  return dyn_cast_if_present<BufferParamOp>(op);
}

bool isOrdered(Operation *op) {
  return op->hasAttr(TileDialect::orderedAttrName);
}

void setOrdered(Operation *op) {
  op->setAttr(TileDialect::orderedAttrName, UnitAttr::get(op->getContext()));
}

Value RegionAccessOpInterface::getLimit(int64_t dimension) {
  const auto *found = llvm::find(getLimited(), dimension);
  return found == getLimited().end()
             ? nullptr
             : getLimitsMutable()[found - getLimited().begin()].get();
}

void RegionAccessOpInterface::setLimit(int64_t dimension, Value limit) {
  SmallVector<int64_t> dimensions;
  SmallVector<Value> limits;
  for (int64_t each = 0; each < std::ssize(getBox()); ++each)
    if (Value end = each == dimension ? limit : getLimit(each)) {
      dimensions.push_back(each);
      limits.push_back(end);
    }
  setLimited(dimensions);
  getLimitsMutable().assign(limits);
}

static TensorAccess describeSlice(SliceOp slice, bool writes) {
  return {!writes,
          writes,
          getParameter(slice),
          getView(slice),
          slice.getStarts(),
          llvm::to_vector<4>(slice.getType().getShape())};
}

static TensorAccess describeRegion(RegionAccessOpInterface op, bool writes) {
  SliceOp slice = op.getSlice();
  TensorAccess access = describeSlice(slice, writes);
  for (int64_t dimension : op.getLimited()) {
    Index length =
        Index::of(op.getLimit(dimension)) - Index::of(access.starts[dimension]);
    if (length.isConstant())
      access.extents[dimension] =
          std::clamp<int64_t>(length.constant, 1, access.extents[dimension]);
  }
  return access;
}

SmallVector<TensorAccess, 1> LoadOp::getTensorAccesses() {
  return {describeRegion(*this, /*writes=*/false)};
}

SmallVector<TensorAccess, 1> StoreOp::getTensorAccesses() {
  TensorAccess access = describeRegion(*this, /*writes=*/true);
  access.reads = getAdds();
  access.commutingUpdate = getAdds() ? "add" : "";
  return {access};
}

SmallVector<AffineExpr> getBoxOffsets(ArrayRef<int64_t> box, TileType type) {
  MLIRContext *context = type.getContext();
  SmallVector<AffineExpr> offsets(box.size(),
                                  getAffineConstantExpr(0, context));
  auto longer = llvm::filter_to_vector(
      llvm::seq(box.size()), [&](size_t each) { return box[each] != 1; });
  if (type.getColumns() != 1 && !longer.empty())
    offsets[longer.pop_back_val()] = getAffineDimExpr(1, context);
  AffineExpr row = getAffineDimExpr(0, context);
  for (size_t dimension : llvm::reverse(longer)) {
    offsets[dimension] =
        dimension == longer.front() ? row : row % box[dimension];
    row = row.floorDiv(box[dimension]);
  }
  return offsets;
}

static TensorAccess describeIndexed(IndexedAccessOpInterface op, bool writes) {
  // More than any tensor has.
  constexpr int64_t anyExtent = int64_t{1} << 62;
  TensorAccess access = describeSlice(op.getSlice(), writes);
  for (int64_t dimension : op.getPicked())
    access.extents[dimension] = anyExtent;
  return access;
}

SmallVector<TensorAccess, 1> GatherOp::getTensorAccesses() {
  return {describeIndexed(*this, /*writes=*/false)};
}

SmallVector<TensorAccess, 1> ScatterOp::getTensorAccesses() {
  TensorAccess access = describeIndexed(*this, /*writes=*/true);
  access.reads = getAtomic().has_value();
  if (!getOld())
    access.commutingUpdate = getAtomic().value_or("");
  return {access};
}

template <typename Op>
static TensorAccess describeElement(Op op, Type moved, bool writes) {
  TensorAccess access{!writes, writes, getParameter(op.getBuffer())};
  // A vector may run on into the next row.
  if (moved == op.getBuffer().getType().getElementType()) {
    access.view = getView(op.getBuffer());
    access.starts = op.getIndices();
    access.extents.assign(access.starts.size(), 1);
  }
  return access;
}

static SmallVector<TensorAccess, 1> describe(tirx::LoadOp op) {
  return {describeElement(op, op.getType(), /*writes=*/false)};
}

static SmallVector<TensorAccess, 1> describe(tirx::StoreOp op) {
  return {describeElement(op, op.getValue().getType(), /*writes=*/true)};
}

/// An instruction may touch all of each tensor that it has a pointer into.
/// Without pointers, a 64-bit integer may be an address in any.
static SmallVector<TensorAccess, 1> describe(InlinePtxOp op) {
  SmallVector<TensorAccess, 1> accesses;
  for (Value input : op.getInputs())
    if (isa<LLVM::LLVMPointerType>(input.getType()))
      accesses.push_back({/*reads=*/true, !op.getPure(), getParameter(input)});
  if (accesses.empty() && !op.getPure() &&
      llvm::any_of(op->getOperandTypes(),
                   [](Type type) { return type.isInteger(64); }))
    accesses.push_back({/*reads=*/true, /*writes=*/true});
  return accesses;
}

namespace {
template <typename Op>
struct AccessModel
    : TensorAccessOpInterface::ExternalModel<AccessModel<Op>, Op> {
  SmallVector<TensorAccess, 1> getTensorAccesses(Operation *op) const {
    return describe(cast<Op>(op));
  }
};
} // namespace

void attachTensorAccesses(MLIRContext &context) {
  tirx::LoadOp::attachInterface<AccessModel<tirx::LoadOp>>(context);
  tirx::StoreOp::attachInterface<AccessModel<tirx::StoreOp>>(context);
  InlinePtxOp::attachInterface<AccessModel<InlinePtxOp>>(context);
}

} // namespace tirx::tile
