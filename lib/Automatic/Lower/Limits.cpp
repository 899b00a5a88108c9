//===- Limits.cpp - Accesses that end before their tensor does ------------===//
//
// A limit becomes the extent of a view. For TMA that takes a limit that the
// launcher knows. A tile that crosses any other limit on its rows, a *ragged
// end*, is copied in groups of 8 rows, and the group that crosses it row by
// row.
//
//===----------------------------------------------------------------------===//

#include "Lower/Limits.h"

#include "Analysis/Coordinates.h"
#include "Hardware/BulkCopy.h"

#include "tirx/Dialect/IntegerFacts.h"

using namespace mlir;

namespace tirx::tile {

static Value clip(TileBuilder &builder, RegionAccessOpInterface access,
                  bool forTma) {
  SliceOp slice = access.getSlice();
  ViewOp view = getView(slice);
  BufferType type = view.getType();
  SmallVector<int64_t> limited =
      llvm::filter_to_vector(access.getLimited(), [&](int64_t dimension) {
        return !forTma || isLaunchValue(access.getLimit(dimension));
      });
  if (limited.empty())
    return slice;

  SmallVector<Value> sizes = getExtents(builder, view);
  SmallVector<Value> strides(view.getStrides());
  if (strides.empty() && limited != SmallVector<int64_t>{0})
    strides = getStrides(builder, view);
  SmallVector<Value> starts(slice.getStarts());
  SmallVector<int64_t> shape(type.getShape());
  for (int64_t dimension : limited) {
    Value &size = sizes[dimension];
    size = builder.min(access.getLimit(dimension), size);
    shape[dimension] = ShapedType::kDynamic;
    // A tensor map cannot be empty, so the box is moved past its end.
    int64_t least = !forTma ? 0
                    : dimension + 1 == type.getRank()
                        ? 128 / type.getElementBits()
                        : 1;
    if (forTma && getIntegerFacts(size).min < 1) {
      Value isEmpty = builder.compare(Builder::Predicate::slt, size, 1);
      Value &start = starts[dimension];
      start = builder.select(isEmpty, builder.constant(start.getType(), least),
                             start);
      least = getIntegerFacts(size).isMultipleOf(least) ? least : 1;
    }
    if (getIntegerFacts(size).min < (forTma ? 1 : 0))
      size = builder.createOrFold<arith::MaxSIOp>(
          size, builder.constant(size.getType(), least));
  }
  return builder.slice(restride(builder, view, shape, sizes, strides),
                       access.getBox(), starts);
}

Value getClippedRegion(TileBuilder &builder, RegionAccessOpInterface access) {
  return clip(builder, access, /*forTma=*/false);
}

Value getMappedRegion(TileBuilder &builder, RegionAccessOpInterface access) {
  return clip(builder, access, /*forTma=*/true);
}

static Value getFirstRow(Value matrix) {
  auto slice = matrix.getDefiningOp<SliceOp>();
  return slice.getStarts()[getRowDimension(slice.getType().getShape())];
}

/// `count` rows of the same columns, from the buffer's row `first`.
static Value getRows(TileBuilder &builder, Value matrix, Value first,
                     int64_t count) {
  auto slice = matrix.getDefiningOp<SliceOp>();
  SmallVector<int64_t> box(slice.getType().getShape());
  SmallVector<Value> starts(slice.getStarts());
  size_t dimension = getRowDimension(box);
  box[dimension] = count;
  starts[dimension] = first;
  return builder.slice(slice.getBuffer(), box, starts);
}

void forEachBoxUntil(TileBuilder &builder, Value shared, Value tensor,
                     Value end, function_ref<void(Value, Value)> copy) {
  using Predicate = Builder::Predicate;
  if (!end)
    return copy(shared, tensor);
  constexpr int64_t groupRows = 8;
  int64_t rows = squeeze(cast<RegionType>(tensor.getType()).getShape())[0];
  Value first = getFirstRow(tensor);
  builder.widenAlike(first, end);
  // No tensor map has this many rows.
  Value outside = builder.constant(first.getType(), INT32_MAX - 255);
  auto getRow = [&](Value offset) {
    return builder.add(first, builder.resize(offset, first.getType()));
  };
  auto isBeforeEnd = [&](Value offset) {
    return builder.compare(Predicate::slt, getRow(offset), end);
  };
  // TMA refuses to store to a negative row.
  auto isInside = [&](Value offset, int64_t count) {
    return builder.both(
        isBeforeEnd(builder.add(offset, count - 1)),
        isNonNegative(first)
            ? nullptr
            : builder.compare(Predicate::sge, getRow(offset), 0));
  };
  auto copyRows = [&](Value offset, int64_t count) {
    copy(getRows(builder, shared, builder.add(getFirstRow(shared), offset),
                 count),
         getRows(builder, tensor,
                 builder.select(isInside(offset, 1), getRow(offset), outside),
                 count));
  };
  auto copyGroup = [&](Value group) {
    Value top = builder.mul(group, groupRows);
    builder.choose(
        builder.compare(Predicate::eq, isBeforeEnd(top),
                        isInside(top, groupRows)),
        [&] { copyRows(top, groupRows); },
        [&] {
          builder.repeatRolled(groupRows, [&](Value row) {
            copyRows(builder.add(top, row), 1);
          });
        });
  };
  builder.choose(
      isInside(builder.i32(0), rows), [&] { copy(shared, tensor); },
      [&] { builder.repeatRolled(rows / groupRows, copyGroup); });
}

} // namespace tirx::tile
