//===- ScaledProducts.cpp - Products that are scaled and added ------------===//

#include "Prepare/ScaledProducts.h"

#include "Analysis/Dataflow.h"
#include "Hardware/Work.h"

#include "tirx/Dialect/Builder.h"

using namespace mlir;

namespace tirx::tile {

/// The other operand of the only user of `value`, if that is an `Op`.
template <typename Op> static Value getPartner(Value value) {
  if (!value.hasOneUse() || !isa<Op>(*value.user_begin()))
    return nullptr;
  return value.user_begin()->getOperand(1 -
                                        value.use_begin()->getOperandNumber());
}

/// Returns the scale; null if `product` is not used in that way.
static Value foldScale(MatmulOp product) {
  auto map =
      product->hasOneUse() ? dyn_cast<MapOp>(*product->user_begin()) : nullptr;
  if (!map || map->getBlock() != product->getBlock() ||
      map.getType() != product.getType() || !getZeroFill(product.getC()) ||
      !isMemoryEffectFree(map))
    return nullptr;
  Block &body = *map.getBody();
  Value part = body.getArgument(product->use_begin()->getOperandNumber());
  Value factor = getPartner<arith::MulFOp>(part);
  if (!factor || !body.getArguments().back().use_empty())
    return nullptr;
  auto old = dyn_cast_if_present<BlockArgument>(
      getPartner<arith::AddFOp>(part.user_begin()->getResult(0)));
  if (!old || old.getOwner() != &body || !old.hasOneUse() ||
      body.getTerminator()->getOperand(0).getDefiningOp() != *old.user_begin())
    return nullptr;
  Value sum = map.getInputs()[old.getArgNumber()];
  auto columns = llvm::filter_to_vector(map.getInputs(), [](Value input) {
    return getTileType(input).getColumns() == 1;
  });
  if (sum.getType() != map.getType() ||
      columns.size() + 2 != map.getInputs().size())
    return nullptr;

  Builder builder(map);
  auto type = TileType::get(map.getContext(), map.getType().getRows(), 1,
                            factor.getType(), {});
  Value scale =
      createMap(builder, map.getLoc(), type, columns,
                [&](ValueRange elements, Value row, Value column) {
                  SmallVector<Value> arguments;
                  auto next = elements.begin();
                  for (Value input : map.getInputs())
                    arguments.push_back(llvm::is_contained(columns, input)
                                            ? *next++
                                            : builder.zero(factor.getType()));
                  arguments.append({row, column});
                  return inlineBody(builder, body, arguments, factor);
                });
  product->moveBefore(map);
  product.getCMutable().set(sum);
  map.replaceAllUsesWith(product.getResult());
  map.erase();
  return scale;
}

ProductScales foldScales(KernelOp kernel) {
  ProductScales scales;
  int64_t warpgroups = getComputeWarpgroups(kernel);
  if (Machine::of(kernel).products.accumulator == Space::Local)
    for (MatmulOp product : collect<MatmulOp>(kernel))
      if (2 * countRegisters(product.getType(), warpgroups) >
              getTileRegisters(warpgroups) &&
          product.getA().getDefiningOp<LoadOp>() &&
          product.getBlockScales().empty() &&
          product.getType().getRows() % (64 * warpgroups) == 0)
        if (Value scale = foldScale(product))
          scales[product] = scale;
  return scales;
}

} // namespace tirx::tile
