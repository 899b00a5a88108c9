//===- Fence.cpp - Fences between threads and between proxies -------------===//

#include "Check/Checker.h"
#include "Isa/InstructionSet.h"
#include "Machine/Warp.h"

namespace tirx::sim {
namespace {

void decodeFence(Form &form) {
  form.ignore(
      "sc gl sync_restrict::shared::cta sync_restrict::shared::cluster");
  Ordering ordering = form.ordering({.acquires = true, .releases = true});
  form.emit([=](Warp &warp, LaneMask) {
    if (warp.checker)
      warp.checker->fence(warp, ordering);
  });
}

void decodeBarrierInitFence(Form &form) {
  form.ordering({});
  form.emit([](Warp &warp, LaneMask) {
    if (warp.checker)
      warp.checker->fence(warp, Fence::BarrierInit);
  });
}

void decodeAsyncProxyFence(Form &form) {
  form.ignore("sync_restrict::shared::cta sync_restrict::shared::cluster");
  form.ordering({});
  Space space = form.space();
  form.emit([=](Warp &warp, LaneMask) {
    if (warp.checker && space != Space::Global)
      warp.checker->fence(warp, Fence::SharedProxy);
    if (warp.checker && (space == Space::Global || space == Space::Generic))
      warp.checker->fence(warp, Fence::GlobalProxy);
  });
}

/// Nothing here caches a tensor map, or gives memory a second address.
void decodeIdleProxyFence(Form &form) {
  if (form.ordering({}).acquires) {
    form.address(Space::Generic);
    form.immediate();
  }
  form.emitNothing();
}

} // namespace

void addFenceInstructions(InstructionSet &set) {
  set.add("fence membar", decodeFence);
  set.add("fence.mbarrier_init", decodeBarrierInitFence);
  set.add("fence.proxy.async fence.proxy.async::generic",
          decodeAsyncProxyFence);
  set.add("fence.proxy.tensormap::generic fence.proxy.alias",
          decodeIdleProxyFence);
}

} // namespace tirx::sim
