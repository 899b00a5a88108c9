//===- Comparison.cpp - Comparisons and selections ------------------------===//

#include "Isa/InstructionSet.h"
#include "Isa/Lanewise.h"

#include <cmath>

namespace tirx::sim {
namespace {

constexpr std::string_view plainTypes =
    "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64";
constexpr std::string_view comparableTypes =
    "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64 f16 f16x2 bf16 bf16x2";

/// A comparison is the set of relations for which it holds.
enum Relation : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

template <typename T> uint32_t relate(T a, T b) {
  return a < b ? Less : a == b ? Equal : a > b ? Greater : Unordered;
}

uint32_t takeRelations(Form &form, const Type &type) {
  // Each name's index is its set, less one.
  if (type.isFloat())
    return 1 +
           form.require("lt eq le gt ne ge num nan ltu equ leu gtu neu geu");
  if (std::optional<unsigned> index = form.choose("lo ls hi hs"))
    return std::array{+Less, Less | Equal, +Greater, Greater | Equal}[*index];
  return 1 + form.require("lt eq le gt ne ge");
}

/// The `a, b{, c}` that `set` and `setp` share.
struct Comparison {
  Comparison(Form &form, const Type &type)
      : type(type), relations(takeRelations(form, type)),
        flushes(type.isFloat() && form.has("ftz")),
        combiner(form.choose("and or xor")), a(form.source(type)),
        b(form.source(type)), c(combiner ? form.source("pred") : Reg()) {}

  template <typename T> LaneMask testAll(Warp &warp, T bias) const {
    LaneMask holds = 0;
    for (unsigned lane = 0; lane < warpSize; ++lane)
      holds |= LaneMask((relate<T>(warp.lanesOf<T>(a)[lane] + bias,
                                   warp.lanesOf<T>(b)[lane] + bias) &
                         relations) != 0)
               << lane;
    return holds;
  }

  [[gnu::noinline]] LaneMask testEach(Warp &warp, LaneMask lanes,
                                      unsigned part) const {
    auto number = [&](uint64_t bits) {
      return type.format.decode(flushes ? type.format.flush(bits) : bits);
    };
    uint64_t bias = uint64_t(type.isSigned()) << (type.bits - 1);
    LaneMask holds = 0;
    for (unsigned lane : EachBit{lanes}) {
      uint64_t x = type.part(warp.get(a, lane), part);
      uint64_t y = type.part(warp.get(b, lane), part);
      if (relations & (type.isFloat() ? relate(number(x), number(y))
                                      : relate(x ^ bias, y ^ bias)))
        holds |= 1U << lane;
    }
    return holds;
  }

  LaneMask test(Warp &warp, LaneMask lanes, unsigned part) const {
    if (type.partBits() != 32 || flushes)
      return testEach(warp, lanes, part);
    return type.isFloat() ? testAll(warp, 0.0F)
                          : testAll(warp, uint32_t(type.isSigned()) << 31);
  }

  LaneMask combine(Warp &warp, LaneMask holds) const {
    if (!combiner)
      return holds;
    LaneMask other = warp.getPredicate(c);
    return std::array{holds & other, holds | other, holds ^ other}[*combiner];
  }

  const Type &type;
  uint32_t relations;
  bool flushes;
  std::optional<unsigned> combiner;
  Reg a, b, c;
};

void decodeSetPredicate(Form &form) {
  bool isPair = form.unpack(ptx::Operand::Kind::Pair);
  Reg p = form.result("pred"), q = isPair ? form.result("pred") : Reg();
  Comparison comparison(form, form.type(comparableTypes));
  emitVectorized(form, [=](Warp &warp, LaneMask lanes) {
    LaneMask holds = comparison.test(warp, lanes, 0);
    LaneMask first = comparison.combine(warp, holds);
    if (isPair) {
      LaneMask second = comparison.type.parts > 1
                            ? comparison.testEach(warp, lanes, 1)
                            : ~holds;
      warp.setPredicate(q, comparison.combine(warp, second), lanes);
    }
    warp.setPredicate(p, first, lanes);
  });
}

void decodeSet(Form &form) {
  const Type &type = form.type("u16 s16 u32 s32 f16 f16x2 bf16 bf16x2 f32");
  Reg d = form.result(type);
  Comparison comparison(form, form.type(comparableTypes));
  unsigned parts = comparison.type.parts, width = type.bits / parts;
  uint64_t truth = type.isFloat() ? type.format.encode(1) : lowBits(width);
  form.emit([=](Warp &warp, LaneMask lanes) {
    Lanes<uint32_t> values{};
    for (unsigned part = 0; part < parts; ++part)
      for (unsigned lane : EachBit{
               comparison.combine(warp, comparison.test(warp, lanes, part))})
        values[lane] |= truth << part * width;
    warp.write(d, values, lanes);
  });
}

void decodeSelect(Form &form) {
  const Type &type = form.type(plainTypes);
  Reg d = form.result(type), a = form.source(type), b = form.source(type);
  Reg c = form.source("pred");
  withWord(type.bits, [&]<typename T>(T) {
    emitVectorized(form, [=](Warp &warp, LaneMask lanes) {
      LaneMask chosen = warp.getPredicate(c);
      Lanes<T> values;
      for (unsigned lane = 0; lane < warpSize; ++lane) {
        T x = warp.lanesOf<T>(a)[lane], y = warp.lanesOf<T>(b)[lane];
        values[lane] = chosen >> lane & 1 ? x : y;
      }
      warp.write(d, values, lanes);
    });
  });
}

void decodeSelectBySign(Form &form) {
  const Type &type = form.type(plainTypes), &selector = form.type("s32 f32");
  bool flushes = selector.isFloat() && form.has("ftz");
  Reg d = form.result(type), a = form.source(type), b = form.source(type);
  emitEachLane(form, d, {a, b, form.source(selector)}, [=](const Operands &x) {
    return selector.toDouble(flushes ? selector.format.flush(x[2]) : x[2]) >= 0
               ? x[0]
               : x[1];
  });
}

void decodeClassify(Form &form) {
  unsigned test =
      form.require("finite infinite number notanumber normal subnormal");
  const Type &type = form.type("f32 f64");
  Reg d = form.result("pred");
  emitEachLane(form, d, {form.source(type)}, [=](const Operands &x) {
    double value = type.toDouble(x[0]);
    bool isSubnormal = type.format.flush(x[0]) != x[0];
    return std::array{std::isfinite(value),
                      std::isinf(value),
                      !std::isnan(value),
                      std::isnan(value),
                      std::isfinite(value) && !isSubnormal,
                      isSubnormal}[test];
  });
}

} // namespace

void addComparisonInstructions(InstructionSet &set) {
  set.add("setp", decodeSetPredicate);
  set.add("set", decodeSet);
  set.add("selp", decodeSelect);
  set.add("slct", decodeSelectBySign);
  set.add("testp", decodeClassify);
}

} // namespace tirx::sim
