//===- WarpAsync.cpp - A warp's asynchronous work -------------------------===//

#include "Machine/Cluster.h"

#include <algorithm>

namespace tirx::sim {

AsyncGroups *Warp::findGroups(Engine engine) {
  switch (engine) {
  case Engine::Copy:
    return &copyGroups;
  case Engine::BulkRead:
  case Engine::BulkWrite:
    return &bulkGroups;
  case Engine::Wgmma:
    return &wgmmaGroups;
  default:
    return nullptr;
  }
}

Ticket Warp::issueNow(Engine engine, LaneMask lanes) {
  Ticket ticket = checker ? checker->issue(*this, engine) : nullptr;
  if (AsyncGroups *groups = findGroups(engine))
    groups->add(lanes, {cluster.queue.getLastSerial(),
                        checker ? checker->getIssueTime(*this) : 0});
  return ticket;
}

void Warp::issue(Engine engine, LaneMask lanes,
                 std::function<void(const Ticket &)> complete) {
  AsyncOperation &operation =
      cluster.queue.issue(*this, engine, std::move(complete));
  operation.ticket = issueNow(engine, lanes);
}

void Warp::meetWarpgroup(LaneMask lanes) {
  constexpr unsigned size = 4;
  std::span<Warp *const> group(&cta.warps[index / size * size], size);
  Wait wait{Wait::Kind::Warpgroup};
  sleep(lanes, wait, Resume::Continue);
  if (!std::ranges::all_of(group,
                           [&](Warp *warp) { return warp->sleepers(wait); }))
    return;
  if (checker)
    checker->meetWarpgroup(group);
  for (Warp *warp : group)
    warp->wake(wait);
}

void Warp::commitGroup(Engine engine, LaneMask lanes) {
  findGroups(engine)->commit(lanes);
  if (engine == Engine::Wgmma)
    meetWarpgroup(lanes);
}

void Warp::waitForGroups(Engine engine, LaneMask lanes, uint64_t allowed) {
  std::optional<AsyncGroups::Mark> mark =
      findGroups(engine)->findAwaited(lanes, allowed);
  if (!mark)
    return;
  cluster.queue.drain(*this,
                      engine == Engine::BulkRead ? Engine::BulkWrite : engine,
                      mark->serial);
  if (checker)
    checker->await(*this, engine, mark->time);
}

void Warp::waitForAll(Engine engine) {
  cluster.queue.drain(*this, engine, cluster.queue.getLastSerial());
  if (checker)
    checker->await(*this, engine, checker->getIssueTime(*this));
}

} // namespace tirx::sim
