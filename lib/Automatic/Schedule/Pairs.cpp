//===- Pairs.cpp - Two CTAs on neighbouring tiles -------------------------===//
//
// What does not depend on the paired dimension's index, through data or
// control, happens in both CTAs alike and in the same order, so they can share
// it.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Pairs.h"

#include "Analysis/Dataflow.h"
#include "Analysis/Overlap.h"
#include "Hardware/BulkCopy.h"
#include "Layout/Homes.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Dialect/Builder.h"
#include "tirx/Dialect/IntegerFacts.h"

using namespace mlir;

namespace tirx::tile {

namespace {
/// What neighbours along one dimension could share.
struct Plan {
  unsigned dimension;
  SmallVector<LoadOp> multicast;
  SmallVector<SumOp> joint;
  int64_t savedBytes = 0;
};
} // namespace

static bool isMatrixByTma(LoadOp load) {
  return load && load.getActor() == Actor::Loader &&
         squeeze(load.getSource().getType().getShape()).size() == 2;
}

/// The load of an operand that one product reads, and nothing else does in
/// another way.
static LoadOp getOwnLoad(OpOperand &operand) {
  auto load = operand.get().getDefiningOp<LoadOp>();
  auto product = cast<MmaOp>(operand.getOwner());
  bool isAlike = llvm::all_of(operand.get().getUses(), [&](OpOperand &use) {
    auto other = dyn_cast<MmaOp>(use.getOwner());
    return other && use.getOperandNumber() == operand.getOperandNumber() &&
           other.getTransB() == product.getTransB();
  });
  return isAlike && isMatrixByTma(load) ? load : nullptr;
}

/// Empty if every product can be one tcgen05.mma for both CTAs. All or none
/// must be, as a kernel has a single `cta_group`.
static StringRef findJointObstacle(KernelOp kernel, const Dependents &varying) {
  for (MmaOp product : collect<MmaOp>(kernel)) {
    TileType sum = product.getAccumulator().getRead().getType();
    LoadOp a = getOwnLoad(product.getAMutable());
    LoadOp b = getOwnLoad(product.getBMutable());
    if (!a || !b || (product.getTransB() && getRaggedEnd(b)))
      return "an operand is not a TMA load that only products read";
    if (!product.getBlockScales().empty())
      return "a product has block scales";
    if (product.getAccumulator().isUpdated() || getTeam(kernel).getSubTiles())
      return "the compute warps work on the sums between products";
    if (varying.controls(product))
      return "the two tiles may need different numbers of products";
    if (varying.affects(b))
      return "the two tiles have different B operands";
    if (sum.getElementType().isInteger() && sum.getColumns() % 32 != 0)
      return "a sum of integers is not a multiple of 32 wide";
    if (sum.getRows() % 128 != 0 || sum.getColumns() % 16 != 0 ||
        sum.getColumns() > 256)
      return "an accumulator is not a multiple of 128 x 16, or is wider than "
             "256";
  }
  return "";
}

static Plan plan(KernelOp kernel, LoopOp loop, unsigned dimension,
                 StringRef &obstacle) {
  SmallVector<Value> seeds = getComputedScalars(kernel);
  seeds.push_back(loop.getBody()->getArgument(dimension));
  Dependents varying(kernel, seeds);
  Plan plan{dimension};
  if (Machine::of(kernel).products.pairing == Pairing::Joint &&
      contains<MmaOp>(kernel)) {
    StringRef found = findJointObstacle(kernel, varying);
    if (obstacle.empty())
      obstacle = found;
    if (found.empty())
      plan = {dimension, {}, collect<SumOp>(kernel), /*savedBytes=*/1};
    return plan;
  }
  for (LoadOp load : collect<LoadOp>(loop)) {
    if (!isMatrixByTma(load) || varying.affects(load) ||
        load.getType().getRows() % 16 != 0 || load.getType().getRows() > 512)
      continue;
    plan.multicast.push_back(load);
    plan.savedBytes +=
        load.getType().getBytes() * (getPipelinedLoop(load) ? 8 : 1);
  }
  return plan;
}

/// Leaves each CTA the half of B that makes its half of the columns.
static void halve(LoadOp load, bool alongColumns) {
  auto slice = load.getSource().getDefiningOp<SliceOp>();
  SmallVector<int64_t> box(slice.getType().getShape());
  size_t dimension = alongColumns ? box.size() - 1 : getRowDimension(box);
  box[dimension] /= 2;
  Builder builder(load);
  SmallVector<Value> starts(slice.getStarts());
  Value rank = builder.resize(builder.id(IdKind::ClusterRank),
                              starts[dimension].getType());
  starts[dimension] =
      builder.add(starts[dimension], builder.mul(rank, box[dimension]));
  load.getSourceMutable().set(
      SliceOp::create(builder, RegionType::get(load.getContext(), box),
                      slice.getBuffer(), starts));
  SmallVector<int64_t> shape = squeeze(box);
  auto half = TileType::get(load.getContext(), shape[0], shape[1],
                            load.getType().getElementType(), {});
  load.getResult().setType(placeInShared(
      half, getRowBytes(half, getPlacedRowBytes(load.getType()))));
}

static void apply(KernelOp kernel, const Plan &plan) {
  for (LoadOp load : plan.multicast) {
    load.setPairing(Pairing::Multicast);
    decide(load, "cluster", "each CTA loads half of this tile for both");
  }
  if (plan.joint.empty())
    return;
  for (SumOp sum : plan.joint) {
    sum.setPairing(Pairing::Joint);
    decide(sum, "cluster",
           "one 2-CTA MMA serves both CTAs, and each loads half of B");
  }
  for (MmaOp product : collect<MmaOp>(kernel)) {
    auto b = product.getB().getDefiningOp<LoadOp>();
    if (b.getPairing() == Pairing::None)
      halve(b, product.getTransB());
    b.setPairing(Pairing::Joint);
    product.getA().getDefiningOp<LoadOp>().setPairing(Pairing::Joint);
  }
}

std::optional<unsigned> formPairs(KernelOp kernel, LoopOp loop) {
  auto refuse = [&](const Twine &reason) {
    decline(loop, "cluster", "the CTAs work alone, not in pairs: " + reason);
    return std::nullopt;
  };
  if (Machine::of(kernel).products.pairing == Pairing::None)
    return refuse(kernel.getArch() + " shares no loads between CTAs");
  // With an odd count, the spare CTA repeats its partner's reads.
  for (Operation *op : collect<Operation *>(kernel))
    if ((isa<LoadOp, GatherOp, tirx::LoadOp>(op) && isOrdered(op)) ||
        (isa<ScatterOp>(op) && op->getNumResults() != 0))
      return refuse("the kernel reads a tensor that it writes");

  StringRef obstacle;
  Plan best{0};
  bool bestIsEven = false;
  for (unsigned dimension = 0; dimension < loop.getExtents().size();
       ++dimension) {
    if (matchPattern(loop.getExtents()[dimension], m_One()))
      continue;
    Plan next = plan(kernel, loop, dimension, obstacle);
    // An odd count wastes a tile at its end.
    bool isEven = getIntegerFacts(loop.getExtents()[dimension]).isMultipleOf(2);
    if (next.savedBytes != 0 && std::pair(next.savedBytes, isEven) >
                                    std::pair(best.savedBytes, bestIsEven)) {
      best = std::move(next);
      bestIsEven = isEven;
    }
  }
  if (best.savedBytes == 0)
    return refuse(obstacle.empty()
                      ? "neighbouring tiles have no TMA load in common"
                      : obstacle);
  apply(kernel, best);
  decide(loop, "cluster",
         "two CTAs take neighbours along dimension " + Twine(best.dimension));
  return best.dimension;
}

} // namespace tirx::tile
