//===- PreparedLaunch.h - A launch plan in the driver's form ----*- C++ -*-===//

#ifndef TIRX_LIB_RUNTIME_PREPAREDLAUNCH_H
#define TIRX_LIB_RUNTIME_PREPAREDLAUNCH_H

#include "tirx/Manifest/LaunchPlan.h"
#include "tirx/Runtime/CudaDriver.h"

#include <vector>

namespace tirx::runtime {

/// It never changes once made, so threads can share it.
class PreparedLaunch {
public:
  /// Encodes the tensor maps. `function` is null if the plan is empty.
  PreparedLaunch(manifest::LaunchPlan plan, cuda::Handle function);
  PreparedLaunch(const PreparedLaunch &) = delete;

  const std::vector<manifest::PlannedScratch> &scratch() const {
    return plan.scratch;
  }

  void enqueue(cuda::Handle stream) const;

private:
  manifest::LaunchPlan plan;
  cuda::Handle function;
  std::vector<void *> arguments;
  std::vector<cuda::LaunchAttribute> attributes;
};

} // namespace tirx::runtime

#endif // TIRX_LIB_RUNTIME_PREPAREDLAUNCH_H
