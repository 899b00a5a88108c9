//===- ScheduleTiles.cpp - From the tile loop to a grid -------------------===//
//
// A kernel that keeps tiles in shared memory is persistent: a CTA on each SM
// takes one task in each round, so that its rings run on from tile to tile.
// Odd rounds deal in reverse, which evens out tasks that are sorted by cost.
// Any other kernel gets a CTA for each tile, and relies on occupancy.
//
//===----------------------------------------------------------------------===//

#include "Dataflow.h"
#include "Pairs.h"
#include "Tensors.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/Builder.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_SCHEDULETILES
#include "tirx/Automatic/Passes.h.inc"

namespace {
/// Arithmetic on counts, which are never negative.
class CountBuilder : public Builder {
public:
  using Builder::Builder;

  std::pair<Value, Value> divide(Value lhs, Value rhs) {
    return {createOrFold<arith::DivUIOp>(lhs, rhs),
            createOrFold<arith::RemUIOp>(lhs, rhs)};
  }
  Value min(Value lhs, Value rhs) {
    return createOrFold<arith::MinSIOp>(lhs, rhs);
  }
  Value max(Value lhs, int64_t rhs) {
    return createOrFold<arith::MaxSIOp>(lhs, i32(rhs));
  }
};
} // namespace

/// The point of the grid that task `task` is.
static SmallVector<Value> locateTask(CountBuilder &builder, Value task,
                                     ArrayRef<Value> extents, int64_t band) {
  SmallVector<Value> point(extents.size());
  size_t outer = extents.size();
  if (outer >= 2 && band > 1) {
    outer -= 2;
    Value rows = extents[outer];
    Value columns = extents[outer + 1];
    Value within = task;
    if (outer != 0)
      std::tie(task, within) = builder.divide(task, builder.mul(rows, columns));
    auto [index, rest] = builder.divide(within, builder.mul(columns, band));
    Value first = builder.mul(index, band);
    auto [column, row] = builder.divide(
        rest, builder.min(builder.sub(rows, first), builder.i32(band)));
    point[outer] = builder.add(first, row);
    point[outer + 1] = column;
  }
  for (; outer > 1; --outer)
    std::tie(task, point[outer - 1]) = builder.divide(task, extents[outer - 1]);
  if (outer == 1)
    point[0] = task;
  return point;
}

/// Emits the loop over one worker's rounds, and leaves the builder inside it.
static Value dealTasks(CountBuilder &builder, Value tasks, Value workers,
                       Value worker) {
  auto getPlace = [&](Value round) {
    Value odd =
        builder.compare(Builder::Predicate::ne, builder.floorMod(round, 2), 0);
    return builder.select(odd, builder.sub(builder.add(workers, -1), worker),
                          worker);
  };
  auto [whole, rest] = builder.divide(tasks, workers);
  Value more = builder.compare(Builder::Predicate::slt, getPlace(whole), rest);
  auto loop = scf::ForOp::create(
      builder, builder.i32(0),
      builder.select(more, builder.add(whole, 1), whole), builder.i32(1));
  loop->setAttr(TirxDialect::unrollAttrName, builder.getI32IntegerAttr(1));
  builder.setInsertionPointToStart(loop.getBody());
  Value round = loop.getInductionVar();
  return builder.add(builder.mul(round, workers), getPlace(round));
}

