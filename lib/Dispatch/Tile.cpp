//===- Tile.cpp - A region seen through its layout ------------------------===//

#include "Tile.h"

#include <numeric>

using namespace mlir;
using namespace tirx;

/// Restates every axis of threads as the linear thread index.
static Layout linearizeThreads(Layout layout) {
  auto getUnit = [](Axis axis) -> int64_t {
    if (axis == Axis::Warp || axis == Axis::WarpInWarpgroup)
      return warpSize;
    if (axis == Axis::Warpgroup)
      return warpgroupSize;
    return axis == Axis::Lane || axis == Axis::ThreadInWarpgroup ? 1 : 0;
  };
  for (Term &term : llvm::concat<Term>(layout.shard, layout.replica))
    if (int64_t unit = getUnit(term.axis))
      term = {term.extent, term.stride * unit, Axis::Thread};
  for (unsigned index = 0; index < numAxes; ++index)
    if (int64_t unit = getUnit(static_cast<Axis>(index)))
      layout.offset[Axis::Thread] +=
          std::exchange(layout.offset.values[index], 0) * unit;
  return layout;
}

Tile::Tile(IndexBuilder &builder, Value buffer, ValueRange indices)
    : builder(&builder), view(tirx::getView(buffer)), type(view.getType()),
      base(view.getBase()), starts(llvm::map_range(indices, Index::of)),
      extents(indices.size(), 1) {
  if (view.getOffset())
    baseOffset = Index::of(view.getOffset());
  while (auto step = base.getDefiningOp<LLVM::GEPOp>()) {
    if (!step.getElemType().isInteger(8) || step.getIndices().size() != 1)
      break;
    ValueRange dynamic = step.getDynamicIndices();
    baseOffset = baseOffset + (dynamic.empty()
                                   ? Index(step.getRawConstantIndices().front())
                                   : Index::of(dynamic.front()));
    base = step.getBase();
  }

  if (type.getLayout()) {
    layout = linearizeThreads(type.getLayout().getValue());
    groups = layout.groupBy(type.getShape());
  } else if (!view.getStrides().empty()) {
    strides = Coordinate(llvm::map_range(view.getStrides(), Index::of));
  } else {
    strides.assign(type.getRank(), 1);
    for (size_t dimension = strides.size(); dimension-- > 1;)
      strides[dimension - 1] =
          builder.multiply(strides[dimension], getBufferExtent(dimension));
  }
}

Tile::Tile(IndexBuilder &builder, Value region)
    : Tile(builder, region, region.getDefiningOp<SliceOp>().getStarts()) {
  extents.assign(cast<RegionType>(region.getType()).getShape());
  *this = broadcastTo(extents);
}

Tile Tile::ofBuffer(IndexBuilder &builder, Value buffer) {
  Tile tile(builder, buffer, ValueRange());
  tile.starts.resize(tile.type.getRank());
  tile.extents.assign(tile.type.getRank(), ShapedType::kDynamic);
  return tile.broadcastTo(tile.extents);
}

Tile Tile::broadcastTo(ArrayRef<int64_t> fullShape) const {
  Tile tile = *this;
  tile.shape = squeeze(fullShape);
  tile.bufferDimensions.clear();
  for (auto [dimension, extent] : llvm::enumerate(fullShape))
    if (extent != 1)
      tile.bufferDimensions.push_back(dimension);
  return tile;
}

Tile Tile::slice(unsigned dimension, const Index &start, int64_t extent) const {
  Tile tile = *this;
  unsigned inBuffer = bufferDimensions[dimension];
  tile.starts[inBuffer] = starts[inBuffer] + start;
  tile.shape[dimension] = tile.extents[inBuffer] = extent;
  return tile;
}

Index Tile::getBufferExtent(unsigned bufferDimension) const {
  ArrayRef<int64_t> all = type.getShape();
  if (!ShapedType::isDynamic(all[bufferDimension]))
    return all[bufferDimension];
  return Index::of(getView().getSizes()[llvm::count_if(
      all.take_front(bufferDimension), ShapedType::isDynamic)]);
}

std::optional<Index> Tile::getBufferStride(unsigned bufferDimension) const {
  if (!type.getLayout())
    return strides[bufferDimension];
  if (!groups || (*groups)[bufferDimension].size() > 1 || layout.swizzle)
    return std::nullopt;
  const Terms &terms = (*groups)[bufferDimension];
  return Index(terms.empty() ? 0 : terms.front().stride);
}

