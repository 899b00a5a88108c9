//===- Accesses.cpp - Accesses, line by line ------------------------------===//

#include "Check/ClusterChecker.h"

#include "Words.h"

#include <algorithm>

namespace tirx::sim {

void ClusterChecker::touchLine(Touch &touch, Line &line) {
  const Record &record = touch.record;
  bool writes = isWrite(record.kind);
  for (const Record &earlier : line.records) {
    if (!(earlier.bytes & record.bytes) || !(writes || isWrite(earlier.kind)) ||
        touch.isClearedOf(earlier))
      continue;
    if (checkConflict(touch, earlier) && earlier.engine != Engine::Thread)
      touch.cleared[earlier.agent % touch.cleared.size()] = earlier;
  }

  ByteMask undefined = record.bytes & ~line.defined;
  if (undefined && (!writes || record.kind == AccessKind::Update) &&
      isNew(FindingKind::Uninitialized, *record.instruction,
            *record.instruction))
    report(FindingKind::Uninitialized, Severity::Error, record,
           {"reads ", describePlace(touch, undefined),
            ", which nothing has written"});
  if (writes)
    for (ByteMask hit = record.bytes & line.barriers; hit; hit &= hit - 1)
      barriers[uint32_t(touch.line) + std::countr_zero(hit) / 8 * 8].overwrite =
          record;
  line.add(record);
}

void ClusterChecker::touchMemory(Touch &touch) {
  if (!isIn(Window::Shared, touch.line)) {
    GlobalChecker::Page &page = global.findPage(touch.line);
    std::scoped_lock lock(page.mutex);
    return touchLine(
        touch, page.lines[touch.line / lineSize % GlobalChecker::pageLines]);
  }
  const Record &record = touch.record;
  unsigned rank = rankOf(touch.line);
  if (!cluster.ctas[rank].hasExited())
    return touchLine(touch,
                     ctas[rank].shared[sharedOffsetOf(touch.line) / lineSize]);
  bool isOwn = cluster.warps[record.warp].cta.rank == rank;
  FindingKind kind = isOwn ? FindingKind::MissingWait : FindingKind::Race;
  // CUTLASS does not wait for its last stores.
  bool isCommon = isOwn && record.engine == Engine::BulkRead;
  if (isNew(kind, *record.instruction, *record.instruction))
    report(kind, isCommon ? Severity::Warning : Severity::Error, record,
           {isWrite(record.kind) ? "writes " : "reads ",
            describePlace(touch, record.bytes),
            isOwn ? " after its CTA has exited; nothing waits for it"
                  : " after that CTA has exited"});
}

/// Whether accesses at this address can conflict.
static bool isFollowed(GlobalChecker &global, uint64_t address,
                       AccessKind kind) {
  return isIn(Window::Shared, address) ||
         (regionOf(address) >= uint64_t(Window::End) &&
          global.follows(regionOf(address), kind));
}

void ClusterChecker::access(const Warp &warp, AccessKind kind,
                            const LaneAccess &access) {
  struct Part {
    uint64_t line;
    ByteMask bytes, changed;
    LaneMask lanes;
  };
  if (!bankCounts.empty())
    countBanks(warp, access);
  cluster.charge(std::popcount(access.lanes));
  Lanes<Part> parts;
  size_t count = 0;
  for (unsigned lane : EachBit{access.lanes}) {
    uint64_t address = access.addresses[lane],
             line = address / lineSize * lineSize;
    if (!isFollowed(global, address, kind))
      continue;
    size_t index = count;
    while (index && parts[index - 1].line != line)
      --index;
    Part &part = index ? parts[index - 1] : parts[count++] = {line};
    ByteMask bytes = maskOf(address, access.bytes);
    bool changes = !(access.unchanged >> lane & 1);
    if (kind == AccessKind::Write && changes && part.bytes & bytes)
      report(warp, FindingKind::Race,
             {"writes different values to ", cluster.describe(address),
              " in lanes ", firstLane(part.lanes), " to ", lane},
             Severity::Error);
    part.bytes |= bytes;
    part.changed |= changes ? bytes : 0;
    part.lanes |= 1U << lane;
  }

  Touch touch{recordOf(warp, kind), warps[warp.id].clock, &access};
  for (const Part &part : std::span(parts.data(), count)) {
    touch.line = part.line;
    touch.record.bytes = part.bytes;
    touch.record.lanes = part.lanes;
    touch.unchanged = part.bytes & ~part.changed;
    touchMemory(touch);
  }
}

void ClusterChecker::touchExtents(Touch &touch,
                                  std::span<const Extent> extents) {
  Record &record = touch.record;
  touch.usesAsyncProxy =
      record.engine != Engine::Copy &&
      !isAmong(record.instruction->getName(), "st.async red.async");
  record.bytes = 0;
  for (auto [address, bytes] : extents) {
    if (!bytes || !isFollowed(global, address, record.kind))
      continue;
    for (uint64_t end = address + bytes; address < end;) {
      uint64_t line = address / lineSize * lineSize;
      if (record.bytes && line != touch.line) {
        touchMemory(touch);
        record.bytes = 0;
      }
      touch.line = line;
      record.bytes |= maskOf(address, end - address);
      address = line + lineSize;
    }
  }
  if (record.bytes)
    touchMemory(touch);
}

void ClusterChecker::access(const Issue &issue, AccessKind kind,
                            std::span<const Extent> extents) {
  Touch touch{recordOf(issue, kind), issue.clock};
  if (issue.engine == Engine::BulkWrite && !isWrite(kind)) {
    touch.record.engine = Engine::BulkRead;
    touch.record.agent = agentOf(issue.warp, Engine::BulkRead);
  }
  touchExtents(touch, extents);
}

void ClusterChecker::access(const Issue &issue, const MBarrier &barrier,
                            AccessKind kind, std::span<const Extent> extents) {
  BarrierState &state = stateOf(barrier);
  if (!state.agent)
    state.agent = createAgent();
  Touch touch{recordOf(issue, kind), issue.clock};
  touch.record.agent = state.agent;
  touch.record.time = state.phase;
  touchExtents(touch, extents);
}

void ClusterChecker::touchTmem(Touch &touch, const TmemBlock &block) {
  std::vector<Line> &lines = ctas[touch.tmemOwner->rank].tmem;
  lines.resize(tmemColumns * tmemLanes / lineSize);
  for (unsigned column = 0; column < block.columns; ++column) {
    uint64_t cell = (block.firstColumn + column) * tmemLanes + block.firstLane;
    for (uint64_t end = cell + block.lanes; cell < end;
         cell = touch.line + lineSize) {
      touch.line = cell / lineSize * lineSize;
      touch.record.bytes = maskOf(cell, end - cell);
      touchLine(touch, lines[cell / lineSize]);
    }
  }
}

void ClusterChecker::access(const Issue &issue, const Cta &cta, AccessKind kind,
                            const TmemBlock &block) {
  Touch touch{.record = recordOf(issue, kind),
              .clock = issue.clock,
              .tmemOwner = &cta,
              .afterThreadSync = issue.afterThreadSync.get()};
  if (cta.tmem.isAllocated(block.firstColumn, block.columns))
    return touchTmem(touch, block);
  unsigned column = block.firstColumn;
  while (cta.tmem.isAllocated(column, 1))
    ++column;
  if (isNew(FindingKind::TmemMisuse, issue.instruction, issue.instruction))
    report(FindingKind::TmemMisuse, Severity::Error, touch.record,
           {isWrite(kind) ? "writes " : "reads ", cta.describeTmem(column),
            ", which ", cta.describe(),
            " has not allocated or has already freed"});
}

void ClusterChecker::freeTmem(const Warp &warp, const Cta &cta,
                              unsigned firstColumn, unsigned columns) {
  const WarpState &state = warps[warp.id];
  Touch touch{.record = recordOf(warp, AccessKind::Write),
              .clock = state.clock,
              .tmemOwner = &cta,
              .afterThreadSync = state.afterThreadSync.get()};
  touchTmem(touch, {0, tmemLanes, firstColumn, columns});
  constexpr unsigned linesPerColumn = tmemLanes / lineSize;
  std::fill_n(&ctas[cta.rank].tmem[firstColumn * linesPerColumn],
              columns * linesPerColumn, Line());
}

} // namespace tirx::sim
