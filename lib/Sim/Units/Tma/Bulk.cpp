//===- Bulk.cpp - What plain and tensor bulk copies share -----------------===//

#include "Units/Tma/Bulk.h"

namespace tirx::sim {

Direction Direction::decode(Form &form) {
  form.requireTarget(90);
  constexpr std::array spaces{Space::Global, Space::Shared,
                              Space::SharedCluster};
  Space to = spaces[form.require("global shared::cta shared::cluster")];
  Space from = spaces[form.require("global shared::cta")];
  if (to == from)
    form.reject({"it cannot copy within one state space"});
  form.require(to == Space::Global ? "bulk_group"
                                   : "mbarrier::complete_tx::bytes");
  return {to, from};
}

void Delivery::noteReads(Cluster &cluster, const Ticket &ticket,
                         std::span<const Extent> extents) const {
  if (!ticket || !ranks)
    return;
  // Of several mbarriers, the issuer is most likely to wait for the one it
  // names.
  unsigned rank =
      ranks >> rankOf(barrier) & 1 ? rankOf(barrier) : firstLane(ranks);
  cluster.checker->access(*ticket, cluster.findMBarrier(barrierFor(rank)),
                          AccessKind::Read, extents);
}

void DeliveryOperands::decodeRest(Form &form) {
  barrier = form.address(Space::SharedCluster);
  if (target.space == Space::SharedCluster && form.has("multicast::cluster"))
    mask = form.source("b16");
}

Delivery DeliveryOperands::read(Warp &warp, unsigned lane) const {
  uint64_t to = clusterAddressOf(warp, target, lane);
  uint64_t signal = clusterAddressOf(warp, barrier, lane);
  if (mask)
    return {to, signal, readCtaMask(warp, *mask, lane), isPaired};
  warp.cluster.find(to, 0, /*writing=*/true);
  if ((rankOf(to) ^ rankOf(signal)) > unsigned(isPaired))
    fail(FindingKind::BarrierMisuse,
         {"copies to ", warp.cluster.describe(to), " and signals ",
          warp.cluster.describe(signal), ", but both must lie in one ",
          isPaired ? "pair of CTAs" : "CTA"});
  return {to, signal, 1U << rankOf(to), isPaired};
}

void deposit(Cluster &cluster, const std::optional<Reduction> &reduction,
             uint8_t *target, const uint8_t *source, size_t bytes) {
  if (!reduction) {
    std::memmove(target, source, bytes);
    return;
  }
  std::scoped_lock lock(cluster.grid.atomicMutex);
  unsigned size = reduction->type->bytes();
  for (size_t offset = 0; offset < bytes; offset += size)
    reduction->apply(target + offset, loadBytes(source + offset, size));
}

std::optional<Reduction> findGlobalReduction(Reduction::Op op,
                                             const Type &type) {
  using enum Reduction::Op;
  std::string_view types = "b32 b64 u32 s32 u64 s64";
  if (op == Add)
    types = "u32 s32 u64 f32 f64 f16 bf16";
  else if (op == Min || op == Max)
    types = "u32 s32 u64 s64 f16 bf16";
  else if (op == Inc || op == Dec)
    types = "u32";
  if (!isAmong(type.name, types))
    return std::nullopt;
  // The ISA says that `.add.f32` flushes subnormal numbers; an H100 keeps them.
  return Reduction{op, &type};
}

} // namespace tirx::sim
