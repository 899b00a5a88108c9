//===- PlaceOperands.cpp - Computed operands in TMEM ----------------------===//
//
// Layout resolution sends a computed operand through shared memory. If it is an
// A, and is spread as the tensor cores' own results are, TMEM serves better:
// the store needs no swizzle and no proxy fence, and the product reads half as
// much from shared memory.
//
//   s = q k^T          TMEM, then registers
//   p = exp2(s - top)  registers, then TMEM
//   o += p v           reads p from TMEM, and v from shared memory
//
//===----------------------------------------------------------------------===//

#include "Layout/Homes.h"
#include "Schedule/Rings.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_PLACEOPERANDS
#include "tirx/Automatic/Passes.h.inc"

/// Whether `convert` only makes the A of products, from a tile whose rows are
/// in the threads that have the same rows of their sums.
static bool suitsTmem(ConvertOp convert) {
  TileType held = convert.getSource().getType();
  if (!convert.getType().isIn(Space::Shared))
    return false;
  auto kernel = convert->getParentOfType<KernelOp>();
  const ProductUnit &unit = Machine::of(kernel).products;
  return llvm::all_of(convert->getUses(), [&](OpOperand &use) {
    auto product = dyn_cast<MmaOp>(use.getOwner());
    if (!product || &use != &product.getAMutable() || product.getTransA() ||
        !unit.getFormat(held).takesTmem ||
        splitsColumns(held.getRows(), getComputeWarpgroups(kernel)))
      return false;
    Spread spread{getTeam(kernel).getSubTiles() ? Spread::Kind::SubTiles
                                                : Spread::Kind::Mma};
    return held ==
           placeInRegisters(held, spread, getComputeWarps(kernel), unit);
  });
}

namespace {
struct PlaceOperandsPass : impl::PlaceOperandsBase<PlaceOperandsPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    SmallVector<std::pair<ConvertOp, TileType>> moved;
    for (ConvertOp convert : collect<ConvertOp>(kernel)) {
      if (convert.getPinned() || !suitsTmem(convert))
        continue;
      TileType held = convert.getSource().getType();
      moved.emplace_back(convert, convert.getType());
      convert.getResult().setType(
          held.withHome(Space::Tmem, getTmemLayout(held)));
    }
    if (moved.empty())
      return;
    bool fits = MemoryPlan(kernel, {}).fitsTmem;
    for (auto [convert, shared] : moved) {
      if (!fits)
        convert.getResult().setType(shared);
      decide(convert, "layouts",
             fits ? "the operand passes through TMEM instead"
                  : "TMEM has no room for the operand");
    }
  }
};
} // namespace

} // namespace tirx::tile
