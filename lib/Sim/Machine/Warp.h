//===- Warp.h - Thirty-two threads and their registers ----------*- C++ -*-===//
//
// Lanes at the same instruction form a strand and execute together. A branch
// can split a strand; the parts wait for each other where their paths meet, as
// on the hardware, unless nothing else in the cluster can go on. A strand that
// waits sleeps until whatever it waits for wakes it.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_LIB_SIM_MACHINE_WARP_H
#define TIRX_LIB_SIM_MACHINE_WARP_H

#include "Decode/Program.h"
#include "Machine/Access.h"
#include "Machine/AsyncQueue.h"

namespace tirx::sim {

class Checker;
class Cluster;
class Cta;

struct Wait {
  enum class Kind : uint8_t {
    None,
    /// For the lanes `object` to reach the same instruction.
    Members,
    /// For the lanes that a branch took elsewhere. It can time out.
    Join,
    /// For the lanes `object` to reach any instruction of the same kind.
    WarpBarrier,
    /// At barrier number `object`.
    NamedBarrier,
    ClusterBarrier,
    /// For the mbarrier at `object` to change phase, in a loop that does
    /// nothing else.
    MBarrier,
    /// The same in any other code, so it can time out.
    MBarrierPoll,
    TmemColumns,
    PeerAllocation,
    /// For the other warps of the warpgroup.
    Warpgroup,
    /// For other warps to release registers.
    Registers,
  };

  Kind kind = Kind::None;
  uint32_t object = 0;

  bool operator==(const Wait &) const = default;
};

struct Strand {
  uint32_t pc;
  LaneMask lanes;
  Wait wait;
  /// The instruction at which it waits.
  const Instruction *waitsAt = nullptr;
};

/// What a sleeping strand does when it wakes.
enum class Resume : uint8_t { Retry, Continue };

class Warp {
public:
  Warp(Cta &cta, unsigned index, LaneMask lanes);

  /// Executes at most `quantum` instructions.
  void run(unsigned quantum);
  /// Whether the last run ended because the warp polled.
  bool hasPolled() const { return polled; }
  bool isRunnable() const { return runnable; }
  LaneMask getLiveLanes() const { return live; }
  const std::vector<Strand> &getStrands() const { return strands; }
  /// The one being executed, or else the last one.
  const Instruction &getInstruction() const { return *instruction; }

  // Registers.

  template <typename T> T *lanesOf(Reg reg) {
    return reinterpret_cast<T *>(&registers[reg.word]);
  }
  /// Of a register of up to 64 bits, whose spare bits are arbitrary.
  uint64_t get(Reg reg, unsigned lane) {
    if (reg.bits == 1)
      return getPredicate(reg) >> lane & 1;
    return reg.bits > 32 ? lanesOf<uint64_t>(reg)[lane]
                         : lanesOf<uint32_t>(reg)[lane];
  }
  void set(Reg reg, unsigned lane, uint64_t value) {
    if (reg.bits > 32)
      lanesOf<uint64_t>(reg)[lane] = value;
    else
      lanesOf<uint32_t>(reg)[lane] = value;
  }
  template <typename T>
  void write(Reg reg, const Lanes<T> &values, LaneMask lanes) {
    T *target = lanesOf<T>(reg);
    if (lanes == allLanes)
      std::memcpy(target, values.data(), sizeof(values));
    else
      for (unsigned lane : EachBit{lanes})
        target[lane] = values[lane];
  }
  LaneMask getPredicate(Reg reg) const {
    return reg.negated ? ~registers[reg.word] : registers[reg.word];
  }
  void setPredicate(Reg reg, LaneMask values, LaneMask lanes) {
    registers[reg.word] = (registers[reg.word] & ~lanes) | (values & lanes);
  }
  bool isUniform(Reg reg, LaneMask lanes);
  /// Throws a Fault unless the register is the same in all `lanes`.
  uint64_t getUniform(Reg reg, LaneMask lanes, std::string_view what);

  // Memory. These throw a Fault for a bad address.

  uint64_t genericAddress(const Address &address, unsigned lane);
  uint8_t *find(uint64_t address, unsigned bytes, unsigned lane, bool writing);
  /// Finds the naturally aligned bytes that each lane names.
  LaneAccess locate(const Address &address, unsigned bytes, LaneMask lanes,
                    bool writing);

  // Asynchronous work, for the instruction being executed.

  /// Queues an operation. `complete` does all its work, some time later.
  void issue(Engine engine, LaneMask lanes,
             std::function<void(const Ticket &)> complete);
  /// Starts an operation whose work the caller does at once, as it must if the
  /// work touches registers. To `check` it lasts until it is waited for.
  Ticket issueNow(Engine engine, LaneMask lanes);
  /// For Copy, BulkWrite and Wgmma. The last waits for the whole warpgroup,
  /// whose four warps must exist; they share each operation.
  void commitGroup(Engine engine, LaneMask lanes);
  /// Completes all but the newest `allowed` groups.
  void waitForGroups(Engine engine, LaneMask lanes, uint64_t allowed);
  /// Completes all that the warp has given to the engine.
  void waitForAll(Engine engine);

  // Control, for the instruction being executed.

  void jump(LaneMask lanes, uint32_t target);
  void exit(LaneMask lanes);
  void sleep(LaneMask lanes, Wait wait, Resume resume);
  /// The lanes that sleep for this reason.
  LaneMask sleepers(Wait wait) const;
  void wake(Wait wait);
  /// The same for lanes that would retry, but whose work has been done.
  void release(Wait wait);
  /// Ends the waits of this kind.
  void timeOut(Wait::Kind kind);
  /// The warp is looking for a change that others must make, so its turn ends
  /// after this instruction.
  void poll();

  Cta &cta;
  Cluster &cluster;
  const Program &program;
  /// Null unless checking.
  Checker *const checker;
  /// In the CTA, and in the cluster.
  const unsigned index;
  const unsigned id;

  LaneMask carry = 0;
  /// The lanes whose next test of an mbarrier returns without sleeping.
  LaneMask impatient = 0;
  /// The lanes that have arrived at the cluster barrier and not yet waited.
  LaneMask inClusterBarrier = 0;
  Lanes<uint32_t> clusterBarrierPhase{};
  unsigned registerCount = 0;

private:
  struct Join {
    uint32_t pc;
    LaneMask lanes;
  };

  bool selectStrand();
  Strand &split(LaneMask lanes);
  LaneMask activeLanes() const;
  bool gather();
  void awaken(Strand &strand);

  AsyncGroups *findGroups(Engine engine);
  void meetWarpgroup(LaneMask lanes);

  AsyncGroups copyGroups;
  AsyncGroups bulkGroups;
  AsyncGroups wgmmaGroups;
  std::vector<uint32_t> registers;
  std::vector<uint8_t> local;
  /// The first is the one being executed.
  std::vector<Strand> strands;
  std::vector<Join> joins;
  const Instruction *instruction;
  LaneMask live;
  bool runnable = true;
  /// Whether the first strand may have stopped.
  bool disturbed = false;
  bool polled = false;
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_MACHINE_WARP_H
