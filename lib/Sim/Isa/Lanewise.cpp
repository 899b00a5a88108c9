//===- Lanewise.cpp - Instructions that each lane computes alone ----------===//

#include "Isa/Lanewise.h"

namespace tirx::sim {

void emitEachLane(Form &form, Reg result, const std::vector<Reg> &sources,
                  std::function<uint64_t(const Operands &)> compute) {
  form.emit([=, compute = std::move(compute)](Warp &warp, LaneMask lanes) {
    for (unsigned lane : EachBit{lanes}) {
      Operands operands{};
      for (size_t index = 0; index < sources.size(); ++index)
        operands[index] = warp.get(sources[index], lane);
      uint64_t value = compute(operands);
      if (result.bits == 1)
        warp.setPredicate(result, value ? allLanes : 0, 1U << lane);
      else
        warp.set(result, lane, value);
    }
  });
}

std::vector<Reg> takeSources(Form &form, const Type &type, size_t count) {
  std::vector<Reg> sources(count);
  for (Reg &source : sources)
    source = form.source(type);
  return sources;
}

std::optional<Rounding> takeRounding(Form &form) {
  if (std::optional<unsigned> index = form.choose("rn rz rm rp"))
    return Rounding(*index);
  return std::nullopt;
}

void applyRounding(Form &form, Rounding rounding) {
  if (rounding == Rounding::Nearest)
    return;
  // The virtual call keeps the host's compiler from moving arithmetic across
  // the change of mode.
  form.emit([rounding, inner = std::move(form.instruction.operation)](
                Warp &warp, LaneMask lanes) {
    RoundingScope scope(rounding);
    inner->execute(warp, lanes);
  });
}

} // namespace tirx::sim
