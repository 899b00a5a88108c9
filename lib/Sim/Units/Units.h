//===- Units.h - The copy engines and the matrix units ----------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_UNITS_UNITS_H
#define TIRX_LIB_SIM_UNITS_UNITS_H

#include "Isa/InstructionSet.h"

namespace tirx::sim {

void addUnitInstructions(InstructionSet &set);

// Its parts, one for each file that decodes instructions.
void addBulkCopyInstructions(InstructionSet &set);
void addLaunchControlInstructions(InstructionSet &set);
void addMatrixMoveInstructions(InstructionSet &set);
void addMmaInstructions(InstructionSet &set);
void addTensorCopyInstructions(InstructionSet &set);
void addTensorMapInstructions(InstructionSet &set);
void addTmemAllocationInstructions(InstructionSet &set);
void addTmemCopyInstructions(InstructionSet &set);
void addTmemMmaInstructions(InstructionSet &set);
void addTmemOrderInstructions(InstructionSet &set);
void addTmemTransferInstructions(InstructionSet &set);
void addWgmmaInstructions(InstructionSet &set);

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_UNITS_UNITS_H
