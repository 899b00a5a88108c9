//===- AsyncQueue.h - Work that has been issued and is not done -*- C++ -*-===//

#ifndef TIRX_LIB_SIM_MACHINE_ASYNCQUEUE_H
#define TIRX_LIB_SIM_MACHINE_ASYNCQUEUE_H

#include "Decode/Program.h"
#include "Machine/Access.h"

#include <deque>
#include <functional>

namespace tirx::sim {

/// Orders the asynchronous operations of a cluster by when they were issued.
using Serial = uint64_t;

struct AsyncOperation {
  Serial serial;
  const Warp *warp;
  const Instruction *instruction;
  Engine engine;
  /// Does all the work: nothing is read or written before.
  std::function<void(const Ticket &)> complete;
  Ticket ticket;
};

/// The operations that one warp gives to one engine complete in order, except
/// for transactions. All the warps of a CTA share its tensor core.
class AsyncQueue {
public:
  AsyncOperation &issue(const Warp &warp, Engine engine,
                        std::function<void(const Ticket &)> complete);
  size_t size() const { return pending.size(); }
  /// Completes the operation at `index`, oldest first, or else the first of
  /// those that must come before it.
  void advance(size_t index);
  /// Completes what the warp gave to the engine, up to `last`.
  void drain(const Warp &warp, Engine engine, Serial last);
  Serial getLastSerial() const { return lastSerial; }
  /// The operation being completed, if any. It stays set if that throws.
  const std::optional<AsyncOperation> &getActive() const { return active; }

private:
  void complete(size_t index);

  std::deque<AsyncOperation> pending;
  std::optional<AsyncOperation> active;
  Serial lastSerial = 0;
};

/// The commit groups of one kind, which each lane counts for itself.
class AsyncGroups {
public:
  /// Names an operation to the queue and to the checker.
  struct Mark {
    Serial serial;
    uint32_t time;
  };

  void add(LaneMask lanes, Mark mark);
  void commit(LaneMask lanes);
  /// The newest operation that `lanes` wait for if `allowed` groups may stay
  /// pending.
  std::optional<Mark> findAwaited(LaneMask lanes, uint64_t allowed) const;

private:
  /// The hardware counts no further.
  static constexpr size_t maxGroups = 64;

  struct History {
    /// The newest operation in each of the last groups or before it.
    std::vector<Mark> ring;
    Mark newest{};
    uint64_t committed = 0;
  };

  Lanes<History> histories;
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_MACHINE_ASYNCQUEUE_H
