//===- Allocation.cpp - Allocating and freeing tensor memory --------------===//
//
// The first warp of a pair waits for the second, which allocates for both. The
// ISA allows that but does not promise it, so to `check` it orders nothing.
//
//===----------------------------------------------------------------------===//

#include "Units/Tcgen05/Tmem.h"
#include "Units/Units.h"

#include <algorithm>

namespace tirx::sim {
namespace {

struct Request {
  Warp *warp;
  /// Where the address goes.
  uint64_t slot;
  unsigned columns;
};

struct AllocationState {
  /// The requests that wait for the peer, oldest first.
  std::deque<Request> waiting;
  bool mayAllocate = true;
  unsigned lastColumns = tmemColumns;
};

} // namespace

constexpr unsigned fewestColumns = 32;

static unsigned readColumns(Warp &warp, Reg count, LaneMask lanes) {
  requireWholeWarp(lanes);
  uint32_t columns = warp.getUniform(count, lanes, "the number of columns");
  if (!std::has_single_bit(columns) || columns < fewestColumns ||
      columns > tmemColumns)
    fail(FindingKind::TmemMisuse, {"names ", counted(columns, "column"),
                                   ", but needs a power of 2 from ",
                                   fewestColumns, " to ", tmemColumns});
  return columns;
}

static std::optional<unsigned> findRoom(std::span<Cta *const> ctas,
                                        unsigned columns) {
  for (unsigned first = 0; first < tmemColumns; first += columns) {
    auto overlaps = [&](const TmemAllocation &other) {
      return other.firstColumn < first + columns &&
             first < other.firstColumn + other.columns;
    };
    if (std::ranges::none_of(ctas, [&](const Cta *cta) {
          return std::ranges::any_of(cta->tmem.allocations, overlaps);
        }))
      return first;
  }
  return std::nullopt;
}

static void grant(const Request &request, uint32_t first) {
  auto [warp, slot, columns] = request;
  auto &state = warp->cta.getState<AllocationState>();
  if (!state.mayAllocate)
    complain(*warp, FindingKind::TmemMisuse,
             {"allocates after its CTA has relinquished the permit"});
  if (columns > state.lastColumns)
    complain(*warp, FindingKind::TmemMisuse,
             {"allocates ", columns, " columns after ", state.lastColumns,
              ", but a CTA's allocations must not grow"});
  state.lastColumns = columns;

  TensorMemory &tmem = warp->cta.tmem;
  tmem.cells.resize(tmemLanes * tmemColumns, 0x01010101U * poisonByte);
  tmem.allocations.push_back({first, columns, warp, &warp->getInstruction()});
  std::memcpy(warp->cluster.find(slot, sizeof(first), /*writing=*/true), &first,
              sizeof(first));
  noteAccess(*warp, 0, AccessKind::Write, {slot, sizeof(first)});
  if (warp->checker)
    warp->checker->synchronizeLanes(*warp);
  warp->cluster.noteProgress();
}

static void allocate(const Request &request, unsigned group) {
  Warp &warp = *request.warp;
  std::vector<Cta *> ctas = findCtaGroup(warp, group);
  std::deque<Request> *partners = nullptr;
  if (group == 2) {
    partners = &warp.cta.getPeer().getState<AllocationState>().waiting;
    if (partners->empty()) {
      warp.cta.getState<AllocationState>().waiting.push_back(request);
      return warp.sleep(allLanes, {Wait::Kind::PeerAllocation},
                        Resume::Continue);
    }
    if (partners->front().columns != request.columns)
      fail(FindingKind::TmemMisuse,
           {"asks for ", request.columns, " columns, but its peer asks for ",
            partners->front().columns});
  }
  std::optional<unsigned> first = findRoom(ctas, request.columns);
  if (!first)
    return warp.sleep(allLanes, {Wait::Kind::TmemColumns}, Resume::Retry);
  grant(request, *first);
  if (partners) {
    grant(partners->front(), *first);
    partners->front().warp->wake({Wait::Kind::PeerAllocation});
    partners->pop_front();
  }
}

static void decodeAlloc(Form &form) {
  unsigned group = takeCtaGroup(form);
  form.wholeWarp();
  Address slot = form.address(takeCtaSpace(form));
  Reg count = form.source(form.type("b32"));
  form.emit([=](Warp &warp, LaneMask lanes) {
    unsigned columns = readColumns(warp, count, lanes);
    uint64_t address = ctaAddressOf(warp, slot, 0);
    warp.cluster.find(address, sizeof(uint32_t), /*writing=*/true);
    warp.cluster.requireAlignment(address, sizeof(uint32_t));
    allocate({&warp, address, columns}, group);
  });
}

/// The cells keep their contents, as a kernel that frees too early finds on the
/// hardware.
static void release(Warp &warp, uint32_t first, unsigned columns) {
  std::vector<TmemAllocation> &allocations = warp.cta.tmem.allocations;
  auto found =
      std::ranges::find(allocations, first, &TmemAllocation::firstColumn);
  if (found == allocations.end())
    return complain(warp, FindingKind::TmemMisuse,
                    {"frees the tensor memory at ", hex(first),
                     ", which is not allocated or has been freed already"});
  if (found->columns != columns)
    complain(
        warp, FindingKind::TmemMisuse,
        {"frees ", columns, " columns of an allocation of ", found->columns});
  if (warp.checker)
    warp.checker->freeTmem(warp, warp.cta, first, found->columns);
  allocations.erase(found);
  warp.cluster.noteProgress();
}

static void decodeDealloc(Form &form) {
  unsigned group = takeCtaGroup(form);
  form.wholeWarp();
  const Type &type = form.type("b32");
  Reg address = form.source(type), count = form.source(type);
  form.emit([=](Warp &warp, LaneMask lanes) {
    unsigned columns = readColumns(warp, count, lanes);
    release(warp, warp.getUniform(address, lanes, "the address"), columns);
    for (Cta *cta : findCtaGroup(warp, group))
      cta->wake({Wait::Kind::TmemColumns});
  });
}

static void decodeRelinquish(Form &form) {
  unsigned group = takeCtaGroup(form);
  form.wholeWarp();
  form.emit([=](Warp &warp, LaneMask lanes) {
    requireWholeWarp(lanes);
    findCtaGroup(warp, group);
    warp.cta.getState<AllocationState>().mayAllocate = false;
  });
}

void addTmemAllocationInstructions(InstructionSet &set) {
  set.add("tcgen05.alloc", decodeAlloc);
  set.add("tcgen05.dealloc", decodeDealloc);
  set.add("tcgen05.relinquish_alloc_permit", decodeRelinquish);
}

} // namespace tirx::sim
