//===- SplitThroughMemory.cpp - A long sum in two phases ------------------===//
//
// A cluster has at most 8 CTAs, and large ones leave SMs idle. With very few
// tiles, the parts of a sum are therefore tiles of their own. The second phase
// cuts each tile into blocks of rows, so that it too fills the SMs:
//
//   for part, m, n in tiles:   Sums[m, n, part] = the sum over its steps
//   for m, n, rows in tiles:   the epilogue of the sum of Sums[m, n, :, rows]
//
//===----------------------------------------------------------------------===//

#include "Analysis/Coordinates.h"
#include "Analysis/Dataflow.h"
#include "Analysis/Overlap.h"
#include "Hardware/Machine.h"
#include "IR/TileBuilder.h"
#include "Layout/CutAxis.h"
#include "Schedule/SplitSums.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/IntegerFacts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_SPLITTHROUGHMEMORY
#include "tirx/Automatic/Passes.h.inc"

namespace {

class Splitter {
public:
  Splitter(LoopOp tiles, int64_t parts)
      : kernel(tiles->getParentOfType<KernelOp>()), tiles(tiles), parts(parts) {
  }

  /// Returns why it cannot be done, or else nothing.
  StringRef run();

private:
  StringRef findObstacle();
  Value declareScratch(TileType sum);
  /// The region of `scratch` for a part of the tile at `point`.
  Value locate(TileBuilder &builder, Value scratch, ValueRange point,
               Value part);
  void addUp(LoopOp second, ArrayRef<Value> scratches);
  void storeParts(ArrayRef<Value> scratches);

  KernelOp kernel;
  LoopOp tiles;
  int64_t parts;
};

} // namespace

static scf::ForOp findSum(LoopOp tiles) {
  SmallVector<MatmulOp> products = collect<MatmulOp>(tiles);
  return products.empty() ? nullptr : getPipelinedLoop(products.front());
}

static void eraseUnused(LoopOp tiles) {
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(*tiles.getBody())))
    if (isOpTriviallyDead(&op))
      op.erase();
}

StringRef Splitter::findObstacle() {
  scf::ForOp loop = findSum(tiles);
  if (!loop || loop->getParentOp() != tiles ||
      getConstant(loop.getStep()) <= 0 ||
      collect<MatmulOp>(loop).size() != collect<MatmulOp>(tiles).size())
    return "its products are not all in one pipelined loop";
  if (!llvm::all_of(tiles.getExtents(), isLaunchValue))
    return "the tiles must be counted at launch";
  if (loop.getNumResults() == 0 ||
      llvm::any_of(collect<Operation *>(loop), hasEffect) ||
      !llvm::all_of(llvm::seq(loop.getNumResults()),
                    [&](unsigned index) { return onlyAdds(loop, index); }))
    return "the loop does more than add to sums that start from zero";
  if (llvm::any_of(collect<Operation *>(tiles), [](Operation *op) {
        return hasEffect(op) && !op->use_empty();
      }))
    return "the tile uses the result of an atomic";
  SmallVector<AccessSite, 0> sites = collectAccesses(kernel);
  for (const AccessSite &write : sites)
    if (write.writes && tiles->isAncestor(write.op) &&
        llvm::any_of(sites, [&](const AccessSite &other) {
          return other.op != write.op && write.mayShareTensor(other) &&
                 tiles->isAncestor(other.op);
        }))
      return "the tile accesses a tensor that it writes twice";
  return "";
}

/// Whether the rows of `second`'s tiles are independent, and all it stores.
static bool worksByRows(LoopOp second, int64_t rows) {
  auto getRows = [](Value tile) { return getTileType(tile).getRows(); };
  // A tile from outside the loop cannot be cut.
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(second->getRegions(), captured);
  return llvm::all_of(captured,
                      [&](Value value) {
                        return !isa<TileType>(value.getType()) ||
                               getRows(value) == 1;
                      }) &&
         llvm::all_of(collectTiles(second),
                      [&](Value tile) {
                        return getRows(tile) == rows || getRows(tile) == 1;
                      }) &&
         llvm::all_of(collect<Operation *>(second), [&](Operation *op) {
           return canCut(op, /*axis=*/0, rows) &&
                  (!hasEffect(op) || (isa<StoreOp, ScatterOp>(op) &&
                                      getRows(op->getOperand(1)) == rows));
         });
}

Value Splitter::declareScratch(TileType sum) {
  // After all parameters, and the author's own scratch tensors.
  uint32_t position = 1 << 21;
  for (BufferParamOp other : kernel.getOps<BufferParamOp>())
    position = std::max(position, other.getPosition() + 1);
  TileBuilder builder(tiles);
  Value count = builder.constant(builder.getI64Type(), parts);
  for (Value extent : tiles.getExtents())
    count =
        builder.mul(count, builder.resize(builder.createOrFold<arith::MaxSIOp>(
                                              extent, builder.i32(0)),
                                          count.getType()));
  std::string name = llvm::formatv("partial sums {0}", position % (1 << 21));
  Value base = BufferParamOp::create(
      builder, getAddressType(builder.getContext(), Space::Global), name,
      position, sum.getElementType().isInteger() ? "int32" : "float32",
      /*align=*/16,
      ValueRange{count, builder.i32(sum.getRows()),
                 builder.i32(sum.getColumns())},
      /*strides=*/ValueRange(), /*scratch=*/true, /*zeroed=*/false);
  std::optional<int64_t> known = getConstant(count);
  auto view =
      ViewOp::create(builder,
                     BufferType::get(builder.getContext(),
                                     {known.value_or(ShapedType::kDynamic),
                                      sum.getRows(), sum.getColumns()},
                                     sum.getElementType(), Space::Global, {}),
                     base, name);
  if (!known)
    view.getSizesMutable().assign(count);
  return view;
}

