//===- Atomic.cpp - `atom` and `red` --------------------------------------===//

#include "Isa/InstructionSet.h"
#include "Isa/Reduction.h"
#include "Isa/Transfer.h"

namespace tirx::sim {
namespace {

/// `update` changes one lane's bytes. Lanes take their turns in order.
void emitAtomic(Form &form, Address address, unsigned bytes, Ordering ordering,
                auto update) {
  if (bytes > Payload::maxBytes)
    form.reject({"the vector is too long"});
  form.emit([=](Warp &warp, LaneMask lanes) {
    LaneAccess access = warp.locate(address, bytes, lanes, /*writing=*/true);
    std::unique_lock lock = lockIfGlobal(warp, access);
    noteStrongAccess(warp, AccessKind::Update, access, ordering);
    bool changed = false;
    for (unsigned lane : EachBit{lanes}) {
      std::array<uint8_t, Payload::maxBytes> old;
      std::memcpy(old.data(), access.pointers[lane], bytes);
      update(warp, access, lane);
      changed |= std::memcmp(old.data(), access.pointers[lane], bytes) != 0;
    }
    if (changed)
      warp.cluster.noteProgress();
    else
      warp.poll();
  });
}

void decodeCompareAndSwap(Form &form, Ordering ordering) {
  const Type &type = form.type("b16 b32 b64");
  Reg d = form.result(type);
  Address address = form.address(form.space());
  Reg guess = form.source(type), replacement = form.source(type);
  emitAtomic(form, address, type.bytes(), ordering,
             [=](Warp &warp, const LaneAccess &access, unsigned lane) {
               uint64_t old = loadBytes(access.pointers[lane], type.bytes());
               uint64_t value = old == type.extend(warp.get(guess, lane))
                                    ? warp.get(replacement, lane)
                                    : old;
               std::memcpy(access.pointers[lane], &value, type.bytes());
               warp.set(d, lane, old);
             });
}

void decodeAtomic(Form &form) {
  bool returns = form.getOpcode() == "atom";
  form.ignoreCachePolicy();
  Ordering ordering = form.ordering({});
  if (returns && form.has("cas"))
    return decodeCompareAndSwap(form, ordering);
  Reduction reduction = Reduction::decode(form);
  const Type &type = *reduction.type;
  unsigned count = form.vectorLength();
  std::vector<Reg> results =
      returns ? form.results(type, count) : std::vector<Reg>();
  Address address = form.address(form.space());
  std::vector<Reg> operands = form.sources(type, count);
  emitAtomic(form, address, count * type.bytes(), ordering,
             [=, isSingle = type.name == "f32"](
                 Warp &warp, const LaneAccess &access, unsigned lane) {
               Reduction here = reduction;
               here.flushes =
                   isSingle && !isIn(Window::Shared, access.addresses[lane]);
               for (unsigned index = 0; index < count; ++index) {
                 uint64_t old =
                     here.apply(access.pointers[lane] + index * type.bytes(),
                                warp.get(operands[index], lane));
                 if (returns)
                   warp.set(results[index], lane, old);
               }
             });
}

} // namespace

void addAtomicInstructions(InstructionSet &set) {
  set.add("atom red", decodeAtomic);
}

} // namespace tirx::sim
