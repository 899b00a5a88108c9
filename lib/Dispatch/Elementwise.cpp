//===- Elementwise.cpp - Copies and maps by ordinary loads and stores -----===//
//
// A register operand dictates which thread handles which element. Without one,
// the tile is cut into 16-byte pieces that are dealt out to the scope.
//
//===----------------------------------------------------------------------===//

#include "Access.h"
#include "Lowerings.h"

#include <numeric>

using namespace mlir;
using namespace tirx;

namespace {
/// Computes some elements of the destination from those of each input.
using Compute = function_ref<SmallVector<Value>(
    ArrayRef<SmallVector<Value>> inputs, ArrayRef<Coordinate> elements)>;

struct Elementwise {
  LogicalResult emit();
  /// The first register operand that is laid out over threads, or else any.
  const Tile *findLeader() const;
  LogicalResult emitFromRegisters(const Tile &leader);
  LogicalResult emitNarrowLoads(int64_t width);
  void emitGroup(ArrayRef<Coordinate> offsets, const Coordinate &origin);

  IndexBuilder &builder;
  Operation *op;
  Scope scope;
  /// The destination, then the inputs.
  SmallVector<Tile, 0> tiles;
  Compute compute;
  bool masked = false;
};
} // namespace

const Tile *Elementwise::findLeader() const {
  const Tile *leader = nullptr;
  for (const Tile &tile : tiles) {
    if (tile.isDistributed())
      return &tile;
    if (!leader && tile.getSpace() == Space::Local)
      leader = &tile;
  }
  return leader;
}

void Elementwise::emitGroup(ArrayRef<Coordinate> offsets,
                            const Coordinate &origin) {
  SmallVector<Coordinate> elements = llvm::map_to_vector(
      offsets, [&](const Coordinate &offset) { return origin + offset; });
  // A thread's registers are the same whatever its origin.
  auto within = [&](const Tile &tile) {
    return tile.isDistributed() ? offsets : ArrayRef(elements);
  };
  auto access = [&](const Tile &tile) {
    return Access(builder, tile, masked && tile.getSpace() == Space::Global);
  };
  SmallVector<SmallVector<Value>> inputs;
  for (const Tile &input : llvm::drop_begin(tiles))
    inputs.push_back(access(input).load(within(input)));
  access(tiles.front()).store(within(tiles.front()), compute(inputs, elements));
}

LogicalResult Elementwise::emitFromRegisters(const Tile &leader) {
  FailureOr<Distribution> distribution =
      Distribution::of(builder, leader, scope);
  if (failed(distribution))
    return failure();
  for (const Tile &tile : tiles) {
    if (tile.getSpace() != Space::Local) {
      if (!leader.isDistributed() && scope != Scope::Thread)
        return builder.emitError()
               << leader.describe() << " is private to each thread, so the "
               << stringifyScope(scope)
               << " cannot share this operation; view it with a layout over "
                  "threads, or drop the scope";
      continue;
    }
    if (&tile == &leader || !leader.isDistributed())
      continue;
    FailureOr<Distribution> other = Distribution::of(builder, tile, scope);
    if (failed(other))
      return failure();
    if (!distribution->covers(tile, *other))
      return reportMismatch(op->getLoc(), leader, tile);
  }

  SmallVector<Coordinate> offsets;
  forEachDigit(distribution->steps, Coordinate(leader.getRank()),
               [&](const Coordinate &at) { offsets.push_back(at); });
  bool toRegisters = tiles.front().getSpace() == Space::Local;
  builder.when(
      toRegisters ? distribution->holds : distribution->holdsFirstCopy, [&] {
        // The most elements that one access can move.
        constexpr size_t groupSize = 16;
        for (size_t first = 0; first < offsets.size(); first += groupSize)
          emitGroup(ArrayRef(offsets).drop_front(first).take_front(groupSize),
                    distribution->origin);
      });
  return success();
}

