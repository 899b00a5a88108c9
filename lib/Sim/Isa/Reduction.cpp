//===- Reduction.cpp - What atomics and reductions compute ----------------===//

#include "Isa/Reduction.h"

#include "Isa/Arithmetic.h"
#include "Machine/GlobalMemory.h"

namespace tirx::sim {

Reduction::Op Reduction::decodeOp(Form &form) {
  return Op(form.require("add min max and or xor inc dec"));
}

Reduction Reduction::decode(Form &form) {
  Op op = decodeOp(form);
  form.ignore("noftz");
  return {op, &form.type(op <= Op::Max
                             ? "u32 u64 s32 s64 f16 f16x2 bf16 bf16x2 f32 f64"
                             : "b32 b64 u32 u64 s32 s64")};
}

static uint64_t combineFloats(const Reduction &reduction, uint64_t a,
                              uint64_t b) {
  const FloatFormat &format = reduction.type->format;
  auto flush = [&](uint64_t bits) {
    return reduction.flushes ? format.flush(bits) : bits;
  };
  double x = format.decode(flush(a)), y = format.decode(flush(b));
  return flush(format.encode(
      reduction.op == Reduction::Op::Add
          ? x + y
          : chooseExtremum(x, y, reduction.op == Reduction::Op::Max)));
}

static uint64_t combineIntegers(const Reduction &reduction, uint64_t a,
                                uint64_t b) {
  const Type &type = *reduction.type;
  bool isLess = type.isSigned()
                    ? int64_t(type.extend(a)) < int64_t(type.extend(b))
                    : a < b;
  using enum Reduction::Op;
  switch (reduction.op) {
  case Add:
    return a + b;
  case Min:
    return isLess ? a : b;
  case Max:
    return isLess ? b : a;
  case And:
    return a & b;
  case Or:
    return a | b;
  case Xor:
    return a ^ b;
  case Inc:
    return a >= b ? 0 : a + 1;
  case Dec:
    break;
  }
  return !a || a > b ? b : a - 1;
}

uint64_t Reduction::apply(uint8_t *target, uint64_t operand) const {
  auto combine = type->isFloat() ? combineFloats : combineIntegers;
  uint64_t old = loadBytes(target, type->bytes()), value = 0;
  for (unsigned part = 0; part < type->parts; ++part)
    value |= combine(*this, type->part(old, part), type->part(operand, part))
             << part * type->partBits();
  std::memcpy(target, &value, type->bytes());
  return old;
}

} // namespace tirx::sim
