//===- Simulation.cpp - A launch in the simulator -------------------------===//

#include "tirx/Launch/Simulation.h"

#include "tirx/Launch/Files.h"
#include "tirx/Manifest/Embed.h"

#include <algorithm>
#include <chrono>
#include <list>
#include <numeric>

namespace tirx::launch {
namespace {

/// Shows how far a simulation has come, once it has proved to be long.
class ProgressLine {
public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine &) = delete;
  ~ProgressLine() {
    if (isShown)
      printToStderr("\r\033[K");
  }

  void update(double fraction) {
    isShown = Clock::now() - start > std::chrono::seconds(1);
    if (isShown)
      printToStderr(
          concat("\rsimulating: ", static_cast<int>(fraction * 100), "%"));
  }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
  bool isShown = false;
};

/// Plans the launch as a GPU would get it, which refuses what a GPU refuses.
void checkPlaces(const manifest::Manifest &manifest, const Workload &workload,
                 int sms) {
  // Memory without a place lies far above any address of the host.
  uint64_t unplaced = uint64_t{1} << 63;
  auto allocate = [&] { return unplaced += uint64_t{1} << 48; };
  manifest::LaunchRequest request{
      .bindings = {workload.symbols, sms},
      .allocateScratch = [&](const manifest::Scratch &, uint64_t) {
        return allocate();
      }};
  for (const Value &value : workload.values)
    request.arguments.push_back(
        value.tensor
            ? value.place.value_or(manifest::BufferArgument{allocate()})
            : value.scalar);
  valueOrStop(planLaunch(manifest, request));
}

/// For each value, the one whose bytes it uses. An input that was placed as the
/// very same tensor as an output shares the output's, and supplies their start.
std::vector<size_t> shareStorage(const manifest::Manifest &manifest,
                                 Workload &workload) {
  std::vector<Value> &values = workload.values;
  std::vector<size_t> owners(values.size());
  std::iota(owners.begin(), owners.end(), 0);
  for (size_t output = 0; output < values.size(); ++output) {
    Value &owner = values[output];
    if (!manifest.parameters[output].written || !owner.place || !owner.tensor ||
        owners[output] != output)
      continue;
    for (size_t i = 0; i < values.size(); ++i) {
      Value &other = values[i];
      if (i == output || !other.place || !other.tensor ||
          other.place->address != owner.place->address ||
          other.tensor->getBytes().size() != owner.tensor->getBytes().size())
        continue;
      owners[i] = output;
      owner.tensor->getBytes() = other.tensor->getBytes();
      owner.isPoisoned = other.isPoisoned;
    }
  }
  return owners;
}

void append(sim::Outcome &outcome, const sim::Outcome &phase) {
  std::vector<sim::Finding> &findings = outcome.findings;
  findings.insert(phase.hasErrors() ? findings.begin() : findings.end(),
                  phase.findings.begin(), phase.findings.end());
  outcome.output += phase.output;
  std::ranges::copy(phase.timings, std::back_inserter(outcome.timings));
  if (!phase.bankUse)
    return;
  if (!outcome.bankUse)
    outcome.bankUse.emplace();
  std::ranges::copy(*phase.bankUse, std::back_inserter(*outcome.bankUse));
}

manifest::Argument addArgument(const std::string &name, Value &value,
                               sim::Memory &memory) {
  if (!value.tensor)
    return value.scalar;
  return manifest::BufferArgument{memory.add(
      name, value.tensor->getBytes(),
      value.isPoisoned ? sim::Contents::Undefined : sim::Contents::Defined)};
}

} // namespace

sim::Options simulatorOptions(const Program &program,
                              const LaunchOptions &launch) {
  return {.sms =
              launch.sms.value_or(sim::defaultSmCount(program.manifest.arch)),
          .stepLimit = launch.maxSteps.value_or(sim::Options().stepLimit),
          .seed = launch.seed};
}

sim::Outcome simulate(Simulator simulator, const Program &program,
                      Workload &workload, sim::Options options) {
  if (manifest::isCubin(program.image))
    stop(Status::WrongUsage, "the simulator runs .tirx and .ptx files, but `",
         program.path, "` has only machine code for ", program.manifest.arch);
  checkPlaces(program.manifest, workload, options.sms);
  std::vector<size_t> owners = shareStorage(program.manifest, workload);
  sim::Memory memory;
  manifest::LaunchRequest request{.bindings = {workload.symbols, options.sms}};
  for (size_t i = 0; i < workload.values.size(); ++i)
    request.arguments.push_back(addArgument(program.manifest.parameters[i].name,
                                            workload.values[owners[i]],
                                            memory));
  std::list<std::vector<uint8_t>> scratchBytes;
  request.allocateScratch = [&](const manifest::Scratch &scratch,
                                uint64_t bytes) {
    uint64_t total = bytes;
    for (const sim::Memory::Buffer &buffer : memory.getBuffers())
      total += buffer.bytes.size();
    requireMemory(total >> 20, simulator == sim::check ? copiesUnderCheck : 1);
    return memory.add(scratch.name, scratchBytes.emplace_back(bytes, 0xff),
                      scratch.zeroed ? sim::Contents::Defined
                                     : sim::Contents::Undefined);
  };
  ProgressLine progress;
  if (isStderrTerminal())
    options.onProgress = [&](double fraction) { progress.update(fraction); };
  sim::Outcome outcome;
  std::vector<manifest::LaunchPlan> plans =
      valueOrStop(planLaunch(program.manifest, request));
  for (const manifest::LaunchPlan &plan : plans) {
    if (plan.isEmpty() || outcome.hasErrors())
      continue;
    sim::Outcome phase =
        simulator({program.image, program.path, plan,
                   &program.manifest.variants[plan.variant].debug, memory,
                   program.directory, /*isLastPhase=*/&plan == &plans.back()},
                  options);
    memory.carryOver(std::move(phase.written));
    append(outcome, phase);
  }
  for (size_t i = 0; i < owners.size(); ++i)
    if (owners[i] != i)
      workload.values[i].tensor->getBytes() =
          workload.values[owners[i]].tensor->getBytes();
  return outcome;
}

} // namespace tirx::launch
