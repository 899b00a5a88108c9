//===- Timing.h - How long launches take ------------------------*- C++ -*-===//

#ifndef TIRX_TOOLS_TIMING_H
#define TIRX_TOOLS_TIMING_H

#include "GpuLaunch.h"

namespace tirx::tool {

/// The microseconds of `count` launches from a cold L2 cache, fastest first.
std::vector<double> timeLaunches(const GpuLaunch &launch, const cuda::Gpu &gpu,
                                 int count);

} // namespace tirx::tool

#endif // TIRX_TOOLS_TIMING_H
