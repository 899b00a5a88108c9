//===- FoldRearrangements.cpp - Fewer slices and reshapes -----------------===//
//
// A slice of a loaded tile becomes a load of its own if nothing else needs the
// tile, or if it is an operand, which can then stay in shared memory.
//
//   load(X[0:64, 0:128])[:, 64:128]   becomes   load(X[0:64, 64:128])
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "Analysis/Places.h"
#include "IR/TileBuilder.h"
#include "Layout/Padding.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_FOLDREARRANGEMENTS
#include "tirx/Automatic/Passes.h.inc"

/// Takes the elements straight from the source of the source.
static void compose(RearrangeOp op) {
  // Each step may double the expressions.
  constexpr size_t mostTerms = 64;
  auto inner = op.getSource().getDefiningOp<RearrangeOp>();
  if (!inner || !inner.getOffsets().empty() || !op.getOffsets().empty())
    return;
  AffineMap map = inner.getMap().compose(op.getMap());
  size_t terms = 0;
  map.walkExprs([&](AffineExpr) { ++terms; });
  if (terms > mostTerms)
    return;
  op.setMap(map);
  op.getSourceMutable().set(inner.getSource());
}

/// A load of the part of its source that `op` is, if that is better.
static Value loadPart(RearrangeOp op, Point shift) {
  auto load = op.getSource().getDefiningOp<LoadOp>();
  bool isOperand = llvm::all_of(op->getUses(), [](OpOperand &use) {
    return isa<MatmulOp>(use.getOwner()) && use.getOperandNumber() != 0;
  });
  if (!load || load.getDispatch() || !(isOperand || load->hasOneUse()))
    return nullptr;
  RegionAccessOpInterface access = load;
  SmallVector<int64_t> box(access.getBox());
  SmallVector<Value> starts(access.getSlice().getStarts());
  TileBuilder builder(load);
  for (auto [dimension, first, extent, whole] :
       llvm::zip(getBoxDimensions(access), shift, op.getType().getShape(),
                 load.getType().getShape())) {
    if (first < 0 || first + extent > whole || (!dimension && extent != whole))
      return nullptr;
    if (dimension) {
      box[*dimension] = extent;
      starts[*dimension] = builder.add(starts[*dimension], first);
    }
  }
  Value region = builder.slice(access.getSlice().getBuffer(), box, starts);
  auto part = cast<LoadOp>(builder.clone(*load));
  part.getSourceMutable().set(region);
  part.getResult().setType(op.getType());
  decide(op, "layouts", "this part is loaded on its own");
  return part;
}

static void fold(RearrangeOp op) {
  std::optional<Point> shift =
      op.getOffsets().empty() ? Places(op).findShift() : std::nullopt;
  if (!shift)
    return;
  if (Value part = shift == Point{} && op.getType() == op.getSource().getType()
                       ? op.getSource()
                       : loadPart(op, *shift))
    op.replaceAllUsesWith(part);
}

static void eraseUnused(KernelOp kernel) {
  SmallVector<Operation *> ops = collect<Operation *>(kernel);
  for (Operation *op : llvm::reverse(ops))
    if (isa<RearrangeOp, LoadOp>(op) && op->use_empty())
      op->erase();
}

namespace {
struct FoldRearrangementsPass
    : impl::FoldRearrangementsBase<FoldRearrangementsPass> {
  void runOnOperation() override {
    if (!contains<RearrangeOp>(getOperation()))
      return;
    for (auto step : {compose, fold}) {
      llvm::for_each(collect<RearrangeOp>(getOperation()), step);
      eraseUnused(getOperation());
    }
  }
};
} // namespace

} // namespace tirx::tile
