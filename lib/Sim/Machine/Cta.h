//===- Cta.h - A block of warps and what they share -------------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_MACHINE_CTA_H
#define TIRX_LIB_SIM_MACHINE_CTA_H

#include "Machine/Warp.h"

#include <map>
#include <typeindex>

namespace tirx::sim {

/// Fills memory that nothing has written; it makes a NaN in every float type.
constexpr uint8_t poisonByte = 0xFF;

/// As on the hardware, a shared address has its CTA's rank in the high byte.
constexpr unsigned rankShift = 24;

constexpr unsigned rankOf(uint64_t address) {
  return uint32_t(address) >> rankShift;
}

constexpr uint32_t sharedOffsetOf(uint64_t address) {
  return address & ((1U << rankShift) - 1);
}

/// The same place in the shared memory of another CTA.
constexpr uint64_t withRank(uint64_t address, unsigned rank) {
  return (address & ~(uint64_t(0xFF) << rankShift)) | rank << rankShift;
}

struct MBarrier {
  /// Generic.
  uint64_t address = 0;
  bool isValid = false;
  int32_t expected = 0;
  int32_t pending = 0;
  /// The bytes that are announced and have not come.
  int64_t transactions = 0;
  /// The phases completed since it was initialized.
  uint32_t phase = 0;
};

struct NamedBarrier {
  /// In threads; 0 for all that have not exited.
  uint32_t expected = 0;
  /// The warps that have arrived, and those of them that wait.
  uint32_t arrived = 0;
  uint32_t waiting = 0;
  /// The warps that have arrived twice.
  uint32_t repeated = 0;
  /// For each warp, its lanes that have come so far.
  std::array<LaneMask, 32> lanes{};
  /// For `bar.red`: the predicates that were true, and all of them.
  uint32_t trueVotes = 0;
  uint32_t votes = 0;
  std::vector<std::function<void(uint32_t trueVotes, uint32_t votes)>> tallies;
};

struct TmemAllocation {
  unsigned firstColumn;
  unsigned columns;
  const Warp *warp;
  const Instruction *instruction;
};

struct TensorMemory {
  /// Column by column; empty until the first allocation.
  std::vector<uint32_t> cells;
  std::vector<TmemAllocation> allocations;

  uint32_t *at(unsigned lane, unsigned column) {
    return &cells[column * tmemLanes + lane];
  }
  bool isAllocated(unsigned firstColumn, unsigned columns) const;
};

class Cta {
public:
  static constexpr unsigned namedBarrierCount = 16;

  Cta(Cluster &cluster, unsigned rank, manifest::Dim3 id);

  /// The `shared::cluster` address of its shared memory.
  uint64_t getSharedBase() const { return uint64_t(rank) << rankShift; }
  bool hasExited() const { return !liveWarps; }
  /// The other CTA of its pair; throws a Fault if there is none.
  Cta &getPeer() const;
  void wake(Wait wait);

  /// Counts `lanes` as having come to a named barrier.
  void arrive(Warp &warp, LaneMask lanes, unsigned barrier, uint32_t threads,
              bool waits);
  void noteExit(Warp &warp);
  /// The threads that a named barrier still waits for.
  int64_t countMissing(unsigned barrier) const;

  /// Throws a Fault unless the block lies in tensor memory.
  void requireTmem(const TmemBlock &block) const;

  /// Whatever a unit keeps for each CTA; it is made when first asked for.
  template <typename State> State &getState() {
    std::shared_ptr<void> &state = unitStates[typeid(State)];
    if (!state)
      state = std::make_shared<State>();
    return *static_cast<State *>(state.get());
  }

  std::string describe() const;
  std::string describeShared(uint32_t offset) const;
  std::string describeTmem(unsigned column) const;

  Cluster &cluster;
  const unsigned rank;
  const manifest::Dim3 id;
  /// Indexed by address.
  std::vector<uint8_t> shared;
  TensorMemory tmem;
  std::vector<Warp *> warps;
  /// By their offsets in shared memory.
  std::map<uint32_t, MBarrier> mbarriers;
  std::array<NamedBarrier, namedBarrierCount> namedBarriers;
  /// What `setmaxnreg` has released, summed over warps.
  unsigned spareRegisters = 0;
  /// A bit for each warp that has not exited.
  uint32_t liveWarps = 0;

private:
  void settle(Warp &warp, unsigned barrier);

  std::map<std::type_index, std::shared_ptr<void>> unitStates;
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_MACHINE_CTA_H
