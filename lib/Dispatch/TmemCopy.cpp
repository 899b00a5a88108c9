//===- TmemCopy.cpp - tcgen05.ld and tcgen05.st ---------------------------===//
//
// Composing the two layouts tells which 32-bit cell of TMEM each register of
// each thread goes with. The lanes' cells pick the instruction's shape, and the
// registers' cells are then covered with as few instructions as possible.
//
//===----------------------------------------------------------------------===//

#include "Access.h"
#include "Lowerings.h"

#include <map>

using namespace mlir;
using namespace tirx;

namespace {
/// A lane and a 32-bit column.
using Cell = std::pair<int64_t, int64_t>;

struct Shape {
  StringRef name;
  /// What each bit of the lane index adds.
  SmallVector<Cell, 5> laneBits;
  /// The registers of one repetition, and the columns that it takes.
  SmallVector<Cell, 4> registers;
  int64_t columns;
  /// The lanes of TMEM that one instruction reaches.
  int64_t lanes = 16;
};

class TmemCopy {
public:
  TmemCopy(IndexBuilder &builder, TmemCopyOp op, AsyncRegisters &inFlight)
      : builder(builder), inFlight(inFlight),
        stores(getBufferType(op.getDst()).getSpace() == Space::Tmem),
        tmem(builder, stores ? op.getDst() : op.getSrc()),
        registers(builder, stores ? op.getSrc() : op.getDst()) {}

  LogicalResult emit();

private:
  /// Relative to the tile's start; absent for an element inside a cell.
  std::optional<Cell> getCell(const Coordinate &at) const;
  std::optional<Shape> chooseShape(const Distribution &held) const;
  bool listWords(const Distribution &held);
  bool emitInstruction(const Shape &shape);

  IndexBuilder &builder;
  AsyncRegisters &inFlight;
  bool stores;
  Tile tmem;
  Tile registers;
  /// The dimension along which elements share a cell.
  unsigned packed = 0;
  /// The first element of each register that is yet to be copied.
  std::map<Cell, Coordinate> words;
};
} // namespace

std::optional<Cell> TmemCopy::getCell(const Coordinate &at) const {
  Index lane =
      tmem.locate(at, Axis::TmemLane) - tmem.locate({}, Axis::TmemLane);
  Index bits =
      (tmem.locate(at, Axis::TmemColumn) - tmem.locate({}, Axis::TmemColumn)) *
      tmem.getElementBits();
  if (!lane.isConstant() || !bits.isConstant() || bits.constant % 32 != 0)
    return std::nullopt;
  return Cell{lane.constant, bits.constant / 32};
}

std::optional<Shape> TmemCopy::chooseShape(const Distribution &held) const {
  std::map<int64_t, std::optional<Cell>> bits;
  for (const TileTerm &term : held.threads)
    for (int64_t digit = 1; digit < term.extent; digit *= 2) {
      Coordinate at(tmem.getRank());
      at[term.dimension] = digit * term.weight;
      bits[digit * term.stride] = getCell(at);
    }
  // Each warp reaches only its own quarter of the lanes.
  if (bits[32] != Cell{32, 0} || bits[64] != Cell{64, 0} || !bits[16])
    return std::nullopt;
  SmallVector<Shape, 0> shapes{
      {"32x32b", {{1, 0}, {2, 0}, {4, 0}, {8, 0}, {16, 0}}, {{0, 0}}, 1, 32},
      {"16x64b", {{8, 0}, {0, 1}, {1, 0}, {2, 0}, {4, 0}}, {{0, 0}}, 2},
      {"16x128b",
       {{0, 1}, {0, 2}, {1, 0}, {2, 0}, {4, 0}},
       {{0, 0}, {8, 0}},
       4},
      {"16x256b",
       {{0, 2}, {0, 4}, {1, 0}, {2, 0}, {4, 0}},
       {{0, 0}, {0, 1}, {8, 0}, {8, 1}},
       8},
      {"16x32bx2",
       {{1, 0}, {2, 0}, {4, 0}, {8, 0}, {0, bits[16]->second}},
       {{0, 0}},
       1}};
  for (Shape &shape : shapes)
    if (llvm::all_of(llvm::seq(5), [&](int bit) {
          return bits[1 << bit] == shape.laneBits[bit];
        }))
      return shape;
  return std::nullopt;
}

