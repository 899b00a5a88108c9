//===- Dataflow.cpp - Questions about uses and dependences ----------------===//

#include "Analysis/Dataflow.h"

using namespace mlir;

namespace tirx::tile {

void Span::add(Block *block, Operation *nested) {
  Operation *op = block->findAncestorOpInBlock(*nested);
  if (!first || op->isBeforeInBlock(first))
    first = op;
  if (!last || last->isBeforeInBlock(op))
    last = op;
}

SmallVector<Value> collectTiles(Operation *root) {
  SmallVector<Value> tiles;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (Region &region : op->getRegions())
      llvm::copy_if(region.getArguments(), std::back_inserter(tiles), isTile);
    llvm::copy_if(op->getResults(), std::back_inserter(tiles), isTile);
  });
  return tiles;
}

TileType findLargestTile(KernelOp kernel) {
  auto largest = TileType::get(kernel.getContext(), 1, 1,
                               IntegerType::get(kernel.getContext(), 32), {});
  for (Value tile : collectTiles(kernel))
    if (llvm::product_of(getTileType(tile).getShape()) >
        llvm::product_of(largest.getShape()))
      largest = getTileType(tile);
  return largest;
}

bool hasEffect(Operation *op) {
  return isa<StoreOp, ScatterOp, PrintOp, tirx::StoreOp, InlinePtxOp>(op) &&
         !isMemoryEffectFree(op);
}

Span getUses(Value value) {
  Span span;
  for (Operation *user : value.getUsers())
    span.add(value.getParentBlock(), user);
  return span;
}

Value getReceiver(OpOperand &operand) {
  Operation *op = operand.getOwner();
  unsigned index = operand.getOperandNumber();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return index < loop.getNumControlOperands()
               ? nullptr
               : loop.getTiedLoopRegionIterArg(&operand);
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return loop.getBeforeArguments()[index];
  if (auto test = dyn_cast<scf::ConditionOp>(op))
    return index == 0 ? nullptr
                      : test.getParentOp().getAfterArguments()[index - 1];
  if (!isa<scf::YieldOp>(op))
    return nullptr;
  if (auto loop = dyn_cast<LoopLikeOpInterface>(op->getParentOp()))
    return loop.getRegionIterArgs()[index];
  return op->getParentOp()->getResult(index);
}

Value getFinalValue(BlockArgument argument) {
  Operation *op = argument.getOwner()->getParentOp();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return argument == loop.getInductionVar()
               ? nullptr
               : loop.getTiedLoopResult(argument);
  auto loop = dyn_cast<scf::WhileOp>(op);
  if (loop && argument.getOwner() == loop.getAfterBody())
    return loop.getResult(argument.getArgNumber());
  return nullptr;
}

Dependents::Dependents(KernelOp kernel, ArrayRef<Value> seeds)
    : values(seeds.begin(), seeds.end()) {
  for (size_t known = 0; std::exchange(known, values.size()) != values.size();)
    kernel.walk<WalkOrder::PreOrder>([&](Operation *op) { visit(op); });
}

bool Dependents::steers(Operation *op) const {
  ValueRange control;
  if (isa<scf::IfOp, LoopOp>(op))
    control = op->getOperands();
  else if (auto loop = dyn_cast<scf::ForOp>(op))
    control = loop->getOperands().take_front(loop.getNumControlOperands());
  else if (auto loop = dyn_cast<scf::WhileOp>(op))
    control = loop.getConditionOp()->getOperands().take_front();
  return llvm::any_of(control, [&](Value value) { return contains(value); });
}

void Dependents::visit(Operation *op) {
  auto mark = [&](Value value) {
    if (value && !isa<TileType, SumType>(value.getType()))
      values.insert(value);
  };
  bool reached = steers(op);
  for (OpOperand &operand : op->getOpOperands()) {
    if (!contains(operand.get()))
      continue;
    Value receiver = getReceiver(operand);
    mark(receiver);
    reached |= !receiver;
  }
  if (reached)
    llvm::for_each(op->getResults(), mark);
  for (Region &region : op->getRegions())
    for (BlockArgument argument : region.getArguments()) {
      if (reached)
        mark(argument);
      if (contains(argument))
        mark(getFinalValue(argument));
    }
}

bool Dependents::controls(Operation *op) const {
  while ((op = op->getParentOp()))
    if (steers(op))
      return true;
  return false;
}

bool Dependents::affects(Operation *op) const {
  return controls(op) || llvm::any_of(op->getOperands(), [&](Value operand) {
           return contains(operand);
         });
}

scf::ForOp getPipelinedLoop(Operation *op) {
  auto loop = op->getParentOfType<scf::ForOp>();
  while (loop && !loop->hasAttr(TileDialect::pipelinedAttrName))
    loop = loop->getParentOfType<scf::ForOp>();
  return loop;
}

bool isWorthFetching(GatherOp gather) {
  return gather.getAccessed().getType().getShape().back() != 1 &&
         (getPipelinedLoop(gather) ||
          llvm::any_of(gather->getUsers(), llvm::IsaPred<MatmulOp, MmaOp>));
}

bool isIndependent(Operation *op) {
  if (isa<LoadOp>(op))
    return getFetcher(op) == Actor::Loader;
  if (auto rearrangement = dyn_cast<RearrangeOp>(op))
    return rearrangement.getRegisters().has_value();
  return isa<MapOp, SumOp, MmaOp>(op) ||
         (!isa<TileDialect>(op->getDialect()) && op->getNumRegions() == 0 &&
          isMemoryEffectFree(op));
}

MapOp getZeroFill(Value tile) {
  auto map = tile.getDefiningOp<MapOp>();
  Value element = map ? map.getBody()->getTerminator()->getOperand(0) : nullptr;
  if (map && (matchPattern(element, m_PosZeroFloat()) ||
              matchPattern(element, m_Zero())))
    return map;
  return nullptr;
}

} // namespace tirx::tile
