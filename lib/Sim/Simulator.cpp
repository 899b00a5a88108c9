//===- Simulator.cpp - Running and checking PTX on the CPU ----------------===//

#include "tirx/Sim/Simulator.h"

#include "Check/Checker.h"
#include "Check/GlobalChecker.h"
#include "Fault.h"
#include "LoadedKernel.h"
#include "Timing/Estimate.h"

namespace tirx::sim {

int defaultSmCount(std::string_view arch) {
  return (arch.starts_with("sm_10") ? manifest::b200 : manifest::h100).sms;
}

/// `simulate` is given the loaded kernel, and returns what it printed.
static Outcome
load(const Launch &launch, const Options &options,
     const std::function<std::string(const Kernel &)> &simulate) {
  Reporter reporter;
  std::string output;
  try {
    if (!launch.plan.isEmpty())
      output = simulate(LoadedKernel(launch, options, reporter).get());
  } catch (Fault &fault) {
    fault.finding.location.file = launch.ptxPath;
    reporter.add(std::move(fault.finding));
  } catch (const std::bad_alloc &) {
    reporter.addOutOfMemory();
  }
  return {reporter.take(), std::move(output)};
}

Outcome run(const Launch &launch, const Options &options) {
  Outcome outcome = load(launch, options, [&](const Kernel &kernel) {
    return Grid(kernel, Schedule(), nullptr).run(options.onProgress);
  });
  outcome.findings.resize(std::min<size_t>(outcome.findings.size(), 1));
  return outcome;
}

/// The extremes come first, then random schedules.
static Schedule chooseSchedule(int number, uint64_t seed) {
  using Order = Schedule::Order;
  using Completion = Schedule::Completion;
  constexpr std::array<Schedule, 4> first{
      {{Order::FirstWarpFirst, Completion::Earliest},
       {Order::LastWarpFirst, Completion::Latest},
       {Order::Random, Completion::Random},
       {Order::Fair, Completion::Latest}}};
  Schedule schedule = size_t(number) < first.size()
                          ? first[number]
                          : Schedule{Order::Random, Completion(1 + number % 3)};
  schedule.sharesTmem = number % 2 == 0;
  // Not in the first two, where a CTA should exit as early as it can.
  schedule.pairsWait = number >= 2;
  schedule.seed = seed << 16 ^ number;
  return schedule;
}

static std::vector<BankUse> sumByLine(const Program &program,
                                      std::span<const BankCounts> counts) {
  std::map<std::pair<std::string, uint32_t>, BankUse> lines;
  for (size_t site = 0; site < counts.size(); ++site) {
    if (!counts[site].requests)
      continue;
    const Location &location = program.sites[site].location;
    BankUse &use = lines[{location.file, location.line}];
    use = {{location.file, location.line},
           use.requests + counts[site].requests,
           use.passes + counts[site].passes,
           use.idealPasses + counts[site].idealPasses};
  }
  std::vector<BankUse> uses;
  uses.reserve(lines.size());
  for (auto &[line, use] : lines)
    uses.push_back(std::move(use));
  return uses;
}

Outcome check(const Launch &launch, const Options &options) {
  std::vector<BankUse> bankUse;
  std::vector<WrittenBytes> writtenBytes(launch.memory.getBuffers().size());
  Outcome outcome = load(launch, options, [&](const Kernel &kernel) {
    WrittenRegions written(kernel.memory);
    std::string output;
    int count = std::max(options.schedules, 1);
    for (int number = 0; number < count; ++number) {
      auto onProgress = [&](double part) {
        options.onProgress((number + part) / count);
      };
      written.restore();
      GlobalChecker checker(kernel.memory, written);
      if (!number && options.countsBanks)
        checker.bankCounts.resize(kernel.program.sites.size());
      Grid grid(
          kernel, chooseSchedule(number, options.seed),
          [&](Cluster &cluster) { return Checker::create(cluster, checker); });
      std::string printed = grid.run(
          options.onProgress ? onProgress : std::function<void(double)>());
      if (!number) {
        output = std::move(printed);
        bankUse = sumByLine(kernel.program, checker.bankCounts);
        for (size_t index = 0; index < writtenBytes.size(); ++index)
          writtenBytes[index] =
              checker.getWrittenBytes(size_t(Window::End) + index);
      }
      if (grid.hasTimedOut())
        break;
      // Reads are followed only in buffers that are known to be written.
      count += number + 1 == count && checker.hasMissedReads();
    }
    return output;
  });
  outcome.written = std::move(writtenBytes);
  if (options.countsBanks)
    outcome.bankUse = std::move(bankUse);
  return outcome;
}

Outcome estimate(const Launch &launch, const Options &options) {
  std::optional<Timing> timing;
  Outcome outcome = load(launch, options, [&](const Kernel &kernel) {
    timing = estimateGrid(kernel, launch.isLastPhase);
    return std::string();
  });
  if (timing)
    outcome.timings.push_back(std::move(*timing));
  return outcome;
}

} // namespace tirx::sim
