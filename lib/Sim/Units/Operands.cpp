//===- Operands.cpp - Operands that several units share -------------------===//

#include "Units/Operands.h"

namespace tirx::sim {

uint64_t clusterAddressOf(Warp &warp, const Address &address, unsigned lane) {
  uint64_t generic = warp.genericAddress(address, lane);
  if (!isIn(Window::Shared, generic))
    fail(FindingKind::OutOfBounds, {"needs shared memory, but is given ",
                                    warp.cluster.describe(generic)});
  return generic;
}

uint64_t ctaAddressOf(Warp &warp, const Address &address, unsigned lane) {
  uint64_t generic = clusterAddressOf(warp, address, lane);
  if (rankOf(generic) != warp.cta.rank)
    fail(FindingKind::OutOfBounds,
         {"needs its own CTA's shared memory, but is given ",
          warp.cluster.describe(generic)});
  return generic;
}

Space takeCtaSpace(Form &form) {
  return form.choose("shared shared::cta") ? Space::Shared : Space::Generic;
}

uint32_t readCtaMask(Warp &warp, Reg mask, unsigned lane) {
  uint32_t ranks = uint16_t(warp.get(mask, lane));
  size_t size = warp.cluster.ctas.size();
  if (ranks >> size)
    fail(FindingKind::IllegalInstruction,
         {"has the CTA mask ", hex(ranks), ", but the cluster has ",
          counted(int64_t(size), "CTA")});
  return ranks;
}

void requireWholeWarp(LaneMask lanes) {
  if (lanes != allLanes)
    fail(FindingKind::IllegalInstruction,
         {"needs all lanes of the warp, but lane ", firstLane(~lanes),
          " does not execute it"});
}

void complain(const Warp &warp, FindingKind kind, Phrases message) {
  if (warp.checker)
    warp.checker->report(warp, kind, message);
}

void noteAccess(Warp &warp, unsigned lane, AccessKind kind, Extent extent) {
  if (!warp.checker)
    return;
  constexpr uint32_t widestAccess = 16;
  LaneAccess access;
  access.lanes = 1U << lane;
  for (uint32_t done = 0; done < extent.bytes; done += access.bytes) {
    access.bytes = std::min(extent.bytes - done, widestAccess);
    access.addresses[lane] = extent.address + done;
    access.pointers[lane] =
        warp.cluster.find(extent.address + done, access.bytes, isWrite(kind));
    warp.checker->access(warp, kind, access);
  }
}

} // namespace tirx::sim
