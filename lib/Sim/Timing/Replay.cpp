//===- Replay.cpp - The time that recorded clusters take ------------------===//
//
// The warp that is furthest behind goes next, so each unit gets its requests in
// the order of their times. A job's end is known as soon as it starts, and an
// event's as soon as all that signal it have started.
//
//===----------------------------------------------------------------------===//

#include "Timing/Replay.h"

#include "Timing/Reorder.h"
#include "Timing/Report.h"

#include <list>
#include <queue>

namespace tirx::sim {

namespace {

struct Runner;

struct Event {
  uint32_t missing;
  Cycles time = 0;
  std::vector<Runner *> waiters;
};

struct Resident;

/// A warp on its way through its steps.
struct Runner {
  Resident &cluster;
  std::span<const Step> steps;
  /// Its CTA in the cluster, and itself in the CTA.
  unsigned rank, index;
  unsigned partition;
  /// When it can issue next.
  Cycles time;
  /// When each register has its value, and when all have been read.
  std::vector<Cycles> ready;
  Cycles executed = 0;
  /// When its last load ends.
  Cycles loaded = 0;
  /// The instruction that it is at, and when that began.
  uint32_t pc = 0;
  Cycles started = 0;
  /// When the last job of each engine is done.
  std::array<Cycles, engineCount> lastDone{};
};

struct Resident {
  const Recording &recording;
  unsigned number;
  Cycles start;
  Cycles end = 0;
  std::vector<Event> events;
  std::vector<Completion> jobs;
  std::vector<Runner> runners;
  size_t running = 0;
};

class Replayer {
public:
  Replayer(const Program &program, std::span<const Recording> clusters,
           unsigned clusterSize, const manifest::Chip &chip,
           const Traffic &traffic);
  Timing run(unsigned resident);

private:
  void launch(Cycles time);
  void retire(Runner &runner);
  /// Goes on until another warp is due, or this one must wait.
  void advance(Runner &runner);
  /// Returns false if the instruction's operands have put it off.
  bool execute(Runner &runner, uint32_t pc);
  void start(Runner &runner, uint32_t index);
  Completion startProduct(Runner &runner, const Job &job);
  void signal(Event &event, Cycles time);
  void stall(Runner &runner, uint32_t pc, Cycles until);
  void define(Runner &runner, Cycles time);
  unsigned numberCta(const Runner &runner) const {
    return runner.cluster.number * sms.size() + runner.rank;
  }

  const Program &program;
  std::span<const Recording> clusters;
  std::vector<Sm> sms;
  const unsigned warpsInCta;
  Report report;
  std::vector<Operands> operands;
  std::vector<uint32_t> order;
  size_t registerCount = 0;
  bool sumsInRegisters = false;

