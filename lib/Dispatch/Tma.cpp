//===- Tma.cpp - Tensor maps and bulk tensor copies -----------------------===//
//
// TMA writes a box densely into shared memory, innermost dimension first. So
// the shared tile's terms, taken by rising stride, are the box for as long as
// they stay dense; each combination of the rest is one more instruction.
//
//===----------------------------------------------------------------------===//

#include "Lowerings.h"

using namespace mlir;
using namespace tirx;

static constexpr size_t maxRank = 5;
static constexpr int64_t maxBoxExtent = 256;

namespace {
/// A dimension of the tensor map. It counts `weight` elements of the buffer's
/// dimension at a time.
struct MapDimension {
  unsigned bufferDimension;
  int64_t box;
  int64_t weight = 1;
  /// Whether a later dimension counts the whole boxes of this one.
  bool folded = false;
};

class TmaCopy {
public:
  TmaCopy(IndexBuilder &builder, Value global, Value shared)
      : builder(builder), global(builder, global), shared(builder, shared) {}

  /// The map takes over the discardable attributes of `op`.
  LogicalResult plan(Operation *op, bool stores, bool prefetch);
  /// Calls `issue` for each box, with the tensor map and the coordinates.
  void forEachBox(function_ref<void(Value tile, ValueRange tensor)> issue);
  size_t getRank() const { return dimensions.size(); }

private:
  LogicalResult chooseBox(TileTerms terms, unsigned rowBytes);
  bool addToBox(const TileTerm &term);
  LogicalResult checkAlignment(bool stores);
  LogicalResult buildMap(unsigned rowBytes, bool stores);
  Value getCoordinate(const MapDimension &dimension, const Coordinate &at);

  IndexBuilder &builder;
  Tile global;
  Tile shared;
  SmallVector<MapDimension> dimensions;
  TileTerms repeats;
  Value map;
};
} // namespace

bool TmaCopy::addToBox(const TileTerm &term) {
  unsigned inBuffer = global.getBufferDimension(term.dimension);
  if (term.weight == 1) {
    dimensions.push_back({inBuffer, term.extent});
    return true;
  }
  // A second term of one dimension clips rightly only between whole boxes.
  auto *inner = llvm::find_if(dimensions, [&](const MapDimension &each) {
    return each.bufferDimension == inBuffer && !each.folded &&
           each.box * each.weight == term.weight;
  });
  size_t folds = llvm::count_if(
      dimensions, [](const MapDimension &each) { return each.folded; });
  if (inner == dimensions.end() ||
      global.getType().getRank() + folds >= maxRank ||
      !global.getBufferExtent(inBuffer).isMultipleOf(term.weight) ||
      !global.toBuffer({})[inBuffer].isMultipleOf(term.weight))
    return false;
  inner->folded = true;
  dimensions.push_back({inBuffer, term.extent, term.weight});
  return true;
}

LogicalResult TmaCopy::chooseBox(TileTerms terms, unsigned rowBytes) {
  sortByFallingStride(terms);
  int64_t row = rowBytes * 8 / shared.getElementBits();
  int64_t boxSize = 1;
  while (!terms.empty() && terms.back().stride == boxSize) {
    TileTerm term = terms.back();
    int64_t limit = dimensions.empty() && rowBytes > 16 ? row : maxBoxExtent;
    term.extent = std::min(term.extent, limit);
    while (terms.back().extent % term.extent != 0)
      --term.extent;
    if (term.extent == 1 || !addToBox(term))
      break;
    boxSize *= term.extent;
    TileTerm &rest = terms.back();
    rest = {rest.dimension, rest.weight * term.extent,
            rest.extent / term.extent, boxSize, rest.axis};
    if (rest.extent == 1)
      terms.pop_back();
  }
  repeats = terms;

  if (dimensions.empty() ||
      global.getBufferStride(dimensions.front().bufferDimension) != Index(1))
    return builder.emitError()
           << "TMA needs " << global.describe() << " and " << shared.describe()
           << " to be contiguous along the same dimension";
  if (dimensions.front().box % row != 0)
    return builder.emitError()
           << "the rows of this region of " << shared.describe() << " have "
           << dimensions.front().box * shared.getElementBits() / 8
           << " bytes, but TMA needs a multiple of " << rowBytes;

  for (unsigned inBuffer = global.getType().getRank(); inBuffer-- > 0;)
    if (global.getBufferExtent(inBuffer) != 1 ||
        global.toBuffer({})[inBuffer] != 0 ||
        llvm::any_of(repeats, [&](const TileTerm &term) {
          return global.getBufferDimension(term.dimension) == inBuffer;
        }))
      if (llvm::none_of(dimensions, [&](const MapDimension &each) {
            return each.bufferDimension == inBuffer;
          }))
        dimensions.push_back({inBuffer, /*box=*/1});
  if (dimensions.size() > maxRank)
    return builder.emitError()
           << global.describe() << " has " << dimensions.size()
           << " dimensions, but TMA allows " << maxRank;
  return success();
}

