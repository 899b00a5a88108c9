//===- KeepSums.cpp - Running sums that stay in TMEM ----------------------===//
//
// A loop may scale its sum between products:
//
//   for ...:  acc = acc * decay;  acc += p v
//
// Were the map to end the chain of products, the sum would live in registers,
// and each step would read a product from TMEM to add it. A map that is marked
// `in_place` is a link of the chain instead, and changes the sum where it is.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Chains.h"
#include "Analysis/Dataflow.h"
#include "Layout/Homes.h"

#include "tirx/Automatic/Passes.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_KEEPSUMS
#include "tirx/Automatic/Passes.h.inc"

/// Whether `map` has one input like its result, and otherwise only vectors.
static bool changesOneTile(MapOp map) {
  auto matrices = llvm::filter_to_vector(map.getInputs(), [](Value input) {
    return !llvm::is_contained(getTileType(input).getShape(), 1);
  });
  return matrices.size() == 1 && matrices[0].getType() == map.getType() &&
         isMemoryEffectFree(map) &&
         llvm::all_of(map.getBody()->getArguments().take_back(2),
                      [](Value coordinate) { return coordinate.use_empty(); });
}

/// Whether TMEM has room for all of the kernel's sums at once.
static bool sumsFit(KernelOp kernel) {
  int64_t columns = 0;
  for (MatmulOp product : collect<MatmulOp>(kernel))
    if (!product.getC().getDefiningOp<MatmulOp>())
      columns +=
          countTmemColumns(product.getType(), getComputeWarpgroups(kernel));
  return columns <= kernel.getTarget().tmemColumns;
}

static bool isPinned(Value tile) {
  return llvm::any_of(tile.getUsers(), llvm::IsaPred<PinOp>);
}

namespace {
struct KeepSumsPass : impl::KeepSumsBase<KeepSumsPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (!contains<MatmulOp>(kernel) ||
        Machine::of(kernel).products.accumulator != Space::Tmem ||
        !sumsFit(kernel))
      return;
    // All that could be in place are marked, so that chains pass through them.
    SmallVector<MapOp> maps = collect<MapOp>(kernel);
    for (MapOp map : maps)
      map.setInPlace(changesOneTile(map));
    DenseSet<Operation *> kept;
    for (scf::ForOp loop : collect<scf::ForOp>(kernel))
      for (OpOperand &start : loop.getInitArgsMutable()) {
        std::optional<Chain> chain = Chain::find(start);
        if (!chain || isPinned(start.get()) ||
            llvm::any_of(chain->values, isPinned))
          continue;
        for (OpOperand *update : chain->updates)
          if (loop->isAncestor(update->getOwner()))
            kept.insert(update->getOwner());
      }
    for (MapOp map : maps)
      map.setInPlace(kept.contains(map));
  }
};
} // namespace

} // namespace tirx::tile
