//===- Operands.h - Operands that several units share -----------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_UNITS_OPERANDS_H
#define TIRX_LIB_SIM_UNITS_OPERANDS_H

#include "Check/Checker.h"
#include "Decode/Form.h"
#include "Machine/Cluster.h"

namespace tirx::sim {

/// The generic address of an operand that must lie in shared memory: in that
/// of any CTA of the cluster, or in that of the warp's own.
uint64_t clusterAddressOf(Warp &warp, const Address &address, unsigned lane);
uint64_t ctaAddressOf(Warp &warp, const Address &address, unsigned lane);

/// Takes `.shared` or `.shared::cta` if it is there.
Space takeCtaSpace(Form &form);

/// A bit for each rank. Throws a Fault if one lies outside the cluster.
uint32_t readCtaMask(Warp &warp, Reg mask, unsigned lane);

/// Throws a Fault if some lane of the warp does not take part.
void requireWholeWarp(LaneMask lanes);

/// Tells the checker, if there is one, of what the kernel can survive.
void complain(const Warp &warp, FindingKind kind, Phrases message);

/// Tells the checker, if there is one, of an access by one lane.
void noteAccess(Warp &warp, unsigned lane, AccessKind kind, Extent extent);

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_UNITS_OPERANDS_H
