//===- Order.cpp - The commit, waits and fences of tcgen05 ----------------===//

#include "Units/Tcgen05/Tmem.h"
#include "Units/Units.h"

namespace tirx::sim {

/// Triton names no state space and yet gives a shared address. That works since
/// the hardware looks only at the low half of a generic one.
static uint64_t findBarrier(Warp &warp, Address address, unsigned lane) {
  if (warp.genericAddress(address, lane) <= UINT32_MAX)
    address.space = Space::SharedCluster;
  return clusterAddressOf(warp, address, lane);
}

static void decodeCommit(Form &form) {
  unsigned group = takeCtaGroup(form);
  form.require("mbarrier::arrive::one");
  form.type("b64");
  Address barrier = form.address(
      form.has("shared::cluster") ? Space::SharedCluster : Space::Generic);
  std::optional<Reg> mask;
  if (form.has("multicast::cluster"))
    mask = form.source("b16");
  form.emit([=](Warp &warp, LaneMask lanes) {
    Cluster &cluster = warp.cluster;
    findCtaGroup(warp, group);
    for (unsigned lane : EachBit{lanes}) {
      uint64_t address = findBarrier(warp, barrier, lane);
      if (!mask)
        cluster.find(address, sizeof(uint64_t), /*writing=*/true);
      uint32_t ranks =
          mask ? readCtaMask(warp, *mask, lane) : 1U << rankOf(address);
      warp.issue(Engine::TensorCore, 1U << lane,
                 [=, &cluster](const Ticket &ticket) {
                   for (unsigned rank : EachBit{ranks})
                     cluster.arriveLater(ticket, withRank(address, rank));
                 });
    }
  });
}

template <Engine Awaited> static void decodeWait(Form &form) {
  requireTcgen05(form);
  form.wholeWarp();
  form.emit([](Warp &warp, LaneMask lanes) {
    requireWholeWarp(lanes);
    warp.waitForAll(Awaited);
  });
}

template <Fence Kind> static void decodeFence(Form &form) {
  requireTcgen05(form);
  form.emit([](Warp &warp, LaneMask) {
    if (warp.checker)
      warp.checker->fence(warp, Kind);
  });
}

void addTmemOrderInstructions(InstructionSet &set) {
  set.add("tcgen05.commit", decodeCommit);
  set.add("tcgen05.wait::ld", decodeWait<Engine::TmemLoad>);
  set.add("tcgen05.wait::st", decodeWait<Engine::TmemStore>);
  set.add("tcgen05.fence::before_thread_sync",
          decodeFence<Fence::BeforeThreadSync>);
  set.add("tcgen05.fence::after_thread_sync",
          decodeFence<Fence::AfterThreadSync>);
}

} // namespace tirx::sim
