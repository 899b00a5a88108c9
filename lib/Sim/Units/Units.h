//===- Units.h - The copy engines and the matrix units ----------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_UNITS_UNITS_H
#define TIRX_LIB_SIM_UNITS_UNITS_H

#include "Isa/InstructionSet.h"
#include "tirx/Manifest/TensorMap.h"

namespace tirx::sim {

void addUnitInstructions(InstructionSet &set);

/// Writes the `manifest::tensorMapBytes` bytes that a kernel is given.
void encodeTensorMap(const manifest::TensorMapFields &fields, uint8_t *bytes);

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_UNITS_UNITS_H
