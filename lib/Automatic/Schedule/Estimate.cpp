//===- Estimate.cpp - How long a tile program takes -----------------------===//
//
// A launch takes as many rounds as there are tiles for each SM. A tile takes
// the sum of its blocks, each as often as its loops repeat it, and a block
// takes as long as its busiest resource: the tensor cores, the warps, or the
// path from L2. Counts that depend on dynamic extents stay expressions.
//
//===----------------------------------------------------------------------===//

#include "tirx/Automatic/Estimate.h"
#include "tirx/Automatic/TensorAccess.h"

#include "Analysis/Coordinates.h"
#include "Analysis/Registers.h"
#include "Hardware/BulkCopy.h"
#include "Hardware/Work.h"
#include "IR/TileBuilder.h"
#include "Schedule/Pairs.h"
#include "Schedule/Rings.h"
#include "Schedule/SplitSums.h"

#include "tirx/Dialect/IntegerFacts.h"

using namespace mlir;

namespace tirx::tile {

namespace {
class Estimator {
public:
  Estimator(KernelOp kernel, const MemoryPlan &plan)
      : kernel(kernel), machine(Machine::of(kernel)), plan(plan),
        builder(kernel.getLoc(), kernel.getContext()) {
    builder.setInsertionPointToEnd(kernel.getBody());
  }

  Value estimate(LoopOp loop, std::optional<unsigned> paired);

private:
  Value wide(double number) {
    return builder.constant(builder.getI64Type(), std::llround(number));
  }
  Value scale(Value cycles, double factor) {
    constexpr int64_t unit = 256;
    return builder.floorDiv(builder.mul(cycles, std::llround(factor * unit)),
                            unit);
  }
  Value ceilDiv(Value count, Value divisor) {
    return builder.floorDiv(builder.add(count, builder.add(divisor, -1)),
                            divisor);
  }
  Value max(Value lhs, Value rhs) {
    return builder.createOrFold<arith::MaxSIOp>(lhs, rhs);
  }
  Value recompute(Value value);
  Value count(Value value, int64_t usual);
  double timeTransfer(RegionAccessOpInterface access) const;
  Value time(Block &block);
  double findHiddenWork(Block &block) const;
  Value countRows(RegionAccessOpInterface access);
  Value timeShortTensor(RegionAccessOpInterface access);
  Value timeLastTiles(RegionAccessOpInterface access);
  Value timeTensors();

  KernelOp kernel;
  const Machine &machine;
  const MemoryPlan &plan;
  TileBuilder builder;
  DenseMap<Value, Value> recomputed;
  /// The CTAs that share a tile.
  int64_t split = 1;
  /// The SMs that have work.
  Value active;
  /// What a tile takes once its loads have ended.
  double tail = 0;
};
} // namespace

/// The launcher evaluates `op` without the branches and loops that guarded it.
static void keepFromFailing(Operation *op) {
  bool divides = isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
                     arith::RemUIOp, arith::FloorDivSIOp, arith::CeilDivSIOp,
                     arith::CeilDivUIOp, FloorModOp>(op);
  if ((!divides && !isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op)) ||
      getConstant(op->getOperand(1)))
    return;
  Builder builder(op);
  Value right = op->getOperand(1);
  Value isValid =
      divides ? builder.compare(Builder::Predicate::ne, right, 0)
              : builder.both(
                    builder.compare(Builder::Predicate::sge, right, 0),
                    builder.compare(Builder::Predicate::slt, right,
                                    right.getType().getIntOrFloatBitWidth()));
  op->setOperand(
      1, builder.select(isValid, right, builder.constant(right.getType(), 1)));
}

