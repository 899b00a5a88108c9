//===- ExpandLoops.cpp - Scheduled loops in their new order ---------------===//
//
// A loop with a late stage becomes a first pass with only the early stage, a
// loop over the others, and a last pass with only the late stage. The values
// that go from one stage to the other are carried by the loop.
//
//   for i in 0 .. n:  early(i); late(i)   becomes
//
//   early(0)
//   for i in 1 .. n:  early(i); late(i - 1)
//   late(n - 1)
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "Analysis/DependenceGraph.h"

#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/Builder.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_EXPANDLOOPS
#include "tirx/Automatic/Passes.h.inc"

namespace {
class Expansion {
public:
  /// Takes the places off the ops of `loop`.
  explicit Expansion(scf::ForOp loop);
  void run();

private:
  bool isLate(Value value) const {
    return late.contains(value.getDefiningOp());
  }
  void findCrossings();

  /// The loop's own values, then `crossings` of the iteration before.
  using State = SmallVector<Value>;
  State emitPass(Builder &builder, Value index, const State &state,
                 bool withLate);

  scf::ForOp loop;
  SmallVector<Operation *> order;
  SetVector<Operation *> late;
  /// Scalars of the early stage that the late one computes again.
  SmallVector<Operation *> repeated;
  /// What the late stage takes from the early one.
  SetVector<Value> crossings;
};
} // namespace

static DenseI32ArrayAttr getPlace(Operation *op) {
  return op->getAttrOfType<DenseI32ArrayAttr>(TileDialect::placeAttrName);
}

Expansion::Expansion(scf::ForOp loop)
    : loop(loop),
      order(llvm::make_pointer_range(loop.getBody()->without_terminator())) {
  llvm::sort(order, [](Operation *lhs, Operation *rhs) {
    return getPlace(lhs)[1] < getPlace(rhs)[1];
  });
  for (Operation *op : order) {
    if (getPlace(op)[0] != 0)
      late.insert(op);
    op->removeAttr(TileDialect::placeAttrName);
  }
}

void Expansion::findCrossings() {
  SetVector<Operation *> needed = late;
  for (size_t next = 0; next < needed.size(); ++next)
    for (Value input : getInputs(needed[next])) {
      Operation *source = input.getDefiningOp();
      bool isOwn =
          llvm::is_contained(loop.getRegionIterArgs(), input) &&
          isLate(
              loop.getTiedLoopYieldedValue(cast<BlockArgument>(input))->get());
      if (loop.isDefinedOutsideOfLoop(input) || needed.contains(source) ||
          isOwn)
        continue;
      if (source && !isa<TileDialect>(source->getDialect()) &&
          source->getNumRegions() == 0 && isMemoryEffectFree(source))
        needed.insert(source);
      else
        crossings.insert(input);
    }
  repeated.assign(needed.begin() + std::ssize(late), needed.end());
  llvm::sort(repeated, [](Operation *lhs, Operation *rhs) {
    return lhs->isBeforeInBlock(rhs);
  });
}

/// Emits the early stage of iteration `index`, unless that is null, and the
/// late stage of the one before.
Expansion::State Expansion::emitPass(Builder &builder, Value index,
                                     const State &state, bool withLate) {
  IRMapping current;
  current.map(loop.getRegionIterArgs(), state);
  IRMapping previous = current;
  current.map(loop.getInductionVar(), index);
  if (withLate)
    previous.map(crossings, ArrayRef(state).take_back(crossings.size()));
  for (Operation *op : order) {
    if (withLate && op == late.front())
      for (Operation *scalar : repeated)
        builder.clone(*scalar, previous);
    if (late.contains(op) ? withLate : index != nullptr)
      builder.clone(*op, late.contains(op) ? previous : current);
  }
  State next;
  for (auto [yielded, old] : llvm::zip(loop.getYieldedValues(), state))
    if (isLate(yielded))
      next.push_back(withLate ? previous.lookup(yielded) : old);
    else
      next.push_back(index ? current.lookupOrDefault(yielded) : old);
  if (index)
    for (Value crossing : crossings)
      next.push_back(current.lookup(crossing));
  return next;
}

void Expansion::run() {
  if (late.empty()) {
    for (Operation *op : order)
      op->moveBefore(loop.getBody()->getTerminator());
    return;
  }
  findCrossings();
  Builder builder(loop);
  Value first = loop.getLowerBound();
  auto branch = scf::IfOp::create(
      builder, loop.getResultTypes(),
      builder.compare(Builder::Predicate::slt, first, loop.getUpperBound()),
      /*addThenBlock=*/true, /*addElseBlock=*/true);
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, loop.getInitArgs());

  builder.setInsertionPointToEnd(branch.thenBlock());
  State state =
      emitPass(builder, first, loop.getInitArgs(), /*withLate=*/false);
  auto steady = scf::ForOp::create(
      builder, builder.add(first, loop.getStep()), loop.getUpperBound(),
      loop.getStep(), state, [](OpBuilder &, Location, Value, ValueRange) {});
  steady->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  builder.setInsertionPointToEnd(steady.getBody());
  scf::YieldOp::create(builder, emitPass(builder, steady.getInductionVar(),
                                         State(steady.getRegionIterArgs()),
                                         /*withLate=*/true));
  builder.setInsertionPointAfter(steady);
  scf::YieldOp::create(builder,
                       emitPass(builder, /*index=*/nullptr, steady.getResults(),
                                /*withLate=*/true));
  loop.replaceAllUsesWith(branch.getResults());
  loop.erase();
}

namespace {
struct ExpandLoopsPass : impl::ExpandLoopsBase<ExpandLoopsPass> {
  void runOnOperation() override {
    // Inner loops come first, as expanding a loop copies what it holds.
    SmallVector<scf::ForOp> loops = collect<scf::ForOp>(getOperation());
    for (scf::ForOp loop : llvm::reverse(loops)) {
      auto ops = llvm::make_pointer_range(loop.getBody()->without_terminator());
      if (!ops.empty() && llvm::all_of(ops, getPlace))
        Expansion(loop).run();
    }
  }
};
} // namespace

} // namespace tirx::tile
