//===- Placement.h - A program and where it runs ----------------*- C++ -*-===//

#ifndef TIRX_TOOLS_PLACEMENT_H
#define TIRX_TOOLS_PLACEMENT_H

#include "GpuLaunch.h"

namespace tirx::tool {

struct Placement {
  Program program;
  /// Absent for the simulator.
  std::optional<cuda::Gpu> gpu;
};

Placement onGpu(const KernelOptions &kernel);
Placement inSimulator(const KernelOptions &kernel);

/// Leaves the kernel's results in the workload.
void run(const Placement &placement, Workload &workload,
         const LaunchOptions &launch);

} // namespace tirx::tool

#endif // TIRX_TOOLS_PLACEMENT_H