/// Whether `value` is a sum that has a multiple of `index` in it.
static bool movesWith(Value value, Value index, unsigned depth = 0) {
  constexpr unsigned maxDepth = 6;
  Operation *op = value.getDefiningOp();
  if (depth == maxDepth ||
      !isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return value == index;
  return llvm::any_of(op->getOperands(), [&](Value operand) {
    return movesWith(operand, index, depth + 1);
  });
}

/// What only one tile reads should not push shared operands out of L2.
static void markLoadsReadOnce(LoopOp loop) {
  for (LoadOp load : collect<LoadOp>(loop)) {
    ValueRange starts = load.getSource().getDefiningOp<SliceOp>().getStarts();
    load.setReadOnce(
        llvm::all_of(loop.getBody()->getArguments(), [&](BlockArgument index) {
          return matchPattern(loop.getExtents()[index.getArgNumber()],
                              m_One()) ||
                 llvm::any_of(starts, [&](Value start) {
                   return movesWith(start, index);
                 });
        }));
  }
}

/// The spare CTA of an odd count repeats its partner's tile, but for effects.
static void keepEffectsFromSpare(LoopOp loop, Value isReal) {
  for (Operation *op : collect<Operation *>(loop)) {
    if (!isa<StoreOp, tirx::StoreOp, InlinePtxOp>(op) || isMemoryEffectFree(op))
      continue;
    Builder builder(op);
    builder.when(isReal, [&] {
      op->moveBefore(builder.getInsertionBlock(), builder.getInsertionPoint());
    });
  }
}

static void schedule(KernelOp kernel, LoopOp loop,
                     std::optional<unsigned> paired) {
  CountBuilder builder(loop);
  int64_t size = paired ? 2 : 1;
  SmallVector<Value> extents;
  Value tasks = builder.i32(1);
  for (auto [dimension, extent] : llvm::enumerate(loop.getExtents())) {
    Value count = builder.max(extent, 0);
    extents.push_back(dimension == paired
                          ? builder.floorDiv(builder.add(count, 1), 2)
                          : count);
    tasks = builder.mul(tasks, extents.back());
  }

  bool isCounted = isLaunchValue(tasks);
  bool persists = !isCounted ||
                  llvm::any_of(collect<Operation *>(kernel), [](Operation *op) {
                    auto load = dyn_cast<LoadOp>(op);
                    return isa<MmaOp>(op) || (load && load.getActor());
                  });
  Value workers = tasks;
  if (persists) {
    workers = builder.floorDiv(SmCountOp::create(builder), size);
    if (isCounted)
      workers = builder.min(workers, tasks);
  }
  workers = builder.max(workers, 1);
  GridOp::create(builder, builder.mul(workers, size), builder.i32(1),
                 builder.i32(1));
  kernel.setCluster({size, 1, 1});
  Value task = builder.floorDiv(builder.id(IdKind::CtaX), size);
  if (persists) {
    task = dealTasks(builder, tasks, workers, task);
  } else {
    Value exists = builder.compare(Builder::Predicate::sgt, tasks, 0);
    builder.setInsertionPointToStart(
        scf::IfOp::create(builder, exists, /*withElseRegion=*/false)
            .thenBlock());
  }

  // One wave of 128 x 256 tiles then covers a square.
  int64_t band = loop.getBand().value_or(persists ? 16 : 1);
  if (paired && *paired + 2 == extents.size())
    band = llvm::divideCeilSigned(band, 2);
  decide(
      loop, "schedule",
      (persists ? "persistent, with a CTA on each SM" : "a CTA for each tile") +
          (extents.size() < 2 || band == 1
               ? ", in row-major order"
               : ", in bands of " + std::to_string(band) + " rows"));
  SmallVector<Value> point = locateTask(builder, task, extents, band);
  if (paired) {
    Value extent = loop.getExtents()[*paired];
    Value &index = point[*paired];
    index = builder.add(builder.mul(index, 2), builder.id(IdKind::ClusterRank));
    if (!matchPattern(builder.floorMod(extent, 2), m_Zero())) {
      keepEffectsFromSpare(
          loop, builder.compare(Builder::Predicate::slt, index, extent));
      index = builder.min(index, builder.add(extent, -1));
    }
  }
  IRRewriter(builder).inlineBlockBefore(loop.getBody(),
                                        builder.getInsertionBlock(),
                                        builder.getInsertionPoint(), point);
  loop.erase();
}

namespace {
struct ScheduleTilesPass : impl::ScheduleTilesBase<ScheduleTilesPass> {
  using Base::Base;

  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (!isAutomatic(kernel))
      return;
    auto loops = kernel.getOps<LoopOp>();
    LoopOp loop = loops.empty() ? nullptr : *loops.begin();
    if (cluster > (loop ? 2 : 1)) {
      emitError(kernel.getLoc())
          << "`--cluster " << cluster.getValue() << "` is not possible: "
          << (loop ? "a tile loop's cluster has 1 or 2 CTAs"
                   : "the kernel has no `T.tiles` loop");
      return signalPassFailure();
    }
    if (!loop)
      return;
    markLoadsReadOnce(loop);
    bool pairs =
        (cluster ? cluster.getValue() : loop.getCluster().value_or(1)) == 2;
    schedule(kernel, loop, pairs ? formPairs(kernel, loop) : std::nullopt);
  }
};
} // namespace

} // namespace tirx::tile
