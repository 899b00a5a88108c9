//===- SplitPhases.cpp - A kernel for each tile loop ----------------------===//
//
// Each kernel repeats the scalar code that its loop needs. That code may read a
// tensor only if no phase between it and the loop writes that tensor.
//
//   n = Counts[0]                  phase 0:  for i in tiles:  Y[i] = f(i)
//   for i in tiles:  Y[i] = f(i)   phase 1:  n = Counts[0]
//   for j in tiles:  Z[j] = Y[n]             for j in tiles:  Z[j] = Y[n]
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_SPLITPHASES
#include "tirx/Automatic/Passes.h.inc"

/// Refuses a read under `root` of a tensor that one of `writers` may write.
static LogicalResult
checkReads(Operation *root, const DenseMap<Operation *, Location> &writers) {
  for (Operation *op : collect<Operation *>(root))
    for (const TensorAccess &access : getTensorAccesses(op)) {
      auto writer = writers.find(access.tensor);
      if (writer == writers.end())
        continue;
      InFlightDiagnostic error = emitError(op->getLoc());
      error << "a later `T.tiles` loop uses what is read here, but an earlier "
               "one writes the tensor; read it after that one";
      error.attachNote(writer->second) << "this may write it";
      return error;
    }
  return success();
}

/// Leaves `kernel` with one of its loops, and what that needs.
static LogicalResult keepPhase(KernelOp kernel, size_t phase) {
  SmallVector<LoopOp> loops(kernel.getOps<LoopOp>());
  kernel.setPhase(phase);
  decide(loops[phase], "schedule",
         llvm::formatv("phase {0} of {1}, which is a grid of its own",
                       phase + 1, loops.size()));
  // By parameter, the writes of the earlier phases that follow the op at hand.
  DenseMap<Operation *, Location> writers;
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(*kernel.getBody()))) {
    if (&op == loops[phase])
      continue;
    if (isa<LoopOp>(op) && op.isBeforeInBlock(loops[phase]))
      for (Operation *nested : collect<Operation *>(&op))
        for (const TensorAccess &access : getTensorAccesses(nested))
          if (access.writes)
            writers.try_emplace(access.tensor, nested->getLoc());
    if (isa<LoopOp>(op) || isOpTriviallyDead(&op))
      op.erase();
    else if (failed(checkReads(&op, writers)))
      return failure();
  }
  return success();
}

namespace {
struct SplitPhasesPass : impl::SplitPhasesBase<SplitPhasesPass> {
  void runOnOperation() override {
    for (KernelOp kernel : collect<KernelOp>(getOperation())) {
      size_t phases = llvm::range_size(kernel.getOps<LoopOp>());
      if (phases < 2)
        continue;
      for (size_t phase = 0; phase < phases; ++phase)
        if (failed(keepPhase(cast<KernelOp>(OpBuilder(kernel).clone(*kernel)),
                             phase)))
          return signalPassFailure();
      kernel.erase();
    }
  }
};
} // namespace

} // namespace tirx::tile
