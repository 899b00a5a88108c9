//===- ScaledOperands.cpp - Block scales on their way to TMEM -------------===//

#include "Layout/ScaledOperands.h"

#include "Analysis/Dataflow.h"

#include "tirx/Automatic/TensorAccess.h"
#include "tirx/Dialect/Builder.h"

using namespace mlir;

namespace tirx::tile {

bool isBlockScale(Value tile) {
  return llvm::any_of(tile.getUsers(), [&](Operation *user) {
    auto product = dyn_cast<MmaOp>(user);
    return product && llvm::is_contained(product.getBlockScales(), tile);
  });
}

static void moveSigns(OpOperand &codes, OpOperand &scales) {
  Builder builder(codes.getOwner());
  // No other product may see the change, and no later run of this one.
  if (Value tile = codes.get();
      !tile.hasOneUse() || tile.getParentBlock() != builder.getInsertionBlock())
    codes.set(createMap(
        builder, builder.getLoc(), getTileType(tile), tile,
        [](ValueRange elements, Value, Value) { return elements[0]; }));
  scales.set(MoveSignsOp::create(builder, scales.get().getType(), codes.get(),
                                 scales.get()));
}

static void gatherInstead(LoadOp load) {
  if (load.getTransposed() || load.getDispatch() || isOrdered(load) ||
      !load.getLimits().empty())
    return;
  Builder builder(load);
  load.replaceAllUsesWith(
      GatherOp::create(builder, load.getType(), load.getSource(), ValueRange(),
                       /*mask=*/nullptr, /*picked=*/ArrayRef<int64_t>(),
                       /*actor=*/nullptr)
          .getResult());
  load.erase();
}

void prepareBlockScales(KernelOp kernel) {
  for (MmaOp product : collect<MmaOp>(kernel))
    for (auto [codes, scales] :
         llvm::zip(std::array{&product.getAMutable(), &product.getBMutable()},
                   product.getBlockScalesMutable()))
      if (isa<Float8E4M3FNType>(getTileType(scales.get()).getElementType()))
        moveSigns(*codes, scales);
      else if (auto load = scales.get().getDefiningOp<LoadOp>())
        gatherInstead(load);
}

} // namespace tirx::tile
