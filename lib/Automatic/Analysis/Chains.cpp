//===- Chains.cpp - Products that add to one sum --------------------------===//

#include "Analysis/Chains.h"

#include "Analysis/Dataflow.h"

using namespace mlir;

namespace tirx::tile {

/// The uses of `value` in `block` or below it, other than pins.
static SmallVector<OpOperand *> getUsesUnder(Value value, Block *block) {
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : value.getUses())
    if (!isa<PinOp>(use.getOwner()) &&
        block->findAncestorOpInBlock(*use.getOwner()))
      uses.push_back(&use);
  return uses;
}

OpOperand *Chain::reachYield(Value value, Block *block) {
  SmallVector<OpOperand *> uses = getUsesUnder(follow(value, block), block);
  bool yields =
      uses.size() == 1 && uses[0]->getOwner() == block->getTerminator();
  return yields ? uses[0] : nullptr;
}

Value Chain::step(OpOperand &use, Operation *op) {
  Chain longer = *this;
  Value next;
  if (auto product = dyn_cast<MatmulOp>(op)) {
    if (&use == &product.getCMutable()) {
      longer.products.push_back(product);
      next = product;
    }
  } else if (auto map = dyn_cast<MapOp>(op)) {
    if (map.getInPlace() && use.get().getType() == map.getType()) {
      longer.updates.push_back(&use);
      next = map;
    }
  } else if (auto loop = dyn_cast<scf::ForOp>(op);
             loop && use.getOwner() == op) {
    BlockArgument carried = loop.getTiedLoopRegionIterArg(&use);
    longer.values.push_back(carried);
    if (longer.reachYield(carried, loop.getBody()) ==
        loop.getTiedLoopYieldedValue(carried))
      next = loop.getTiedLoopResult(&use);
  } else if (auto branch = dyn_cast<scf::IfOp>(op);
             branch && branch.elseBlock()) {
    OpOperand *first = longer.reachYield(use.get(), branch.thenBlock());
    OpOperand *second = longer.reachYield(use.get(), branch.elseBlock());
    if (first && second &&
        first->getOperandNumber() == second->getOperandNumber())
      next = branch.getResult(first->getOperandNumber());
  }
  if (next) {
    longer.values.push_back(next);
    *this = std::move(longer);
  }
  return next;
}

Value Chain::follow(Value value, Block *block) {
  while (true) {
    SmallVector<OpOperand *> uses = getUsesUnder(value, block);
    Span users;
    for (OpOperand *use : uses)
      users.add(block, use->getOwner());
    // Only a branch may use the value twice: once in each arm.
    bool linear = users && users.first == users.last &&
                  (uses.size() == 1 || isa<scf::IfOp>(users.first));
    Value next = linear ? step(*uses.front(), users.first) : nullptr;
    if (!next)
      return value;
    value = next;
  }
}

std::optional<Chain> Chain::find(OpOperand &start) {
  Chain chain;
  Value next =
      isTile(start.get()) ? chain.step(start, start.getOwner()) : nullptr;
  if (!next || chain.products.empty())
    return std::nullopt;
  chain.follow(next, start.getOwner()->getBlock());
  return chain;
}

} // namespace tirx::tile
