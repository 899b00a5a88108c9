//===- Registers.cpp - How many registers tiles take ----------------------===//

#include "Analysis/Registers.h"

#include "Analysis/Dataflow.h"
#include "Hardware/Machine.h"

#include <map>

using namespace mlir;

namespace tirx::tile {

/// An arm that only passes `tile` on does not keep it alive in the other.
static Operation *findLastUse(Value tile, Operation *last) {
  auto branch = dyn_cast<scf::IfOp>(last);
  if (!branch || !branch.elseBlock() ||
      !llvm::hasSingleElement(*branch.elseBlock()))
    return last;
  Span uses;
  for (Operation *user : tile.getUsers())
    if (branch.thenBlock()->findAncestorOpInBlock(*user))
      uses.add(branch.thenBlock(), user);
  return uses ? uses.last : last;
}

int64_t countPeakRegisters(KernelOp kernel) {
  // A tile lives from the end of the op that makes it to the end of its last
  // use.
  DenseMap<Operation *, int64_t> ends;
  kernel.walk([&](Operation *op) { ends.try_emplace(op, ends.size()); });
  bool sumsInRegisters =
      Machine::of(kernel).products.accumulator == Space::Local;
  std::map<int64_t, int64_t> changes;
  for (Value tile : collectTiles(kernel)) {
    Span uses = getUses(tile);
    if (!uses || !getTileType(tile).isIn(Space::Local))
      continue;
    Operation *first = tile.getDefiningOp();
    // LLVM sinks a fill to where it is used.
    if (isa_and_present<MapOp>(first) && first->getNumOperands() == 0)
      continue;
    // A reduction takes each element of a map as it is computed.
    if (isa_and_present<MapOp>(first) && tile.hasOneUse() &&
        isa<ReduceOp>(*tile.user_begin()))
      continue;
    if (auto read = dyn_cast_if_present<ReadOp>(first); read && sumsInRegisters)
      first = read.getSum().getDefiningOp();
    int64_t start =
        ends.lookup(first ? first : &tile.getParentBlock()->front());
    // A loop that only takes the tile as its first value holds it under that
    // name.
    int64_t end = ends.lookup(findLastUse(tile, uses.last));
    if (isa<LoopLikeOpInterface>(uses.last) &&
        llvm::none_of(tile.getUsers(), [&](Operation *user) {
          return uses.last->isProperAncestor(user);
        }))
      end = ends.lookup(uses.last->getPrevNode());
    int64_t registers = llvm::divideCeilSigned(
        getTileType(tile).getHome().getStorageBytes(), 4);
    changes[start] += registers;
    changes[std::max(start, end)] -= registers;
  }
  int64_t live = 0;
  int64_t peak = 0;
  for (int64_t change : llvm::make_second_range(changes))
    peak = std::max(peak, live += change);
  return peak;
}

} // namespace tirx::tile
