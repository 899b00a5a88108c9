//===- Tmem.h - What the tcgen05 instructions share -------------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_UNITS_TCGEN05_TMEM_H
#define TIRX_LIB_SIM_UNITS_TCGEN05_TMEM_H

#include "Units/Operands.h"

namespace tirx::sim {

/// A warp reaches the quarter of the lanes that has its index in its warpgroup.
constexpr unsigned tmemQuarters = tmemLanes / warpSize;

struct TmemAddress {
  explicit TmemAddress(uint32_t bits)
      : lane(bits >> 16), column(bits & 0xFFFF) {}

  unsigned lane;
  unsigned column;
};

/// `[register + offset]`.
struct TmemOperand {
  static TmemOperand decode(Form &form);
  TmemAddress read(Warp &warp, unsigned lane) const {
    return TmemAddress(warp.get(base, lane) + offset);
  }

  Reg base;
  uint32_t offset;
};

void requireTcgen05(Form &form);

/// Takes `.cta_group::N` and returns N.
unsigned takeCtaGroup(Form &form);

/// The one CTA, or the pair with the even one first, that an instruction of the
/// warp works on. Throws a Fault if the kernel has used another group before.
std::vector<Cta *> findCtaGroup(const Warp &warp, unsigned size);

/// The same for work that needs the peer to be alive.
std::vector<Cta *> findActiveCtaGroup(const Warp &warp, unsigned size);

/// Returns the block's first cell, or throws a Fault, and tells the checker.
uint32_t *accessTmem(const Ticket &ticket, Cta &cta, AccessKind kind,
                     const TmemBlock &block);

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_UNITS_TCGEN05_TMEM_H
