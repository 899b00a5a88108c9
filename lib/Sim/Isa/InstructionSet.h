//===- InstructionSet.h - The decoder of each opcode ------------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_ISA_INSTRUCTIONSET_H
#define TIRX_LIB_SIM_ISA_INSTRUCTIONSET_H

#include "Decode/Form.h"

#include <map>

namespace tirx::sim {

class InstructionSet {
public:
  using Decode = void (*)(Form &);

  /// Each of `names` is an opcode with its first few modifiers, such as
  /// "cp.async.bulk". The longest name that fits an instruction wins, and its
  /// modifiers are taken before `decode` is called.
  void add(std::string_view names, Decode decode);
  void decode(Form &form) const;

private:
  std::map<std::string_view, Decode> decoders;
};

// One for each file of this directory.
void addAtomicInstructions(InstructionSet &set);
void addBarrierInstructions(InstructionSet &set);
void addBitInstructions(InstructionSet &set);
void addCallInstructions(InstructionSet &set);
void addCollectiveInstructions(InstructionSet &set);
void addComparisonInstructions(InstructionSet &set);
void addControlInstructions(InstructionSet &set);
void addConversionInstructions(InstructionSet &set);
void addCopyInstructions(InstructionSet &set);
void addFenceInstructions(InstructionSet &set);
void addFloatInstructions(InstructionSet &set);
void addIntegerInstructions(InstructionSet &set);
void addMBarrierInstructions(InstructionSet &set);
void addMemoryInstructions(InstructionSet &set);
void addMoveInstructions(InstructionSet &set);

/// Rejects an instruction that is newer than the module's target.
void checkTarget(const Form &form);

/// Decodes any instruction that is modelled, and rejects the rest.
void decodeForm(Form &form);

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_ISA_INSTRUCTIONSET_H
