//===- InstructionDescriptor.cpp - The bits of an `idesc` -----------------===//

#include "Units/Tcgen05/InstructionDescriptor.h"

#include "Fault.h"

#include <bit>
#include <optional>

namespace tirx::sim {
namespace {

struct DescriptorReader {
  unsigned field(unsigned first, unsigned count = 1) const {
    return bits >> first & ((1U << count) - 1);
  }
  [[noreturn]] void reject(Phrases reason) const {
    fail(FindingKind::IllegalInstruction,
         {"has the instruction descriptor ", hex(bits), ", ", concat(reason)});
  }

  void checkReservedBits() const;
  InstructionDescriptor::Operand readOperand(bool isB) const;
  Accumulator readAccumulator(Element a, Element b) const;
  Element readFactorType() const;
  void checkShape(const InstructionDescriptor &descriptor) const;

  uint32_t bits;
  MmaVariant variant;
};

} // namespace

static std::optional<Element> findElement(MmaKind kind, unsigned code) {
  using enum Element;
  using Codes = std::array<std::optional<Element>, 8>;
  constexpr Codes narrow{E4M3, E5M2, std::nullopt, E2M3, E3M2, E2M1};
  constexpr Codes packed{std::nullopt, PackedE2M1};
  constexpr std::array codes{Codes{F16, BF16},
                             Codes{std::nullopt, std::nullopt, TF32},
                             narrow,
                             Codes{U8, S8},
                             narrow,
                             packed,
                             packed};
  return codes[size_t(kind)][code];
}

void DescriptorReader::checkReservedBits() const {
  if (field(2))
    reject({"which asks for a sparse A in an instruction without `.sp`"});
  if (variant.kind >= MmaKind::MxF4 && field(31))
    reject({"whose K of 96 the simulator does not model"});
  uint32_t reserved = variant.isScaled() ? 0x8700004B : 0x20800040;
  // Only integers saturate, and they cannot be negated.
  reserved |= variant.kind == MmaKind::I8 ? 3 << 13 : 1 << 3;
  if (variant.kind >= MmaKind::MxF4)
    reserved |= 3 << 15;
  if (bits & reserved)
    reject({"whose bit ", std::countr_zero(bits & reserved),
            " must be 0 with this `.kind`"});
}

InstructionDescriptor::Operand DescriptorReader::readOperand(bool isB) const {
  std::string_view name = isB ? "B" : "A";
  unsigned code = field(isB ? 10 : 7, 3);
  std::optional<Element> element = findElement(variant.kind, code);
  if (!element)
    reject({"whose type ", code, " for ", name,
            " does not exist with this `.kind`"});
  InstructionDescriptor::Operand operand{*element, field(13 + isB) != 0,
                                         Major(field(15 + isB))};
  if (operand.major == Major::MN && *element >= Element::E2M3)
    reject({"which transposes ", name,
            ", but its elements have fewer than 8 bits"});
  if (variant.isScaled()) {
    operand.firstFactor = field(isB ? 4 : 29, 2);
    if (operand.firstFactor % variant.factors)
      reject({"whose scale factor ID for ", name, " is ", operand.firstFactor,
              ", but must be a multiple of ", variant.factors});
  }
  return operand;
}

Accumulator DescriptorReader::readAccumulator(Element a, Element b) const {
  if (variant.kind == MmaKind::F16 && a != b)
    reject({"which mixes `f16` and `bf16`"});
  unsigned code = field(4, 2);
  if (isInteger(a) ? code == 2
                   : code == 1 || (code == 0 && a != Element::BF16 &&
                                   a != Element::TF32))
    return code == 0   ? Accumulator::F16
           : code == 1 ? Accumulator::F32
           : field(3)  ? Accumulator::SaturatingS32
                       : Accumulator::S32;
  reject({"whose type ", code, " for D does not suit A and B"});
}

Element DescriptorReader::readFactorType() const {
  if (field(23))
    return Element::UE8M0;
  if (variant.factors != 4)
    reject({"whose `ue4m3` scale factors need `.block16`"});
  return Element::UE4M3;
}

void DescriptorReader::checkShape(
    const InstructionDescriptor &descriptor) const {
  unsigned m = descriptor.m, n = descriptor.n, group = variant.ctaGroup;
  bool isValid;
  if (variant.isWeightStationary) {
    isValid =
        (m == 32 || m == 64 || m == 128) && (n == 64 || n == 128 || n == 256);
  } else {
    bool hasWideSteps =
        (variant.kind == MmaKind::I8 && (n > 32 || group == 2)) ||
        (descriptor.b.major == Major::MN && bitsOf(descriptor.b.element) == 8);
    isValid = (m == 64 * group || m == 128 * group) && n &&
              n <= Panel::maxLines &&
              n % ((hasWideSteps ? 16 : 8) * group) == 0;
  }
  if (!isValid)
    reject({"whose shape of ", m, " x ", n,
            " does not exist with this `.kind` and `.cta_group::", group, "`"});
}

InstructionDescriptor InstructionDescriptor::decode(uint32_t bits,
                                                    const MmaVariant &variant) {
  DescriptorReader reader{bits, variant};
  reader.checkReservedBits();
  InstructionDescriptor descriptor{.a = reader.readOperand(/*isB=*/false),
                                   .b = reader.readOperand(/*isB=*/true),
                                   .m = reader.field(24, 5) << 4,
                                   .n = reader.field(17, 6) << 3};
  if (variant.isScaled())
    descriptor.factorType = reader.readFactorType();
  else
    descriptor.d =
        reader.readAccumulator(descriptor.a.element, descriptor.b.element);
  reader.checkShape(descriptor);
  return descriptor;
}

} // namespace tirx::sim