/// A launch value that stands for `value`, with the middle of each index of the
/// tile loop; null if there is none.
Value Estimator::recompute(Value value) {
  if (auto found = recomputed.find(value); found != recomputed.end())
    return found->second;
  Operation *op = value.getDefiningOp();
  Value result;
  if (Value extent = getTileExtent(value)) {
    if (Value known = recompute(extent))
      result = builder.floorDiv(known, 2);
  } else if (auto id = dyn_cast_if_present<IdOp>(op);
             id && id.getKind() == IdKind::ClusterRank) {
    result = builder.i32(0);
  } else if (isa_and_present<ScalarParamOp>(op)) {
    result = value.getType().isInteger() ? value : nullptr;
  } else if (op && isLaunchOp(op) &&
             llvm::all_of(op->getOperands(),
                          [&](Value each) { return recompute(each); })) {
    IRMapping mapping;
    for (Value operand : op->getOperands())
      mapping.map(operand, recomputed.lookup(operand));
    Operation *copy = builder.clone(*op, mapping);
    keepFromFailing(copy);
    result = copy->getResult(0);
  }
  return recomputed[value] = result;
}

/// `value` in 64 bits, or `usual` if only the kernel can know it.
Value Estimator::count(Value value, int64_t usual) {
  Value known = recompute(value);
  return known ? builder.resize(known, builder.getI64Type())
               : wide(static_cast<double>(usual));
}

double Estimator::timeTransfer(RegionAccessOpInterface access) const {
  constexpr int64_t sectorBytes = 32;
  TileType type = getTileType(access.getTile());
  auto bytes = static_cast<double>(type.getBytes());
  if (getTeam(kernel).getSharesSm())
    return bytes / machine.memoryRate;
  int64_t row = getBufferType(access.getSlice()).getShape().back();
  bool straddles = !ShapedType::isDynamic(row) &&
                   row * type.getElementBits() / 8 % sectorBytes != 0;
  // Multicast halves the requests to L2, but not the bytes that enter the SM.
  auto load = dyn_cast<LoadOp>(access.getOperation());
  bool isShared = load && load.getPairing() == Pairing::Multicast;
  double requests = isShared ? 0.5 : 1;
  // Measured on an H100: a shared tile waits for a free slot in both CTAs.
  double delay = isShared ? 1.08 : 1;
  return std::max(delay * bytes / machine.cacheRate,
                  straddles ? requests * bytes / machine.unalignedCacheRate
                            : 0);
}

/// The rows of a matrix that TMA loads, which is slow to fill those that lie
/// past the edge. Null for any other access.
Value Estimator::countRows(RegionAccessOpInterface access) {
  ArrayRef<int64_t> box = access.getBox();
  if (getFetcher(access) != Actor::Loader || squeeze(box).size() != 2)
    return nullptr;
  size_t rows = getRowDimension(box);
  return count(getExtents(builder, getView(access.getSlice()))[rows],
               box[rows]);
}

/// The cycles to fill a tile that has more rows than its tensor.
Value Estimator::timeShortTensor(RegionAccessOpInterface access) {
  // Measured on an H200, for all SMs together.
  constexpr int64_t rowsPerCycle = 9;
  Value rows = countRows(access);
  if (!rows)
    return wide(0);
  int64_t height = squeeze(access.getBox()).front();
  Value missing = max(builder.mul(builder.add(rows, -height), -1), wide(0));
  return builder.floorDiv(builder.mul(missing, active), rowsPerCycle);
}

/// The cycles to fill the last of a tensor's several tiles, as a mean over all.
Value Estimator::timeLastTiles(RegionAccessOpInterface access) {
  // Measured on an H100, for all SMs together.
  constexpr int64_t rowsPerCycle = 12;
  Value rows = countRows(access);
  if (!rows || !machine.products.runsBesideCompute())
    return wide(0);
  int64_t height = squeeze(access.getBox()).front();
  rows = max(rows, builder.constant(rows.getType(), height));
  Value tiles = builder.floorDiv(builder.add(rows, height - 1), height);
  Value missing = builder.sub(builder.mul(tiles, height), rows);
  return builder.floorDiv(builder.mul(missing, active),
                          builder.mul(tiles, rowsPerCycle));
}

/// How much of an epilogue the lead of one warpgroup hides, in cycles.
double Estimator::findHiddenWork(Block &block) const {
  auto loops = block.getOps<scf::ForOp>();
  if (loops.empty() || getComputeWarpgroups(kernel) != 2 ||
      !machine.products.runsBesideCompute())
    return 0;
  scf::ForOp loop = *loops.begin();
  Work step = Work::of(loop);
  return step.inRegisters() != 0
             ? 0
             : step.tensor * static_cast<double>(
                                 plan.getDepthOfSteps(loop).value_or(1) - 1);
}

