//===- LowerRegisters.cpp - The work of the compute warps -----------------===//

#include "Lower/ClusterReductions.h"
#include "Lower/Lowering.h"

#include "Lower/Exchanges.h"
#include "Lower/Limits.h"

using namespace mlir;

namespace tirx::tile {

Value Lowering::getRegisters(Value tile) {
  if (auto argument = dyn_cast<BlockArgument>(tile))
    if (Value final = getFinalValue(argument))
      tile = final;
  Value &buffer = registers[tile];
  if (!buffer) {
    prologue.setLoc(tile.getLoc());
    buffer = prologue.allocateRegisters(getTileType(tile).getHome());
  }
  return buffer;
}

void Lowering::lower(TileBuilder &builder, LoadOp op) {
  if (op.getType().isIn(Space::Shared))
    return;
  builder.on(Actor::Compute, [&] {
    if (isOrdered(op))
      builder.syncCompute();
    if (op.getRotated())
      return accessRotated(builder, op, *op.getRotated());
    Value held = getRegisters(op);
    accessTensor(builder, scratch,
                 op.getTransposed() ? builder.transpose(held) : held,
                 getClippedRegion(builder, op), /*stores=*/false);
  });
}

void Lowering::lower(TileBuilder &builder, StoreOp op) {
  Value held = getRegisters(op.getValue());
  if (auto *staged = stagedStores.find(op); staged != stagedStores.end())
    return staged->second.emit(held, prologue);
  builder.on(Actor::Compute, [&] {
    if (isOrdered(op))
      builder.syncCompute();
    if (op.getAdds())
      return accessRegion(builder, "add", op, builder.whole(held));
    if (op.getRotated())
      return accessRotated(builder, op, *op.getRotated());
    accessTensor(builder, scratch,
                 op.getTransposed() ? builder.transpose(held) : held,
                 getClippedRegion(builder, op), /*stores=*/true);
  });
}

void Lowering::lower(TileBuilder &builder, MapOp op) {
  builder.on(Actor::Compute, [&] {
    SmallVector<Value> inputs =
        llvm::map_to_vector<6>(op.getInputs(), [&](Value input) {
          return builder.whole(getRegisters(input));
        });
    auto map = tirx::MapOp::create(builder, Scope::Warpgroup,
                                   builder.whole(getRegisters(op)), inputs);
    Block *body = op.getBody();
    if (llvm::all_of(body->getArguments().take_back(2),
                     [](Value coordinate) { return coordinate.use_empty(); }))
      body->eraseArguments(inputs.size(), 2);
    map.getBodyRegion().takeBody(op.getBodyRegion());
  });
}

void Lowering::lower(TileBuilder &builder, ReduceOp op) {
  builder.on(Actor::Compute, [&] {
    reduce(builder, scratch, getRegisters(op), getRegisters(op.getSource()),
           op.getAxis(), op.getBodyRegion());
    if (op.getAcrossCtas())
      reduceAcrossCtas(builder, prologue, op, getRegisters(op));
  });
}

void Lowering::lower(TileBuilder &builder, TransposeOp op) {
  if (op.getType().isIn(Space::Shared))
    return;
  builder.on(Actor::Compute, [&] {
    redistribute(builder, scratch, getRegisters(op),
                 builder.transpose(getRegisters(op.getSource())));
  });
}

void Lowering::lower(TileBuilder &builder, ConvertOp op) {
  if (!op.getType().isIn(Space::Local))
    return;
  builder.on(Actor::Compute, [&] {
    Value source = op.getSource();
    if (getTileType(source).isIn(Space::Local))
      return redistribute(builder, scratch, getRegisters(op),
                          getRegisters(source));
    builder.copy(
        builder.whole(getRegisters(op)),
        rings.getRegion(builder, source.getDefiningOp(), Actor::Compute));
  });
}

/// Replaces `scalar` with what `compute` gives in the compute warps.
static void computeScalar(TileBuilder &builder, Value scalar,
                          function_ref<Value()> compute) {
  auto on = OnOp::create(builder, scalar.getType(), Actor::Compute);
  scalar.replaceAllUsesWith(on.getResult(0));
  builder.createBlock(&on.getBodyRegion());
  YieldOp::create(builder, compute());
}

void Lowering::lower(TileBuilder &builder, ItemOp op) {
  computeScalar(builder, op, [&] {
    return tirx::LoadOp::create(builder, op.getType(),
                                getRegisters(op.getSource()),
                                ValueRange{builder.i32(0), builder.i32(0)});
  });
}

void Lowering::lowerScalarEffect(TileBuilder &builder, Operation *op) {
  if (isa<tirx::LoadOp>(op)) {
    if (!isOrdered(op))
      return;
    computeScalar(builder, op->getResult(0), [&] {
      builder.syncCompute();
      return builder.clone(*op)->getResult(0);
    });
  } else {
    builder.on(Actor::Compute, [&] {
      if (isOrdered(op))
        builder.syncCompute();
      builder.whenFirstOf(/*warp=*/0, [&] { builder.clone(*op); });
    });
  }
  op->erase();
}

void Lowering::copyToReceivers(TileBuilder &builder, Operation *op) {
  SmallVector<std::pair<Value, Value>> copies;
  for (OpOperand &operand : op->getOpOperands())
    if (isTile(operand.get()))
      copies.emplace_back(getRegisters(getReceiver(operand)),
                          getRegisters(operand.get()));
  llvm::erase_if(copies, [](auto copy) { return copy.first == copy.second; });
  if (copies.empty())
    return;
  builder.on(Actor::Compute, [&] {
    // All happen at once, so a buffer that is also written is read first.
    for (auto &[dst, src] : copies) {
      if (!llvm::is_contained(llvm::make_first_range(copies), src))
        continue;
      Value saved = builder.allocateRegisters(getBufferType(src));
      builder.copy(builder.whole(saved), builder.whole(src));
      src = saved;
    }
    for (auto [dst, src] : copies)
      builder.copy(builder.whole(dst), builder.whole(src));
  });
}

} // namespace tirx::tile
