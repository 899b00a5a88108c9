//===- Indexed.cpp - Gathers, scatters and atomics ------------------------===//

#include "Access.h"
#include "Atomics.h"
#include "Lowerings.h"

#include "tirx/Dialect/AffineValue.h"

#include "mlir/IR/IRMapping.h"

#include <map>
#include <numeric>

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tirx;

namespace {
struct IndexArithmetic {
  static Index constant(int64_t value) { return value; }
  static Index add(const Index &lhs, const Index &rhs) { return lhs + rhs; }
  static Index mul(const Index &lhs, int64_t rhs) { return lhs * rhs; }
  std::pair<Index, Index> divide(const Index &lhs, int64_t rhs) const {
    return builder.divide(lhs, rhs);
  }

  IndexBuilder &builder;
};

/// Some elements of the tile that one thread moves.
struct Elements {
  Elements slice(size_t first, size_t count) const {
    return {inTile.slice(first, count), inBuffer.slice(first, count)};
  }

  ArrayRef<Coordinate> inTile;
  ArrayRef<Coordinate> inBuffer;
};

class IndexedEmitter {
public:
  IndexedEmitter(IndexBuilder &builder, IndexedOp op)
      : builder(builder), op(op), tile(builder, op.getTile()),
        buffer(Tile::ofBuffer(builder, op.getBuffer())),
        memory(builder, buffer, /*masked=*/true) {}
  LogicalResult emit() {
    return tile.getSpace() == Space::Local ? emitFromRegisters()
                                           : emitToShared();
  }

private:
  LogicalResult emitFromRegisters();
  LogicalResult emitToShared();
  /// The row and the column of a coordinate of the tile.
  std::array<Index, 2> toMatrix(const Coordinate &at) const;
  Value read(Value region, const Coordinate &offset);
  void clear(Value region, ArrayRef<Coordinate> offsets);
  /// The buffer's coordinates for the elements at `offsets` from `origin`.
  SmallVector<Coordinate> locate(const Coordinate &origin,
                                 ArrayRef<Coordinate> offsets);
  /// These take elements that one access can move.
  void move(const Elements &run);
  void moveMasked(const Elements &run);

  IndexBuilder &builder;
  IndexedOp op;
  Tile tile;
  Tile buffer;
  Access memory;
};
} // namespace

std::array<Index, 2> IndexedEmitter::toMatrix(const Coordinate &at) const {
  std::array<Index, 2> matrix;
  for (auto [dimension, index] : llvm::enumerate(at))
    matrix[tile.getBufferDimension(dimension) + 2 - tile.getType().getRank()] =
        index;
  return matrix;
}

Value IndexedEmitter::read(Value region, const Coordinate &offset) {
  Tile input =
      Tile(builder, region).broadcastTo(op.getTile().getType().getShape());
  return Access(builder, input).load(offset).front();
}

void IndexedEmitter::clear(Value region, ArrayRef<Coordinate> offsets) {
  Tile target(builder, region);
  Access(builder, target)
      .store(offsets,
             SmallVector<Value>(offsets.size(),
                                builder.zero(tile.getType().getElementType())));
}

static bool varies(Value region, unsigned axis) {
  return cast<RegionType>(region.getType()).getShape()[axis] != 1;
}

SmallVector<Coordinate> IndexedEmitter::locate(const Coordinate &origin,
                                               ArrayRef<Coordinate> offsets) {
  Block &body = *op.getBody();
  ValueRange position = body.getArguments().take_back(2);
  // Neighbours are known as such only if they share the body's very values.
  std::map<std::array<int64_t, 2>, SmallVector<Index>> known;
  SmallVector<Coordinate> places;
  for (const Coordinate &offset : offsets) {
    std::array<Index, 2> at = toMatrix(origin + offset);
    std::array<int64_t, 2> key{};
    for (unsigned axis : {0, 1})
      if (!position[axis].use_empty() ||
          llvm::any_of(op.getInputs(),
                       [&](Value input) { return varies(input, axis); }))
        key[axis] = at[axis].constant;
    auto [picks, isNew] = known.try_emplace(key);
    if (isNew) {
      IRMapping mapping;
      for (auto [argument, input] :
           llvm::zip(body.getArguments(), op.getInputs()))
        mapping.map(argument, read(input, offset));
      for (auto [argument, index] : llvm::zip(position, at))
        mapping.map(argument, builder.materialize(index));
      for (Operation &each : body.without_terminator())
        builder.clone(each, mapping);
      // An index may have wrapped, so the address takes the value that is
      // tested, and not its terms.
      for (Value pick : body.getTerminator()->getOperands())
        picks->second.push_back(Index::opaque(mapping.lookupOrDefault(pick),
                                              /*divisor=*/1, /*max=*/-1));
    }
    SmallVector<Index> operands(at.begin(), at.end());
    llvm::append_range(operands, llvm::map_range(op.getScalars(), Index::of));
    operands.append(picks->second);
    Coordinate &place = places.emplace_back();
    for (AffineExpr expr : op.getMap().getResults())
      place.push_back(evaluateAffine<Index>(expr, operands, /*dimensions=*/2,
                                            IndexArithmetic{builder}));
  }
  return places;
}

