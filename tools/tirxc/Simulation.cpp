//===- Simulation.cpp - A launch in the simulator -------------------------===//

#include "Simulation.h"

#include "Files.h"
#include "tirx/Manifest/Embed.h"

#include <chrono>
#include <list>
#include <unistd.h>

namespace tirx::tool {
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
         program.path, "` is a cubin");
  sim::Memory memory;
  manifest::LaunchRequest request{.bindings = {workload.symbols, options.sms}};
  for (size_t i = 0; i < workload.values.size(); ++i)
    request.arguments.push_back(addArgument(program.manifest.parameters[i].name,
                                            workload.values[i], memory));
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
  manifest::LaunchPlan plan =
      valueOrStop(planLaunch(program.manifest, request));
  if (plan.isEmpty())
    return {};

  ProgressLine progress;
  if (::isatty(STDERR_FILENO))
    options.onProgress = [&](double fraction) { progress.update(fraction); };
  return simulator({program.image, program.path, plan,
                    &program.manifest.variants[plan.variant].debug, memory,
                    program.directory},
                   options);
}

} // namespace tirx::tool