Value Estimator::time(Block &block) {
  // The trips of a loop whose bounds come from memory.
  constexpr int64_t usualTrips = 16;
  // Filling shared memory takes its ports from the tensor cores: on an H100, a
  // cycle for this many bytes.
  constexpr double bytesPerStall = 171;
  Value nested = wide(0);
  Work work;
  double transfers = 0;
  double filled = 0;
  // What grows with the number of SMs at work.
  Value contended = wide(0);
  for (Operation &op : block) {
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      Value trips = wide(usualTrips);
      if (recompute(loop.getLowerBound()) && recompute(loop.getUpperBound()) &&
          getConstant(loop.getStep()) > 0)
        trips = ceilDiv(builder.sub(count(loop.getUpperBound(), 0),
                                    count(loop.getLowerBound(), 0)),
                        count(loop.getStep(), 1));
      nested = builder.add(
          nested, builder.mul(max(trips, wide(0)), time(*loop.getBody())));
    } else if (isa<scf::IfOp, scf::WhileOp>(op)) {
      // A branch takes as long as its longer arm.
      Value longest = wide(0);
      for (Region &region : op.getRegions())
        if (!region.empty())
          longest = max(longest, time(region.front()));
      nested = builder.add(
          nested, builder.mul(longest, isa<scf::IfOp>(op) ? 1 : usualTrips));
    } else if (auto access = dyn_cast<RegionAccessOpInterface>(op)) {
      transfers += timeTransfer(access);
      contended = builder.add(contended, timeShortTensor(access));
      nested = builder.add(nested, timeLastTiles(access));
      if (TileType type = getTileType(access.getTile());
          type.isIn(Space::Shared))
        filled += static_cast<double>(type.getBytes());
    } else if (auto combine = dyn_cast<CombineOp>(op)) {
      // Measured on an H100, with the later start of a cluster.
      constexpr double latency = 2000;
      constexpr double bytesPerCycle = 20;
      tail = latency +
             static_cast<double>(combine.getReceivedBytes()) / bytesPerCycle;
    } else if (auto indexed = dyn_cast<IndexedAccessOpInterface>(op)) {
      transfers +=
          static_cast<double>(getTileType(indexed.getTile()).getBytes()) /
          (getTeam(kernel).getSharesSm() ? machine.memoryRate
                                         : machine.cacheRate);
    } else {
      work += Work::of(&op);
    }
  }
  // A second warpgroup, or an issuer, works beside the one in registers.
  bool overlaps =
      getComputeWarpgroups(kernel) > 1 || !machine.products.blocksCompute();
  double tensor =
      work.tensor == 0
          ? 0
          : work.tensor +
                (machine.products.isSynchronous ? 0 : filled / bytesPerStall);
  // Measured on an H100, for accumulators with more than 128 rows.
  constexpr double tallFactor = 1.08;
  if (!getTeam(kernel).getSubTiles() && !machine.products.isSynchronous &&
      llvm::any_of(block.getOps<MmaOp>(), [](MmaOp product) {
        return !product.getScale() &&
               product.getAccumulator().getRead().getType().getRows() > 128;
      }))
    tensor *= tallFactor;
  double inRegisters =
      std::max(work.inRegisters() - findHiddenWork(block), 0.0);
  // The warps stand still for this long in each step that waits for products.
  constexpr double stepCycles = 230;
  if (work.tensor != 0 && machine.products.blocksCompute())
    inRegisters += stepCycles;
  // Those that multiply themselves hide none of that.
  if (work.tensor != 0 && machine.products.isSynchronous)
    tensor += inRegisters;
  double busy = overlaps || work.inRegisters() == 0
                    ? std::max(tensor, inRegisters)
                    : tensor + inRegisters;
  // Warpgroups in step use the exponential unit and the other lanes by turns.
  if (!machine.products.blocksCompute() && !getTeam(kernel).getSubTiles() &&
      work.tensor != 0)
    busy = std::max(busy, work.special + work.arithmetic);
  // Neighbouring SMs share their requests to L2, but those of a split have no
  // operand in common. Measured on an H200, in bytes a cycle for all SMs.
  constexpr double unsharedRate = 4200;
  if (split != 1)
    contended = max(contended, scale(active, filled / unsharedRate));
  double waits = 0;
  if (auto loop = dyn_cast<scf::ForOp>(block.getParentOp());
      loop && !getTeam(kernel).getSharesSm())
    if (std::optional<int64_t> depth = plan.getDepthOfSteps(loop))
      waits = static_cast<double>(machine.copies.latency) /
              static_cast<double>(*depth);
  return builder.add(nested,
                     max(wide(std::max({busy, transfers, waits})), contended));
}

