//===- ShareValues.cpp - One operation for each distinct value ------------===//
//
// MLIR's CSE searches the ops between two equal loads for a store, which is
// quadratic in code that passes over a register array twice. Here a load is
// known by the number of stores before it.
//
//   a = load p;  b = load p;  store q;  c = load p    b becomes a, and c stays
//
//===----------------------------------------------------------------------===//

#include "tirx/Transforms/Passes.h"

#include "llvm/ADT/ScopedHashTable.h"

namespace tirx {
#define GEN_PASS_DEF_SHAREVALUES
#include "tirx/Transforms/Passes.h.inc"
} // namespace tirx

using namespace mlir;
using namespace tirx;

namespace {
enum class Access : uint8_t { None, Read, Other, Write };

struct Computation {
  Operation *op;
  /// The state of memory that `op` reads, or 0 if it reads none.
  uint64_t memory = 0;
  unsigned hash = 0;
};

struct ComputationInfo {
  using Pointers = DenseMapInfo<Operation *>;
  static Computation getEmptyKey() { return {Pointers::getEmptyKey()}; }
  static Computation getTombstoneKey() { return {Pointers::getTombstoneKey()}; }
  static unsigned getHashValue(const Computation &key) { return key.hash; }
  static bool isEqual(const Computation &lhs, const Computation &rhs) {
    return lhs.op == rhs.op ||
           (lhs.hash != 0 && lhs.hash == rhs.hash && lhs.memory == rhs.memory &&
            OperationEquivalence::isEquivalentTo(
                lhs.op, rhs.op, OperationEquivalence::IgnoreLocations));
  }
};

class Sharer {
public:
  void visit(Block &block);

private:
  void share(Operation *op, uint64_t memory);

  using Table =
      llvm::ScopedHashTable<Computation, Operation *, ComputationInfo>;
  Table known;
  uint64_t states = 0;
  uint64_t writes = 0;
};

struct ShareValuesPass : tirx::impl::ShareValuesBase<ShareValuesPass> {
  void runOnOperation() override { Sharer().visit(*getOperation().getBody()); }
};
} // namespace

/// Leaves the writes of nested ops to their own visits.
static Access classify(Operation &op) {
  auto interface = dyn_cast<MemoryEffectOpInterface>(op);
  SmallVector<MemoryEffects::EffectInstance, 4> effects;
  if (interface)
    interface.getEffects(effects);
  else if (!op.hasTrait<OpTrait::HasRecursiveMemoryEffects>())
    return Access::Write;
  bool onlyReads = true;
  for (const MemoryEffects::EffectInstance &effect : effects) {
    if (isa<MemoryEffects::Write, MemoryEffects::Free>(effect.getEffect()))
      return Access::Write;
    onlyReads &= isa<MemoryEffects::Read>(effect.getEffect());
  }
  if (op.getNumRegions() != 0)
    return isMemoryEffectFree(&op) ? Access::None : Access::Other;
  if (effects.empty())
    return Access::None;
  return onlyReads ? Access::Read : Access::Other;
}

/// A sum, as the operands may commute. Values from `inner` are left out.
static size_t hashInputs(Operation &op, Region *inner = nullptr) {
  size_t sum = op.hashProperties();
  for (Value operand : op.getOperands())
    if (!inner || operand.getParentRegion() != inner)
      sum += llvm::hash_value(operand.getAsOpaquePointer());
  return sum;
}

/// Never 0, which the table's empty and deleted keys have.
static unsigned hashComputation(Operation *op, uint64_t memory) {
  size_t inputs = hashInputs(*op);
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      inputs += hashInputs(nested, &region);
  return llvm::hash_combine(op->getName().getAsOpaquePointer(),
                            op->getResult(0).getType().getAsOpaquePointer(),
                            inputs, memory) |
         1U << 31;
}

void Sharer::share(Operation *op, uint64_t memory) {
  Computation computation{op, memory, hashComputation(op, memory)};
  Operation *earlier = known.lookup(computation);
  if (!earlier)
    return known.insert(computation, op);
  if (isa<UnknownLoc>(earlier->getLoc()))
    earlier->setLoc(op->getLoc());
  op->replaceAllUsesWith(earlier);
  op->erase();
}

void Sharer::visit(Block &block) {
  Table::ScopeTy scope(known);
  // No state lasts into a block, whose later stores a loop would come back
  // from.
  uint64_t memory = ++states;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    uint64_t writesBefore = writes;
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        visit(nested);
    Access access = classify(op);
    if (access == Access::Write)
      ++writes;
    if (access != Access::Write && isOpTriviallyDead(&op))
      op.erase();
    else if (access <= Access::Read && op.getNumResults() != 0)
      share(&op, access == Access::Read ? memory : 0);
    if (writes != writesBefore)
      memory = ++states;
  }
}
