//===- Timing.h - How long launches take ------------------------*- C++ -*-===//

#ifndef TIRX_LAUNCH_TIMING_H
#define TIRX_LAUNCH_TIMING_H

#include "tirx/Launch/GpuLaunch.h"

namespace tirx::launch {

/// The microseconds of `count` launches from a cold L2 cache, fastest first.
std::vector<double> timeLaunches(const GpuLaunch &launch, const cuda::Gpu &gpu,
                                 int count);

/// The median microseconds of `count` such launches. Stops the command unless
/// the results agree with those of `reference`, if there is one.
double timeIfRight(const GpuProgram &candidate, const LaunchOptions &launch,
                   const std::string &referenceName,
                   const std::optional<Program> &reference,
                   std::optional<double> tolerance, int count);

} // namespace tirx::launch

#endif // TIRX_LAUNCH_TIMING_H
