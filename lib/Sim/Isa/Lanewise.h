//===- Lanewise.h - Instructions that each lane computes alone --*- C++ -*-===//
//
// Every form has a plain implementation, one lane at a time. The common forms
// have a second one, a loop over all 32 lanes that the host vectorizes.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_LIB_SIM_ISA_LANEWISE_H
#define TIRX_LIB_SIM_ISA_LANEWISE_H

#include "Decode/Form.h"
#include "Machine/Warp.h"

#include <cfenv>

namespace tirx::sim {

/// One lane's operands, whose spare bits are arbitrary.
using Operands = std::array<uint64_t, 4>;

void emitEachLane(Form &form, Reg result, const std::vector<Reg> &sources,
                  std::function<uint64_t(const Operands &)> compute);

/// Takes `count` operands of one type.
std::vector<Reg> takeSources(Form &form, const Type &type, size_t count);

/// Takes `.rn`, `.rz`, `.rm` or `.rp`.
std::optional<Rounding> takeRounding(Form &form);

/// Like Form::emit, but compiles `body` for the host's wider vectors too.
template <typename Body> void emitVectorized(Form &form, Body body) {
#ifdef __x86_64__
  struct Wide final : Operation {
    explicit Wide(Body body) : body(body) {}
    [[gnu::target("avx2,fma"), gnu::flatten]] void
    execute(Warp &warp, LaneMask lanes) const override {
      body(warp, lanes);
    }
    Body body;
  };
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    form.instruction.operation = std::make_unique<Wide>(body);
    return;
  }
#endif
  form.emit(body);
}

/// `compute` is given inactive lanes too, so it must accept any operands.
template <typename Result, typename... Sources, typename Compute>
void emitAllLanes(Form &form, Compute compute, Reg result,
                  std::conditional_t<true, Reg, Sources>... sources) {
  emitVectorized(form, [=](Warp &warp, LaneMask lanes) {
    Lanes<Result> values;
    for (unsigned lane = 0; lane < warpSize; ++lane)
      values[lane] = compute(warp.lanesOf<Sources>(sources)[lane]...);
    warp.write(result, values, lanes);
  });
}

/// Calls `action` with a zero of the type in which lanes of `bits` are kept.
void withWord(unsigned bits, auto action) {
  if (bits > 32)
    action(uint64_t());
  else
    action(uint32_t());
}

/// For `d, a, b` of one type, where `compute` may ignore spare bits.
void emitBinary(Form &form, const Type &type, auto compute) {
  Reg d = form.result(type), a = form.source(type), b = form.source(type);
  withWord(type.bits, [&]<typename T>(T) {
    emitAllLanes<T, T, T>(form, compute, d, a, b);
  });
}

/// Sets the host's rounding for as long as it lives.
class RoundingScope {
public:
  explicit RoundingScope(Rounding rounding) : rounding(rounding) {
    constexpr std::array modes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD,
                               FE_UPWARD};
    if (rounding != Rounding::Nearest)
      std::fesetround(modes[size_t(rounding)]);
  }
  RoundingScope(const RoundingScope &) = delete;
  ~RoundingScope() {
    if (rounding != Rounding::Nearest)
      std::fesetround(FE_TONEAREST);
  }

private:
  Rounding rounding;
};

/// Makes the instruction that `form` has emitted run with this rounding.
void applyRounding(Form &form, Rounding rounding);

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_ISA_LANEWISE_H
