//===- Timing.cpp - How long launches take --------------------------------===//

#include "tirx/Launch/Timing.h"

#include "tirx/Launch/Reference.h"

#include <algorithm>

namespace tirx::launch {
namespace {

constexpr int warmUpLaunches = 3;

class Event {
public:
  Event() { driver.eventCreate(&handle, 0); }
  Event(const Event &) = delete;
  ~Event() { driver.eventDestroy.unchecked(handle); }

  void record() const { driver.eventRecord(handle, nullptr); }

  double microsecondsSince(const Event &start) const {
    float milliseconds = 0;
    driver.eventElapsedTime(&milliseconds, start.handle, handle);
    return milliseconds * 1e3;
  }

private:
  const cuda::Driver &driver = cuda::driver();
  cuda::Handle handle = nullptr;
};

} // namespace

std::vector<double> timeLaunches(const GpuLaunch &launch, const cuda::Gpu &gpu,
                                 int count) {
  // The flush also keeps the GPU busy while the launch is queued behind it.
  size_t flushBytes = size_t{4} * gpu.attribute(cuda::deviceL2Bytes);
  DeviceMemory flush(flushBytes);
  std::vector<std::pair<Event, Event>> spans(count);
  for (int i = 0; i < warmUpLaunches; ++i)
    launch.enqueue();
  launch.wait();
  for (const auto &[start, end] : spans) {
    cuda::driver().memsetD8Async(flush.getAddress(), 0, flushBytes, nullptr);
    start.record();
    launch.enqueue();
    end.record();
  }
  launch.wait();

  std::vector<double> times;
  times.reserve(count);
  for (const auto &[start, end] : spans)
    times.push_back(end.microsecondsSince(start));
  std::ranges::sort(times);
  return times;
}

double timeIfRight(const GpuProgram &candidate, const LaunchOptions &launch,
                   const std::string &referenceName,
                   const std::optional<Program> &reference,
                   std::optional<double> tolerance, int count) {
  const manifest::Manifest &manifest = candidate.program.manifest;
  Workload workload = makeWorkload(manifest, launch);
  std::optional<Reference> judge;
  if (reference)
    judge.emplace(referenceName, Placement{*reference, candidate.gpu}, manifest,
                  workload, launch);
  GpuLaunch loaded(candidate, workload, launch.sms);
  loaded.enqueue();
  loaded.download();
  if (judge)
    for (const auto &[agrees, summary] :
         judge->compareWith(workload, tolerance))
      if (!agrees)
        stop(Status::ProgramFault, summary);
  return timeLaunches(loaded, candidate.gpu, count)[count / 2];
}

} // namespace tirx::launch
