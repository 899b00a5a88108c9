//===- Bulk.h - What plain and tensor bulk copies share ---------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_UNITS_TMA_BULK_H
#define TIRX_LIB_SIM_UNITS_TMA_BULK_H

#include "Isa/Reduction.h"
#include "Units/Operands.h"

namespace tirx::sim {

/// Takes the two state spaces and the completion mechanism that they need.
struct Direction {
  static Direction decode(Form &form);

  Space to, from;
};

/// The CTAs that a copy into shared memory writes to, and their mbarriers.
struct Delivery {
  uint64_t targetIn(unsigned rank) const { return withRank(target, rank); }
  uint64_t barrierFor(unsigned rank) const {
    return withRank(barrier,
                    isPaired ? (rank & ~1U) | (rankOf(barrier) & 1) : rank);
  }
  /// Tells the checker, if there is one, what the copy has read.
  void noteReads(Cluster &cluster, const Ticket &ticket,
                 std::span<const Extent> extents) const;

  uint64_t target;
  uint64_t barrier;
  /// A bit for each rank.
  uint32_t ranks;
  /// Whether a pair's bytes go to the CTA with the parity of `barrier`'s.
  bool isPaired;
};

struct DeliveryOperands {
  /// Takes the mbarrier, and `.multicast::cluster` with its mask.
  void decodeRest(Form &form);
  Delivery read(Warp &warp, unsigned lane) const;

  Address target;
  Address barrier;
  std::optional<Reg> mask;
  bool isPaired = false;
};

/// Copies the bytes, or combines them with the target's.
void deposit(Cluster &cluster, const std::optional<Reduction> &reduction,
             uint8_t *target, const uint8_t *source, size_t bytes);

inline AccessKind kindOfDeposit(const std::optional<Reduction> &reduction) {
  return reduction ? AccessKind::Update : AccessKind::Write;
}

/// Absent if the hardware cannot reduce global memory in this way.
std::optional<Reduction> findGlobalReduction(Reduction::Op op,
                                             const Type &type);

/// About how many warp instructions take as long to simulate as this copy.
constexpr uint64_t costOfCopy(uint64_t bytes) { return bytes / 64; }

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_UNITS_TMA_BULK_H
