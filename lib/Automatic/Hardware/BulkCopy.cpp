//===- BulkCopy.cpp - Which accesses the copy engine can make -------------===//

#include "Hardware/BulkCopy.h"

#include "Analysis/Coordinates.h"
#include "Hardware/Machine.h"

#include "tirx/Dialect/IntegerFacts.h"

using namespace mlir;

namespace tirx::tile {

SmallVector<OpOperand *> getDynamicPitches(ViewOp view) {
  SmallVector<OpOperand *> pitches;
  ArrayRef<int64_t> shape = view.getType().getShape();
  if (!shape.empty() && ShapedType::isDynamic(shape.back()))
    pitches.push_back(&view.getSizesMutable()[view.getSizes().size() - 1]);
  for (size_t index = 0; index + 1 < view.getStrides().size(); ++index)
    pitches.push_back(&view.getStridesMutable()[index]);
  return pitches;
}

static std::optional<TmaObstacle> checkPitches(ViewOp view, bool stores) {
  BufferType type = view.getType();
  int64_t unit = 128 / type.getElementBits();
  auto misaligned = [&](StringRef what, int64_t elements) {
    return TmaObstacle{llvm::formatv("{0} of {1} has {2} bytes, which is not a "
                                     "multiple of 16",
                                     what, describeBuffer(view),
                                     elements * type.getElementBits() / 8)};
  };
  int64_t row = type.getShape().back();
  if ((stores || view.getStrides().empty()) && !ShapedType::isDynamic(row) &&
      row % unit != 0)
    return misaligned("a row", row);
  for (OpOperand *pitch : getDynamicPitches(view)) {
    if (getIntegerFacts(pitch->get()).isMultipleOf(unit))
      continue;
    if (std::optional<int64_t> constant = getConstant(pitch->get()))
      return misaligned("a stride", *constant);
    return TmaObstacle{"the rows of " + describeBuffer(view) +
                           " may not be multiples of 16 bytes",
                       /*hasVariant=*/true};
  }
  return std::nullopt;
}

Value getRaggedEnd(RegionAccessOpInterface access) {
  ArrayRef<int64_t> box = access.getBox();
  Value end = squeeze(box).size() == 2
                  ? access.getLimit(static_cast<int64_t>(getRowDimension(box)))
                  : nullptr;
  return end && !isLaunchValue(end) ? end : nullptr;
}

static std::optional<TmaObstacle> checkLimits(RegionAccessOpInterface access,
                                              const CopyEngine &engine) {
  ArrayRef<int64_t> box = access.getBox();
  int64_t bytes = getBufferType(access.getSlice()).getElementBits() / 8;
  Value ragged = getRaggedEnd(access);
  // The rows at a ragged end are copied one by one.
  if (ragged && box.back() * bytes % engine.boxAlignment != 0)
    return {{"its `limit` is not known at launch, which needs rows that are "
             "multiples of 128 bytes"}};
  for (int64_t dimension : access.getLimited()) {
    Value limit = access.getLimit(dimension);
    if (!isLaunchValue(limit) &&
        !(ragged && std::cmp_equal(dimension, getRowDimension(box))))
      return {{"only the `limit` on its rows may be unknown at launch"}};
    if (isa<StoreOp>(access) && dimension + 1 == std::ssize(box) &&
        !getIntegerFacts(limit).isMultipleOf(engine.unitBytes / bytes))
      return {{"the `limit` on its columns may not be a multiple of 16 bytes"}};
  }
  return std::nullopt;
}

std::optional<TmaObstacle> findTmaObstacle(RegionAccessOpInterface access) {
  const CopyEngine &engine = Machine::around(access).copies;
  SliceOp slice = access.getSlice();
  ViewOp view = getView(slice);
  BufferType type = view.getType();
  ArrayRef<int64_t> box = access.getBox();
  std::string name = describeBuffer(view);
  bool stores = isa<StoreOp>(access);
  int64_t unit = engine.unitBytes * 8 / type.getElementBits();
  ValueRange launched = view->getOperands().drop_front();
  if (!view.getBase().getDefiningOp<BufferParamOp>() || type.getLayout() ||
      !llvm::all_of(launched, isLaunchValue) ||
      (view.getOffset() &&
       !getIntegerFacts(view.getOffset()).isMultipleOf(engine.unitBytes)))
    return {{"the launcher cannot describe this view of " + name}};
  if (box.size() > engine.maxRank)
    return {{name + " has more than 5 dimensions"}};
  if (box.empty() || box.back() % unit != 0 ||
      (!view.getStrides().empty() &&
       getConstant(view.getStrides().back()) != 1))
    return {{"the tile's rows are not contiguous multiples of 16 bytes"}};
  if (llvm::any_of(box.drop_back(), [&](int64_t extent) {
        return extent > engine.maxBoxExtent && extent % 64 != 0;
      }))
    return {{"the tile's rows do not form whole boxes"}};
  // Such rows have no swizzle, and are cut into the longest boxes.
  if (llvm::product_of(box.drop_back()) % 8 != 0 &&
      box.back() > engine.maxBoxExtent && box.back() % engine.maxBoxExtent != 0)
    return {
        {"rows that are not in groups of 8 must be multiples of 256 elements, "
         "or shorter"}};
  if (!getIntegerFacts(slice.getStarts().back()).isMultipleOf(unit))
    return {{"the tile may not start at a multiple of 16 bytes of its rows"}};
  // Rows with a ragged end are tested at run time anyway.
  for (auto [dimension, start] : llvm::enumerate(slice.getStarts()))
    if (stores && !isNonNegative(start) &&
        !(getRaggedEnd(access) && dimension == getRowDimension(box)))
      return {{"the tile may start at a negative index"}};
  if (std::optional<TmaObstacle> obstacle = checkLimits(access, engine))
    return obstacle;
  return checkPitches(view, stores);
}

bool isCopiedAsync(Operation *source) {
  auto load = dyn_cast<LoadOp>(source);
  return isa<GatherOp>(source) ||
         (load && load.getActor() == Actor::Copier &&
          !Machine::around(load).hasTma() &&
          squeeze(load.getSource().getType().getShape()).size() <= 2 &&
          !findTmaObstacle(load));
}

} // namespace tirx::tile
