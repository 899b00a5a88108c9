//===- AsyncQueue.cpp - Work that has been issued and is not done ---------===//

#include "Machine/AsyncQueue.h"

#include "Machine/Cluster.h"

namespace tirx::sim {

AsyncOperation &
AsyncQueue::issue(const Warp &warp, Engine engine,
                  std::function<void(const Ticket &)> complete) {
  pending.push_back({++lastSerial, &warp, &warp.getInstruction(), engine,
                     std::move(complete)});
  return pending.back();
}

void AsyncQueue::complete(size_t index) {
  // Transactions have no order, and thousands may be pending.
  if (pending[index].engine == Engine::Transaction &&
      pending.front().engine == Engine::Transaction)
    std::swap(pending[std::exchange(index, 0)], pending.front());
  AsyncOperation &operation = active.emplace(std::move(pending[index]));
  pending.erase(pending.begin() + ptrdiff_t(index));
  operation.warp->cluster.charge(1);
  operation.warp->cluster.noteProgress();
  operation.complete(operation.ticket);
  active.reset();
}

void AsyncQueue::advance(size_t index) {
  const AsyncOperation &chosen = pending[index];
  size_t first = chosen.engine == Engine::Transaction ? index : 0;
  auto precedes = [&](const AsyncOperation &other) {
    return other.engine == chosen.engine &&
           (chosen.engine == Engine::TensorCore
                ? &other.warp->cta == &chosen.warp->cta
                : other.warp == chosen.warp);
  };
  while (!precedes(pending[first]))
    ++first;
  complete(first);
}

void AsyncQueue::drain(const Warp &warp, Engine engine, Serial last) {
  for (size_t index = 0;
       index < pending.size() && pending[index].serial <= last;) {
    if (pending[index].warp == &warp && pending[index].engine == engine)
      complete(index);
    else
      ++index;
  }
}

void AsyncGroups::add(LaneMask lanes, Mark mark) {
  for (unsigned lane : EachBit{lanes})
    histories[lane].newest = mark;
}

void AsyncGroups::commit(LaneMask lanes) {
  for (unsigned lane : EachBit{lanes}) {
    History &history = histories[lane];
    history.ring.resize(maxGroups);
    history.ring[history.committed++ % maxGroups] = history.newest;
  }
}

std::optional<AsyncGroups::Mark>
AsyncGroups::findAwaited(LaneMask lanes, uint64_t allowed) const {
  allowed = std::min<uint64_t>(allowed, maxGroups - 1);
  Mark awaited{};
  for (unsigned lane : EachBit{lanes}) {
    const History &history = histories[lane];
    if (history.committed <= allowed)
      continue;
    Mark mark = history.ring[(history.committed - allowed - 1) % maxGroups];
    awaited = {std::max(awaited.serial, mark.serial),
               std::max(awaited.time, mark.time)};
  }
  if (!awaited.serial && !awaited.time)
    return std::nullopt;
  return awaited;
}

} // namespace tirx::sim
