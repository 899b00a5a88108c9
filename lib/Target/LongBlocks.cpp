//===- LongBlocks.cpp - Cutting straight-line code into pieces ------------===//

#include "LongBlocks.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

static constexpr size_t maxInstructions = 4096;
static constexpr size_t maxAccesses = 256;
/// How many accesses more a piece may take, to end between two vectors.
static constexpr size_t spareAccesses = 64;
static constexpr uint64_t vectorBytes = 16;

/// The first instruction of each piece but the first.
static SmallVector<Instruction *> findCuts(BasicBlock &block) {
  SmallVector<Instruction *> cuts;
  size_t instructions = 0;
  size_t accesses = 0;
  for (Instruction &next :
       make_range(block.getFirstNonPHIOrDbgOrAlloca(), block.end())) {
    bool isAccess = isa<LoadInst, StoreInst>(next);
    bool startsVector = isAccess && getLoadStoreAlignment(&next) >= vectorBytes;
    if (instructions >= maxInstructions ||
        accesses >= maxAccesses + (startsVector ? 0 : spareAccesses)) {
      cuts.push_back(&next);
      instructions = accesses = 0;
    }
    ++instructions;
    accesses += isAccess;
  }
  return cuts;
}

void tirx::cutLongBlocks(Function &function) {
  SmallVector<Instruction *> cuts;
  for (BasicBlock &block : function)
    append_range(cuts, findCuts(block));
  // A cut moves what follows it, so going backwards keeps the work linear. No
  // pass merges a block whose address is taken.
  for (Instruction *first : reverse(cuts))
    BlockAddress::get(first->getParent()->splitBasicBlock(first));
}
