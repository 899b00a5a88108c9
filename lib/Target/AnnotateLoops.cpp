//===- AnnotateLoops.cpp - Telling LLVM which loops to unroll -------------===//
//
// A local array lives in registers only if all its indices are constants. One
// walk, from the innermost loops out, counts the ops that each loop will
// become, and marks it for LLVM:
//
//   for i in range(8):  x[i] = ...         unrolled fully
//   for k in range(64):  wait; start MMA   four trips at a time
//
//===----------------------------------------------------------------------===//

#include "tirx/Dialect/ExpandLoop.h"
#include "tirx/Target/Passes.h"

namespace tirx {
#define GEN_PASS_DEF_ANNOTATELOOPS
#include "tirx/Target/Passes.h.inc"
} // namespace tirx

using namespace mlir;
using namespace tirx;

/// A thread's registers hold no array with more elements.
static constexpr int64_t maxImplicitTrips = 512;
/// The number of ops that a loop may grow to without being asked.
static constexpr int64_t maxImplicitSize = 16384;

/// LLVM takes time in the size of the kernel for each loop that it unrolls, so
/// past this many they are expanded here.
static constexpr size_t maxLoopsForLlvm = 100;

/// The trips of a ring loop that become one, and the most ops that it may have.
static constexpr int64_t ringTrips = 4;
static constexpr int64_t maxRingSize = 250;

static bool isLocal(Value pointer) {
  while (auto step = pointer.getDefiningOp<LLVM::GEPOp>())
    pointer = step.getBase();
  return pointer.getDefiningOp<AllocOp>();
}

/// Whether a value computed from the loop's counter indexes a local array.
static bool indexesLocalArray(scf::ForOp loop) {
  SetVector<Value> derived;
  derived.insert(loop.getInductionVar());
  for (size_t next = 0; next < derived.size(); ++next) {
    for (Operation *user : derived[next].getUsers()) {
      if (auto step = dyn_cast<LLVM::GEPOp>(user); step && isLocal(step))
        return true;
      if (user->getNumRegions() == 0 && isMemoryEffectFree(user))
        derived.insert_range(user->getResults());
    }
  }
  return false;
}

static std::optional<int64_t> getShortTripCount(scf::ForOp loop) {
  std::optional<APInt> trips = loop.getStaticTripCount();
  if (!trips || trips->ugt(maxImplicitTrips))
    return std::nullopt;
  return trips->getZExtValue();
}

/// Whether the loop only passes the slots of a ring to asynchronous units. It
/// is then mostly slot and phase arithmetic, which unrolling folds.
static bool isRingLoop(scf::ForOp loop) {
  std::optional<APInt> trips = loop.getStaticTripCount();
  if (!trips || trips->urem(ringTrips) != 0)
    return false;
  bool waits = false;
  WalkResult walked = loop.getBody()->walk([&](Operation *op) {
    waits |= isa<MbarrierWaitOp>(op);
    return isa<LoopLikeOpInterface, WgmmaCommitOp, TmemWaitOp>(op)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return waits && !walked.wasInterrupted();
}

/// A `count` of 0 stands for all trips.
static void annotate(scf::ForOp loop, int64_t count) {
  OpBuilder builder(loop);
  auto flag = [&](bool set) {
    return set ? builder.getBoolAttr(true) : nullptr;
  };
  auto unroll = LLVM::LoopUnrollAttr::get(
      builder.getContext(), /*disable=*/flag(count == 1),
      count > 1 ? builder.getI32IntegerAttr(count) : nullptr, {},
      /*full=*/flag(count == 0), {}, {}, {});
  loop->removeAttr(TirxDialect::unrollAttrName);
  loop->setAttr("loop_annotation",
                LLVM::LoopAnnotationAttr::get(builder.getContext(), {}, {}, {},
                                              unroll, {}, {}, {}, {}, {}, {},
                                              {}, {}, {}, {}, {}));
}

using Expansions = SmallVector<std::pair<scf::ForOp, int64_t>>;

/// Returns the number of ops that `op` will have become. Lists the loops to
/// unroll fully, inner ones first, with their trips.
static int64_t annotateLoopsIn(Operation *op, Expansions &expansions) {
  int64_t size = 1;
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      size += annotateLoopsIn(&nested, expansions);
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop)
    return size;
  if (auto count =
          loop->getAttrOfType<IntegerAttr>(TirxDialect::unrollAttrName)) {
    annotate(loop, count.getInt());
    return size;
  }
  if (size <= maxRingSize && isRingLoop(loop) && !indexesLocalArray(loop)) {
    annotate(loop, ringTrips);
    return ringTrips * size;
  }
  std::optional<int64_t> trips = getShortTripCount(loop);
  if (!trips || *trips * size > maxImplicitSize || !indexesLocalArray(loop))
    return size;
  annotate(loop, /*count=*/0);
  if (hasConstantBounds(loop))
    expansions.emplace_back(loop, *trips);
  return *trips * size;
}

namespace {
struct AnnotateLoopsPass : tirx::impl::AnnotateLoopsBase<AnnotateLoopsPass> {
  void runOnOperation() override {
    Expansions expansions;
    annotateLoopsIn(getOperation(), expansions);
    if (expansions.size() > maxLoopsForLlvm)
      for (auto [loop, trips] : expansions)
        expandLoop(loop, trips);
  }
};
} // namespace
