//===- Control.cpp - Branches, exits and register budgets -----------------===//

#include "Decode/Decoder.h"
#include "Isa/InstructionSet.h"
#include "Machine/Cluster.h"

namespace tirx::sim {
namespace {

void emitJump(Form &form, uint32_t label) {
  form.instruction.targets = {label};
  form.instruction.fallsThrough = false;
  form.emit([](Warp &warp, LaneMask lanes) {
    warp.jump(lanes, warp.getInstruction().targets[0]);
  });
}

void decodeBranch(Form &form) {
  form.ignore("uni");
  emitJump(form, form.decoder.findTargets(form.take())[0]);
}

void decodeIndexedBranch(Form &form) {
  form.ignore("uni");
  Reg index = form.source("u32");
  form.instruction.targets = form.decoder.findTargets(form.take());
  form.instruction.fallsThrough = false;
  form.emit([=](Warp &warp, LaneMask lanes) {
    const std::vector<uint32_t> &targets = warp.getInstruction().targets;
    while (lanes) {
      uint64_t chosen = warp.get(index, firstLane(lanes));
      if (chosen >= targets.size())
        fail(FindingKind::OutOfBounds,
             {"takes target ", chosen, " of ", targets.size()});
      LaneMask group = 0;
      for (unsigned lane : EachBit{lanes})
        group |= LaneMask(warp.get(index, lane) == chosen) << lane;
      warp.jump(group, targets[chosen]);
      lanes &= ~group;
    }
  });
}

void decodeReturn(Form &form) {
  form.ignore("uni");
  std::optional<uint32_t> label = form.decoder.getReturnLabel();
  if (label && form.getOpcode() == "ret")
    return emitJump(form, *label);
  form.instruction.fallsThrough = false;
  form.emit([](Warp &warp, LaneMask lanes) { warp.exit(lanes); });
}

void decodeTrap(Form &form) {
  form.instruction.fallsThrough = false;
  form.emit([](Warp &, LaneMask lanes) {
    fail(FindingKind::Trap, {"stops the kernel in lane ", firstLane(lanes)});
  });
}

void setRegisterCount(Warp &warp, LaneMask lanes, unsigned count, bool grows) {
  if (!warp.program.registerCount) {
    if (warp.checker)
      warp.checker->report(warp, FindingKind::IllegalInstruction,
                           {"has no effect, since the entry has none of "
                            "`.maxnreg`, `.maxntid` and `.reqntid`"},
                           Severity::Warning);
    return;
  }
  if (grows ? count < warp.registerCount : count > warp.registerCount)
    fail(FindingKind::IllegalInstruction,
         {grows ? "raises" : "lowers", " the register count to ", count,
          ", but it is ", warp.registerCount});
  Cta &cta = warp.cta;
  if (count > warp.registerCount + cta.spareRegisters)
    return warp.sleep(lanes, {Wait::Kind::Registers}, Resume::Retry);
  cta.spareRegisters += warp.registerCount - count;
  warp.registerCount = count;
  cta.wake({Wait::Kind::Registers});
}

void decodeSetRegisterCount(Form &form) {
  bool grows = form.require("dec inc");
  form.wholeWarp();
  form.type("u32");
  int64_t count = form.immediate();
  if (count < 24 || count > 256 || count % 8)
    form.reject({"the count must be a multiple of 8 from 24 to 256"});
  form.decoder.fixRegisterCount(count, grows);
  form.emit([=](Warp &warp, LaneMask lanes) {
    setRegisterCount(warp, lanes, count, grows);
  });
}

} // namespace

void addControlInstructions(InstructionSet &set) {
  set.add("bra", decodeBranch);
  set.add("brx.idx", decodeIndexedBranch);
  set.add("ret exit", decodeReturn);
  set.add("trap brkpt", decodeTrap);
  set.add("setmaxnreg", decodeSetRegisterCount);
  set.add("nanosleep", [](Form &form) {
    form.source(form.type("u32"));
    form.emit([](Warp &warp, LaneMask) { warp.poll(); });
  });
  // Launches never overlap here.
  set.add("griddepcontrol.wait griddepcontrol.launch_dependents",
          [](Form &form) { form.emitNothing(); });
}

} // namespace tirx::sim
