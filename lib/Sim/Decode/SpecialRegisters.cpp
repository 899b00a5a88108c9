//===- SpecialRegisters.cpp - %tid and its like ---------------------------===//

#include "Decode/Decoder.h"
#include "Machine/Cluster.h"
#include "Words.h"

namespace tirx::sim {
namespace {

struct Special {
  /// A vector's name ends with the dot before its axis.
  std::string_view name;
  decltype(SpecialRegister::value) value;
};

const manifest::LaunchPlan &planOf(const Warp &warp) {
  return warp.cluster.grid.plan;
}

#define SPECIAL(name, value)                                                   \
  Special {                                                                    \
    name, [](const Warp &warp, unsigned lane, uint64_t axis) -> uint64_t {     \
      return value;                                                            \
    }                                                                          \
  }

constexpr std::array specialTable{
    SPECIAL("%tid.",
            delinearize(warp.index *warpSize + lane, planOf(warp).block)[axis]),
    SPECIAL("%ntid.", planOf(warp).block[axis]),
    SPECIAL("%ctaid.", warp.cta.id[axis]),
    SPECIAL("%nctaid.", planOf(warp).grid[axis]),
    SPECIAL("%clusterid.", warp.cta.id[axis] / planOf(warp).cluster[axis]),
    SPECIAL("%nclusterid.", warp.cluster.grid.clusters[axis]),
    SPECIAL("%cluster_ctaid.", warp.cta.id[axis] % planOf(warp).cluster[axis]),
    SPECIAL("%cluster_nctaid.", planOf(warp).cluster[axis]),
    SPECIAL("%cluster_ctarank", warp.cta.rank),
    SPECIAL("%cluster_nctarank", volumeOf(planOf(warp).cluster)),
    SPECIAL("%laneid", lane),
    SPECIAL("%warpid", warp.index),
    SPECIAL("%nwarpid", 64),
    SPECIAL("%smid", (warp.cluster.index * volumeOf(planOf(warp).cluster) +
                      warp.cta.rank) %
                         warp.cluster.grid.options.sms),
    SPECIAL("%nsmid", warp.cluster.grid.options.sms),
    SPECIAL("%lanemask_eq", 1U << lane),
    SPECIAL("%lanemask_lt", lowBits(lane)),
    SPECIAL("%lanemask_le", lowBits(lane + 1)),
    SPECIAL("%lanemask_gt", ~lowBits(lane + 1)),
    SPECIAL("%lanemask_ge", ~lowBits(lane)),
    SPECIAL("%dynamic_smem_size", planOf(warp).sharedBytes),
    SPECIAL("%total_smem_size", warp.cta.shared.size() - firstSharedAddress),
    SPECIAL("WARP_SZ", warpSize),
};

#undef SPECIAL

} // namespace

std::optional<Reg> Decoder::findSpecialRegister(std::string_view name) {
  if (auto known = specials.find(name); known != specials.end())
    return known->second;
  size_t split = name.find('.');
  std::optional<unsigned> axis = 0;
  if (split != std::string_view::npos)
    axis = indexAmong(name.substr(++split), "x y z");
  for (const Special &special : specialTable) {
    if (!axis || special.name != name.substr(0, split))
      continue;
    Reg reg = specials[name] = allocate(32);
    program.specialRegisters.push_back({reg, special.value, *axis});
    return reg;
  }
  return std::nullopt;
}

} // namespace tirx::sim
