//===- Barrier.cpp - Named barriers and the cluster barrier ---------------===//

#include "Isa/InstructionSet.h"
#include "Machine/Cluster.h"

namespace tirx::sim {
namespace {

/// The `a{, b}` of a named barrier.
struct BarrierOperands {
  BarrierOperands(Form &form, size_t following)
      : barrier(form.source("u32")), isCounted(form.operandsLeft() > following),
        threads(isCounted ? form.source("u32") : form.constant(0)) {}

  unsigned readBarrier(Warp &warp, LaneMask lanes) const {
    uint64_t number = warp.getUniform(barrier, lanes, "the barrier's number");
    if (number >= Cta::namedBarrierCount)
      fail(FindingKind::BarrierMisuse,
           {"uses named barrier ", number, ", but there are only ",
            Cta::namedBarrierCount});
    return number;
  }

  void arrive(Warp &warp, LaneMask lanes, bool waits) const {
    uint32_t count = warp.getUniform(threads, lanes, "the thread count");
    if (count % warpSize || (!count && !waits))
      fail(FindingKind::BarrierMisuse,
           {"has a thread count of ", count,
            ", which is not a positive multiple of ", warpSize});
    warp.cta.arrive(warp, lanes, readBarrier(warp, lanes), count, waits);
  }

  Reg barrier;
  bool isCounted;
  Reg threads;
};

void decodeBarrierReduction(Form &form) {
  unsigned op = form.require("popc and or");
  Reg d = form.result(form.type(op ? "pred" : "u32"));
  BarrierOperands operands(form, 1);
  Reg vote = form.source("pred");
  form.emit([=](Warp &warp, LaneMask lanes) {
    NamedBarrier &state =
        warp.cta.namedBarriers[operands.readBarrier(warp, lanes)];
    state.trueVotes += std::popcount(warp.getPredicate(vote) & lanes);
    state.votes += std::popcount(lanes);
    state.tallies.emplace_back([=, &warp](uint32_t trueVotes, uint32_t votes) {
      if (op)
        return warp.setPredicate(
            d, (op == 1 ? trueVotes == votes : trueVotes > 0) ? allLanes : 0,
            lanes);
      for (unsigned lane : EachBit{lanes})
        warp.set(d, lane, trueVotes);
    });
    operands.arrive(warp, lanes, /*waits=*/true);
  });
}

void decodeNamedBarrier(Form &form) {
  form.ignore("cta aligned");
  unsigned action = form.require("sync arrive red");
  if (action == 2)
    return decodeBarrierReduction(form);
  form.emit([operands = BarrierOperands(form, 0),
             waits = !action](Warp &warp, LaneMask lanes) {
    operands.arrive(warp, lanes, waits);
  });
}

void decodeClusterArrive(Form &form) {
  form.ignore("aligned");
  Ordering ordering =
      form.ordering({.releases = true, .scope = Scope::Cluster});
  form.emit([=](Warp &warp, LaneMask lanes) {
    if (warp.checker)
      warp.checker->arriveAtClusterBarrier(warp, ordering);
    warp.cluster.arriveAtClusterBarrier(warp, lanes);
  });
}

void decodeClusterWait(Form &form) {
  form.ignore("aligned acquire");
  form.emit([](Warp &warp, LaneMask lanes) {
    // A lane that has not arrived holds up the barrier that it waits for.
    for (unsigned lane : EachBit{lanes})
      if (!(warp.inClusterBarrier >> lane & 1) ||
          warp.clusterBarrierPhase[lane] ==
              warp.cluster.getClusterBarrierPhase())
        return warp.sleep(lanes, {Wait::Kind::ClusterBarrier}, Resume::Retry);
    warp.inClusterBarrier &= ~lanes;
    if (warp.checker)
      warp.checker->passClusterBarrier(warp);
  });
}

} // namespace

void addBarrierInstructions(InstructionSet &set) {
  set.add("bar barrier", decodeNamedBarrier);
  set.add("barrier.cluster.arrive", decodeClusterArrive);
  set.add("barrier.cluster.wait", decodeClusterWait);
}

} // namespace tirx::sim