void IndexedEmitter::move(const Elements &run) {
  Access held(builder, tile);
  if (op.getKind() == "load")
    return held.store(run.inTile, memory.load(run.inBuffer));
  SmallVector<Value> values = held.load(run.inTile);
  if (op.getKind() == "store")
    return memory.store(run.inBuffer, values);
  Atomic atomic{op.getKind(), op.getIsUnsigned()};
  Value pointer = buffer.getPointer(buffer.locate(run.inBuffer.front()));
  builder.when(memory.isInside(run.inBuffer.front()), [&] {
    if (!op.getOld())
      return atomic.update(builder, pointer, values);
    Tile old(builder, op.getOld());
    Access(builder, old)
        .store(run.inTile, atomic.fetch(builder, pointer, values.front()));
  });
}

void IndexedEmitter::moveMasked(const Elements &run) {
  auto isSet = [&](size_t index) {
    return read(op.getMask(), run.inTile[index]);
  };
  std::array<Index, 2> first = toMatrix(run.inTile.front());
  std::array<Index, 2> last = toMatrix(run.inTile.back());
  if (llvm::none_of(llvm::seq(2U), [&](unsigned axis) {
        return first[axis] != last[axis] && varies(op.getMask(), axis);
      }))
    return builder.when(isSet(0), [&] { move(run); });
  SmallVector<Value> masks =
      llvm::map_to_vector<6>(llvm::seq(run.inTile.size()), isSet);
  Value all;
  for (Value mask : masks)
    all = builder.both(all, mask);
  builder.choose(
      all, [&] { move(run); },
      [&] {
        for (auto [index, mask] : llvm::enumerate(masks))
          builder.when(mask, [&] { move(run.slice(index, 1)); });
      });
}

LogicalResult IndexedEmitter::emitFromRegisters() {
  FailureOr<Distribution> held = Distribution::of(builder, tile, op.getScope());
  if (failed(held))
    return failure();
  SmallVector<Coordinate> offsets;
  forEachDigit(held->steps, Coordinate(tile.getRank()),
               [&](const Coordinate &at) { offsets.push_back(at); });
  bool loads = op.getKind() == "load";
  if (op.getOld() || (loads && op.getMask()))
    clear(loads ? op.getTile() : op.getOld(), offsets);
  builder.when(loads ? held->holds : held->holdsFirstCopy, [&] {
    SmallVector<Coordinate> places = locate(held->origin, offsets);
    for (size_t first = 0; first < offsets.size();) {
      size_t width =
          op.getOld() ? 1 : memory.getWidth(ArrayRef(places).drop_front(first));
      Elements run = Elements{offsets, places}.slice(first, width);
      if (op.getMask())
        moveMasked(run);
      else
        move(run);
      first += width;
    }
  });
  return success();
}

LogicalResult IndexedEmitter::emitToShared() {
  // The indices of this many pieces are read before the first copy needs one.
  constexpr int64_t batch = 8;
  FailureOr<Workers> workers = Workers::of(builder, op, op.getScope());
  if (failed(workers) || workers->count == 0)
    return workers;
  ArrayRef<int64_t> shape = tile.getShape();
  int64_t width = static_cast<int64_t>(
      Access(builder, tile)
          .getWidth(
              getRun(Coordinate(shape.size()), shape.size() - 1,
                     std::gcd(shape.back(), 128 / tile.getElementBits()))));
  int64_t pieceBytes = width * tile.getElementBits() / 8;
  int64_t pieces = llvm::product_of(shape) / width;
  SmallVector<Coordinate> offsets =
      getRun(Coordinate(shape.size()), shape.size() - 1, width);
  auto copy = [&](const Coordinate &origin, ArrayRef<Coordinate> places) {
    SmallVector<Coordinate> run = getRun(origin, shape.size() - 1, width);
    if (pieceBytes < 4 || !memory.isVector(places) ||
        !Access(builder, tile).isVector(run))
      return move({run, places});
    Value bytes = builder.i32(pieceBytes);
    if (Value inside = memory.isInside(places.front()))
      bytes = builder.select(inside, bytes, builder.i32(0));
    builder.ptx(llvm::formatv("cp.async.{0}.shared.global [$0], [$1], {1}, $2;",
                              pieceBytes == 16 ? "cg" : "ca", pieceBytes),
                {tile.getPointer(tile.locate(origin)),
                 buffer.getPointer(buffer.locate(places.front())), bytes});
  };
  for (int64_t first = 0; first < pieces;) {
    SmallVector<std::tuple<Value, Coordinate, SmallVector<Coordinate>>, 0> next;
    for (; first < pieces && std::ssize(next) < batch;
         first += workers->count) {
      Value exists;
      if (first + workers->count > pieces)
        exists =
            builder.compare(arith::CmpIPredicate::slt,
                            builder.materialize(workers->rank), pieces - first);
      Coordinate origin =
          builder.unflatten((workers->rank + first) * width, shape);
      next.emplace_back(exists, origin, locate(origin, offsets));
    }
    for (const auto &[exists, origin, places] : next)
      builder.when(exists, [&] { copy(origin, places); });
  }
  return success();
}

LogicalResult tirx::lower(IndexBuilder &builder, IndexedOp op) {
  return IndexedEmitter(builder, op).emit();
}
