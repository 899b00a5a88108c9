//===- ScheduleTiles.cpp - From the tile loop to a grid -------------------===//
//
// A kernel with products or large rings is persistent: a CTA on each SM
// takes one task in each round, so that its rings run on from tile to tile.
// Odd rounds deal in reverse, which evens out tasks that are sorted by cost.
// Any other kernel gets a CTA for each tile, and relies on occupancy.
//
//   10 tiles on 4 SMs    CTA 0: 0, 7, 8    CTA 2: 2, 5
//                        CTA 1: 1, 6, 9    CTA 3: 3, 4
//
//===----------------------------------------------------------------------===//

#include "Analysis/Coordinates.h"
#include "Analysis/Dataflow.h"
#include "Analysis/Registers.h"
#include "Hardware/Machine.h"
#include "IR/TileBuilder.h"
#include "Schedule/Pairs.h"
#include "Schedule/Rings.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/IntegerFacts.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_SCHEDULETILES
#include "tirx/Automatic/Passes.h.inc"

namespace {
/// Arithmetic on counts, which are never negative.
class CountBuilder : public TileBuilder {
public:
  using TileBuilder::TileBuilder;

  std::pair<Value, Value> divide(Value lhs, Value rhs) {
    return {createOrFold<arith::DivUIOp>(lhs, rhs),
            createOrFold<arith::RemUIOp>(lhs, rhs)};
  }
  Value ceilDiv(Value lhs, Value rhs) {
    return createOrFold<arith::CeilDivUIOp>(lhs, rhs);
  }
  Value product(ArrayRef<Value> factors) {
    return llvm::accumulate(
        factors, i32(1), [&](Value lhs, Value rhs) { return mul(lhs, rhs); });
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
    band = std::clamp<int64_t>(getConstant(rows).value_or(band), 1, band);
    Value within = task;
    if (outer != 0)
      std::tie(task, within) = builder.divide(task, builder.mul(rows, columns));
    auto [index, rest] = builder.divide(within, builder.mul(columns, band));
    Value first = builder.mul(index, band);
    Value height =
        matchPattern(builder.floorMod(rows, band), m_Zero())
            ? builder.i32(band)
            : builder.min(builder.sub(rows, first), builder.i32(band));
    auto [column, row] = builder.divide(rest, height);
    point[outer] = builder.add(first, row);
    point[outer + 1] = column;
  }
  for (; outer > 1; --outer)
    std::tie(task, point[outer - 1]) = builder.divide(task, extents[outer - 1]);
  if (outer == 1)
    point[0] = task;
  return point;
}

// Each of these emits control flow, and leaves the builder inside it.

static void enterIf(CountBuilder &builder, Value condition) {
  builder.setInsertionPointToStart(
      scf::IfOp::create(builder, condition, /*withElseRegion=*/false)
          .thenBlock());
}

static scf::ForOp enterLoop(CountBuilder &builder, Value end, Value step,
                            ValueRange carried = {}) {
  auto loop = scf::ForOp::create(builder, builder.i32(0), end, step, carried);
  loop->setAttr(TirxDialect::unrollAttrName, builder.getI32IntegerAttr(1));
  builder.setInsertionPointToStart(loop.getBody());
  return loop;
}

/// Returns one worker's task of each round.
static Value dealTasks(CountBuilder &builder, Value tasks, Value workers,
                       Value worker) {
  // Were the place itself carried, ptxas would give all roles one register for
  // it, and spill that.
  scf::ForOp loop = enterLoop(builder, tasks, workers, builder.boolean(false));
  Value isOdd = loop.getRegionIterArg(0);
  builder.setInsertionPoint(scf::YieldOp::create(
      builder, arith::XOrIOp::create(builder, isOdd, builder.boolean(true))
                   .getResult()));
  Value place = builder.select(
      isOdd, builder.sub(builder.add(workers, -1), worker), worker);
  Value task = builder.add(loop.getInductionVar(), place);
  enterIf(builder, builder.compare(Builder::Predicate::slt, task, tasks));
  return task;
}

/// Returns a worker's own task, and then each that it takes from a cluster that
/// has not started.
static Value stealTasks(CountBuilder &builder, Value worker, int64_t size) {
  Type type = builder.getI32Type();
  auto loop = scf::WhileOp::create(builder, type, worker);
  builder.createBlock(&loop.getBefore(), {}, type, builder.getLoc());
  Value task = loop.getBeforeArguments().front();
  scf::ConditionOp::create(
      builder, builder.compare(Builder::Predicate::sge, task, 0), task);
  builder.createBlock(&loop.getAfter(), {}, type, builder.getLoc());
  builder.on(Actor::Loader, [&] { RequestTaskOp::create(builder); });
  auto next = NextTaskOp::create(builder);
  scf::YieldOp::create(builder, builder.floorDiv(next, size));
  builder.setInsertionPoint(next);
  return loop.getAfterArguments().front();
}

namespace {
/// Tasks for tiles whose cost varies along a row. In the first rows, a task has
/// a tile and its mirror image, so all cost the same. The last rows follow
/// column by column, a tile to a task, so that the last rounds end together.
class FoldedTasks {
public:
  FoldedTasks(CountBuilder &builder, ArrayRef<Value> extents, Value workers);
  Value count() const { return total; }
  /// Leaves the builder in a loop over the task's tiles, and returns the point.
  SmallVector<Value> enter(CountBuilder &builder, Value task,
                           int64_t band) const;

private:
  SmallVector<Value> outer;
  Value columns, half;
  Value foldedRows, lastRows;
  Value folded, total;
};
} // namespace

FoldedTasks::FoldedTasks(CountBuilder &builder, ArrayRef<Value> extents,
                         Value workers)
    : outer(extents.drop_back()), columns(extents.back()),
      half(builder.ceilDiv(columns, builder.i32(2))) {
  // As many rows are then in L2 at once as in the rounds before.
  constexpr int64_t lastRounds = 2;
  Value rows = builder.product(outer);
  lastRows = builder.min(rows, builder.ceilDiv(builder.mul(workers, lastRounds),
                                               builder.max(columns, 1)));
  foldedRows = builder.sub(rows, lastRows);
  folded = builder.mul(foldedRows, half);
  total = builder.add(folded, builder.mul(lastRows, columns));
}

SmallVector<Value> FoldedTasks::enter(CountBuilder &builder, Value task,
                                      int64_t band) const {
  using Predicate = Builder::Predicate;
  Value isFolded = builder.compare(Predicate::slt, task, folded);
  auto place = scf::IfOp::create(
      builder, isFolded,
      [&](OpBuilder &arm, Location loc) {
        CountBuilder at(loc, arm);
        scf::YieldOp::create(at,
                             locateTask(at, task, {foldedRows, half}, band));
      },
      [&](OpBuilder &arm, Location loc) {
        CountBuilder at(loc, arm);
        auto [column, row] =
            at.divide(at.sub(task, folded), at.max(lastRows, 1));
        scf::YieldOp::create(at, ValueRange{at.add(foldedRows, row), column});
      });
  SmallVector<Value> point =
      locateTask(builder, place.getResult(0), outer, /*band=*/1);
  Value column = place.getResult(1);
  Value mirror = builder.sub(builder.add(columns, -1), column);
  Value twice =
      builder.both(isFolded, builder.compare(Predicate::ne, column, mirror));
  Value side =
      enterLoop(builder, builder.select(twice, builder.i32(2), builder.i32(1)),
                builder.i32(1))
          .getInductionVar();
  point.push_back(
      builder.select(builder.compare(Predicate::eq, side, 0), column, mirror));
  return point;
}

/// Whether some of `indices` decide how many products a tile takes.
static bool costVaries(KernelOp kernel, LoopOp loop, ValueRange indices) {
  Dependents varying(kernel, llvm::to_vector(indices));
  return llvm::any_of(collect<MmaOp>(loop),
                      [&](MmaOp product) { return varying.controls(product); });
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

/// What only one tile reads should not push shared operands out of L2. Without
/// such operands, the hint would only let the stores fill the cache.
static void markLoadsReadOnce(LoopOp loop) {
  Builder builder(loop);
  SmallVector<std::pair<LoadOp, Value>> loads;
  Value isAnyShared = builder.boolean(false);
  for (LoadOp load : collect<LoadOp>(loop)) {
    ValueRange starts = load.getSource().getDefiningOp<SliceOp>().getStarts();
    Value isShared = builder.boolean(false);
    for (auto [index, extent] :
         llvm::zip(loop.getBody()->getArguments(), loop.getExtents()))
      if (llvm::none_of(starts,
                        [&](Value start) { return movesWith(start, index); }))
        isShared = builder.createOrFold<arith::OrIOp>(
            isShared, builder.compare(Builder::Predicate::ne, extent, 1));
    isAnyShared = builder.createOrFold<arith::OrIOp>(isAnyShared, isShared);
    loads.emplace_back(load, isShared);
  }
  for (auto [load, isShared] : loads)
    if (Value once =
            builder.select(isShared, builder.boolean(false), isAnyShared);
        getFetcher(load) == Actor::Loader && !matchPattern(once, m_Zero()))
      load.getOnceMutable().assign(once);
}

namespace {
enum class Dealing : uint8_t { OneEach, InRounds, ByStealing };
} // namespace

/// The CTAs that work on one tile.
static int64_t countSharers(LoopOp loop) {
  return std::max(loop.getSplit().value_or(1),
                  getTeam(loop->getParentOfType<KernelOp>()).getCtas());
}

static Dealing chooseDealing(KernelOp kernel, LoopOp loop) {
  if (countSharers(loop) > 1)
    return Dealing::OneEach;
  bool isCounted = llvm::all_of(loop.getExtents(), isLaunchValue);
  if (loop.getSteal() && isCounted && Machine::of(kernel).stealsTasks)
    return Dealing::ByStealing;
  if (loop.getSteal())
    decline(loop, "schedule",
            isCounted
                ? "tiles are dealt in rounds: only sm_100a and sm_103a can "
                  "steal them"
                : "tiles are dealt in rounds: stealing needs their number at "
                  "launch");
  return isCounted && getTeam(kernel).getSharesSm() ? Dealing::OneEach
                                                    : Dealing::InRounds;
}

static void describe(LoopOp loop, Dealing dealing, bool fillsRounds,
                     int64_t band, bool folds) {
  std::string text = countSharers(loop) > 1        ? "a cluster for each tile"
                     : dealing == Dealing::OneEach ? "a CTA for each tile"
                     : fillsRounds
                         ? "persistent, on as few SMs as take no more rounds"
                     : dealing == Dealing::InRounds
                         ? "persistent, with a CTA on each SM"
                         : "CTAs steal tiles through cluster launch control";
  text += band == 1 ? ", in row-major order"
                    : ", in bands of " + std::to_string(band) + " rows";
  if (folds)
    text += "; as the work varies with the last index, tiles from its two ends "
            "go together, and the last rows go column by column";
  decide(loop, "schedule", text);
}

/// Tasks are counted in 32 bits, with room for the last round.
static void requireCountable(CountBuilder &builder, LoopOp loop) {
  constexpr int64_t maxTiles = 1 << 30;
  if (!llvm::all_of(loop.getExtents(), isLaunchValue))
    return;
  Type wide = builder.getI64Type();
  Value tooMany = builder.constant(wide, maxTiles + 1);
  Value count = builder.constant(wide, 1);
  for (Value extent : loop.getExtents())
    count = builder.mul(builder.min(count, tooMany),
                        builder.resize(builder.max(extent, 0), wide));
  RequireOp::create(builder,
                    builder.compare(Builder::Predicate::slt, count, tooMany),
                    "`T.tiles` has at most 2^30 tiles");
}

static int64_t chooseBand(LoopOp loop) {
  // One wave of 128 x 256 tiles then covers a square.
  constexpr int64_t square = 16;
  ValueRange extents = loop.getExtents().take_back(2);
  std::optional<int64_t> columns = getConstant(extents.back());
  // A wave takes whole rows of a narrow grid in any order. Neighbours then
  // share the operand that comes from memory.
  bool isNarrow = columns && *columns * square <= Machine::around(loop).sms;
  // Rows that the kernel counts are those of many groups, as a rule.
  bool isTall =
      getConstant(extents.front()) > square || !isLaunchValue(extents.front());
  return isNarrow && isTall ? 1 : square;
}

static void schedule(KernelOp kernel, LoopOp loop,
                     std::optional<unsigned> paired) {
  CountBuilder builder(loop);
  requireCountable(builder, loop);
  Dealing dealing = chooseDealing(kernel, loop);
  int64_t size = paired ? 2 : countSharers(loop);
  auto halve = [&](Value count) {
    return builder.floorDiv(builder.add(count, 1), 2);
  };
  SmallVector<Value> extents;
  for (auto [dimension, extent] : llvm::enumerate(loop.getExtents()))
    extents.push_back(dimension == paired ? halve(builder.max(extent, 0))
                                          : builder.max(extent, 0));
  Value workers =
      builder.max(builder.floorDiv(SmCountOp::create(builder), size), 1);

  ValueRange indices = loop.getBody()->getArguments();
  std::optional<FoldedTasks> folds;
  if (dealing == Dealing::InRounds &&
      costVaries(kernel, loop, indices.take_back()))
    folds.emplace(builder, extents, workers);
  Value tasks = folds ? folds->count() : builder.product(extents);
  // Tensor cores are bound by power, so an SM that would not save a round is
  // better left idle.
  bool fillsRounds = dealing == Dealing::InRounds && isLaunchValue(tasks) &&
                     contains<MmaOp>(loop) &&
                     !costVaries(kernel, loop, indices);
  if (dealing != Dealing::InRounds)
    workers = tasks;
  else if (fillsRounds)
    workers =
        builder.ceilDiv(tasks, builder.max(builder.ceilDiv(tasks, workers), 1));
  else if (isLaunchValue(tasks))
    workers = builder.min(workers, tasks);
  GridOp::create(builder, builder.mul(workers, size), builder.i32(1),
                 builder.i32(1));
  kernel.setCluster({size, 1, 1});
  // The kernel need not repeat those divisions before its first load.
  if (fillsRounds)
    workers = builder.floorDiv(
        builder.purePtx("mov.u32 $0, %nctaid.x;", {}, builder.getI32Type()),
        size);
  Value task = builder.floorDiv(builder.id(IdKind::CtaX), size);
  if (dealing == Dealing::InRounds)
    task = dealTasks(builder, tasks, builder.max(workers, 1), task);
  else if (dealing == Dealing::ByStealing)
    task = stealTasks(builder, task, size);
  // A known bound spares the accesses their tests of the edges.
  else if (std::optional<int64_t> count = getConstant(tasks); count > 0)
    task = builder.min(task, builder.i32(*count - 1));

  int64_t band = loop.getBand().value_or(
      dealing == Dealing::OneEach && loop.getSplit() <= 1U ? 1
                                                           : chooseBand(loop));
  if (paired && *paired + 2 == extents.size())
    band = llvm::divideCeilSigned(band, 2);
  band = extents.size() < 2 ? 1 : band;
  describe(loop, dealing, fillsRounds, band, folds.has_value());
  SmallVector<Value> point = folds ? folds->enter(builder, task, band)
                                   : locateTask(builder, task, extents, band);
  if (paired) {
    Value extent = loop.getExtents()[*paired];
    Value &index = point[*paired];
    index = builder.add(builder.mul(index, 2), builder.id(IdKind::ClusterRank));
    if (!matchPattern(builder.floorMod(extent, 2), m_Zero())) {
      // The spare CTA of an odd count repeats its partner's tile, but for
      // effects.
      Value isReal = builder.compare(Builder::Predicate::slt, index, extent);
      for (Operation *op :
           llvm::filter_to_vector(collect<Operation *>(loop), hasEffect))
        runOnlyIf(op, isReal);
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
    getTeam(kernel).setSharesSm(sharesSm(kernel));
    getTeam(kernel).setTileRegisters(countPeakRegisters(kernel));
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
    if (pairs && getTeam(kernel).getCtas() != 1) {
      decline(
          loop, "cluster",
          "the CTAs do not form pairs: they share the columns of each tile");
      pairs = false;
    }
    schedule(kernel, loop, pairs ? formPairs(kernel, loop) : std::nullopt);
  }
};
} // namespace

} // namespace tirx::tile
