//===- Tmem.cpp - What the tcgen05 instructions share ---------------------===//

#include "Units/Tcgen05/Tmem.h"

namespace tirx::sim {
namespace {

struct UsedCtaGroup {
  unsigned size = 0;
};

} // namespace

TmemOperand TmemOperand::decode(Form &form) {
  Address address = form.address(Space::Generic);
  return {address.base, uint32_t(address.offset)};
}

void requireTcgen05(Form &form) { form.requireTarget(100, 110); }

unsigned takeCtaGroup(Form &form) {
  requireTcgen05(form);
  return form.require("cta_group::1 cta_group::2") + 1;
}

std::vector<Cta *> findCtaGroup(const Warp &warp, unsigned size) {
  Cta &cta = warp.cta;
  unsigned &used = cta.getState<UsedCtaGroup>().size;
  if (used && used != size)
    fail(FindingKind::IllegalInstruction,
         {"has `.cta_group::", size,
          "`, but the kernel has used `.cta_group::", used, "` before"});
  used = size;
  if (size == 1)
    return {&cta};
  if (cta.rank % 2)
    return {&cta.getPeer(), &cta};
  return {&cta, &cta.getPeer()};
}

std::vector<Cta *> findActiveCtaGroup(const Warp &warp, unsigned size) {
  std::vector<Cta *> ctas = findCtaGroup(warp, size);
  for (const Cta *cta : ctas)
    if (cta->hasExited())
      complain(warp, FindingKind::TmemMisuse,
               {"works on its peer, ", cta->describe(), ", which has exited"});
  return ctas;
}

uint32_t *accessTmem(const Ticket &ticket, Cta &cta, AccessKind kind,
                     const TmemBlock &block) {
  cta.requireTmem(block);
  if (ticket)
    cta.cluster.checker->access(*ticket, cta, kind, block);
  return cta.tmem.at(block.firstLane, block.firstColumn);
}

} // namespace tirx::sim