/// The cycles to move each tensor that is accessed by regions, once.
Value Estimator::timeTensors() {
  // Such a tensor is most likely touched only in part.
  constexpr int64_t mostBytes = int64_t{1} << 31;
  SetVector<ViewOp> tensors;
  kernel.walk([&](RegionAccessOpInterface access) {
    // What a phase leaves for the next is mostly still in L2.
    if (BufferParamOp tensor = getParameter(access.getSlice());
        !tensor || !tensor.getScratch())
      tensors.insert(getView(access.getSlice()));
  });
  Value total = wide(0);
  for (ViewOp tensor : tensors) {
    Value bytes = builder.constant(builder.getI64Type(),
                                   tensor.getType().getElementBits() / 8);
    auto size = tensor.getSizes().begin();
    for (int64_t extent : tensor.getType().getShape())
      bytes = builder.min(
          builder.mul(bytes,
                      ShapedType::isDynamic(extent)
                          ? count(*size++, 1)
                          : builder.constant(bytes.getType(),
                                             std::min(extent, mostBytes))),
          builder.constant(bytes.getType(), mostBytes));
    total = builder.add(total, bytes);
  }
  return builder.floorDiv(
      total,
      std::llround(machine.memoryRate * static_cast<double>(machine.sms)));
}

Value Estimator::estimate(LoopOp loop, std::optional<unsigned> paired) {
  // Measured on an H100: what a CTA spends on each tile beside its statements,
  // the later start of a pair, and what a pair gains in L2 once the first tiles
  // have gone. A CTA that works in registers between products holds up its
  // partner.
  constexpr double tileCycles = 100;
  constexpr double pairCycles = 200;
  bool interleaves =
      llvm::any_of(collect<Operation *>(kernel), [](Operation *op) {
        auto product = dyn_cast<MmaOp>(op);
        return (isa<ReadOp>(op) || (product && product.getScale())) &&
               getPipelinedLoop(op);
      });
  double pairFactor = interleaves ? 1.1 : 0.99;
  constexpr int64_t usualExtent = 64;

  SmallVector<Value> extents;
  if (loop)
    extents = loop.getExtents();
  for (GridOp grid : kernel.getOps<GridOp>())
    extents = grid->getOperands();
  Value tiles = wide(1);
  Value overhead = wide(tileCycles);
  for (auto [dimension, extent] : llvm::enumerate(extents)) {
    Value length = count(extent, usualExtent);
    // A tie goes to a single row or column of tiles, as that shares only one
    // operand.
    overhead = builder.add(overhead, builder.min(length, wide(2)));
    tiles = builder.mul(tiles, dimension == paired
                                   ? builder.mul(ceilDiv(length, wide(2)), 2)
                                   : length);
  }
  split = loop ? loop.getSplit().value_or(1) : 1;
  int64_t size = split * getTeam(kernel).getCtas();
  Value clusters =
      builder.constant(tiles.getType(), machine.countClusters(split) /
                                            getTeam(kernel).getCtas());
  if (dependsOnSmCount(kernel))
    clusters = max(
        builder.floorDiv(
            builder.resize(SmCountOp::create(builder), tiles.getType()), size),
        wide(1));
  Value rounds = ceilDiv(tiles, clusters);
  active = builder.mul(builder.min(tiles, clusters), split);

  Value tile =
      builder.add(time(loop ? *loop.getBody() : *kernel.getBody()), overhead);
  // Each register that spills is read and written in every step.
  auto room =
      static_cast<double>(getTileRegisters(getComputeWarpgroups(kernel)));
  // The operands of a warp's own products pass through its registers.
  constexpr double operandRegisters = 28;
  room -= machine.products.isSynchronous ? operandRegisters : 0;
  if (auto excess = static_cast<double>(countPeakRegisters(kernel)) - room;
      excess > 0)
    tile = scale(tile, 2 + excess / room);
  Value busiest = builder.mul(rounds, tile);
  if (paired)
    busiest = builder.add(
        builder.add(tile, wide(pairCycles)),
        builder.mul(builder.add(rounds, -1), scale(tile, pairFactor)));
  // The lesser of the two limits is never hidden in full.
  constexpr double unhidden = 0.25;
  Value memory = timeTensors();
  // From the end of one phase to the first loads of the next.
  constexpr double phaseCycles = 2500;
  if (kernel.getPhase() > 0U)
    busiest = builder.add(busiest, wide(phaseCycles));
  return builder.add(builder.add(max(busiest, memory),
                                 scale(builder.min(busiest, memory), unhidden)),
                     builder.mul(rounds, wide(tail)));
}

