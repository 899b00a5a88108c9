//===- TaskQueue.cpp - The channel of cluster launch control --------------===//

#include "Lower/TaskQueue.h"

#include "tirx/Dialect/ActiveThreads.h"

using namespace mlir;

namespace tirx::tile {

static constexpr int64_t depth = 2;
static constexpr int64_t replyBytes = 16;

TaskQueue::TaskQueue(TileBuilder &builder)
    : clusterSize(builder.getKernel().getClusterSize()),
      replies(builder.allocate(Space::Shared, depth * replyBytes, replyBytes)),
      full(declareBarriers(builder, "tasks_full", depth)),
      empty(declareBarriers(builder, "tasks_empty", depth)),
      head(Cursor::declare(builder, depth, /*produces=*/true)),
      tail(Cursor::declare(builder, depth, /*produces=*/false)) {}

void TaskQueue::initialize(TileBuilder &builder) {
  int64_t readers = 0;
  builder.getKernel().walk([&](NextTaskOp next) {
    readers += getActiveThreads(next).count() *
               (next.getFirstCtaOnly() ? 1 : clusterSize);
  });
  initializeBarriers(builder, full, 1);
  initializeBarriers(builder, empty, readers);
}

Value TaskQueue::getReply(TileBuilder &builder, const Cursor &cursor) {
  return builder.advance(replies,
                         builder.mul(cursor.getSlot(builder), replyBytes));
}

void TaskQueue::lower(TileBuilder &builder, RequestTaskOp) {
  Value leads = builder.compare(Builder::Predicate::eq,
                                builder.id(IdKind::ClusterRank), 0);
  builder.when(leads, [&] {
    Value parity = head.advance(builder, depth);
    MbarrierWaitOp::create(builder,
                           getBarrier(builder, empty, head.getSlot(builder)),
                           parity, /*cluster_scope=*/true);
    Value barrier = getBarrier(builder, full, head.getSlot(builder));
    for (int64_t rank = 0; rank < clusterSize; ++rank)
      builder.ptx("mbarrier.arrive.expect_tx.relaxed.cluster.shared::cluster."
                  "b64 _, [$0], $1;",
                  {inCta(builder, barrier, builder.i32(rank)),
                   builder.i32(replyBytes)});
    builder.ptx("clusterlaunchcontrol.try_cancel.async.shared::cta"
                ".mbarrier::complete_tx::bytes.multicast::cluster::all.b128 "
                "[$0], [$1];",
                {getReply(builder, head), barrier});
  });
}

void TaskQueue::lower(TileBuilder &builder, NextTaskOp next) {
  Value parity = tail.advance(builder, depth);
  MbarrierWaitOp::create(builder,
                         getBarrier(builder, full, tail.getSlot(builder)),
                         parity, /*cluster_scope=*/true);
  next->replaceAllUsesWith(builder.ptx(
      "{ .reg .b128 reply; .reg .pred granted; ld.shared.b128 reply, [$1]; "
      "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 granted, reply; "
      "mov.u32 $0, -1; "
      "@granted clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 "
      "$0, reply; }",
      getReply(builder, tail), builder.getI32Type()));
  FenceOp::create(builder, FenceKind::ProxyAsyncShared);
  fenceReads(builder);
  arriveInCta(builder, getBarrier(builder, empty, tail.getSlot(builder)),
              builder.i32(0));
}

} // namespace tirx::tile