Coordinate Tile::toBuffer(ArrayRef<Index> at) const {
  Coordinate coordinate = starts;
  for (auto [dimension, index] : llvm::enumerate(at))
    if (!isBroadcast(dimension))
      coordinate[bufferDimensions[dimension]] =
          coordinate[bufferDimensions[dimension]] + index;
  return coordinate;
}

/// Splits `index` into a digit for each term, and sums those on `axis`.
static Index place(IndexBuilder &builder, Index index, ArrayRef<Term> terms,
                   Axis axis) {
  Index position;
  auto onAxis = [&](const Term &term) { return term.axis == axis; };
  for (; llvm::any_of(terms, onAxis); terms = terms.drop_back()) {
    Index digit = index;
    if (terms.size() > 1)
      std::tie(index, digit) = builder.divide(index, terms.back().extent);
    if (onAxis(terms.back()))
      position = position + digit * terms.back().stride;
  }
  return position;
}

Index Tile::locate(ArrayRef<Index> at, Axis axis) const {
  Coordinate coordinate = toBuffer(at);
  Index position = layout.offset[axis];
  if (groups) {
    for (auto [index, terms] : llvm::zip(coordinate, *groups))
      position = position + place(*builder, index, terms, axis);
  } else if (type.getLayout()) {
    Index flat;
    for (auto [index, extent] : llvm::zip(coordinate, type.getShape()))
      flat = flat * extent + index;
    position = position + place(*builder, flat, layout.shard, axis);
  } else if (axis == Axis::Memory) {
    for (auto [index, stride] : llvm::zip(coordinate, strides))
      position = position + builder->multiply(index, stride);
  }
  return position;
}

std::optional<SmallVector<int64_t>> Tile::getOffsets(unsigned dimension,
                                                     Axis axis) const {
  if (type.getLayout() && !groups)
    return std::nullopt;
  Coordinate at(getRank());
  // With groups, the other dimensions add the same to each position.
  auto locateAlong = [&](int64_t index) {
    at[dimension] = index;
    unsigned inBuffer = bufferDimensions[dimension];
    if (!groups || isBroadcast(dimension))
      return locate(at, axis);
    return place(*builder, starts[inBuffer] + index, (*groups)[inBuffer], axis);
  };
  Index origin = locateAlong(0);
  SmallVector<int64_t> offsets;
  for (int64_t index = 0; index < shape[dimension]; ++index) {
    Index offset = locateAlong(index) - origin;
    if (!offset.isConstant())
      return std::nullopt;
    offsets.push_back(offset.constant);
  }
  return offsets;
}

/// Finds the terms that give `offsets` on the two `axes`.
static bool factorize(unsigned dimension, std::array<Axis, 2> axes,
                      std::array<ArrayRef<int64_t>, 2> offsets,
                      TileTerms &terms) {
  int64_t size = std::ssize(offsets[0]);
  for (int64_t weight = 1; weight < size; weight *= terms.back().extent) {
    unsigned along = offsets[1][weight] != 0;
    int64_t stride = offsets[along][weight];
    // A digit is valid if it shifts all that the lighter digits have placed.
    auto isValid = [&](int64_t digit) {
      for (int64_t low = 0; low < weight; ++low) {
        int64_t index = digit * weight + low;
        if (index >= size ||
            offsets[along][index] != offsets[along][low] + digit * stride ||
            offsets[!along][index] != offsets[!along][low])
          return false;
      }
      return true;
    };
    int64_t extent = 1;
    while (isValid(extent))
      ++extent;
    if (extent == 1 || size % (weight * extent) != 0 || stride < 0)
      return false;
    terms.push_back({dimension, weight, extent, stride, axes[along]});
  }
  return true;
}

std::optional<TileTerms> Tile::getTerms() const {
  std::array axes{Axis::Memory, Axis::Thread};
  if (getSpace() == Space::Tmem)
    axes = {Axis::TmemColumn, Axis::TmemLane};
  TileTerms terms;
  for (unsigned dimension = 0; dimension < getRank(); ++dimension) {
    auto first = getOffsets(dimension, axes[0]);
    auto second = getOffsets(dimension, axes[1]);
    if (!first || !second ||
        !factorize(dimension, axes, {*first, *second}, terms))
      return std::nullopt;
  }
  return terms;
}

Index Tile::toBytes(const Index &elements) const {
  return builder->divide(elements * getElementBits(), 8).first;
}

