//===- MBarriers.cpp - The order that mbarriers give, and their misuse ----===//

#include "Check/ClusterChecker.h"

#include <algorithm>

namespace tirx::sim {

void ClusterChecker::initialize(const Warp &warp, const MBarrier &barrier) {
  BarrierState &state = stateOf(barrier);
  state = {.initialization = recordOf(warp),
           .agent = state.agent,
           .phase = state.phase + 1};
  ctas[rankOf(barrier.address)]
      .shared[sharedOffsetOf(barrier.address) / lineSize]
      .barriers |= maskOf(barrier.address, sizeof(uint64_t));
}

void ClusterChecker::checkUse(const Record &user, const Clock &clock,
                              const MBarrier &barrier) {
  const BarrierState &state = stateOf(barrier);
  const Cta &owner = cluster.ctas[rankOf(barrier.address)];
  auto complain = [&](std::string_view problem, const Record *other,
                      std::string_view note) {
    if (isNew(FindingKind::BarrierMisuse, *user.instruction,
              *(other ? other : &user)->instruction))
      report(
          FindingKind::BarrierMisuse, Severity::Error, user,
          {"uses the mbarrier in ", cluster.describe(barrier.address), problem},
          other, {note});
  };
  const Record &init = state.initialization;
  auto follows = [&](View view) {
    return init.warp == user.warp ||
           clock.local.get(init.agent, view) >= init.time;
  };
  if (!follows(View::Reached))
    complain(", which may not be initialized yet", &init,
             "initializes it, and no barrier lies between the two");
  else if (!follows(View::Ordered) &&
           isNew(FindingKind::MissingFence, *init.instruction,
                 *init.instruction))
    report(FindingKind::MissingFence, Severity::Warning, user,
           {"uses the mbarrier in ", cluster.describe(barrier.address),
            ", but only a relaxed barrier has published it"},
           &init, {"initializes it, and no `fence.mbarrier_init` follows"});
  if (state.overwrite)
    complain(", which has been overwritten", &*state.overwrite,
             "writes data there");
  if (owner.hasExited() && &owner != &cluster.warps[user.warp].cta)
    complain(" after that CTA has exited", nullptr, "");
}

void ClusterChecker::use(const Warp &warp, const MBarrier &barrier) {
  checkUse(recordOf(warp), warps[warp.id].clock, barrier);
}

void ClusterChecker::arrive(const Warp &warp, const MBarrier &barrier,
                            Ordering ordering) {
  BarrierState &state = stateOf(barrier);
  // The machine is about to report an arrival too many.
  if (!barrier.pending &&
      warp.getInstruction().getName() == "mbarrier.arrive") {
    blameIdleWait(warp.id, &state);
    for (const auto &[waiter, wait] : state.idleWaits)
      blameIdleWait(waiter, &state);
  }
  bool isFar = rankOf(barrier.address) != warp.cta.rank;
  releaseArrival(warp, state.arrived, ordering,
                 isFar ? Edge::Narrow : Edge::Full);
  if (isFar && ordering.scope != Scope::Cta)
    releaseArrival(warp, state.arrivedFar, ordering, Edge::Full);
  Agent loads = warps[warp.id].agents[size_t(Engine::TmemLoad)];
  if (isFar && ordering.scope == Scope::Cta && loads &&
      warps[warp.id].clock.local.get(loads, View::Reached))
    report(warp, FindingKind::MissingFence,
           {"hands tensor memory back through ",
            cluster.describe(barrier.address),
            " with `.cta` scope; both the arrival and the wait need `.cluster` "
            "scope"},
           Severity::Warning);
}

void ClusterChecker::arrive(const Issue &issue, const MBarrier &barrier) {
  Record record = recordOf(issue);
  checkUse(record, issue.clock, barrier);
  Clock &arrived = stateOf(barrier).arrived;
  arrived.join(issue.clock);
  if (issue.engine != Engine::Transaction)
    arrived.local.follow(record.agent, issue.time);
}

/// A wait tells phases apart only by parity. So the phase after the one that
/// it waits for must not be able to complete without it.
void ClusterChecker::completePhase(const MBarrier &barrier) {
  BarrierState &state = stateOf(barrier);
  auto follows = [&](const Record &wait) {
    return state.arrived.local.get(wait.agent, View::Reached) >= wait.time;
  };
  for (const Record &watcher : state.watchers) {
    if (follows(watcher) || !isNew(FindingKind::BarrierMisuse,
                                   *watcher.instruction, *watcher.instruction))
      continue;
    for (const WarpState &other : warps)
      if (other.repeatedWait && follows(other.repeatedWait->record))
        blameIdleWait(other.repeatedWait->record.agent, /*skipped=*/nullptr);
    report(FindingKind::BarrierMisuse, Severity::Error, watcher,
           {"waits on ", cluster.describe(barrier.address), " for parity ",
            ~barrier.phase & 1, ", but phase ", barrier.phase,
            " can complete before this warp gets here",
            "; it would then miss its phase and may hang"});
  }
  state.watchers.clear();
  if (state.agent)
    state.arrived.local.follow(state.agent, state.phase);
  ++state.phase;
  state.completed = state.arrived;
  state.completedFar = state.arrivedFar;
}

void ClusterChecker::noteWatcher(const Warp &warp, const MBarrier &barrier) {
  BarrierState &state = stateOf(barrier);
  Record record = recordOf(warp);
  record.lanes = activeLanesOf(warp);
  auto known = std::ranges::find(state.watchers, record.agent, &Record::agent);
  bool isKnown = known != state.watchers.end();
  // Lanes may pass apart, and a test may come just before the wait.
  bool isRepeated =
      isKnown && known->lanes & record.lanes && known->time != record.time;
  (isKnown ? *known : state.watchers.emplace_back()) = record;

  IdleWait wait{record, barrier.address, barrier.phase};
  warps[warp.id].repeatedWait = isRepeated ? std::optional(wait) : std::nullopt;
  if (isRepeated || !barrier.phase)
    state.idleWaits[record.agent] = wait;
}

void ClusterChecker::blameIdleWait(Agent warp, const BarrierState *skipped) {
  std::optional<IdleWait> wait = warps[warp].repeatedWait;
  if (skipped && skipped->idleWaits.contains(warp))
    wait = skipped->idleWaits.at(warp);
  if (!wait || !isNew(FindingKind::BarrierMisuse, *wait->record.instruction,
                      *wait->record.instruction, /*variety=*/1))
    return;
  report(FindingKind::BarrierMisuse, Severity::Error, wait->record,
         {"passes at once, as it waits on ", cluster.describe(wait->barrier),
          " for parity ", ~wait->phases & 1,
          wait->phases ? concat({" when it has already seen phase ",
                                 wait->phases - 1, " end"})
                       : " before any phase has ended",
          "; the warp then runs ahead, so check the parity"});
}

void ClusterChecker::blameIdleWaits(const Record &first, const Record &second) {
  auto blame = [&](const Record &own, const Record &other) {
    if (own.cluster != cluster.index)
      return;
    const BarrierState *skipped = nullptr;
    if (other.engine == Engine::Transaction && other.cluster == own.cluster)
      for (const auto &[address, state] : barriers)
        if (state.agent == other.agent)
          skipped = &state;
    blameIdleWait(own.warp, skipped);
  };
  blame(first, second);
  blame(second, first);
}

void ClusterChecker::pass(const Warp &warp, const MBarrier &barrier,
                          Ordering ordering) {
  BarrierState &state = stateOf(barrier);
  WarpState &waiter = warps[warp.id];
  Record record = recordOf(warp);
  // The ISA wants a wait to see each phase end before the next has arrivals.
  if (barrier.phase && state.watchers.empty() &&
      barrier.pending < barrier.expected &&
      isNew(FindingKind::BarrierMisuse, *record.instruction,
            *record.instruction))
    report(FindingKind::BarrierMisuse, Severity::Warning, record,
           {"is the first to see phase ", barrier.phase - 1, " of ",
            cluster.describe(barrier.address),
            " end, but the next already has ",
            counted(barrier.expected - barrier.pending, "arrival"),
            "; its count of ", barrier.expected, " may be too small"});
  noteWatcher(warp, barrier);

  Clock &target = ordering.acquires ? waiter.clock : waiter.observed;
  target.join(state.completed);
  if (!ordering.acquires)
    waiter.clock.join(state.completed, Edge::Relaxed);
  (ordering.scope == Scope::Cta ? waiter.observed : target)
      .join(state.completedFar);
}

} // namespace tirx::sim
