//===- Roofline.h - A kernel's speed against the GPU's limits ---*- C++ -*-===//

#ifndef TIRX_TOOLS_ROOFLINE_H
#define TIRX_TOOLS_ROOFLINE_H

#include "GpuLaunch.h"

namespace tirx::tool {

/// Reads the value of `--flops`: numbers with `*` between them.
double parseFlops(const std::string &text);

/// Measures the GPU, and says where a launch of that duration stands. Without
/// `flops` there is only the roof of memory.
std::string placeOnRoofline(const GpuProgram &target, const Workload &workload,
                            double microseconds, std::optional<double> flops);

} // namespace tirx::tool

#endif // TIRX_TOOLS_ROOFLINE_H