  std::list<Resident> residents;
  unsigned launched = 0;
  Cycles lastLaunch = 0, end = 0;
  /// The middle number breaks ties in the same way in every run.
  using Turn = std::tuple<Cycles, uint64_t, Runner *>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> due;
  uint64_t turns = 0;
  void enqueue(Runner &runner) { due.emplace(runner.time, ++turns, &runner); }
};

} // namespace

/// The assembler also moves arithmetic across other instructions. Here, the
/// warp may instead issue this far ahead of its results.
constexpr Cycles runAhead = 10;
/// What a warp waits after each instruction, while others may issue.
constexpr Cycles restCycles = 0.5;
/// What each instruction costs a product whose sums are in the same registers.
constexpr Cycles stolenCycles = 0.5;

Replayer::Replayer(const Program &program, std::span<const Recording> clusters,
                   unsigned clusterSize, const manifest::Chip &chip,
                   const Traffic &traffic)
    : program(program), clusters(clusters), sms(clusterSize, {chip, traffic}),
      warpsInCta(clusters.front().warps.size() / clusterSize),
      report(program, warpsInCta) {
  std::map<uint32_t, uint32_t> numbers;
  auto number = [&](Reg reg) {
    return numbers.try_emplace(reg.word, numbers.size()).first->second;
  };
  for (const Instruction &instruction : program.code) {
    Operands &made = operands.emplace_back(findCost(instruction, chip));
    std::ranges::transform(instruction.reads, std::back_inserter(made.reads),
                           number);
    if (instruction.guard)
      made.reads.push_back(number(*instruction.guard));
    // A wait for the product comes before any use of its sums.
    if (instruction.opcode.starts_with("wgmma"))
      sumsInRegisters = true;
    else
      std::ranges::transform(instruction.writes,
                             std::back_inserter(made.writes), number);
  }
  registerCount = numbers.size();
  order = reorder(program, operands, registerCount);
}

void Replayer::launch(Cycles time) {
  constexpr Cycles startLatency = 500, startInterval = 100;
  if (launched == clusters.size())
    return;
  lastLaunch = std::max(time + (time == 0 ? 0 : startLatency),
                        lastLaunch + startInterval);
  const Recording &recording = clusters[launched];
  Resident &cluster = residents.emplace_back(recording, launched, lastLaunch);
  for (uint32_t count : recording.signals)
    cluster.events.push_back({count});
  cluster.jobs.resize(recording.jobs.size());
  for (unsigned warp = 0; warp < recording.warps.size(); ++warp) {
    unsigned index = warp % warpsInCta;
    cluster.runners.push_back({cluster, recording.warps[warp],
                               warp / warpsInCta, index,
                               (launched * warpsInCta + index) % partitionCount,
                               lastLaunch, std::vector<Cycles>(registerCount)});
  }
  cluster.running = cluster.runners.size();
  for (Runner &runner : cluster.runners)
    enqueue(runner);
  ++launched;
}

void Replayer::retire(Runner &runner) {
  Resident &cluster = runner.cluster;
  cluster.end = std::max(cluster.end, runner.time);
  if (--cluster.running)
    return;
  report.noteLife(cluster.end - cluster.start);
  end = std::max(end, cluster.end);
  launch(cluster.end);
  residents.remove_if([&](const Resident &each) { return &each == &cluster; });
}

void Replayer::stall(Runner &runner, uint32_t pc, Cycles until) {
  if (until <= runner.time)
    return;
  if (runner.rank == 0)
    report.noteWait(numberCta(runner), runner.index, pc, runner.time, until);
  runner.time = until;
}

void Replayer::define(Runner &runner, Cycles time) {
  for (uint32_t reg : operands[runner.pc].writes)
    runner.ready[reg] = std::max(runner.ready[reg], time);
}

bool Replayer::execute(Runner &runner, uint32_t pc) {
  const auto &[cost, reads, writes] = operands[pc];
  Cycles ready = 0;
  for (uint32_t reg : reads)
    ready = std::max(ready, runner.ready[reg]);
  if (cost.isFence)
    ready = runner.loaded;
  bool isBranch = !program.code[pc].targets.empty();
  Cycles earliest = cost.isOrdered ? std::max(ready, runner.executed)
                    : isBranch     ? ready
                                   : ready - runAhead;
  if (cost.issues != 0 && earliest > runner.time) {
    stall(runner, pc, earliest);
    return false;
  }
  runner.pc = pc;
  if (runner.rank == 0)
    report.noteExecuted(runner.index, pc);
  Cycles begun = ready;
  if (cost.issues != 0) {
    Sm &sm = sms[runner.rank];
    if (Pipe &core = sm.getPipe(Unit::TensorCore, runner.partition);
        sumsInRegisters && !cost.isOrdered && core.free > runner.time)
      core.free += cost.issues * stolenCycles;
    runner.time =
        sm.getPipe(Unit::Issue, runner.partition).use(runner.time, cost.issues);
    runner.started = begun = std::max(ready, runner.time - 1);
    if (cost.unit == Unit::SharedMemory) {
      begun = std::max(begun, sm.access(runner.time, {{}, 1}).read);
    } else if (cost.unit != Unit::Issue) {
      Cycles served =
          sm.getPipe(cost.unit, runner.partition).use(runner.time, cost.cycles);
      begun = std::max(begun, served - 1);
      runner.time = std::max(runner.time, served - runAhead);
    }
    runner.executed = std::max(runner.executed, begun);
    runner.time +=
        isBranch || cost.isFence ? cost.latency : cost.issues * restCycles;
  }
  for (uint32_t reg : writes)
    runner.ready[reg] = begun + cost.latency;
  return true;
}

Completion Replayer::startProduct(Runner &runner, const Job &job) {
  constexpr double sharedRate = 128;
  Cycles operandCycles = job.sharedBytes / sharedRate;
  if (job.engine == Engine::Wgmma) {
    // The four warps read B once between them, and each its own rows of A.
    constexpr Cycles ownRows = 16 * 32 / sharedRate;
    if (operands[runner.pc].reads.size() < 4)
      operandCycles += (partitionCount - 1) * ownRows;
    return sms[runner.rank].multiply(
        runner.time, runner.partition, operands[runner.pc].cost.cycles,
        operandCycles, operandCycles / partitionCount);
  }
  // A commit has no operands, and follows the products before it.
  Completion all;
  for (unsigned rank : EachBit{job.ranks}) {
    Completion own = sms[rank].multiply(runner.time, 0, job.columns / 2.0,
                                        operandCycles, operandCycles);
    all = own.done > all.done ? own : all;
  }
  return all;
}

void Replayer::start(Runner &runner, uint32_t index) {
  const Job &job = runner.cluster.recording.jobs[index];
  Sm &sm = sms[runner.rank];
  Cycles time = runner.time;
  Completion completion{0, time, time};
  std::optional<Unit> shown = Unit::CopyEngine;
  switch (job.engine) {
  case Engine::Wgmma:
  case Engine::TensorCore:
    completion = startProduct(runner, job);
    shown = Unit::TensorCore;
    if (job.engine == Engine::Wgmma && runner.partition != 0)
      shown.reset();
    break;
  case Engine::Copy:
  case Engine::Transaction: {
    Cycles fetched = job.ranks ? sm.fetch(time, job) : time;
    for (unsigned rank : EachBit{job.ranks})
      completion.done =
          std::max(completion.done, sms[rank].receive(time, fetched, job));
    break;
  }
  case Engine::BulkWrite:
    completion = sm.store(time, job);
    break;
  default:
    completion.done = runner.executed + operands[runner.pc].cost.latency;
    shown.reset();
  }
  if (shown && job.ranks && runner.rank == 0)
    report.noteWork(numberCta(runner), *shown, runner.pc,
                    *shown == Unit::TensorCore ? completion.read : time,
                    *shown == Unit::TensorCore
                        ? sm.getPipe(Unit::TensorCore, 0).free
                        : completion.done);
  Cycles &last = runner.lastDone[size_t(job.engine)];
  if (job.engine != Engine::Transaction)
    last = completion.done = std::max({completion.done, last, time});
  runner.cluster.jobs[index] = completion;
  stall(runner, runner.pc, completion.accepted);
  for (uint32_t event : job.events)
    signal(runner.cluster.events[event], completion.done);
}

void Replayer::signal(Event &event, Cycles time) {
  constexpr Cycles signalLatency = 30;
  event.time = std::max(event.time, time + signalLatency);
  if (--event.missing)
    return;
  for (Runner *waiter : std::exchange(event.waiters, {}))
    enqueue(*waiter);
}

void Replayer::advance(Runner &runner) {
  // A warp keeps its turn for a few cycles, as the schedulers let it.
  constexpr Cycles turn = 4;
  Resident &cluster = runner.cluster;
  while (!runner.steps.empty()) {
    auto [kind, index] = runner.steps.front();
    bool isDone = true;
    switch (kind) {
    case Step::Kind::Execute:
      if (!due.empty() && runner.time > std::get<0>(due.top()) + turn)
        return enqueue(runner);
      isDone = execute(runner, order[index]);
      break;
    case Step::Kind::Access: {
      Completion access = sms[runner.rank].access(
          runner.time, cluster.recording.accesses[index]);
      define(runner, access.done + std::max(runner.started - runner.time, 0.0));
      runner.executed = std::max(runner.executed, access.read);
      if (!operands[runner.pc].writes.empty())
        runner.loaded = std::max(runner.loaded, access.done);
      stall(runner, runner.pc, access.accepted);
      break;
    }
    case Step::Kind::Start:
      start(runner, index);
      break;
    case Step::Kind::Await:
      stall(runner, runner.pc, cluster.jobs[index].done);
      break;
    case Step::Kind::AwaitRead:
      stall(runner, runner.pc, cluster.jobs[index].read);
      break;
    case Step::Kind::Signal:
      signal(cluster.events[index], runner.time);
      break;
    case Step::Kind::Wait: {
      Event &event = cluster.events[index];
      if (event.missing)
        return event.waiters.push_back(&runner);
      stall(runner, runner.pc, event.time);
      define(runner, runner.time + operands[runner.pc].cost.latency);
    }
    }
    runner.steps = runner.steps.subspan(isDone);
  }
  retire(runner);
}

Timing Replayer::run(unsigned resident) {
  while (launched < std::min<size_t>(resident, clusters.size()))
    launch(0);
  Timing timing{.residentCtas = launched, .ctas = unsigned(clusters.size())};
  while (!due.empty()) {
    Runner &runner = *std::get<2>(due.top());
    due.pop();
    advance(runner);
  }
  timing.cycles = end;
  for (const Sm &sm : sms)
    timing.cycles = std::max(timing.cycles, sm.getDrained());
  for (size_t unit = 0; unit < unitCount; ++unit)
    timing.busy[unit] =
        std::min(sms.front().getBusy(Unit(unit)) / timing.cycles, 1.0);
  report.finish(timing);
  return timing;
}

Timing replay(const Program &program, std::span<const Recording> clusters,
              unsigned clusterSize, unsigned resident,
              const manifest::Chip &chip, const Traffic &traffic) {
  return Replayer(program, clusters, clusterSize, chip, traffic).run(resident);
}

} // namespace tirx::sim
