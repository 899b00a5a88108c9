//===- Prefetch.cpp - Pipelining without a warp for the loader ------------===//
//
// When iteration i ends, the slots of all earlier ones have been released. So a
// ring of depth d then has room for the load of iteration i + d - 1.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Prefetch.h"

#include "Analysis/Dataflow.h"
#include "Analysis/LoopSlice.h"
#include "Hardware/Machine.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Dialect/Builder.h"

using namespace mlir;

namespace tirx::tile {

static void prefetch(scf::ForOp loop, ArrayRef<Operation *> slice,
                     int64_t distance) {
  auto loadAhead = [&](Builder &builder, Value from, Value trips) {
    Value ahead = builder.mul(loop.getStep(), trips);
    // Compared as a difference, which cannot overflow.
    Value exists = builder.compare(Builder::Predicate::slt, ahead,
                                   builder.sub(loop.getUpperBound(), from));
    builder.when(exists, [&] {
      IRMapping mapping;
      mapping.map(loop.getInductionVar(), builder.add(from, ahead));
      for (Operation *op : slice)
        builder.clone(*op, mapping);
    });
  };
  Builder before(loop);
  Value count = before.constant(loop.getStep().getType(), distance);
  before.repeat(count, [&](Value trips) {
    loadAhead(before, loop.getLowerBound(), trips);
  });
  // Loads for the very next iteration cannot wait for this one to end.
  bool goesFirst =
      distance == 1 && Machine::around(loop).products.isSynchronous;
  Builder inside(goesFirst ? &loop.getBody()->front()
                           : &loop.getBody()->back());
  loadAhead(inside, loop.getInductionVar(), count);
  slice.back()->erase();
}

void prefetchLoads(KernelOp kernel) {
  auto canMove = [](Operation *op) {
    return !contains<OnOp, GetOp, SetOp>(op);
  };
  for (AcquireOp acquire : collect<AcquireOp>(kernel)) {
    auto channel = acquire.getChannel().getDefiningOp<ChannelOp>();
    scf::ForOp loop = getPipelinedLoop(acquire);
    auto fill = cast<OnOp>(acquire->getParentOp());
    if (!loop || channel.getProducer() > Actor::Copier ||
        channel.getDepth() == 1)
      continue;
    auto slice = fill->getParentOp() == loop
                     ? findLoopSlice(loop, fill, canMove)
                     : std::nullopt;
    if (slice)
      prefetch(loop, *slice, channel.getDepth() - 1);
    else
      decline(acquire, "pipeline",
              "without warp specialization this load cannot run ahead: it is "
              "conditional, or its address is carried by the loop");
  }
}

} // namespace tirx::tile
