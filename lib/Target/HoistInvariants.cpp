//===- HoistInvariants.cpp - Hoisting out of innermost loops only ---------===//

#include "HoistInvariants.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

/// A longer loop gains little, and tends to need all of its registers.
static constexpr size_t maxLoopSize = 400;
/// Each value takes a register, and a producer has as few as 24.
static constexpr size_t maxHoisted = 12;

PreservedAnalyses
tirx::HoistInvariantsPass::run(Function &function,
                               FunctionAnalysisManager &analyses) {
  bool changed = false;
  for (Loop *loop :
       analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
    size_t size = 0;
    for (BasicBlock *block : loop->blocks())
      size += block->size();
    if (!loop->isInnermost() || size > maxLoopSize)
      continue;
    size_t hoisted = 0;
    for (BasicBlock *block : loop->blocks())
      for (Instruction &instruction : make_early_inc_range(*block))
        if (hoisted < maxHoisted &&
            loop->hasLoopInvariantOperands(&instruction))
          hoisted += loop->makeLoopInvariant(&instruction, changed);
  }
  if (!changed)
    return PreservedAnalyses::all();
  return PreservedAnalyses::allInSet<CFGAnalyses>();
}
