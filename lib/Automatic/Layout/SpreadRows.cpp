//===- SpreadRows.cpp - Rows that a cluster holds -------------------------===//
//
// A row that is too long for one CTA's registers would have to be read twice.
// So each CTA of a cluster holds a part of it. Reductions along the row then
// cross the cluster, and give all CTAs the same result. All compute the narrow
// tiles, and the first stores them:
//
//   x = load(X[row, rank * 16384 : (rank + 1) * 16384])
//   top = max(x) across the CTAs
//   if rank == 0:  store(Tops[row], top)
//
//===----------------------------------------------------------------------===//

#include "Layout/SpreadRows.h"

#include "Analysis/Coordinates.h"
#include "Analysis/Dataflow.h"
#include "IR/TileBuilder.h"
#include "Layout/CutAxis.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Automatic/TensorAccess.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_SPREADROWS
#include "tirx/Automatic/Passes.h.inc"

bool canSpreadRows(KernelOp kernel) {
  // One thread sends each row's part to each CTA.
  constexpr int64_t mostRows = 16;
  auto loops = kernel.getOps<LoopOp>();
  if (loops.empty())
    return false;
  LoopOp loop = *loops.begin();
  if (loop.getCluster() || loop.getSplit() || loop.getSteal() ||
      !llvm::all_of(loop.getExtents(), isLaunchValue))
    return false;
  int64_t width = findLargestTile(kernel).getColumns();
  for (Value tile : collectTiles(kernel)) {
    TileType type = getTileType(tile);
    // Padding must not make another extent the same.
    if (type.getColumns() == width
            ? type.getRows() > mostRows ||
                  !loop->isAncestor(tile.getParentBlock()->getParentOp())
            : 2 * std::max(type.getRows(), type.getColumns()) > width)
      return false;
  }
  // No barrier orders the accesses of different CTAs.
  return llvm::all_of(collect<Operation *>(kernel), [&](Operation *op) {
    return !isOrdered(op) && !(hasEffect(op) && op->getNumResults() != 0) &&
           (reducesRows(op, width) || canCut(op, /*axis=*/1, width));
  });
}

static void spreadRows(KernelOp kernel, int64_t ctas) {
  LoopOp loop = *kernel.getOps<LoopOp>().begin();
  // Padding may have made another tile the largest, but none as wide.
  int64_t width = 1;
  for (Value tile : collectTiles(kernel))
    width = std::max(width, getTileType(tile).getColumns());
  auto builder = TileBuilder(loop);
  builder.setInsertionPointToStart(loop.getBody());
  Value rank = builder.id(IdKind::ClusterRank);
  Value isFirst = builder.compare(Builder::Predicate::eq, rank, 0);
  Value firstColumn = builder.mul(rank, width / ctas);
  for (Operation *op : collect<Operation *>(loop)) {
    if (reducesRows(op, width))
      cast<ReduceOp>(op).setAcrossCtas(true);
    else if (hasEffect(op) &&
             !(isa<StoreOp, ScatterOp>(op) &&
               getTileType(op->getOperand(1)).getColumns() == width))
      runOnlyIf(op, isFirst);
  }
  cutAxis(loop, /*axis=*/1, width, width / ctas, firstColumn);
  decide(loop, "cluster",
         llvm::formatv("{0} CTAs hold {1} columns each of the widest tiles",
                       ctas, width / ctas));
}

namespace {

struct SpreadRowsPass : impl::SpreadRowsBase<SpreadRowsPass> {
  void runOnOperation() override {
    if (TeamOp team = getTeam(getOperation()); team && team.getCtas() != 1)
      spreadRows(getOperation(), team.getCtas());
  }
};

} // namespace

} // namespace tirx::tile
