//===- InstructionDescriptor.h - The bits of an `idesc` ---------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_UNITS_TCGEN05_INSTRUCTIONDESCRIPTOR_H
#define TIRX_LIB_SIM_UNITS_TCGEN05_INSTRUCTIONDESCRIPTOR_H

#include "Units/Matrix/Panel.h"

namespace tirx::sim {

enum class MmaKind : uint8_t {
  F16,
  TF32,
  F8F6F4,
  I8,
  MxF8F6F4,
  MxF4,
  MxF4NvF4
};

/// What the modifiers of a `tcgen05.mma` say.
struct MmaVariant {
  bool isScaled() const { return kind >= MmaKind::MxF8F6F4; }

  MmaKind kind;
  unsigned ctaGroup;
  bool isWeightStationary = false;
  /// The scale factors for each row of A and column of B.
  unsigned factors = 0;
};

struct InstructionDescriptor {
  /// Throws a Fault for bits that have no meaning in this variant.
  static InstructionDescriptor decode(uint32_t bits, const MmaVariant &variant);

  struct Operand {
    Element element;
    bool isNegated;
    Major major;
    /// The byte of a cell at which its scale factors start.
    unsigned firstFactor = 0;
  };

  Operand a, b;
  Accumulator d = Accumulator::F32;
  Element factorType = Element::UE8M0;
  /// Of the whole CTA group.
  unsigned m, n;
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_UNITS_TCGEN05_INSTRUCTIONDESCRIPTOR_H
