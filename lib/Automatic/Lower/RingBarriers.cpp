//===- RingBarriers.cpp - An mbarrier for each slot of a ring -------------===//

#include "Lower/RingBarriers.h"

using namespace mlir;

namespace tirx::tile {

Cursor Cursor::declare(TileBuilder &builder, int64_t depth, bool produces) {
  auto variable = [&](int64_t initial) {
    return builder.variable(builder.i32(initial));
  };
  return {variable(depth - 1), variable(0), variable(!produces)};
}

Value Cursor::advance(TileBuilder &builder, int64_t depth) const {
  Value current = getSlot(builder);
  Value next = builder.add(current, 1);
  Value wraps = depth == 1
                    ? builder.boolean(true)
                    : builder.compare(Builder::Predicate::eq, next, depth);
  SetOp::create(builder, previous, current);
  SetOp::create(builder, slot, builder.select(wraps, builder.i32(0), next));
  Value flipped = arith::XOrIOp::create(
      builder, builder.get(parity),
      builder.createOrFold<arith::ExtUIOp>(builder.getI32Type(), wraps));
  SetOp::create(builder, parity, flipped);
  return flipped;
}

Value getBarrier(TileBuilder &builder, Value barriers, Value slot) {
  return AddressOfOp::create(
      builder, getAddressType(builder.getContext(), Space::Shared), barriers,
      slot);
}

Value inCta(TileBuilder &builder, Value barrier, Value rank) {
  return MapSharedRankOp::create(
      builder, getAddressType(builder.getContext(), Space::Cluster), barrier,
      rank);
}

void arrive(TileBuilder &builder, Value barrier, Value bytes) {
  MbarrierArriveOp::create(builder, barrier, /*count=*/nullptr, bytes);
}

void fenceReads(TileBuilder &builder) {
  builder.ptx("fence.release.sync_restrict::shared::cta.cluster;");
}

void arriveInCta(TileBuilder &builder, Value barrier, Value rank) {
  builder.ptx("mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [$0];",
              inCta(builder, barrier, rank));
}

Value declareBarriers(TileBuilder &builder, const Twine &name, int64_t depth) {
  return builder.view(builder.allocate(Space::Shared, 8 * depth, 8), {depth},
                      builder.getI64Type(), Space::Shared,
                      Layout::rowMajor({depth}), name.str());
}

void initializeBarriers(TileBuilder &builder, Value barriers,
                        int64_t arrivals) {
  for (int64_t slot = 0; slot < getBufferType(barriers).getShape()[0]; ++slot)
    MbarrierInitOp::create(builder,
                           getBarrier(builder, barriers, builder.i32(slot)),
                           builder.i32(arrivals));
}

} // namespace tirx::tile