LogicalResult TmaCopy::checkAlignment(bool stores) {
  // Run-time parts that cannot be proved aligned are the author's promise.
  auto isMisaligned = [](const Index &bytes, int64_t alignment) {
    return bytes.withoutConstant().isMultipleOf(alignment) &&
           bytes.constant % alignment != 0;
  };
  bool misaligned = false;
  forEachDigit(
      repeats, Coordinate(shared.getRank()), [&](const Coordinate &at) {
        misaligned |= isMisaligned(
            shared.getBase().second + shared.toBytes(shared.locate(at)), 128);
      });
  if (misaligned)
    return builder.emitError()
           << "TMA needs each box of " << shared.describe()
           << " to start at a multiple of 128 bytes of shared memory";

  unsigned inner = dimensions.front().bufferDimension;
  if (isMisaligned(global.toBytes(global.toBuffer({})[inner]), 16))
    return builder.emitError()
           << "TMA needs the region of " << global.describe()
           << " to start at a multiple of 16 bytes within its rows";
  Index rowBytes = global.toBytes(global.getBufferExtent(inner));
  if (!stores || rowBytes.isMultipleOf(16))
    return success();
  std::string message = "a TMA store clips rows only at multiples of 16 bytes, "
                        "so it would write past the rows of " +
                        global.describe();
  if (rowBytes.isConstant())
    return builder.emitError() << message;
  Value excess =
      builder.floorMod(builder.materialize(rowBytes, builder.getI64Type()), 16);
  RequireOp::create(
      builder, builder.compare(arith::CmpIPredicate::eq, excess, 0), message);
  return success();
}

LogicalResult TmaCopy::buildMap(unsigned rowBytes, bool stores) {
  auto [base, offset] = global.getBase();
  auto parameter = base.getDefiningOp<BufferParamOp>();
  if (!parameter)
    return builder.emitError()
           << "TMA needs " << global.describe()
           << " to be a view of a parameter, as the launcher describes it";
  parameter.setAlign(std::max(parameter.getAlign(), 16U));

  auto wide = [&](const Index &index) {
    return builder.materialize(index, builder.getI64Type());
  };
  SmallVector<Value> sizes;
  SmallVector<Value> strides;
  SmallVector<int64_t> box;
  for (const MapDimension &each : dimensions) {
    box.push_back(each.box);
    sizes.push_back(
        wide(each.folded
                 ? each.box
                 : global.getBufferExtent(each.bufferDimension) / each.weight));
    if (box.size() == 1)
      continue;
    std::optional<Index> stride = global.getBufferStride(each.bufferDimension);
    if (!stride)
      return builder.emitError()
             << "TMA needs one stride for each dimension of "
             << global.describe();
    Index bytes = global.toBytes(*stride * each.weight);
    if (bytes.isConstant() && bytes.constant % 16 != 0)
      return builder.emitError()
             << "dimension " << each.bufferDimension << " of "
             << global.describe() << " has a stride of " << bytes.constant
             << " bytes, but TMA needs a multiple of 16";
    strides.push_back(wide(bytes));
  }
  offset = offset + global.toBytes(global.getLayout().offset[Axis::Memory]);
  map = TensorMapOp::create(
      builder, getAddressType(builder.getContext(), Space::Generic), base,
      wide(offset), sizes, strides, global.getType().getElementType(), box,
      rowBytes == 16 ? 0 : rowBytes);
  return checkAlignment(stores);
}

LogicalResult TmaCopy::plan(Operation *op, bool stores, bool prefetch) {
  FailureOr<unsigned> rowBytes = getHardwareSwizzle(builder.getLoc(), shared);
  if (failed(rowBytes))
    return failure();
  std::optional<TileTerms> terms = shared.getTerms();
  if (!terms)
    return builder.emitError()
           << "this region of " << shared.describe()
           << " is not made of boxes; start and end it at whole panels";
  if (failed(chooseBox(*terms, *rowBytes)) ||
      failed(buildMap(*rowBytes, stores)))
    return failure();
  map.getDefiningOp<TensorMapOp>().setPrefetch(prefetch);
  map.getDefiningOp()->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  return success();
}

