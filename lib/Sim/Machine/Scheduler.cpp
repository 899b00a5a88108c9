//===- Scheduler.cpp - Which warp or engine goes next ---------------------===//
//
// Time passes in rounds. In a round every warp runs until it sleeps or has had
// its share; then one asynchronous operation completes. The schedules of
// `check` vary who goes first, how large a share is and when operations
// complete.
//
//===----------------------------------------------------------------------===//

#include "Check/Checker.h"
#include "Machine/Cluster.h"

#include <algorithm>

namespace tirx::sim {

using Order = Schedule::Order;
using Completion = Schedule::Completion;

uint64_t Cluster::random(uint64_t bound) {
  // SplitMix64, which gives the same schedule with any standard library.
  uint64_t value = randomState += 0x9E3779B97F4A7C15;
  value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
  value = (value ^ value >> 27) * 0x94D049BB133111EB;
  return (value ^ value >> 31) % bound;
}

void Cluster::rankWarps() {
  if (grid.schedule.order == Order::LastWarpFirst)
    std::ranges::reverse(ranking);
  if (grid.schedule.order == Order::Random)
    for (size_t count = ranking.size(); count > 1; --count)
      std::swap(ranking[count - 1], ranking[random(count)]);
}

void Cluster::completeOne() {
  size_t chosen = 0;
  if (grid.schedule.completion == Completion::Latest)
    chosen = queue.size() - 1;
  else if (grid.schedule.completion == Completion::Random)
    chosen = random(queue.size());
  queue.advance(chosen);
}

void Cluster::runWarp(Warp &warp) {
  constexpr unsigned fairShare = 1024, greedyShare = 1 << 14;
  Order order = grid.schedule.order;
  unsigned quantum = order == Order::Fair     ? fairShare
                     : order == Order::Random ? 1U << random(10)
                                              : greedyShare;
  uint64_t start = steps;
  running = &warp;
  warp.run(quantum);
  busy |= lastPoll <= start || lastProgress > start;
  rested[warp.id] =
      order == Order::Fair || warp.hasPolled() || steps - start >= greedyShare;

  if (grid.schedule.completion == Completion::Earliest)
    while (queue.size())
      completeOne();
  else if (grid.schedule.completion == Completion::Random)
    while (queue.size() && random(4) == 0)
      completeOne();
  if (order == Order::Random && random(64) == 0)
    rankWarps();
}

/// Returns whether any warp ran.
bool Cluster::runRound() {
  constexpr uint64_t longestRound = 1 << 18;
  std::ranges::fill(rested, false);
  busy = false;
  uint64_t start = steps;
  bool ran = false;
  for (size_t rank = 0; rank < ranking.size();) {
    Warp &warp = *ranking[rank++];
    if (rested[warp.id] || !warp.isRunnable())
      continue;
    runWarp(warp);
    ran = true;
    // A greedy order goes back to its favourites, but not for ever.
    if (grid.schedule.order != Order::Fair && steps - start < longestRound)
      rank = 0;
  }
  return ran;
}

/// Waits that can time out do so once nobody else has work, and now and then
/// in case somebody's work never ends.
void Cluster::timeOutWaits() {
  constexpr uint64_t longestWait = 1 << 20;
  if (!isIdle && steps - lastTimeOut < longestWait)
    return;
  lastTimeOut = steps;
  for (Warp &warp : warps)
    for (Wait::Kind kind : {Wait::Kind::MBarrierPoll, Wait::Kind::Join})
      warp.timeOut(kind);
}

/// Returns false if nothing can happen any more.
bool Cluster::step() {
  constexpr size_t longestQueue = 1024;
  timeOutWaits();
  bool wasIdle = isIdle, ran = runRound();
  isIdle = !busy && !queue.size();
  if (queue.size()) {
    do
      completeOne();
    while (queue.size() > longestQueue);
  }
  return ran || !wasIdle;
}

Slice::State Cluster::runSlice() {
  constexpr uint64_t pollSteps = 1 << 13;
  uint64_t limit = grid.options.stepLimit;
  uint64_t sliceSteps = std::min<uint64_t>(1 << 18, limit);
  uint64_t start = steps;
  auto isPolling = [&] {
    uint64_t since = std::max(start, lastProgress);
    return isIdle && lastPoll > since && steps - since > pollSteps;
  };
  while (steps - start < sliceSteps) {
    if (!step()) {
      if (std::ranges::all_of(ctas, &Cta::hasExited))
        return Slice::State::Finished;
      grid.reporter.add(describeHang(""));
      return Slice::State::Faulted;
    }
    if (isPolling())
      break;
  }

  if (isPolling())
    return Slice::State::Polling;
  if (steps - limitStart > limit)
    grid.reporter.add(
        describeHang(concat({"its cluster has reached the limit of ", limit,
                             " steps, which `--max-steps` sets"})));
  else if (steps - lastProgress > limit / 8)
    grid.reporter.add(describeHang(concat(
        {"its cluster has changed no memory for ", limit / 8, " steps"})));
  else
    return Slice::State::Working;
  return Slice::State::TimedOut;
}

/// Blames the operation or the instruction that was running.
void Cluster::report(const Finding &finding) {
  const std::optional<AsyncOperation> &active = queue.getActive();
  const Warp &warp = active ? *active->warp : *running;
  const Instruction &instruction =
      active ? *active->instruction : warp.getInstruction();
  grid.reporter.add(
      findingAt(grid.program, instruction, finding.kind,
                concat({"`", instruction.getName(), "` in warp ", warp.index,
                        " of ", warp.cta.describe(), " ", finding.message})));
}

Slice Cluster::advance() {
  uint64_t start = steps;
  Slice::State state = Slice::State::Faulted;
  try {
    state = runSlice();
  } catch (const Fault &fault) {
    report(fault.finding);
  }
  return {state, steps - start, lastProgress > start};
}

} // namespace tirx::sim
