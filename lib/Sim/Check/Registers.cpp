//===- Registers.cpp - Registers that an engine is still using ------------===//
//
// An assembler gives both sides of a `mov` the same register, so a copy of a
// pending result is no use of it: it is that pending result.
//
//===----------------------------------------------------------------------===//

#include "Check/ClusterChecker.h"

namespace tirx::sim {

bool ClusterChecker::isPending(const Warp &warp,
                               const RegisterState &state) const {
  const WarpState &owner = warps[warp.id];
  return state.time &&
         state.time > owner.clock.local.get(owner.agents[size_t(state.engine)],
                                            View::Reached);
}

/// The hardware waits for a `tcgen05.ld` by itself, so that is only a warning.
void ClusterChecker::reportEarlyUse(const Warp &warp,
                                    const RegisterState &state) {
  bool isLoad = state.engine == Engine::TmemLoad;
  Record holder = recordOf(warp);
  holder.instruction = state.instruction;
  if (isNew(FindingKind::MissingWait, *state.instruction, *state.instruction))
    report(
        FindingKind::MissingWait, isLoad ? Severity::Warning : Severity::Error,
        recordOf(warp),
        {state.isResult ? "uses a result of `" : "overwrites an operand of `",
         state.instruction->getName(), "` before ",
         isLoad ? "`tcgen05.wait::ld`" : "a `wgmma.wait_group` that covers it"},
        &holder, {"may still be running"});
  warps[warp.id].clock.local.follow(agentOf(warp, state.engine), state.time);
}

void ClusterChecker::execute(const Warp &warp) {
  const Instruction &instruction = warp.getInstruction();
  warps[warp.id].isIssuing = false;
  if (instruction.members)
    synchronizeLanes(warp);
  followUnwrittenValues(warp);
  std::vector<RegisterState> &registers = warps[warp.id].registers;
  if (registers.empty() || instruction.registerUse == RegisterUse::Asynchronous)
    return;

  bool isCopy = instruction.registerUse == RegisterUse::Copy;
  RegisterState written{.isTouched = !isCopy || instruction.reads.empty()};
  for (Reg reg : instruction.reads) {
    const RegisterState &state = registers[rowOf(reg)];
    if (isCopy && state.time >= written.time)
      written = state;
    else if (!isCopy && state.isResult && isPending(warp, state))
      reportEarlyUse(warp, state);
  }
  for (Reg reg : instruction.writes) {
    RegisterState &state = registers[rowOf(reg)];
    if (!isCopy && state.engine == Engine::Wgmma && isPending(warp, state))
      reportEarlyUse(warp, state);
    state = reg.bits == 1 ? RegisterState() : written;
  }
}

void ClusterChecker::holdRegisters(const Warp &warp, Engine engine) {
  WarpState &owner = warps[warp.id];
  const Instruction &instruction = warp.getInstruction();
  owner.registers.resize(warp.program.registers.size() / warpSize);
  agentOf(warp, engine);
  bool isTouched = false;
  auto hold = [&](RegisterState &state, bool isResult) {
    isTouched |= state.isTouched;
    state = {&instruction, owner.lastIssue, engine, isResult};
  };
  for (Reg reg : instruction.writes)
    hold(owner.registers[rowOf(reg)], /*isResult=*/true);
  for (Reg reg : instruction.reads) {
    RegisterState &state = owner.registers[rowOf(reg)];
    if (reg.bits == 1 || state.time == owner.lastIssue)
      continue;
    if (state.isResult && isPending(warp, state))
      reportEarlyUse(warp, state);
    hold(state, /*isResult=*/false);
  }

  if (engine != Engine::Wgmma)
    return;
  owner.lastWgmma = owner.lastIssue;
  if (!owner.hasEverFencedWgmma || (isTouched && !owner.hasFencedSinceWait))
    report(warp, FindingKind::MissingFence,
           {"uses registers that other instructions have written, with no "
            "`wgmma.fence` after those"},
           Severity::Error);
}

} // namespace tirx::sim
