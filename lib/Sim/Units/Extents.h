//===- Extents.h - Collecting what an operation touches ---------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_UNITS_EXTENTS_H
#define TIRX_LIB_SIM_UNITS_EXTENTS_H

#include "Machine/GlobalMemory.h"

namespace tirx::sim {

/// Joins the extent to the last one if the two are adjacent.
inline void addExtent(std::vector<Extent> &extents, Extent extent) {
  if (!extents.empty()) {
    Extent &last = extents.back();
    if (last.address + last.bytes == extent.address ||
        extent.address + extent.bytes == last.address) {
      last = {std::min(last.address, extent.address),
              last.bytes + extent.bytes};
      return;
    }
  }
  extents.push_back(extent);
}

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_UNITS_EXTENTS_H
