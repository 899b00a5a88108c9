//===- Units.cpp - The copy engines and the matrix units ------------------===//

#include "Units/Units.h"

namespace tirx::sim {

void addUnitInstructions(InstructionSet &set) {
  addBulkCopyInstructions(set);
  addLaunchControlInstructions(set);
  addMatrixMoveInstructions(set);
  addMmaInstructions(set);
  addTensorCopyInstructions(set);
  addTensorMapInstructions(set);
  addTmemAllocationInstructions(set);
  addTmemCopyInstructions(set);
  addTmemMmaInstructions(set);
  addTmemOrderInstructions(set);
  addTmemTransferInstructions(set);
  addWgmmaInstructions(set);
}

} // namespace tirx::sim
