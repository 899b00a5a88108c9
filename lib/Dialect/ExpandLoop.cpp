//===- ExpandLoop.cpp - A loop as straight-line code ----------------------===//

#include "tirx/Dialect/ExpandLoop.h"

#include "tirx/Dialect/Builder.h"
#include "tirx/Dialect/IntegerFacts.h"

using namespace mlir;

bool tirx::hasConstantBounds(scf::ForOp loop) {
  return llvm::all_of(loop->getOperands().take_front(3), getConstant);
}

void tirx::expandLoop(scf::ForOp loop, int64_t trips) {
  int64_t first = getConstant(loop.getLowerBound()).value_or(0);
  int64_t step = getConstant(loop.getStep()).value_or(0);
  tirx::Builder builder(loop);
  SmallVector<Value> carried(loop.getInitArgs());
  for (int64_t trip = 0; trip < trips; ++trip) {
    IRMapping mapping;
    auto index = static_cast<int64_t>(first + __int128{trip} * step);
    mapping.map(loop.getInductionVar(),
                builder.constant(loop.getInductionVar().getType(), index));
    mapping.map(loop.getRegionIterArgs(), carried);
    for (Operation &op : loop.getBody()->without_terminator())
      builder.clone(op, mapping);
    for (auto [value, next] : llvm::zip(carried, loop.getYieldedValues()))
      value = mapping.lookupOrDefault(next);
  }
  loop.replaceAllUsesWith(carried);
  loop.erase();
}
