//===- InstructionSet.cpp - The decoder of each opcode --------------------===//

#include "Isa/InstructionSet.h"

#include "Units/Units.h"

#include <algorithm>

namespace tirx::sim {

void InstructionSet::add(std::string_view names, Decode decode) {
  for (size_t start = 0; start < names.size();) {
    size_t end = std::min(names.find(' ', start), names.size());
    decoders[names.substr(start, end - start)] = decode;
    start = end + 1;
  }
}

void InstructionSet::decode(Form &form) const {
  std::string_view name = form.statement.name;
  while (!decoders.contains(name)) {
    size_t dot = name.rfind('.');
    if (dot == std::string_view::npos)
      form.reject({"the simulator does not model this instruction"});
    name = name.substr(0, dot);
  }
  form.dropModifiers(std::ranges::count(name, '.'));
  decoders.at(name)(form);
}

void decodeForm(Form &form) {
  static const InstructionSet everything = [] {
    InstructionSet set;
    for (auto add :
         {addAtomicInstructions, addBarrierInstructions, addBitInstructions,
          addCallInstructions, addCollectiveInstructions,
          addComparisonInstructions, addControlInstructions,
          addConversionInstructions, addCopyInstructions, addFenceInstructions,
          addFloatInstructions, addIntegerInstructions, addMBarrierInstructions,
          addMemoryInstructions, addMoveInstructions, addUnitInstructions})
      add(set);
    return set;
  }();
  checkTarget(form);
  everything.decode(form);
}

} // namespace tirx::sim