/// A copy from rows that can be read only `width` elements at a time. Lanes
/// take neighbouring words, and a thread starts many loads before it stores
/// any.
LogicalResult Elementwise::emitNarrowLoads(int64_t width) {
  constexpr int64_t registersInFlight = 32;
  ArrayRef<int64_t> shape = tiles[0].getShape();
  int64_t bits = tiles[0].getElementBits();
  int64_t piece = std::gcd(shape.back(), std::max(width, 32 / bits));
  int64_t registers = std::max(piece / width, piece * bits / 32);
  FailureOr<Workers> workers = Workers::of(builder, op, scope);
  if (failed(workers) || workers->count == 0)
    return workers;
  int64_t pieces = llvm::product_of(shape) / piece;
  int64_t rounds = llvm::divideCeilSigned(pieces, workers->count);
  int64_t batches =
      llvm::divideCeilSigned(rounds * registers, registersInFlight);
  int64_t size = llvm::divideCeilSigned(rounds, batches);
  auto loop = scf::ForOp::create(builder, builder.i32(0), builder.i32(batches),
                                 builder.i32(1));
  loop->setAttr(TirxDialect::unrollAttrName, builder.getI32IntegerAttr(1));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  Access source(builder, tiles[1], masked);
  SmallVector<std::tuple<Value, SmallVector<Coordinate>, SmallVector<Value>>, 0>
      loaded;
  for (int64_t round = 0; round < size; ++round) {
    Index index =
        (Index::of(loop.getInductionVar()) * size + round) * workers->count +
        workers->rank;
    SmallVector<Coordinate> elements = getRun(
        builder.unflatten(index * piece, shape), shape.size() - 1, piece);
    Value inside;
    if (((batches - 1) * size + round + 1) * workers->count > pieces)
      inside = builder.compare(arith::CmpIPredicate::slt,
                               builder.materialize(index), pieces);
    loaded.emplace_back(inside, elements, source.load(elements, inside));
  }
  for (auto &[inside, elements, values] : loaded)
    builder.when(inside,
                 [&] { Access(builder, tiles[0]).store(elements, values); });
  return success();
}

LogicalResult Elementwise::emit() {
  unsigned narrowest = 128;
  for (const Tile &tile : tiles) {
    narrowest = std::min(narrowest, tile.getElementBits());
    if (narrowest < 8)
      return builder.emitError()
             << "elements of " << tile.describe()
             << " are smaller than a byte; view it as uint8 to copy it";
  }
  if (const Tile *leader = findLeader())
    return emitFromRegisters(*leader);

  ArrayRef<int64_t> shape = tiles.front().getShape();
  unsigned rank = shape.size();
  int64_t width =
      rank ? std::gcd<int64_t>(shape.back(), llvm::bit_floor(128 / narrowest))
           : 1;
  if (masked && width > 1 && tiles[0].getSpace() == Space::Shared &&
      tiles[1].getSpace() == Space::Global) {
    Coordinate last(rank);
    for (auto [index, extent] : llvm::zip(last, shape.drop_back()))
      index = extent > 1;
    Access source(builder, tiles[1], masked);
    auto getWidth = [&](const Coordinate &at) {
      return source.getWidth(getRun(at, rank - 1, width));
    };
    if (size_t widest = std::min(getWidth(Coordinate(rank)), getWidth(last));
        std::cmp_less(widest, width))
      return emitNarrowLoads(static_cast<int64_t>(widest));
  }
  return distribute(builder, op, scope, llvm::product_of(shape) / width,
                    [&](const Index &piece) {
                      emitGroup(getRun(Coordinate(rank), rank - 1, width),
                                builder.unflatten(piece * width, shape));
                    });
}

