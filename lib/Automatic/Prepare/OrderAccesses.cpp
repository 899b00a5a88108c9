//===- OrderAccesses.cpp - Which accesses keep their order ----------------===//
//
// Within a tile, two accesses that may overlap, of which one writes, are marked
// `tile.ordered`. The compute warps make those themselves, each after a
// barrier. Any other load may run ahead, and any other store behind.
//
//   store(Y[row], y)
//   z = load(Y[row])    ordered, as is the store
//   w = load(W[row])    free to run ahead
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "Analysis/Overlap.h"

#include "tirx/Automatic/Passes.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_ORDERACCESSES
#include "tirx/Automatic/Passes.h.inc"

static std::string describeTensor(AccessSite site) {
  return site.tensor ? ("`" + site.tensor.getName() + "`").str() : "a tensor";
}

/// Refuses a read whose order with `write` no schedule could keep.
static LogicalResult checkRead(const AccessSite &read, const AccessSite &write,
                               bool overlaps) {
  Operation *op = read.op;
  auto fail = [&](const Twine &message) {
    InFlightDiagnostic error = emitError(op->getLoc(), message);
    error.attachNote(write.op->getLoc()) << "this may write it";
    return LogicalResult(error);
  };
  if (!op->getParentOfType<LoopOp>() && write.op->getParentOfType<LoopOp>())
    return fail("every CTA would read " + describeTensor(read) +
                " here, outside the `T.tiles` loop, while others may be "
                "writing it inside");
  if (!overlaps)
    return success();
  if (op->getParentOfType<MapOp>() || op->getParentOfType<ReduceOp>() ||
      op->getParentOfType<ScanOp>())
    return fail("a function of elements cannot read " + describeTensor(read) +
                ", which the kernel writes");
  if (isMemoryEffectFree(op))
    return fail("a `pure` instruction cannot read " + describeTensor(read) +
                ", which the kernel writes; index the buffer");
  return success();
}

/// An atomic whose old values are not used need not wait for them.
static void dropUnusedResults(KernelOp kernel) {
  for (ScatterOp op : collect<ScatterOp>(kernel)) {
    if (!op.getOld() || !op.getOld().use_empty())
      continue;
    OpBuilder builder(op);
    ScatterOp::create(builder, op.getLoc(), TypeRange(), op->getOperands(),
                      op.getProperties());
    op.erase();
  }
}

static LogicalResult orderAccesses(KernelOp kernel) {
  dropUnusedResults(kernel);
  SmallVector<AccessSite, 0> sites = collectAccesses(kernel);
  for (const AccessSite &site : sites)
    if (!site.tensor && !isa<InlinePtxOp>(site.op))
      return emitError(site.op->getLoc())
             << "in a kernel with tiles, a buffer must be a view of one "
                "parameter that is known at compile time";
  for (const AccessSite &write : sites) {
    if (!write.writes)
      continue;
    for (const AccessSite &other : sites) {
      if (!write.mayShareTensor(other) ||
          (!write.commutingUpdate.empty() &&
           write.commutingUpdate == other.commutingUpdate))
        continue;
      bool overlaps = mayOverlapInOneIteration(write, other) ||
                      mayOverlapAcrossIterations(write, other);
      if (!other.writes && failed(checkRead(other, write, overlaps)))
        return failure();
      if (overlaps) {
        setOrdered(write.op);
        setOrdered(other.op);
      }
    }
  }
  return success();
}

namespace {
struct OrderAccessesPass : impl::OrderAccessesBase<OrderAccessesPass> {
  void runOnOperation() override {
    if (isAutomatic(getOperation()) && failed(orderAccesses(getOperation())))
      signalPassFailure();
  }
};
} // namespace

} // namespace tirx::tile
