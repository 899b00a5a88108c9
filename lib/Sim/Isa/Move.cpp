//===- Move.cpp - `mov`, and arithmetic on addresses ----------------------===//

#include "Isa/InstructionSet.h"
#include "Isa/Lanewise.h"
#include "Machine/Cluster.h"

namespace tirx::sim {
namespace {

using OperandKind = ptx::Operand::Kind;

const Type &takePartType(Form &form, const Type &whole) {
  size_t count = form.peek().elements.size();
  const Type *part =
      count ? findType(concat({"b", whole.bits / count})) : nullptr;
  if (!part || part->bits * count != whole.bits)
    form.reject({"the vector does not fit the type"});
  return *part;
}

/// The 64 bits of `whole` that hold bit number `bit`.
Reg wordOf(Reg whole, unsigned bit) {
  return whole.bits > 64 ? whole.half(bit / 64) : whole;
}

void emitPack(Form &form, Reg d, const Type &type) {
  const Type &part = takePartType(form, type);
  std::vector<Reg> parts = form.sources(part, type.bits / part.bits);
  if (type.bits == 64 && part.bits == 32)
    return emitAllLanes<uint64_t, uint32_t, uint32_t>(
        form, [](uint64_t low, uint64_t high) { return high << 32 | low; }, d,
        parts[0], parts[1]);
  if (type.bits == 32 && part.bits == 16)
    return emitAllLanes<uint32_t, uint32_t, uint32_t>(
        form, [](uint16_t low, uint32_t high) { return high << 16 | low; }, d,
        parts[0], parts[1]);
  form.emit([=, &part](Warp &warp, LaneMask lanes) {
    for (unsigned lane : EachBit{lanes}) {
      std::array<uint64_t, 2> words{};
      for (unsigned index = 0, bit = 0; bit < d.bits; ++index, bit += part.bits)
        words[bit / 64] |= part.extend(warp.get(parts[index], lane))
                           << bit % 64;
      for (unsigned bit = 0; bit < d.bits; bit += 64)
        warp.set(wordOf(d, bit), lane, words[bit / 64]);
    }
  });
}

void emitUnpack(Form &form, const Type &type) {
  const Type &part = takePartType(form, type);
  std::vector<Reg> parts = form.results(part, type.bits / part.bits);
  Reg a = form.source(type);
  withWord(part.bits, [&]<typename To>(To) {
    withWord(type.bits, [&]<typename From>(From) {
      form.emit([=, width = part.bits](Warp &warp, LaneMask lanes) {
        for (unsigned index = 0, bit = 0; bit < a.bits; ++index, bit += width) {
          const From *words = warp.lanesOf<From>(wordOf(a, bit));
          Lanes<To> values;
          for (unsigned lane = 0; lane < warpSize; ++lane)
            values[lane] = words[lane] >> bit % 64;
          warp.write(parts[index], values, lanes);
        }
      });
    });
  });
}

/// Returns false if the next operand is not a clock. Time is counted in steps.
bool emitClock(Form &form, Reg d) {
  if (d.bits < 32 || d.bits > 64 ||
      !isAmong(form.peek().name,
               "%clock %clock64 %globaltimer %globaltimer_lo"))
    return false;
  form.take();
  form.emit([=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : EachBit{lanes})
      warp.set(d, lane, warp.cluster.getSteps());
  });
  return true;
}

void decodeMove(Form &form) {
  const Type &type =
      form.type("pred b16 b32 b64 b128 u16 u32 u64 s16 s32 s64 f32 f64");
  form.instruction.registerUse = RegisterUse::Copy;
  if (form.peek().kind == OperandKind::Vector)
    return emitUnpack(form, type);
  Reg d = form.result(type);
  if (form.peek().kind == OperandKind::Vector)
    return emitPack(form, d, type);
  if (emitClock(form, d))
    return;
  // Old code reads special registers as 16 bits.
  Reg a = form.source(type, type.bits == 16 ? Fit::OrWider : Fit::Exact);
  if (type.bits == 1)
    form.emit([=](Warp &warp, LaneMask lanes) {
      warp.setPredicate(d, warp.getPredicate(a), lanes);
    });
  else if (type.bits > 64 || (a.bits > 32) != (d.bits > 32))
    form.emit([=](Warp &warp, LaneMask lanes) {
      for (unsigned lane : EachBit{lanes})
        for (unsigned bit = 0; bit < d.bits; bit += 64)
          warp.set(wordOf(d, bit), lane, warp.get(wordOf(a, bit), lane));
    });
  else
    withWord(type.bits, [&]<typename T>(T) {
      emitAllLanes<T, T>(form, std::identity(), d, a);
    });
}

Space takeNamedSpace(Form &form) {
  Space space = form.space();
  if (space == Space::Generic)
    form.reject({"expected a state space"});
  return space;
}

void decodeConvertAddress(Form &form) {
  bool fromGeneric = form.has("to");
  uint64_t base = toGeneric(takeNamedSpace(form), 0);
  const Type &type = form.type("u64");
  Reg d = form.result(type), a = form.source(type);
  emitAllLanes<uint64_t, uint64_t>(
      form,
      [=](uint64_t address) {
        if (!base)
          return address;
        return fromGeneric ? address - base : base + uint32_t(address);
      },
      d, a);
}

void decodeIsInSpace(Form &form) {
  Space space = takeNamedSpace(form);
  Reg d = form.result("pred"), a = form.source("u64");
  form.emit([=](Warp &warp, LaneMask lanes) {
    LaneMask inside = 0;
    for (unsigned lane : EachBit{lanes}) {
      uint64_t address = warp.get(a, lane);
      bool isInside = regionOf(address) == regionOf(toGeneric(space, 0));
      if (space == Space::Global)
        isInside = !isIn(Window::Shared, address) &&
                   !isIn(Window::Local, address) &&
                   !isIn(Window::Const, address);
      if (space == Space::Shared)
        isInside &= rankOf(address) == warp.cta.rank;
      inside |= LaneMask(isInside) << lane;
    }
    warp.setPredicate(d, inside, lanes);
  });
}

void decodeMapAddress(Form &form) {
  form.ignore("shared::cluster");
  const Type &type = form.type("u32 u64");
  Reg d = form.result(type), a = form.source(type);
  emitEachLane(form, d, {a, form.source("u32")},
               [](const Operands &x) { return withRank(x[0], uint8_t(x[1])); });
}

void decodeGetRank(Form &form) {
  form.ignore("shared::cluster");
  Reg d = form.result("u32");
  emitEachLane(form, d, {form.source(form.type("u32 u64"))},
               [](const Operands &x) { return rankOf(x[0]); });
}

} // namespace

void addMoveInstructions(InstructionSet &set) {
  set.add("mov", decodeMove);
  set.add("cvta", decodeConvertAddress);
  set.add("isspacep", decodeIsInSpace);
  set.add("mapa", decodeMapAddress);
  set.add("getctarank", decodeGetRank);
}

} // namespace tirx::sim
