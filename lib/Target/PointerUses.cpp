//===- PointerUses.cpp - Whether a kernel stores through a pointer --------===//

#include "PointerUses.h"

#include "tirx/Dialect/Ops.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace tirx;

/// Whether `op` is one instruction that only reads global memory.
static bool onlyReads(InlinePtxOp op) {
  static const llvm::Regex reader(
      "^ *(ld\\.|prefetch|cp\\.async\\.bulk\\.prefetch|"
      "cp\\.async[a-z0-9.]*\\.shared[:a-z]*\\.global)[^;]*; *$");
  return reader.match(op.getText());
}

/// The values that may hold the address that `use` gives its owner, or nothing
/// if the owner may store to it or lets it escape.
static std::optional<SmallVector<Value>> follow(OpOperand &use) {
  using Values = std::optional<SmallVector<Value>>;
  return TypeSwitch<Operation *, Values>(use.getOwner())
      .Case([](LLVM::LoadOp) { return SmallVector<Value>(); })
      .Case([](InlinePtxOp op) -> Values {
        if (op.getPure())
          return SmallVector<Value>(op.getResults());
        return onlyReads(op) ? Values(std::in_place) : std::nullopt;
      })
      .Case([&](scf::ForOp loop) -> Values {
        if (Value carried = loop.getTiedLoopRegionIterArg(&use))
          return SmallVector<Value>{carried, loop.getTiedLoopResult(&use)};
        return SmallVector<Value>{loop.getInductionVar()};
      })
      .Case([&](scf::YieldOp yield) -> Values {
        unsigned index = use.getOperandNumber();
        if (auto loop = dyn_cast<scf::ForOp>(yield->getParentOp()))
          return SmallVector<Value>{loop.getRegionIterArg(index),
                                    loop.getResult(index)};
        if (auto branch = dyn_cast<scf::IfOp>(yield->getParentOp()))
          return SmallVector<Value>{branch.getResult(index)};
        return std::nullopt;
      })
      .Default([](Operation *op) -> Values {
        if (op->getNumRegions() != 0 || op->getNumResults() == 0 ||
            !isMemoryEffectFree(op))
          return std::nullopt;
        return SmallVector<Value>(op->getResults());
      });
}

bool tirx::mayBeWritten(Value pointer) {
  SetVector<Value> derived;
  derived.insert(pointer);
  for (size_t next = 0; next < derived.size(); ++next) {
    for (OpOperand &use : derived[next].getUses()) {
      std::optional<SmallVector<Value>> results = follow(use);
      if (!results)
        return true;
      derived.insert_range(*results);
    }
  }
  return false;
}
