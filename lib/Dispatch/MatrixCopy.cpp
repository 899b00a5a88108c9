//===- MatrixCopy.cpp - ldmatrix and stmatrix -----------------------------===//
//
// Both move 8 x 8 matrices of 16-bit elements. Lane l holds the pair at row
// l / 4 and columns 2 * (l % 4), and supplies the address of line l % 8 of
// matrix l / 8. A line is a row, or a column with `.trans`. Without that, a
// pair may as well be four bytes or one word.
//
//===----------------------------------------------------------------------===//

#include "Access.h"
#include "Lowerings.h"

using namespace mlir;
using namespace tirx;

/// Takes the lowest factor of 2 out of the closest step that has one.
static std::optional<TileTerm> takePair(TileTerms &steps) {
  for (TileTerm &step : llvm::reverse(steps)) {
    if (step.extent % 2 != 0)
      continue;
    TileTerm pair = step;
    pair.extent = 2;
    step.extent /= 2;
    step.weight *= 2;
    return pair;
  }
  return std::nullopt;
}

std::optional<StringRef> tirx::copyMatrices(IndexBuilder &builder,
                                            const Tile &dst, const Tile &src,
                                            const Distribution &distribution) {
  bool stores = dst.getSpace() == Space::Shared;
  const Tile &shared = stores ? dst : src;
  const Tile &registers = stores ? src : dst;
  if (shared.getSpace() != Space::Shared)
    return "neither side is in the CTA's shared memory";
  if (stores && !builder.getKernel().getTarget().has("stmatrix"))
    return "this target has no stmatrix";
  int64_t perWord = 32 / shared.getElementBits();
  if (perWord == 0 || perWord > 4)
    return "the elements do not have 8, 16 or 32 bits";

  const TileTerm *row = nullptr;
  const TileTerm *column = nullptr;
  Coordinate warpOrigin(shared.getRank());
  for (auto [term, digit] :
       llvm::zip(distribution.threads, distribution.digits)) {
    if (term.stride == 4 && term.extent == 8)
      row = &term;
    else if (term.stride == 1 && term.extent == 4 && term.weight == perWord)
      column = &term;
    else
      warpOrigin[term.dimension] =
          warpOrigin[term.dimension] + digit * term.weight;
  }
  TileTerms steps = distribution.steps;
  bool fitsWords =
      row && column && distribution.firstThread.isMultipleOf(warpSize);
  for (int64_t weight = 1; fitsWords && weight < perWord; weight *= 2) {
    std::optional<TileTerm> pair = takePair(steps);
    fitsWords =
        pair && pair->dimension == column->dimension && pair->weight == weight;
  }
  if (!fitsWords)
    return "the register layout is not made of 8 x 8 fragments";

  // The lanes' addresses select among up to four matrices.
  auto [matrix, line] = builder.divide(Index::of(builder.id(IdKind::Lane)), 8);
  TileTerms matrices;
  Coordinate laneOrigin = warpOrigin;
  while (matrices.size() < 2) {
    std::optional<TileTerm> step = takePair(steps);
    if (!step)
      break;
    Index bit;
    std::tie(matrix, bit) = builder.divide(matrix, 2);
    laneOrigin[step->dimension] =
        laneOrigin[step->dimension] + bit * step->weight;
    matrices.insert(matrices.begin(), *step);
  }

  Access memory(builder, shared);
  auto getLine = [&](const Coordinate &at, bool transposed) {
    Coordinate start = laneOrigin + at;
    unsigned across = transposed ? column->dimension : row->dimension;
    start[across] = start[across] + line * (transposed ? 1 : row->weight);
    return getRun(start, transposed ? row->dimension : column->dimension,
                  4 * perWord);
  };
  Coordinate zero(shared.getRank());
  auto fits = [&](bool transposed) {
    bool all = !transposed || (row->weight == 1 && perWord == 2);
    forEachDigit(steps, zero, [&](const Coordinate &at) {
      all = all && memory.isVector(getLine(at, transposed));
    });
    return all;
  };
  bool transposed = !fits(/*transposed=*/false);
  if (transposed && !fits(/*transposed=*/true))
    return "a fragment's lines are not 16 aligned bytes of shared memory";

  size_t count = size_t{1} << matrices.size();
  std::string form =
      llvm::formatv("matrix.sync.aligned.m8n8.x{0}{1}.shared.b16", count,
                    transposed ? ".trans" : "");
  Access file(builder, registers);
  auto copy = [&](const Coordinate &at) {
    SmallVector<Value> operands{
        shared.getPointer(shared.locate(getLine(at, transposed).front()))};
    if (stores) {
      forEachDigit(matrices, at, [&](const Coordinate &word) {
        operands.push_back(file.loadWord(word, column->dimension));
      });
      builder.ptx("st" + form + " [$0], " + listOperands(1, count) + ";",
                  operands);
      return;
    }
    InlinePtxOp load =
        builder.ptx("ld" + form + " " + listOperands(0, count) + ", [$" +
                        Twine(count) + "];",
                    operands, SmallVector<Type>(count, builder.getI32Type()));
    unsigned next = 0;
    forEachDigit(matrices, at, [&](const Coordinate &word) {
      file.storeWord(word, column->dimension, load.getResult(next++));
    });
  };
  builder.when(stores ? distribution.holdsFirstCopy : distribution.holds,
               [&] { forEachDigit(steps, zero, copy); });
  return std::nullopt;
}
