//===- Memory.cpp - Loads and stores --------------------------------------===//

#include "Isa/InstructionSet.h"
#include "Isa/Transfer.h"

namespace tirx::sim {
namespace {

constexpr std::string_view memoryTypes =
    "b8 b16 b32 b64 b128 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64";

/// Absent for a weak access.
std::optional<Ordering> takeStrength(Form &form) {
  form.ignore("weak mmio");
  if (form.has("volatile"))
    return Ordering();
  Ordering unnamed{.acquires = true, .releases = true};
  Ordering ordering = form.ordering(unnamed);
  if (ordering.acquires && ordering.releases)
    return std::nullopt;
  form.instruction.scope = ordering.scope;
  return ordering;
}

/// A compiler may widen a load, and say which bytes it uses. The rest need not
/// exist, and cannot race.
void emitPartialLoad(Form &form, const Payload &payload, Address address,
                     uint32_t usedBytes) {
  form.emit([=](Warp &warp, LaneMask lanes) {
    Lanes<Payload::Bytes> values{};
    Lanes<uint8_t *> pointers;
    for (unsigned lane : EachBit{lanes}) {
      pointers[lane] = values[lane].data();
      warp.cluster.requireAlignment(warp.genericAddress(address, lane),
                                    payload.bytes());
    }
    for (unsigned byte : EachBit{usedBytes}) {
      LaneAccess access =
          warp.locate({address.base, address.offset + byte, address.space}, 1,
                      lanes, /*writing=*/false);
      if (warp.checker)
        warp.checker->access(warp, AccessKind::Read, access);
      for (unsigned lane : EachBit{lanes})
        values[lane][byte] = *access.pointers[lane];
    }
    payload.load(warp, pointers, lanes);
  });
}

void decodeLoad(Form &form) {
  form.ignoreCacheHints();
  std::optional<Ordering> ordering = takeStrength(form);
  Space space = form.space();
  Payload payload =
      Payload::takeResults(form, form.type(memoryTypes), form.vectorLength());
  Address address = form.address(space);
  if (form.statement.usedBytes && !ordering)
    return emitPartialLoad(form, payload, address,
                           *form.statement.usedBytes &
                               lowBits(payload.bytes()));
  form.emit([=](Warp &warp, LaneMask lanes) {
    LaneAccess access =
        warp.locate(address, payload.bytes(), lanes, /*writing=*/false);
    std::unique_lock<std::mutex> lock;
    if (ordering) {
      lock = lockIfGlobal(warp, access);
      noteStrongAccess(warp, AccessKind::StrongRead, access, *ordering);
      warp.poll();
    } else if (warp.checker) {
      warp.checker->access(warp, AccessKind::Read, access);
    }
    payload.load(warp, access.pointers, lanes);
    payload.carryUnwritten(warp, AccessKind::Read, access);
  });
}

void decodeStore(Form &form) {
  form.ignoreCacheHints();
  std::optional<Ordering> ordering = takeStrength(form);
  Address address = form.address(form.space());
  Payload payload =
      Payload::takeSources(form, form.type(memoryTypes), form.vectorLength());
  form.emit([=](Warp &warp, LaneMask lanes) {
    LaneAccess access =
        warp.locate(address, payload.bytes(), lanes, /*writing=*/true);
    std::unique_lock<std::mutex> lock;
    if (ordering)
      lock = lockIfGlobal(warp, access);
    LaneMask changed = payload.store(warp, access.pointers, lanes);
    access.unchanged = lanes & ~changed;
    if (changed && !isIn(Window::Local, access.addresses[firstLane(changed)]))
      warp.cluster.noteProgress();
    if (ordering)
      noteStrongAccess(warp, AccessKind::StrongWrite, access, *ordering);
    else if (warp.checker)
      warp.checker->access(warp, AccessKind::Write, access);
    payload.carryUnwritten(warp, AccessKind::Write, access);
  });
}

void decodePrefetch(Form &form) {
  form.ignore("L1 L2 L2::evict_last L2::evict_normal tensormap");
  form.address(form.space());
  form.emitNothing();
}

void decodeCreatePolicy(Form &form) {
  form.ignore(
      "L2::evict_last L2::evict_normal L2::evict_first L2::evict_unchanged");
  Reg d = form.result(form.type("b64"));
  if (form.hasOperand())
    form.source("f32");
  form.emit(
      [=](Warp &warp, LaneMask lanes) { warp.write<uint64_t>(d, {}, lanes); });
}

} // namespace

void addMemoryInstructions(InstructionSet &set) {
  set.add("ld ldu", decodeLoad);
  set.add("st", decodeStore);
  set.add("st.bulk", [](Form &form) {
    form.reject({"the simulator does not model this instruction"});
  });
  set.add("prefetch prefetchu", decodePrefetch);
  set.add("createpolicy.fractional", decodeCreatePolicy);
}

} // namespace tirx::sim
