//===- Targets.cpp - What older GPUs lack ---------------------------------===//

#include "Isa/InstructionSet.h"

#include <algorithm>
#include <array>

namespace tirx::sim {

namespace {

/// An instruction that has one of `opcodes`, and one of `modifiers`, needs at
/// least that target. An empty list stands for any.
struct Addition {
  std::string_view opcodes;
  std::string_view modifiers;
  unsigned oldest;
};

} // namespace

static constexpr auto additions = std::to_array<Addition>({
    {"cvt mma", "e4m3 e5m2 e4m3x2 e5m2x2", 89},
    {"elect stmatrix griddepcontrol setmaxnreg mapa getctarank tensormap", "",
     90},
    {"",
     "cluster shared::cluster bulk tensormap try_wait expect_tx complete_tx "
     "mbarrier_init",
     90},
    {"fence st red", "async", 90},
    {"atom red", "bf16 bf16x2 v2 v4 v8 b128", 90},
    {"add sub mul setp set ex2 tanh", "bf16 bf16x2", 90},
    {"add min max", "u16x2 s16x2", 90},
    {"cvt", "e2m1x2 e2m3x2 e3m2x2 ue8m0x2", 100},
});

void checkTarget(const Form &form) {
  std::string_view name = form.statement.name;
  auto hasModifier = [&](std::string_view wanted) {
    for (std::string_view rest = name;
         rest.find('.') != std::string_view::npos;) {
      rest.remove_prefix(rest.find('.') + 1);
      if (isAmong(rest.substr(0, rest.find('.')), wanted))
        return true;
    }
    return false;
  };
  for (const Addition &added : additions)
    if ((added.opcodes.empty() ||
         isAmong(name.substr(0, name.find('.')), added.opcodes)) &&
        (added.modifiers.empty() || hasModifier(added.modifiers)))
      form.requireTarget(added.oldest);
}

} // namespace tirx::sim
