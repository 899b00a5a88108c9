//===- Banks.cpp - Counting bank conflicts --------------------------------===//

#include "Check/ClusterChecker.h"

#include <algorithm>

namespace tirx::sim {

/// Shared memory serves 128 bytes in a pass, one word from each bank. Lanes
/// that move 8 or 16 bytes are served by halves or quarters of the warp.
void ClusterChecker::countBanks(const Warp &warp, const LaneAccess &access) {
  constexpr unsigned banks = 32, wordBytes = 4;
  if (!access.lanes ||
      !isIn(Window::Shared, access.addresses[firstLane(access.lanes)]))
    return;
  unsigned width = std::max(access.bytes, wordBytes),
           groupSize = banks * wordBytes / width;
  BankCounts &counts = bankCounts[warp.getInstruction().site];
  ++counts.requests;
  for (unsigned first = 0; first < warpSize; first += groupSize) {
    std::vector<uint64_t> served;
    std::array<unsigned, banks> depths{};
    for (unsigned lane :
         EachBit{access.lanes & LaneMask(lowBits(groupSize) << first)}) {
      uint64_t unit = access.addresses[lane] / width;
      if (std::ranges::count(served, unit))
        continue;
      served.push_back(unit);
      ++depths[unit % groupSize];
    }
    counts.passes += std::ranges::max(depths);
    counts.idealPasses += !served.empty();
  }
}

} // namespace tirx::sim
