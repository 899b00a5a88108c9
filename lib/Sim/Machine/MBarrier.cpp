//===- MBarrier.cpp - The state machine of an mbarrier --------------------===//

#include "Check/Checker.h"
#include "Machine/Cluster.h"

namespace tirx::sim {

MBarrier &Cluster::findMBarrier(uint64_t address, bool mustExist) {
  if (!isIn(Window::Shared, address))
    fail(FindingKind::BarrierMisuse,
         {"uses ", describe(address),
          " as an mbarrier, but it is not in shared memory"});
  find(address, sizeof(uint64_t), /*writing=*/true);
  requireAlignment(address, sizeof(uint64_t));
  MBarrier &barrier = ctas[rankOf(address)].mbarriers[sharedOffsetOf(address)];
  barrier.address = address;
  if (mustExist && !barrier.isValid)
    fail(FindingKind::BarrierMisuse,
         {"uses the mbarrier in ", describe(address),
          ", which is not initialized"});
  return barrier;
}

/// Says why a phase has no room for more arrivals.
static std::string describeExcess(const MBarrier &barrier) {
  std::string all = counted(barrier.expected, "arrival");
  if (barrier.pending || barrier.transactions <= 0)
    return concat({" has already had ", barrier.expected - barrier.pending,
                   " of its ", all});
  constexpr const char *causes =
      "; either the count is too small, or a wait is missing or passes too "
      "early";
  return concat({" has already had its ", all, " and still waits for ",
                 counted(barrier.transactions, "byte"), causes});
}

void Cluster::update(MBarrier &barrier, int64_t arrivals, int64_t bytes) {
  constexpr int64_t maxBytes = (1 << 20) - 1;
  if (arrivals > barrier.pending)
    fail(FindingKind::BarrierMisuse,
         {"makes ", counted(arrivals, "arrival"), " on ",
          describe(barrier.address), ", but phase ", barrier.phase,
          describeExcess(barrier)});
  barrier.pending -= int32_t(arrivals);
  barrier.transactions += bytes;
  if (std::abs(barrier.transactions) > maxBytes)
    fail(FindingKind::BarrierMisuse,
         {"takes the byte count of ", describe(barrier.address), " to ",
          barrier.transactions, ", but it holds at most ", maxBytes});
  noteProgress();
  if (barrier.pending || barrier.transactions)
    return;

  if (checker)
    checker->completePhase(barrier);
  ++barrier.phase;
  barrier.pending = barrier.expected;
  Cta &cta = ctas[rankOf(barrier.address)];
  cta.wake({Wait::Kind::MBarrier, uint32_t(barrier.address)});
  cta.wake({Wait::Kind::MBarrierPoll, uint32_t(barrier.address)});
}

void Cluster::arriveLater(const Ticket &ticket, uint64_t address) {
  MBarrier &barrier = findMBarrier(address);
  if (checker)
    checker->arrive(*ticket, barrier);
  update(barrier, 1, 0);
}

void Cluster::completeTransaction(const Ticket &ticket, uint64_t address,
                                  std::span<const Extent> written,
                                  int64_t bytes, AccessKind kind) {
  MBarrier &barrier = findMBarrier(address);
  if (checker) {
    checker->access(*ticket, barrier, kind, written);
    checker->arrive(*ticket, barrier);
  }
  update(barrier, 0, -bytes);
}

} // namespace tirx::sim
