//===- Estimation.h - A launch on a model of a GPU --------------*- C++ -*-===//

#ifndef TIRX_LAUNCH_ESTIMATION_H
#define TIRX_LAUNCH_ESTIMATION_H

#include "tirx/Launch/Simulation.h"

namespace tirx::launch {

/// The chip called `gpu`, which must run `arch`, or else the one that does.
const manifest::Chip &chooseChip(const std::optional<std::string> &gpu,
                                 const std::string &arch);

/// Times PTX. Without `gigahertz`, the model chooses the clock.
sim::Outcome estimateOn(const manifest::Chip &chip, const Program &program,
                        const LaunchOptions &launch,
                        std::optional<double> gigahertz);

} // namespace tirx::launch

#endif // TIRX_LAUNCH_ESTIMATION_H