bool TmemCopy::listWords(const Distribution &held) {
  std::optional<TileTerms> terms = tmem.getTerms();
  int64_t perCell = 32 / tmem.getElementBits();
  if (!terms)
    return false;
  for (const TileTerm &term : *terms)
    if (term.axis == Axis::TmemColumn && term.stride == 1)
      packed = term.dimension;
  int64_t elements = 0;
  bool whole = tmem.locate({}, Axis::TmemColumn).constant % perCell == 0;
  forEachDigit(
      held.steps, Coordinate(tmem.getRank()), [&](const Coordinate &at) {
        ++elements;
        std::optional<Cell> cell = getCell(at);
        if (!cell)
          return;
        words[*cell] = at;
        whole &=
            Access(builder, registers).isVector(getRun(at, packed, perCell));
      });
  return whole && std::ssize(words) * perCell == elements;
}

/// ptxas refuses an instruction whose registers, with some to spare, exceed
/// what a thread starts with, even after `setmaxnreg` has given it more.
static size_t getMaxRegisters(KernelOp kernel) {
  constexpr int64_t spare = 24;
  int64_t threads = kernel.getNumThreads() * kernel.getMinBlocks().value_or(1);
  int64_t room = kernel.getTarget().registersPerCta / threads - spare;
  return llvm::bit_floor<size_t>(std::clamp<int64_t>(room, 4, 128));
}

bool TmemCopy::emitInstruction(const Shape &shape) {
  size_t maxRegisters = getMaxRegisters(builder.getKernel());
  auto [lane, column] = words.begin()->first;
  SmallVector<Cell> cells;
  for (int64_t next = column; cells.size() < maxRegisters;
       next += shape.columns) {
    SmallVector<Cell> repetition;
    for (auto [down, right] : shape.registers)
      if (words.contains({lane + down, next + right}))
        repetition.emplace_back(lane + down, next + right);
    if (repetition.size() != shape.registers.size())
      break;
    cells.append(repetition);
  }
  cells.resize(llvm::bit_floor(cells.size()));
  Index firstLane = tmem.locate({}, Axis::TmemLane) + lane;
  if (cells.empty() || !firstLane.isMultipleOf(shape.lanes) ||
      firstLane.constant >= warpSize)
    return false;
  SmallVector<Coordinate> moved;
  for (Cell cell : cells)
    moved.push_back(words.extract(cell).mapped());

  SmallVector<Value> operands{tmem.getTmemAddress(
      firstLane + Index::of(builder.id(IdKind::WarpInWarpgroup)) * warpSize,
      tmem.locate({}, Axis::TmemColumn) + column * 32 / tmem.getElementBits())};
  size_t count = cells.size();
  std::string form = llvm::formatv(".sync.aligned.{0}.x{1}.b32 ", shape.name,
                                   count / shape.registers.size());
  std::string split = shape.name.ends_with("x2")
                          ? ", " + std::to_string(shape.laneBits[4].second)
                          : "";
  Access file(builder, registers);
  if (stores) {
    for (const Coordinate &at : moved)
      operands.push_back(file.loadWord(at, packed));
    builder.ptx("tcgen05.st" + form + "[$0]" + split + ", " +
                    listOperands(1, count) + ";",
                operands);
    return true;
  }
  InlinePtxOp load =
      builder.ptx("tcgen05.ld" + form + listOperands(0, count) + ", [$" +
                      Twine(count) + "]" + split + ";",
                  operands, SmallVector<Type>(count, builder.getI32Type()));
  for (auto [at, word] : llvm::zip(moved, load.getResults()))
    file.storeWord(at, packed, word);
  inFlight.addWrites(load, AsyncRegisters::Unit::Tmem, registers, moved);
  return true;
}

LogicalResult TmemCopy::emit() {
  if (tmem.getElementBits() < 8 || tmem.getElementBits() > 32)
    return builder.emitError()
           << "TMEM is copied as elements of 8, 16 or 32 bits; view "
           << tmem.describe() << " as such";
  FailureOr<Distribution> held =
      Distribution::of(builder, registers, Scope::Warpgroup);
  if (failed(held))
    return failure();
  std::optional<Shape> shape = chooseShape(*held);
  bool fits = shape && !held->holds && listWords(*held);
  if (fits) {
    // Warpgroups may split the tile between them, by columns.
    for (auto [term, digit] : llvm::zip(held->threads, held->digits))
      if (term.stride >= warpgroupSize)
        tmem = tmem.slice(term.dimension, digit * term.weight, term.weight);
  }
  while (fits && !words.empty())
    fits = emitInstruction(*shape);
  if (fits)
    return success();
  return builder.emitError()
         << "no shape of tcgen05." << (stores ? "st" : "ld")
         << " matches these regions of " << tmem.describe() << " and "
         << registers.describe()
         << "; the usual register layout gives row i to thread i of the "
            "warpgroup, as `wg_local_layout` does";
}

LogicalResult tirx::lower(IndexBuilder &builder, TmemCopyOp op,
                          AsyncRegisters &inFlight) {
  return TmemCopy(builder, op, inFlight).emit();
}
