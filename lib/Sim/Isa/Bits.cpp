//===- Bits.cpp - Logic, shifts and bit fields ----------------------------===//

#include "Isa/InstructionSet.h"
#include "Isa/Lanewise.h"

#include <algorithm>

namespace tirx::sim {
namespace {

constexpr std::string_view logicTypes = "pred b16 b32 b64";

template <typename Combine> void decodeLogic(Form &form) {
  const Type &type = form.type(logicTypes);
  if (type.bits > 1)
    return emitBinary(form, type, Combine());
  Reg d = form.result(type), a = form.source(type), b = form.source(type);
  form.emit([=](Warp &warp, LaneMask lanes) {
    warp.setPredicate(d, Combine()(warp.getPredicate(a), warp.getPredicate(b)),
                      lanes);
  });
}

void decodeNot(Form &form) {
  const Type &type = form.type(logicTypes);
  Reg d = form.result(type), a = form.source(type);
  if (type.bits == 1)
    return form.emit([=](Warp &warp, LaneMask lanes) {
      warp.setPredicate(d, ~warp.getPredicate(a), lanes);
    });
  withWord(type.bits, [&]<typename T>(T) {
    emitAllLanes<T, T>(form, std::bit_not(), d, a);
  });
}

void decodeTruthTable(Form &form) {
  const Type &type = form.type("b32");
  Reg d = form.result(type);
  std::vector<Reg> sources = takeSources(form, type, 3);
  emitEachLane(form, d, sources, [table = form.immediate()](const Operands &x) {
    uint64_t result = 0;
    for (unsigned row : EachBit{uint8_t(table)})
      result |= (row & 4 ? x[0] : ~x[0]) & (row & 2 ? x[1] : ~x[1]) &
                (row & 1 ? x[2] : ~x[2]);
    return result;
  });
}

void decodeShift(Form &form) {
  bool isLeft = form.getOpcode() == "shl";
  const Type &type =
      form.type(isLeft ? "b16 b32 b64" : "b16 b32 b64 u16 u32 u64 s16 s32 s64");
  Reg d = form.result(type), a = form.source(type), b = form.source("u32");
  withWord(type.bits, [&]<typename T>(T) {
    constexpr uint32_t width = sizeof(T) * 8;
    unsigned spare = width - type.bits;
    auto emit = [&](auto compute) {
      emitAllLanes<T, T, uint32_t>(form, compute, d, a, b);
    };
    if (isLeft)
      emit([](T x, uint32_t n) { return n < width ? x << n : 0; });
    else if (type.isSigned())
      emit([spare](T x, uint32_t n) {
        return std::make_signed_t<T>(x << spare) >> spare >>
               std::min(n, width - 1);
      });
    else
      emit([spare](T x, uint32_t n) {
        return n < width ? x << spare >> spare >> n : 0;
      });
  });
}

/// Takes `.clamp` or `.wrap`, and gives the function that limits a count.
auto takeLimit(Form &form) {
  return [wraps = form.require("clamp wrap")](uint64_t count) -> unsigned {
    return wraps ? count % 32 : std::min<uint64_t>(count, 32);
  };
}

/// For a result of `resultType`, `values` operands of `type`, then counts.
void emitField(Form &form, const Type &resultType, const Type &type,
               size_t values, size_t counts,
               std::function<uint64_t(const Operands &)> compute) {
  Reg d = form.result(resultType);
  std::vector<Reg> sources = takeSources(form, type, values);
  while (counts--)
    sources.push_back(form.source("u32"));
  emitEachLane(form, d, sources, std::move(compute));
}

void decodeFunnelShift(Form &form) {
  bool isRight = form.require("l r");
  auto limit = takeLimit(form);
  const Type &type = form.type("b32");
  emitField(form, type, type, 2, 1, [=](const Operands &x) {
    return (x[1] << 32 | x[0]) >> (isRight ? limit(x[2]) : 32 - limit(x[2]));
  });
}

void decodePermute(Form &form) {
  // For each mode, the selectors that it stands for.
  static constexpr std::array<std::array<uint16_t, 4>, 6> modes{{
      {0x3210, 0x4321, 0x5432, 0x6543},
      {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333},
      {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210},
      {0x1010, 0x3232, 0x1010, 0x3232},
  }};
  std::optional<unsigned> mode = form.choose("f4e b4e rc8 ecl ecr rc16");
  const Type &type = form.type("b32");
  emitField(form, type, type, 3, 0, [=](const Operands &x) {
    uint64_t selectors = mode ? modes[*mode][x[2] % 4] : x[2], result = 0;
    for (unsigned byte = 0; byte < 4; ++byte, selectors >>= 4) {
      auto value = int8_t((x[1] << 32 | x[0]) >> selectors % 8 * 8);
      result |= uint64_t(uint8_t(selectors & 8 ? value >> 7 : value))
                << byte * 8;
    }
    return result;
  });
}

void decodeCount(Form &form) {
  bool countsOnes = form.getOpcode() == "popc";
  const Type &type = form.type("b32 b64");
  emitField(form, typeNamed("u32"), type, 1, 0, [=](const Operands &x) {
    return countsOnes ? std::popcount(x[0])
                      : type.bits - int(std::bit_width(x[0]));
  });
}

void decodeFind(Form &form) {
  bool fromTop = form.has("shiftamt");
  const Type &type = form.type("u32 u64 s32 s64");
  emitField(form, typeNamed("u32"), type, 1, 0, [=](const Operands &x) {
    uint64_t value = type.extend(x[0]);
    int width =
        std::bit_width(type.isSigned() && int64_t(value) < 0 ? ~value : value);
    return fromTop && width ? type.bits - width : width - 1;
  });
}

uint64_t extract(const Type &type, uint64_t value, unsigned position,
                 unsigned length) {
  if (!length)
    return 0;
  if (!type.isSigned())
    return position < type.bits ? value >> position & lowBits(length) : 0;
  return signExtend(int64_t(type.extend(value)) >> std::min(position, 63U),
                    std::min(length, 64U));
}

void decodeExtract(Form &form) {
  const Type &type = form.type("u32 u64 s32 s64");
  emitField(form, type, type, 1, 2, [=](const Operands &x) {
    return extract(type, x[0], uint8_t(x[1]), uint8_t(x[2]));
  });
}

void decodeInsert(Form &form) {
  const Type &type = form.type("b32 b64");
  emitField(form, type, type, 2, 2, [](const Operands &x) {
    unsigned position = uint8_t(x[2]);
    if (position >= 64)
      return x[1];
    uint64_t mask = lowBits(uint8_t(x[3])) << position;
    return (x[1] & ~mask) | (x[0] << position & mask);
  });
}

} // namespace

void addBitInstructions(InstructionSet &set) {
  set.add("and", decodeLogic<std::bit_and<>>);
  set.add("or", decodeLogic<std::bit_or<>>);
  set.add("xor", decodeLogic<std::bit_xor<>>);
  set.add("not", decodeNot);
  set.add("lop3", decodeTruthTable);
  set.add("shl shr", decodeShift);
  set.add("shf", decodeFunnelShift);
  set.add("prmt", decodePermute);
  set.add("popc clz", decodeCount);
  set.add("bfind", decodeFind);
  set.add("bfe", decodeExtract);
  set.add("bfi", decodeInsert);
  set.add("cnot", [](Form &form) {
    const Type &type = form.type("b16 b32 b64");
    emitField(form, type, type, 1, 0,
              [=](const Operands &x) { return !type.extend(x[0]); });
  });
  set.add("brev", [](Form &form) {
    const Type &type = form.type("b32 b64");
    emitField(form, type, type, 1, 0, [=](const Operands &x) {
      return __builtin_bitreverse64(x[0]) >> (64 - type.bits);
    });
  });
  set.add("szext", [](Form &form) {
    auto limit = takeLimit(form);
    const Type &type = form.type("u32 s32");
    emitField(form, type, type, 1, 1, [=](const Operands &x) {
      return extract(type, x[0], 0, limit(x[1]));
    });
  });
  set.add("bmsk", [](Form &form) {
    auto limit = takeLimit(form);
    const Type &type = form.type("b32");
    emitField(form, type, type, 0, 2, [=](const Operands &x) {
      return lowBits(limit(x[1])) << limit(x[0]);
    });
  });
}

} // namespace tirx::sim
