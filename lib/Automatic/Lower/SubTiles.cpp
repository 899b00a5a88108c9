//===- SubTiles.cpp - The issuer's work, one sub-tile at a time -----------===//
//
// Each step of the issuer is emitted for both sub-tiles. Within a run of steps
// that no work of the compute warps interrupts, those of the first then go
// first:
//
//   wait p0, p1;  o0, o1 += p v;  s0, s1 = q k;  commit s0, s1
//
// becomes
//
//   wait p0;  o0 += p0 v;  s0 = q0 k;  commit s0
//   wait p1;  o1 += p1 v;  s1 = q1 k;  commit s1
//
// So neither warpgroup waits for the other's operand, and they fall out of step
// by the time of a run. A tile that both read is awaited for the first and
// released for the second. The new order is still one that a single agent could
// run, as a run ends before it takes a second slot of any ring.
//
//===----------------------------------------------------------------------===//

#include "Lower/SubTiles.h"

#include "Analysis/Dataflow.h"

using namespace mlir;

namespace tirx::tile {

OnOp SubTiles::on(TileBuilder &builder, int64_t part,
                  function_ref<void()> body) {
  OnOp work = builder.on(Actor::Issuer, body);
  if (part != 0)
    forSecond.insert(work);
  return work;
}

/// Whether the second sub-tile's work on `channels` may move past `op`.
static bool mayPass(Operation *op, const DenseSet<Value> &channels) {
  auto work = dyn_cast<OnOp>(op);
  if (!work)
    return op->getNumRegions() == 0 && op->getNextNode();
  return work.getActor() != Actor::Compute &&
         llvm::none_of(work.getOps(), [&](Operation &step) {
           return isa<AcquireOp, WaitOp>(step) &&
                  channels.contains(step.getOperand(0));
         });
}

void SubTiles::separate() {
  SmallVector<Operation *> waiting;
  DenseSet<Value> channels;
  for (Operation *op : collect<Operation *>(kernel)) {
    if (!waiting.empty() && op->getBlock() != waiting.front()->getBlock())
      continue;
    if (forSecond.contains(op)) {
      waiting.push_back(op);
      op->walk([&](Operation *step) {
        if (isa<AcquireOp, CommitOp, WaitOp, ReleaseOp, SlotOp>(step))
          channels.insert(step->getOperand(0));
      });
    } else if (!mayPass(op, channels)) {
      for (Operation *work : std::exchange(waiting, {}))
        work->moveBefore(op);
      channels.clear();
    }
  }
}

} // namespace tirx::tile