LogicalResult tirx::lower(IndexBuilder &builder, CopyOp op) {
  auto identity = [](ArrayRef<SmallVector<Value>> inputs,
                     ArrayRef<Coordinate>) { return inputs.front(); };
  Elementwise copy{
      builder,       op,
      op.getScope(), {Tile(builder, op.getDst()), Tile(builder, op.getSrc())},
      identity,      op.getMasked()};
  std::optional<StringRef> obstacle =
      "neither side is a register tile laid out over a warp";
  const Tile *leader = copy.findLeader();
  if (leader && leader->isDistributed() && op.getScope() != Scope::Thread) {
    FailureOr<Distribution> distribution =
        Distribution::of(builder, *leader, op.getScope());
    if (failed(distribution))
      return failure();
    obstacle =
        copyMatrices(builder, copy.tiles[0], copy.tiles[1], *distribution);
    if (!obstacle)
      return success();
  }
  if (op.getMatrix())
    return builder.emitError()
           << "ldmatrix and stmatrix cannot do this copy: " << *obstacle;
  return copy.emit();
}

bool tirx::packs(Operation &op, const Arch &arch) {
  if (auto narrow = dyn_cast<arith::TruncFOp>(op))
    return narrow.getIn().getType().isF32() &&
           getStorageBits(narrow.getType()) == 16;
  return isa<RoundedOp, arith::AddFOp, arith::SubFOp, arith::MulFOp,
             math::FmaOp>(op) &&
         op.getResult(0).getType().isF32() && arch.has("f32x2");
}

/// Clones the body once for each mapping, of which there are one or two.
static void cloneBody(IndexBuilder &builder, Block &body,
                      MutableArrayRef<IRMapping> mappings) {
  const Arch &arch = builder.getKernel().getTarget();
  for (Operation &op : body.without_terminator()) {
    if (mappings.size() != 2 || !packs(op, arch)) {
      for (IRMapping &mapping : mappings)
        builder.clone(op, mapping);
      continue;
    }
    IRMapping pairs;
    for (Value operand : op.getOperands())
      pairs.map(operand, builder.pack({mappings[0].lookupOrDefault(operand),
                                       mappings[1].lookupOrDefault(operand)}));
    Value packed = builder.clone(op, pairs)->getResult(0);
    packed.setType(VectorType::get(2, packed.getType()));
    for (auto [mapping, half] : llvm::zip(mappings, builder.unpack(packed)))
      mapping.map(op.getResult(0), half);
  }
}

LogicalResult tirx::lower(IndexBuilder &builder, MapOp op) {
  Tile dst(builder, op.getDst());
  Block &body = *op.getBody();
  auto compute = [&](ArrayRef<SmallVector<Value>> inputs,
                     ArrayRef<Coordinate> elements) {
    SmallVector<IRMapping, 0> mappings(elements.size());
    ValueRange coordinates = body.getArguments().drop_front(inputs.size());
    for (auto [index, mapping] : llvm::enumerate(mappings)) {
      for (auto [argument, input] : llvm::zip(body.getArguments(), inputs))
        mapping.map(argument, input[index]);
      if (coordinates.empty())
        continue;
      for (Value coordinate : coordinates)
        mapping.map(coordinate, builder.i32(0));
      for (auto [dimension, at] : llvm::enumerate(elements[index]))
        mapping.map(coordinates[dst.getBufferDimension(dimension)],
                    builder.materialize(at));
    }
    for (size_t first = 0; first < mappings.size(); first += 2)
      cloneBody(builder, body,
                MutableArrayRef(mappings).drop_front(first).take_front(2));
    return llvm::map_to_vector<6>(mappings, [&](IRMapping &mapping) {
      return mapping.lookupOrDefault(body.getTerminator()->getOperand(0));
    });
  };

  Elementwise map{builder, op, op.getScope(), {dst}, compute};
  for (Value input : op.getInputs()) {
    Tile &tile = map.tiles.emplace_back(builder, input);
    if (tile.getShape() != dst.getShape())
      tile = tile.broadcastTo(op.getDst().getType().getShape());
  }
  return map.emit();
}
