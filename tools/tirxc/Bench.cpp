//===- Bench.cpp - tirxc bench --------------------------------------------===//

#include "Files.h"
#include "GpuLaunch.h"

#include <algorithm>

namespace tirx::tool {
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

/// Returns the time of each launch, in microseconds.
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
  return times;
}

} // namespace

Status BenchCommand::execute() const {
  LaunchOptions options = withDynamicDefinesAsInputs(launch);
  GpuProgram target = loadForGpu(options.kernel);
  Workload workload = makeWorkload(target.program.manifest, options);
  std::vector<double> times = timeLaunches(
      GpuLaunch(target, workload, options.sms), target.gpu, repeat);
  std::ranges::sort(times);
  printToStdout(concat("median ", tensor::toString(times[times.size() / 2]),
                       " us, fastest ", tensor::toString(times.front()),
                       " us, slowest ", tensor::toString(times.back()),
                       " us, over ", repeat, " launches on ",
                       target.gpu.description(), "\n"));
  return Status::Success;
}

} // namespace tirx::tool
