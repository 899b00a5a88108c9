//===- Cta.cpp - A block of warps and what they share ---------------------===//

#include "Machine/Cta.h"

#include "Check/Checker.h"
#include "Machine/Cluster.h"

namespace tirx::sim {

bool TensorMemory::isAllocated(unsigned firstColumn, unsigned columns) const {
  unsigned covered = 0;
  for (const TmemAllocation &allocation : allocations) {
    unsigned begin = std::max(firstColumn, allocation.firstColumn);
    unsigned end = std::min(firstColumn + columns,
                            allocation.firstColumn + allocation.columns);
    covered += std::max(begin, end) - begin;
  }
  return covered == columns;
}

Cta::Cta(Cluster &cluster, unsigned rank, manifest::Dim3 id)
    : cluster(cluster), rank(rank), id(id),
      shared(cluster.grid.program.dynamicSharedAddress +
                 cluster.grid.plan.sharedBytes,
             poisonByte) {}

Cta &Cta::getPeer() const {
  if ((rank ^ 1) >= cluster.ctas.size())
    fail(FindingKind::IllegalInstruction,
         {"uses `.cta_group::2`, but its CTA has no peer in the cluster"});
  return cluster.ctas[rank ^ 1];
}

void Cta::wake(Wait wait) {
  for (Warp *warp : warps)
    warp->wake(wait);
}

void Cta::arrive(Warp &warp, LaneMask lanes, unsigned barrier, uint32_t threads,
                 bool waits) {
  NamedBarrier &state = namedBarriers[barrier];
  int64_t everyone = int64_t(warps.size()) * warpSize;
  auto count = [&](uint32_t given) { return given ? given : everyone; };
  if (state.arrived && count(state.expected) != count(threads))
    fail(FindingKind::BarrierMisuse,
         {"expects ", count(threads), " threads at named barrier ", barrier,
          ", but warp ", firstLane(state.arrived), " is there and expects ",
          count(state.expected)});
  if (state.arrived >> warp.index & 1) {
    // The ISA warns against this, and so it fails a check. Yet kernels rely on
    // a warp that arrives and then waits being counted twice.
    if (warp.checker || !waits || !threads || lanes != warp.getLiveLanes())
      fail(FindingKind::BarrierMisuse, {"arrives at named barrier ", barrier,
                                        " again before that has completed"});
    state.repeated |= 1U << warp.index;
  }
  state.expected = threads;
  state.lanes[warp.index] |= lanes;
  if (waits) {
    state.waiting |= 1U << warp.index;
    warp.sleep(lanes, {Wait::Kind::NamedBarrier, barrier}, Resume::Continue);
  }
  settle(warp, barrier);
}

int64_t Cta::countMissing(unsigned barrier) const {
  const NamedBarrier &state = namedBarriers[barrier];
  if (!state.expected)
    return int64_t(std::popcount(liveWarps & ~state.arrived)) * warpSize;
  int64_t count = std::popcount(state.arrived) + std::popcount(state.repeated);
  return state.expected - count * warpSize;
}

/// A warp counts as 32 threads, once all its live lanes have come.
void Cta::settle(Warp &warp, unsigned barrier) {
  NamedBarrier &state = namedBarriers[barrier];
  LaneMask &lanes = state.lanes[warp.index];
  if (lanes && !(warp.getLiveLanes() & ~lanes)) {
    lanes = 0;
    state.arrived |= 1U << warp.index;
    if (warp.checker)
      warp.checker->arriveAtNamedBarrier(warp, barrier);
  }
  if (!state.arrived || countMissing(barrier) > 0)
    return;

  uint32_t released = state.waiting & state.arrived;
  if (warp.checker)
    warp.checker->completeNamedBarrier(*this, barrier, released);
  for (const auto &tally : state.tallies)
    tally(state.trueVotes, state.votes);
  for (unsigned index : EachBit{released})
    warps[index]->wake({Wait::Kind::NamedBarrier, barrier});
  state.tallies.clear();
  state.waiting &= ~released;
  state.arrived = state.repeated = state.trueVotes = state.votes = 0;
}

void Cta::noteExit(Warp &warp) {
  if (!warp.getLiveLanes())
    liveWarps &= ~(1U << warp.index);
  for (unsigned barrier = 0; barrier < namedBarrierCount; ++barrier)
    settle(warp, barrier);
}

void Cta::requireTmem(const TmemBlock &block) const {
  if (block.firstColumn + block.columns > tmemColumns ||
      block.firstLane + block.lanes > tmemLanes)
    fail(FindingKind::OutOfBounds,
         {"touches tensor memory up to lane ",
          block.firstLane + block.lanes - 1, " and column ",
          block.firstColumn + block.columns - 1, ", but there are ", tmemLanes,
          " lanes and ", tmemColumns, " columns"});
  if (tmem.cells.empty())
    fail(FindingKind::TmemMisuse, {"touches the tensor memory of ", describe(),
                                   ", which has allocated none"});
}

std::string Cta::describe() const { return cluster.grid.describeCta(id); }

static std::string describeElement(const manifest::SharedRange &range,
                                   int64_t offset) {
  if (range.size <= range.elementBytes)
    return concat({"`", range.name, "`"});
  if (range.isBarrier)
    return concat({"`", range.name, "[", offset / 8, "]`"});
  return concat({"`", range.name, "` at byte ", offset});
}

std::string Cta::describeShared(uint32_t offset) const {
  const Program &program = cluster.grid.program;
  for (const SharedVariable &variable : program.sharedVariables)
    if (offset - variable.address < variable.bytes)
      return concat(
          {"`", variable.name, "` at byte ", offset - variable.address});

  // Buffers may alias, so all of them are named.
  int64_t dynamic = int64_t(offset) - program.dynamicSharedAddress;
  std::string names;
  for (const manifest::SharedRange &range : cluster.grid.debug.shared)
    if (dynamic >= range.offset && dynamic - range.offset < range.size)
      names += (names.empty() ? "" : " or ") +
               describeElement(range, dynamic - range.offset);
  return names.empty() ? concat({"dynamic shared memory at byte ", dynamic})
                       : names;
}

std::string Cta::describeTmem(unsigned column) const {
  std::string names;
  // The table counts from the start of the kernel's allocation.
  int64_t own = column;
  if (!tmem.allocations.empty())
    own -= tmem.allocations[0].firstColumn;
  for (const manifest::TmemRange &range : cluster.grid.debug.tmem)
    if (own >= range.firstColumn && own - range.firstColumn < range.columns)
      names += concat({names.empty() ? " (`" : " or `", range.name, "`"});
  return concat(
      {"tensor memory column ", column, names, names.empty() ? "" : ")"});
}

} // namespace tirx::sim