/// TMA's coordinates have 32 bits. One that is larger stays past the edge.
Value TmaCopy::getCoordinate(const MapDimension &dimension,
                             const Coordinate &at) {
  constexpr int64_t limit = (int64_t{1} << 31) - maxBoxExtent;
  Index index =
      dimension.folded ? 0 : at[dimension.bufferDimension] / dimension.weight;
  if (!index.isWide())
    return builder.materialize(index);
  Type wide = builder.getI64Type();
  Value high = builder.constant(wide, limit);
  Index extent =
      global.getBufferExtent(dimension.bufferDimension) / dimension.weight;
  RequireOp::create(builder,
                    builder.compare(arith::CmpIPredicate::sle,
                                    builder.materialize(extent, wide), high),
                    "the extents of " + global.describe() +
                        " suit TMA's 32-bit coordinates");
  Value clamped = builder.createOrFold<arith::MaxSIOp>(
      builder.createOrFold<arith::MinSIOp>(builder.materialize(index, wide),
                                           high),
      builder.constant(wide, -limit));
  return builder.resize(clamped, builder.getI32Type());
}

void TmaCopy::forEachBox(function_ref<void(Value, ValueRange)> issue) {
  forEachDigit(
      repeats, Coordinate(shared.getRank()), [&](const Coordinate &at) {
        Coordinate inBuffer = global.toBuffer(at);
        SmallVector<Value> tensor{map};
        for (const MapDimension &each : dimensions)
          tensor.push_back(getCoordinate(each, inBuffer));
        issue(shared.getPointer(shared.locate(at), /*swizzled=*/false), tensor);
      });
}

namespace {
/// The optional operands that end an instruction, and their modifiers.
struct Options {
  void add(StringRef modifier, Value operand) {
    modifiers += modifier;
    operands.push_back(operand);
  }

  void addCacheHint(tirx::Builder &builder, std::optional<StringRef> hint) {
    if (hint)
      add(".L2::cache_hint", builder.purePtx("createpolicy.fractional.L2::" +
                                                 *hint + ".b64 $0, 1.0;",
                                             {}, builder.getI64Type()));
  }

  void emit(tirx::Builder &builder, const Twine &opcode, std::string text,
            SmallVector<Value> all) const {
    for (Value operand : operands) {
      text += ", $" + std::to_string(all.size());
      all.push_back(operand);
    }
    builder.ptx(opcode + modifiers + " " + text + ";", all);
  }

  std::string modifiers;
  SmallVector<Value> operands;
};
} // namespace

LogicalResult tirx::lower(IndexBuilder &builder, TmaLoadOp op) {
  TmaCopy copy(builder, op.getSrc(), op.getDst());
  if (failed(copy.plan(op, /*stores=*/false, op.getPrefetchMap())))
    return failure();
  Options options;
  if (Value mask = op.getCtaMask())
    options.add(".multicast::cluster",
                builder.resize(mask, builder.getI16Type()));
  if (op.getCtaGroup() == 2)
    options.modifiers += ".cta_group::2";
  options.addCacheHint(builder, op.getCacheHint());

  // A shared pointer is also the cluster pointer into the CTA itself.
  Value barrier = op.getBarrier();
  if (op.getBarrier().getType().getAddressSpace() == 0)
    barrier = builder.castPointer(barrier, Space::Cluster);
  // On consumer Blackwell, the form for a cluster is a call into the driver.
  KernelOp kernel = builder.getKernel();
  StringRef space = kernel.getTarget().has("async_mma") || op.getCtaMask() ||
                            op.getBarrier().getType().getAddressSpace() !=
                                static_cast<unsigned>(Space::Shared)
                        ? "cluster"
                        : "cta";
  copy.forEachBox([&](Value tile, ValueRange tensor) {
    SmallVector<Value> operands{tile, barrier};
    llvm::append_range(operands, tensor);
    options.emit(
        builder,
        "cp.async.bulk.tensor." + Twine(copy.getRank()) + "d.shared::" + space +
            ".global.mbarrier::complete_tx::bytes",
        "[$0], [$2, " + listOperands(3, copy.getRank()) + "], [$1]", operands);
  });
  return success();
}

LogicalResult tirx::lower(IndexBuilder &builder, TmaStoreOp op) {
  TmaCopy copy(builder, op.getDst(), op.getSrc());
  if (failed(copy.plan(op, /*stores=*/true, op.getPrefetchMap())))
    return failure();
  Options options;
  options.addCacheHint(builder, op.getCacheHint());
  std::optional<StringRef> reduction = op.getReduction();
  std::string opcode = llvm::formatv(
      "cp{0}.async.bulk.tensor.{1}d.global.shared::cta{2}{3}.bulk_group",
      reduction ? ".reduce" : "", copy.getRank(), reduction ? "." : "",
      reduction.value_or(""));
  copy.forEachBox([&](Value tile, ValueRange tensor) {
    SmallVector<Value> operands{tile};
    llvm::append_range(operands, tensor);
    options.emit(builder, opcode,
                 "[$1, " + listOperands(2, copy.getRank()) + "], [$0]",
                 operands);
  });
  return success();
}
