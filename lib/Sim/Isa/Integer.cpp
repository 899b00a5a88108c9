//===- Integer.cpp - Integer arithmetic -----------------------------------===//

#include "Isa/Arithmetic.h"
#include "Isa/InstructionSet.h"
#include "Isa/Lanewise.h"

#include <algorithm>

namespace tirx::sim {
namespace {

/// Holds any operand and any sum. A product of two u64 wraps, which leaves its
/// bits right.
using Wide = __int128;
using Values = std::array<Wide, 3>;

constexpr std::string_view integers = "u16 u32 u64 s16 s32 s64";
constexpr std::string_view packable = "u16 u32 u64 s16 s32 s64 u16x2 s16x2";

Wide valueOf(const Type &type, uint64_t bits) {
  return type.isSigned() ? Wide(int64_t(type.extend(bits))) : type.extend(bits);
}

Wide multiply(Wide a, Wide b) { return Wide(__uint128_t(a) * __uint128_t(b)); }

Wide saturate(Wide value) {
  return std::clamp<Wide>(value, INT32_MIN, INT32_MAX);
}

/// Computes each part of the result from `count` operands of the same type.
void emitExact(Form &form, const Type &type, size_t count,
               const std::function<Wide(const Values &)> &compute) {
  Reg d = form.result(type);
  emitEachLane(form, d, takeSources(form, type, count),
               [&type, compute](const Operands &x) {
                 uint64_t result = 0;
                 for (unsigned part = 0; part < type.parts; ++part) {
                   Values values;
                   for (size_t index = 0; index < values.size(); ++index)
                     values[index] = valueOf(type, type.part(x[index], part));
                   result |= type.part(compute(values), 0)
                             << part * type.partBits();
                 }
                 return result;
               });
}

/// Adds `addend` to what `first` makes of the other two operands. A borrow
/// is kept as a carry is.
void emitWithCarry(Form &form, const Type &type, bool hasThree, bool subtracts,
                   bool setsCarry,
                   const std::function<Wide(Wide, Wide)> &first) {
  bool usesCarry = form.getOpcode().ends_with('c');
  Reg d = form.result(type), a = form.source(type);
  Reg b = hasThree ? form.source(type) : a, c = form.source(type);
  form.emit([=, &type](Warp &warp, LaneMask lanes) {
    for (unsigned lane : EachBit{lanes}) {
      Wide left = type.part(first(valueOf(type, warp.get(a, lane)),
                                  valueOf(type, warp.get(b, lane))),
                            0);
      Wide right = Wide(warp.get(c, lane)) + (usesCarry & warp.carry >> lane);
      Wide total = subtracts ? left - right : left + right;
      warp.set(d, lane, total);
      if (setsCarry)
        warp.carry = (warp.carry & ~(1U << lane)) |
                     LaneMask(total >> type.bits & 1) << lane;
    }
  });
}

void decodeSum(Form &form) {
  bool subtracts = form.getOpcode().starts_with("sub");
  bool setsCarry = form.has("cc");
  if (setsCarry || form.getOpcode().ends_with('c'))
    return emitWithCarry(form, form.type("u32 s32 u64 s64"), /*hasThree=*/false,
                         subtracts, setsCarry, [](Wide a, Wide) { return a; });
  bool saturates = form.has("sat");
  const Type &type = form.type(saturates ? "s32" : packable);
  if (saturates || type.parts > 1)
    return emitExact(form, type, 2, [=](const Values &x) {
      return saturate(subtracts ? x[0] - x[1] : x[0] + x[1]);
    });
  if (subtracts)
    emitBinary(form, type, std::minus());
  else
    emitBinary(form, type, std::plus());
}

void decodeWideProduct(Form &form, bool adds) {
  const Type &type = form.type("u16 u32 s16 s32");
  const Type &wide = typeNamed(type.bits == 16 ? "b32" : "b64");
  Reg d = form.result(wide), a = form.source(type), b = form.source(type);
  Reg c = adds ? form.source(wide) : form.constant(0, wide.bits);
  auto emit = [&]<typename T>(T) {
    emitAllLanes<uint64_t, T, T, uint64_t>(
        form, [](T x, T y, uint64_t z) { return uint64_t(x) * y + z; }, d, a, b,
        c);
  };
  if (type.bits == 16)
    emitEachLane(form, d, {a, b, c}, [&type](const Operands &x) {
      return type.extend(x[0]) * type.extend(x[1]) + x[2];
    });
  else if (type.isSigned())
    emit(int32_t());
  else
    emit(uint32_t());
}

void decodeProduct(Form &form) {
  bool adds = form.getOpcode().starts_with("mad");
  unsigned half = form.require("lo hi wide");
  if (half == 2)
    return decodeWideProduct(form, adds);
  bool saturates = adds && half && form.has("sat");
  bool setsCarry = adds && form.has("cc");
  const Type &type = form.type(saturates ? "s32" : integers);
  auto product = [shift = half * type.bits](Wide a, Wide b) {
    return multiply(a, b) >> shift;
  };
  if (setsCarry || form.getOpcode() == "madc")
    return emitWithCarry(form, type, /*hasThree=*/true, /*subtracts=*/false,
                         setsCarry, product);
  if (half)
    return emitExact(form, type, 2 + adds, [=](const Values &x) {
      Wide total = product(x[0], x[1]) + x[2];
      return saturates ? saturate(total) : total;
    });
  Reg d = form.result(type), a = form.source(type), b = form.source(type);
  Reg c = adds ? form.source(type) : form.constant(0, type.bits);
  withWord(type.bits, [&]<typename T>(T) {
    emitAllLanes<T, T, T, T>(
        form, [](T x, T y, T z) { return x * y + z; }, d, a, b, c);
  });
}

void decodeProduct24(Form &form) {
  unsigned shift = form.require("lo hi") * 16;
  const Type &type = form.type("u32 s32");
  emitExact(form, type, form.getOpcode() == "mad24" ? 3 : 2,
            [shift, &type](const Values &x) {
              auto narrow = [&](Wide value) -> Wide {
                return type.isSigned() ? signExtend(value, 24)
                                       : value & lowBits(24);
              };
              return (narrow(x[0]) * narrow(x[1]) >> shift) + x[2];
            });
}

/// The ISA leaves division by zero open; these are the hardware's results.
void decodeQuotient(Form &form) {
  bool isRemainder = form.getOpcode() == "rem";
  emitExact(form, form.type(integers), 2, [=](const Values &x) -> Wide {
    if (!x[1])
      return -1;
    return isRemainder ? x[0] % x[1] : x[0] / x[1];
  });
}

void decodeExtremum(Form &form) {
  bool isMax = form.getOpcode() == "max", rectifies = form.has("relu");
  const Type &type = form.type(rectifies ? "s32 s16x2" : packable);
  if (type.partBits() == 32 && !rectifies)
    return emitBinary(
        form, type,
        [isMax, bias = uint32_t(type.isSigned()) << 31](auto a, auto b) {
          return ((a ^ bias) > (b ^ bias)) == isMax ? a : b;
        });
  emitExact(form, type, 2, [=](const Values &x) {
    Wide chosen = isMax ? std::max(x[0], x[1]) : std::min(x[0], x[1]);
    return rectifies && chosen < 0 ? 0 : chosen;
  });
}

void decodeSign(Form &form) {
  bool always = form.getOpcode() == "neg";
  emitExact(form, form.type("s16 s32 s64"), 1,
            [=](const Values &x) { return always || x[0] < 0 ? -x[0] : x[0]; });
}

void decodeDistance(Form &form) {
  emitExact(form, form.type(integers), 3, [](const Values &x) {
    return std::max(x[0], x[1]) - std::min(x[0], x[1]) + x[2];
  });
}

void decodeDotProduct(Form &form) {
  unsigned terms = form.getOpcode() == "dp4a" ? 4 : 2;
  unsigned firstByte = terms == 2 ? form.require("lo hi") * 2 : 0;
  const Type &left = form.type("u32 s32"), &right = form.type("u32 s32");
  auto field = [](const Type &type, uint64_t word, unsigned bits,
                  unsigned index) {
    uint64_t value = word >> index * bits & lowBits(bits);
    return type.isSigned() ? signExtend(value, bits) : value;
  };
  Reg d = form.result(left);
  emitEachLane(form, d, takeSources(form, left, 3), [=](const Operands &x) {
    uint64_t total = x[2];
    for (unsigned term = 0; term < terms; ++term)
      total += field(left, x[0], 32 / terms, term) *
               field(right, x[1], 8, firstByte + term);
    return total;
  });
}

template <InstructionSet::Decode decodeInteger> void decodeByType(Form &form) {
  const Type *type = form.peekType();
  (type && type->isFloat() ? decodeFloatArithmetic : decodeInteger)(form);
}

} // namespace

void addIntegerInstructions(InstructionSet &set) {
  set.add("add sub", decodeByType<decodeSum>);
  set.add("addc subc", decodeSum);
  set.add("mul mad", decodeByType<decodeProduct>);
  set.add("madc", decodeProduct);
  set.add("mul24 mad24", decodeProduct24);
  set.add("div", decodeByType<decodeQuotient>);
  set.add("rem", decodeQuotient);
  set.add("min max", decodeByType<decodeExtremum>);
  set.add("abs neg", decodeByType<decodeSign>);
  set.add("sad", decodeDistance);
  set.add("dp4a dp2a", decodeDotProduct);
}

} // namespace tirx::sim
