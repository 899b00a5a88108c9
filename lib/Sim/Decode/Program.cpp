//===- Program.cpp - A kernel that is ready to run ------------------------===//

#include "Decode/Program.h"

namespace tirx::sim {

std::string_view Instruction::getName() const {
  for (std::string_view name :
       {"cp.async.bulk.tensor", "cp.reduce.async.bulk.tensor", "cp.async.bulk",
        "cp.reduce.async.bulk", "cp.async.mbarrier.arrive", "st.async",
        "red.async", "barrier.cluster.arrive", "barrier.cluster.wait"})
    if (opcode.starts_with(name))
      return name;
  size_t end = opcode.find('.');
  for (std::string_view family : {"tcgen05.", "wgmma.", "mbarrier.", "bar",
                                  "cp.", "clusterlaunchcontrol.", "tensormap."})
    if (opcode.starts_with(family) && end != std::string_view::npos)
      return opcode.substr(0, opcode.find('.', end + 1));
  return opcode.substr(0, end);
}

} // namespace tirx::sim