Value Splitter::locate(TileBuilder &builder, Value scratch, ValueRange point,
                       Value part) {
  Value index = builder.i32(0);
  for (auto [coordinate, extent] : llvm::zip(point, tiles.getExtents()))
    index = builder.add(builder.mul(index, extent), coordinate);
  SmallVector<int64_t> box(getBufferType(scratch).getShape());
  box.front() = 1;
  return builder.slice(scratch, box,
                       builder.add(builder.mul(index, parts), part));
}

/// Replaces the loop of products in `second` with the sums of the parts.
void Splitter::addUp(LoopOp second, ArrayRef<Value> scratches) {
  scf::ForOp loop = findSum(second);
  TileBuilder builder(loop);
  for (auto [sum, scratch] : llvm::zip(loop.getResults(), scratches)) {
    Value total;
    for (int64_t part : llvm::seq(parts)) {
      Value region = locate(builder, scratch, second.getBody()->getArguments(),
                            builder.i32(part));
      Value partial = LoadOp::create(builder, sum.getType(), region);
      total = !total ? partial
                     : createMap(builder, builder.getLoc(), getTileType(sum),
                                 {total, partial},
                                 [&](ValueRange elements, Value, Value) {
                                   return builder.addElements(elements[0],
                                                              elements[1]);
                                 });
    }
    sum.replaceAllUsesWith(total);
  }
  loop.erase();
  eraseUnused(second);
}

void Splitter::storeParts(ArrayRef<Value> scratches) {
  scf::ForOp loop = findSum(tiles);
  Block *body = tiles.getBody();
  while (&body->back() != loop)
    body->back().erase();
  for (Operation *op :
       llvm::filter_to_vector(collect<Operation *>(tiles), hasEffect))
    op->erase();
  TileBuilder builder(tiles);
  Value count = builder.i32(parts);
  Value part = body->insertArgument(0U, count.getType(), tiles.getLoc());
  keepOwnSteps(loop, part, parts);
  builder.setInsertionPointToEnd(body);
  for (auto [sum, scratch] : llvm::zip(loop.getResults(), scratches))
    StoreOp::create(
        builder,
        locate(builder, scratch, body->getArguments().drop_front(), part), sum);
  tiles->insertOperands(0, count);
  eraseUnused(tiles);
}

StringRef Splitter::run() {
  // What keeps all threads of a CTA busy with wide accesses.
  constexpr int64_t leastElements = 1024;
  if (StringRef obstacle = findObstacle(); !obstacle.empty())
    return obstacle;
  scf::ForOp loop = findSum(tiles);
  SmallVector<Value> scratches =
      llvm::map_to_vector<6>(loop.getResults(), [&](Value sum) {
        return declareScratch(getTileType(sum));
      });

  TileBuilder builder(tiles);
  builder.setInsertionPointAfter(tiles);
  auto second = cast<LoopOp>(builder.clone(*tiles));
  second.getProperties() = {};
  addUp(second, scratches);
  TileType sum = getTileType(loop.getResult(0));
  if (sum.getRows() == 1 || !worksByRows(second, sum.getRows())) {
    second.erase();
    for (Value scratch : scratches) {
      Operation *parameter = getParameter(scratch);
      scratch.getDefiningOp()->erase();
      parameter->erase();
    }
    return "what follows the loop does not work row by row";
  }

  int64_t rows = 2;
  while (rows < sum.getRows() &&
         (sum.getRows() % rows != 0 || rows * sum.getColumns() < leastElements))
    ++rows;
  builder.setInsertionPoint(second);
  second.getExtentsMutable().append(builder.i32(sum.getRows() / rows));
  Value block =
      second.getBody()->addArgument(builder.getI32Type(), second.getLoc());
  builder.setInsertionPointToStart(second.getBody());
  cutAxis(second, /*axis=*/0, sum.getRows(), rows, builder.mul(block, rows));

  decide(loop, "cluster",
         llvm::formatv("{0} CTAs share the steps of this loop, and a second "
                       "phase adds their sums in a fixed order",
                       parts));
  storeParts(scratches);
  return "";
}

namespace {

struct SplitThroughMemoryPass
    : impl::SplitThroughMemoryBase<SplitThroughMemoryPass> {
  void runOnOperation() override {
    for (LoopOp tiles : collect<LoopOp>(getOperation())) {
      if (!tiles.getInPhases() &&
          (tiles.getSplit() <= 1U || Machine::around(tiles).hasClusters))
        continue;
      int64_t parts = tiles.getSplit().value_or(1);
      tiles.setInPhases(false);
      tiles.setSplit(1);
      if (StringRef obstacle = Splitter(tiles, parts).run(); !obstacle.empty())
        decline(tiles, "cluster", "each tile stays with one CTA: " + obstacle);
    }
  }
};

} // namespace

} // namespace tirx::tile
