//===- Cluster.h - CTAs that run together on one host thread ----*- C++ -*-===//

#ifndef TIRX_LIB_SIM_MACHINE_CLUSTER_H
#define TIRX_LIB_SIM_MACHINE_CLUSTER_H

#include "Check/Checker.h"
#include "Fault.h"
#include "Machine/Cta.h"
#include "Machine/Grid.h"

namespace tirx::sim {

/// How a cluster fared for a while.
struct Slice {
  enum class State : uint8_t { Working, Polling, Finished, Faulted, TimedOut };

  State state = State::Working;
  uint64_t steps = 0;
  /// Whether it changed memory or an mbarrier, or a thread exited.
  bool madeProgress = false;
};

class Cluster {
public:
  Cluster(Grid &grid, uint64_t index);
  ~Cluster();

  /// Runs for a few milliseconds at most. It reports faults itself.
  Slice advance();

  /// Accounts for work, in units of about one warp instruction.
  void charge(uint64_t cost) { steps += cost; }
  uint64_t getSteps() const { return steps; }
  void noteProgress() { lastProgress = steps; }
  void notePoll() { lastPoll = steps; }
  /// The cluster has taken over another's work, and gets its allowance too.
  void renewStepLimit() { limitStart = steps; }
  void noteExit(Warp &warp);
  void print(std::string_view text);

  /// Finds shared or global bytes, or throws a Fault.
  uint8_t *find(uint64_t address, uint64_t bytes, bool writing) {
    if (!isIn(Window::Shared, address))
      return grid.memory.find(address, bytes, writing);
    uint64_t offset = sharedOffsetOf(address);
    if (rankOf(address) >= ctas.size() || offset < firstSharedAddress ||
        offset + bytes > sharedEnd)
      failShared(address, bytes, writing);
    return sharedMemories[rankOf(address)] + offset;
  }
  void requireAlignment(uint64_t address, unsigned alignment) const {
    if (address & (alignment - 1))
      failAlignment(address, alignment);
  }
  std::string describe(uint64_t address) const;

  // The mbarriers, in MBarrier.cpp.

  /// Throws a Fault unless an mbarrier is, or with `mustExist` false could be,
  /// at this generic address.
  MBarrier &findMBarrier(uint64_t address, bool mustExist = true);
  /// Counts arrivals and bytes, and completes the phase if that was all.
  void update(MBarrier &barrier, int64_t arrivals, int64_t bytes);
  /// An asynchronous operation arrives once.
  void arriveLater(const Ticket &ticket, uint64_t barrier);
  /// A transaction has written `written` and reports `bytes`.
  void completeTransaction(const Ticket &ticket, uint64_t barrier,
                           std::span<const Extent> written, int64_t bytes,
                           AccessKind kind = AccessKind::Write);

  void arriveAtClusterBarrier(Warp &warp, LaneMask lanes);
  uint32_t getClusterBarrierPhase() const { return barrierPhase; }

  /// In Hang.cpp. Says what every warp is waiting for or doing; `cause` is
  /// empty if all of them sleep.
  Finding describeHang(std::string_view cause) const;

  Grid &grid;
  const uint64_t index;
  std::unique_ptr<Checker> checker;
  std::deque<Cta> ctas;
  std::deque<Warp> warps;
  AsyncQueue queue;
  std::string output;

private:
  [[noreturn]] void failShared(uint64_t address, uint64_t bytes,
                               bool writing) const;
  [[noreturn]] void failAlignment(uint64_t address, unsigned alignment) const;
  void settleClusterBarrier();
  uint32_t countMissingAtClusterBarrier() const;
  std::string describeWait(const Warp &warp, const Strand &strand) const;

  // In Scheduler.cpp.
  uint64_t random(uint64_t bound);
  void rankWarps();
  void runWarp(Warp &warp);
  bool runRound();
  void completeOne();
  void timeOutWaits();
  bool step();
  Slice::State runSlice();
  void report(const Finding &finding);

  std::vector<uint8_t *> sharedMemories;
  uint64_t sharedEnd = 0;
  uint32_t barrierPhase = 0;
  /// For each warp, the lanes that have arrived in this phase.
  std::vector<LaneMask> barrierArrivals;

  /// The warps by priority, and whether each has had its turn in this round.
  std::vector<Warp *> ranking;
  std::vector<uint8_t> rested;
  const Warp *running = nullptr;
  /// Whether a warp in this round did more than poll.
  bool busy = false;
  /// Whether the last round had neither that nor asynchronous work.
  bool isIdle = false;
  uint64_t randomState;
  uint64_t steps = 0;
  uint64_t lastProgress = 0;
  uint64_t lastPoll = 0;
  uint64_t lastTimeOut = 0;
  uint64_t limitStart = 0;
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_MACHINE_CLUSTER_H
