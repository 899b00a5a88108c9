//===- Reduction.h - What atomics and reductions compute --------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_ISA_REDUCTION_H
#define TIRX_LIB_SIM_ISA_REDUCTION_H

#include "Decode/Form.h"

namespace tirx::sim {

struct Reduction {
  enum class Op : uint8_t { Add, Min, Max, And, Or, Xor, Inc, Dec };

  static Op decodeOp(Form &form);
  /// Takes the operation, `.noftz` and the type.
  static Reduction decode(Form &form);
  /// Combines the element at `target` with `operand`; returns the old element.
  uint64_t apply(uint8_t *target, uint64_t operand) const;

  Op op;
  const Type *type;
  /// Whether subnormal inputs and results become zero.
  bool flushes = false;
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_ISA_REDUCTION_H
