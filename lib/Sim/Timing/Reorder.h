//===- Reorder.h - The order that the assembler would choose ----*- C++ -*-===//

#ifndef TIRX_LIB_SIM_TIMING_REORDER_H
#define TIRX_LIB_SIM_TIMING_REORDER_H

#include "Timing/Costs.h"

#include <span>

namespace tirx::sim {

/// An instruction's cost, and its registers as small numbers.
struct Operands {
  Cost cost;
  std::vector<uint32_t> reads, writes;
};

/// For each place in the program, the instruction that issues there.
std::vector<uint32_t> reorder(const Program &program,
                              std::span<const Operands> operands,
                              size_t registerCount);

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_TIMING_REORDER_H
