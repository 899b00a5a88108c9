//===- Tensors.cpp - How a tile program uses global memory ----------------===//

#include "Tensors.h"

#include "tirx/Dialect/IntegerFacts.h"

using namespace mlir;

namespace tirx::tile {

BufferParamOp getParameter(Value bufferOrRegion) {
  Operation *op = getView(bufferOrRegion);
  while (
      isa_and_present<ViewOp, AddressOfOp, LLVM::GEPOp, LLVM::AddrSpaceCastOp>(
          op))
    op = op->getOperand(0).getDefiningOp();
  return dyn_cast_if_present<BufferParamOp>(op);
}

Value getAccessed(Operation *op) {
  if (isa<LoadOp, StoreOp, tirx::LoadOp>(op))
    return op->getOperand(0);
  auto store = dyn_cast<tirx::StoreOp>(op);
  return store ? store.getBuffer() : nullptr;
}

/// Whether a loop repeats `op` for one tile.
static bool repeats(Operation *op) {
  while (!isa<LoopOp, KernelOp>(op))
    if (op = op->getParentOp(); isa<LoopLikeOpInterface>(op))
      return true;
  return false;
}

TensorUses::TensorUses(KernelOp kernel) : kernel(kernel) {
  DenseMap<Operation *, SmallVector<Operation *>> accesses;
  kernel.walk([&](Operation *op) {
    if (Value accessed = getAccessed(op))
      accesses[getParameter(accessed)].push_back(op);
  });
  for (auto &[parameter, all] : accesses)
    if (llvm::any_of(all, llvm::IsaPred<StoreOp, tirx::StoreOp>) &&
        (all.size() > 1 || repeats(all.front())))
      ordered.insert(parameter);
}

bool TensorUses::isOrdered(Operation *access) const {
  return ordered.contains(getParameter(getAccessed(access)));
}

SmallVector<Value> TensorUses::getComputedScalars() const {
  SmallVector<Value> scalars;
  kernel->walk([&](Operation *op) {
    if (isa<ItemOp>(op) || (isa<tirx::LoadOp>(op) && isOrdered(op)))
      scalars.push_back(op->getResult(0));
  });
  return scalars;
}

/// Whether `holds` for `value` and for all that it is computed from, short of
/// the values for which `stops`.
static bool holdsThroughout(Value value, function_ref<bool(Value)> stops,
                            function_ref<bool(Operation *)> holds) {
  SetVector<Value> reached;
  reached.insert(value);
  for (size_t next = 0; next < reached.size(); ++next) {
    if (stops(reached[next]))
      continue;
    Operation *op = reached[next].getDefiningOp();
    if (!op || !holds(op))
      return false;
    reached.insert_range(op->getOperands());
  }
  return true;
}

bool isLaunchValue(Value value) {
  return holdsThroughout(
      value, [](Value) { return false; },
      [](Operation *op) {
        return op->getResult(0).getType().isInteger() &&
               (isa<arith::ArithDialect>(op->getDialect()) ||
                isa<FloorModOp, SymbolOp, ScalarParamOp, SmCountOp>(op));
      });
}

/// False for a size that was cut off at zero, as by the `limit` of an access.
static bool isUnclamped(Value size) {
  return getConstant(size) != 0 &&
         holdsThroughout(
             size, [](Value part) { return getIntegerFacts(part).min > 0; },
             std::not_fn(llvm::IsaPred<arith::MaxSIOp>));
}

/// The extent that an index of the tile loop stays below; null for other
/// values.
static Value getTileExtent(Value value) {
  auto index = dyn_cast<BlockArgument>(value);
  auto loop =
      index ? dyn_cast<LoopOp>(index.getOwner()->getParentOp()) : nullptr;
  return loop ? loop.getExtents()[index.getArgNumber()] : nullptr;
}

/// Whether `value` is `extent - 1 - index`.
static bool isReversedTileIndex(Value value) {
  auto difference = value.getDefiningOp<arith::SubIOp>();
  Value extent = difference ? getTileExtent(difference.getRhs()) : nullptr;
  if (!extent)
    return false;
  Value last = difference.getLhs();
  return getIntegerFacts(last).min >= getIntegerFacts(extent).max - 1 ||
         matchPattern(last,
                      m_Op<arith::SubIOp>(matchers::m_Val(extent), m_One()));
}

/// Unlike `IntegerFacts`, this trusts coordinates not to overflow.
static bool isNonNegative(Value coordinate) {
  return holdsThroughout(
      coordinate,
      [](Value value) {
        return getTileExtent(value) || isReversedTileIndex(value) ||
               getIntegerFacts(value).isNonNegative();
      },
      llvm::IsaPred<arith::AddIOp, arith::MulIOp, arith::MinSIOp,
                    arith::FloorDivSIOp, FloorModOp, arith::ExtSIOp>);
}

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

std::optional<TmaObstacle> findTmaObstacle(Value region, bool stores) {
  auto slice = region.getDefiningOp<SliceOp>();
  ViewOp view = getView(region);
  BufferType type = view.getType();
  ArrayRef<int64_t> box = slice.getType().getShape();
  std::string name = describeBuffer(view);
  int64_t unit = 128 / type.getElementBits();
  ValueRange launched = view->getOperands().drop_front();
  if (!view.getBase().getDefiningOp<BufferParamOp>() || type.getLayout() ||
      !llvm::all_of(launched, isLaunchValue) ||
      (view.getOffset() && !getIntegerFacts(view.getOffset()).isMultipleOf(16)))
    return {{"the launcher cannot describe this view of " + name}};
  if (!llvm::all_of(view.getSizes(), isUnclamped))
    return {
        {"a tensor map cannot be empty, and this view of " + name + " may be"}};
  if (box.size() > 5)
    return {{name + " has more than 5 dimensions"}};
  if (squeeze(box).size() < 2 || box.back() % unit != 0 ||
      (!view.getStrides().empty() &&
       getConstant(view.getStrides().back()) != 1))
    return {{"the tile's rows are not contiguous multiples of 16 bytes"}};
  if (llvm::product_of(box.drop_back()) % 8 != 0 ||
      llvm::any_of(box.drop_back(), [](int64_t extent) {
        return extent > 256 && extent % 64 != 0;
      }))
    return {{"the tile's rows do not form whole boxes of 8"}};
  if (!getIntegerFacts(slice.getStarts().back()).isMultipleOf(unit))
    return {{"the tile may not start at a multiple of 16 bytes of its rows"}};
  if (stores && !llvm::all_of(slice.getStarts(), isNonNegative))
    return {{"the tile may start at a negative index"}};
  return checkPitches(view, stores);
}

} // namespace tirx::tile