SmallVector<int> listSplits(KernelOp kernel) {
  auto loops = kernel.getOps<LoopOp>();
  LoopOp loop = loops.empty() ? nullptr : *loops.begin();
  if (!loop || loop.getSplit() || !findSplitObstacle(loop).empty())
    return {};
  int64_t tiles = countTiles(loop, /*dynamic=*/1);
  // Fewer steps would not even fill a ring.
  constexpr int64_t leastSteps = 6;
  std::optional<APInt> steps =
      getPipelinedLoop(collect<MmaOp>(loop).front()).getStaticTripCount();
  return llvm::filter_to_vector(std::array{2, 3, 4, 5, 6, 8}, [&](int ctas) {
    return tiles <= Machine::of(kernel).countClusters(ctas) &&
           (!steps || steps->uge(ctas * leastSteps));
  });
}

int findSplitInPhases(KernelOp kernel) {
  // Fewer steps would not pay for the second phase.
  constexpr int64_t leastSteps = 16;
  constexpr int64_t mostParts = 32;
  auto loops = kernel.getOps<LoopOp>();
  LoopOp loop = loops.empty() ? nullptr : *loops.begin();
  SmallVector<MmaOp> products = collect<MmaOp>(kernel);
  if (!loop || loop.getSplit() || products.empty() ||
      !getPipelinedLoop(products.front()))
    return 0;
  // A kernel with phases cannot work in place.
  for (LoadOp load : collect<LoadOp>(kernel))
    if (!getPipelinedLoop(load) &&
        !llvm::is_contained(load.getType().getShape(), 1))
      return 0;
  const Machine &machine = Machine::of(kernel);
  int64_t tiles = countTiles(loop, /*dynamic=*/INT32_MAX);
  std::optional<APInt> steps =
      getPipelinedLoop(products.front()).getStaticTripCount();
  int64_t parts = std::min({machine.sms / tiles, mostParts,
                            steps ? steps->getSExtValue() / leastSteps : 0});
  return parts > 8 || (parts > 1 && tiles > machine.countClusters(parts))
             ? static_cast<int>(parts)
             : 0;
}

bool dependsOnSmCount(KernelOp kernel) {
  return Machine::of(kernel).products.isSynchronous;
}

Value estimateCycles(KernelOp kernel, const EstimateOptions &options) {
  auto loops = kernel.getOps<LoopOp>();
  LoopOp loop = loops.empty() ? nullptr : *loops.begin();
  getTeam(kernel).setSharesSm(sharesSm(kernel));
  if (loop)
    splitSums(loop, options.cluster);
  std::optional<unsigned> paired;
  if (loop && (options.cluster != 0 ? options.cluster
                                    : loop.getCluster().value_or(1)) == 2)
    paired = formPairs(kernel, loop);
  MemoryPlan plan(kernel, {options.stages, options.pipeline});
  return plan.fits ? Estimator(kernel, plan).estimate(loop, paired) : nullptr;
}

} // namespace tirx::tile