int64_t Tile::getAlignment(const Index &offset) const {
  int64_t element = std::max(getElementBits() / 8, 1U);
  int64_t known = element;
  if (auto parameter = base.getDefiningOp<BufferParamOp>())
    known = parameter.getAlign();
  else if (base.getDefiningOp<ArenaOp>() || getSpace() == Space::Local)
    known = 1024;
  known = std::gcd(known, (baseOffset + toBytes(offset)).getFactor());
  return std::max(known & -known, element);
}

Value Tile::getPointer(const Index &offset, bool swizzled) const {
  // Offsets into a buffer that may be large take 64 bits. The margin is for the
  // run-time part, which is computed apart from the constant.
  bool narrow =
      (getSpace() != Space::Global && getSpace() != Space::Generic) ||
      (type.hasStaticShape() && getView().getStrides().empty() &&
       baseOffset.isBelow(1 << 29) && type.getStorageBytes() < (1 << 30));
  Type width = builder->getIntegerType(narrow ? 32 : 64);

  Index bytes = toBytes(offset);
  if (swizzled && layout.swizzle) {
    // Whole periods stay outside, so that few distinct values are swizzled.
    Swizzle swizzle = layout.swizzle;
    Index within = builder->divide(offset, swizzle.period()).second;
    // So do the bits below those that the swizzle moves.
    if (int64_t unit = 1 << swizzle.base; within.constant % unit != 0)
      within = within - builder->divide(within, unit).second;
    Value low = builder->materialize(within);
    Value moved = builder->createOrFold<arith::AndIOp>(
        builder->createOrFold<arith::ShRUIOp>(low, builder->i32(swizzle.shift)),
        builder->i32(swizzle.mask()));
    bytes =
        toBytes(offset - within +
                Index::of(builder->createOrFold<arith::XOrIOp>(low, moved)));
  }
  bytes = bytes + baseOffset;
  Value pointer = base;
  if (!bytes.isConstant())
    pointer = builder->advance(
        pointer, builder->materialize(bytes.withoutConstant(), width));
  if (bytes.constant == 0)
    return pointer;
  // Most accesses are to registers, and are spared an op for their offset.
  if (getSpace() == Space::Local &&
      llvm::isInt<LLVM::kGEPConstantBitWidth>(bytes.constant))
    return LLVM::GEPOp::create(
        *builder, pointer.getType(), builder->getI8Type(), pointer,
        LLVM::GEPArg(static_cast<int32_t>(bytes.constant)));
  return builder->advance(pointer, builder->constant(width, bytes.constant));
}

Value Tile::getTmemAddress(const Index &lane, const Index &column) const {
  Index cell = builder->divide(toBytes(column) + baseOffset, 4).first;
  return builder->materialize(Index::of(base) + lane * (1 << 16) + cell);
}

void tirx::sortByFallingStride(TileTerms &terms) {
  llvm::sort(terms, [](const TileTerm &a, const TileTerm &b) {
    return std::tuple(b.stride, a.dimension, a.weight) <
           std::tuple(a.stride, b.dimension, b.weight);
  });
}

void tirx::forEachDigit(ArrayRef<TileTerm> terms, const Coordinate &origin,
                        function_ref<void(const Coordinate &)> visit) {
  if (terms.empty())
    return visit(origin);
  Coordinate at = origin;
  for (int64_t digit = 0; digit < terms.front().extent; ++digit) {
    forEachDigit(terms.drop_front(), at, visit);
    Index &index = at[terms.front().dimension];
    index = index + terms.front().weight;
  }
}

FailureOr<unsigned> tirx::getHardwareSwizzle(Location loc, const Tile &tile) {
  Swizzle swizzle = tile.getLayout().swizzle;
  if (!swizzle)
    return 16;
  unsigned rowBytes = 16 << std::min(swizzle.bits, 3U);
  if (swizzle != Swizzle::forRowBytes(rowBytes, tile.getElementBits()))
    return emitError(loc) << "the hardware has no swizzle like that of "
                          << tile.describe() << "; use `mma_shared_layout`";
  // The hardware swizzles address bits, a layout the offset in its buffer.
  Index start = tile.getBase().second;
  int64_t period = 8 * int64_t{rowBytes};
  if (start.isConstant() && start.constant % period != 0)
    return emitError(loc) << tile.describe() << " starts at byte "
                          << start.constant << " of shared memory, but its "
                          << rowBytes << "-byte swizzle needs a multiple of "
                          << period << "; allocate it with `align=1024`";
  return rowBytes;
}
