//===- Arithmetic.h - Opcodes that integers and floats share ----*- C++ -*-===//

#ifndef TIRX_LIB_SIM_ISA_ARITHMETIC_H
#define TIRX_LIB_SIM_ISA_ARITHMETIC_H

#include "Decode/Form.h"

namespace tirx::sim {

/// Decodes `add`, `min` and their like for a floating-point type.
void decodeFloatArithmetic(Form &form);

/// As `min` and `max` choose: -0 is less than +0, and a NaN loses to a number.
double chooseExtremum(double a, double b, bool isMax);

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_ISA_ARITHMETIC_H
