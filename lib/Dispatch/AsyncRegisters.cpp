//===- AsyncRegisters.cpp - Registers that hardware uses later ------------===//

#include "AsyncRegisters.h"

#include "Access.h"

#include "tirx/Dialect/IntegerFacts.h"

#include "mlir/IR/Dominance.h"

using namespace mlir;
using namespace tirx;

using Words = AsyncRegisters::Words;
using WordsByOp = AsyncRegisters::WordsByOp;

static void collect(const Tile &tile, ArrayRef<Coordinate> elements,
                    Words &words) {
  auto [base, start] = tile.getBase();
  Type type = tile.getType().getElementType();
  if (tile.getElementBits() == 16)
    type = VectorType::get(2, type);
  else if (tile.getElementBits() < 16)
    type = IntegerType::get(type.getContext(), 32);
  for (const Coordinate &at : elements) {
    // What is indexed at run time lives in memory, which orders it already.
    Index offset = start + tile.toBytes(tile.locate(at));
    if (offset.isConstant() && offset.constant % 4 == 0)
      words.insert({base, offset.constant, type});
  }
}

void AsyncRegisters::addReads(Operation *wgmma, const Tile &tile,
                              ArrayRef<Coordinate> words) {
  collect(tile, words, reads[wgmma]);
}

void AsyncRegisters::addWrites(Operation *instruction, Unit unit,
                               const Tile &tile, ArrayRef<Coordinate> words) {
  collect(tile, words, writes[static_cast<unsigned>(unit)][instruction]);
}

namespace {
/// Finds the registers whose writes each wait of one unit may complete.
class CompletionAnalysis {
public:
  CompletionAnalysis(AsyncRegisters::Unit unit, const WordsByOp &writes,
                     WordsByOp &completed)
      : unit(unit), writes(writes), completed(completed) {}

  /// The writes that may be in flight: uncommitted, then by group, newest
  /// first.
  using Groups = SmallVector<Words, 0>;
  void visit(Region &region, Groups &groups);

private:
  void visit(Operation *op, Groups &groups);
  void complete(Operation *wait, Groups &groups, size_t kept);

  AsyncRegisters::Unit unit;
  const WordsByOp &writes;
  WordsByOp &completed;
};
} // namespace

/// Returns whether `into` has gained a word.
static bool merge(CompletionAnalysis::Groups &into,
                  const CompletionAnalysis::Groups &from) {
  into.resize(std::max(into.size(), from.size()));
  bool grew = false;
  for (auto [target, source] : llvm::zip(into, from))
    grew |= target.set_union(source);
  return grew;
}

void CompletionAnalysis::complete(Operation *wait, Groups &groups,
                                  size_t kept) {
  if (kept >= groups.size())
    return;
  Words done;
  for (const Words &group : llvm::drop_begin(groups, kept))
    done.insert_range(group);
  groups.resize(kept);
  for (const Words &group : groups)
    done.remove_if([&](const auto &word) { return group.contains(word); });
  completed[wait].insert_range(done);
  groups.resize(std::max<size_t>(kept, 1));
}

void CompletionAnalysis::visit(Region &region, Groups &groups) {
  for (Operation &op : region.getOps())
    visit(&op, groups);
}

void CompletionAnalysis::visit(Operation *op, Groups &groups) {
  bool isWgmma = unit == AsyncRegisters::Unit::Wgmma;
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    Groups otherwise = groups;
    visit(branch.getThenRegion(), groups);
    visit(branch.getElseRegion(), otherwise);
    merge(groups, otherwise);
  } else if (op->getNumRegions() != 0) {
    // Two trips carry a write around a loop to any wait in it.
    for (int trip = 0; trip < 2; ++trip) {
      Groups after = groups;
      for (Region &region : op->getRegions())
        visit(region, after);
      if (!merge(groups, after))
        break;
    }
  } else if (auto found = writes.find(op); found != writes.end()) {
    groups.front().insert_range(found->second);
  } else if (isWgmma && isa<WgmmaCommitOp>(op)) {
    groups.insert(groups.begin(), Words());
    // No wait tells older groups apart.
    constexpr size_t maxGroups = 65;
    if (groups.size() > maxGroups) {
      Words oldest = groups.pop_back_val();
      groups.back().insert_range(oldest);
    }
  } else if (auto wait = dyn_cast<WgmmaWaitOp>(op); wait && isWgmma) {
    complete(op, groups, 1 + getConstant(wait.getPending()).value_or(0));
  } else if (auto wait = dyn_cast<TmemWaitOp>(op);
             wait && !isWgmma && !wait.getStores()) {
    complete(op, groups, /*kept=*/0);
  }
}

static void pinAt(tirx::Builder &builder, Operation *anchor, const Words &words,
                  DominanceInfo &dominance) {
  SmallVector<Value> pointers;
  SmallVector<Value> values;
  for (auto [base, offset, type] : words) {
    if (!dominance.properlyDominates(base, anchor))
      continue;
    pointers.push_back(builder.advance(base, builder.i32(offset)));
    values.push_back(loadValue(builder, type, pointers.back()));
  }
  if (values.empty())
    return;
  InlinePtxOp pin = builder.ptx("", values, ValueRange(values).getTypes());
  pin.setTied(values.size());
  for (auto [pointer, value] : llvm::zip(pointers, pin.getResults()))
    storeValue(builder, value, pointer);
}

void AsyncRegisters::pin(KernelOp kernel) {
  WordsByOp completed;
  for (Unit unit : {Unit::Wgmma, Unit::Tmem}) {
    const WordsByOp &written = writes[static_cast<unsigned>(unit)];
    CompletionAnalysis::Groups groups(1);
    if (!written.empty())
      CompletionAnalysis(unit, written, completed)
          .visit(kernel.getBodyRegion(), groups);
  }

  SmallVector<Operation *> anchors;
  kernel.walk([&](Operation *op) {
    if (isa<WgmmaFenceOp, WgmmaWaitOp, TmemWaitOp>(op))
      anchors.push_back(op);
  });
  DominanceInfo dominance;
  for (Operation *anchor : anchors) {
    tirx::Builder builder(anchor);
    if (!isa<WgmmaFenceOp>(anchor)) {
      builder.setInsertionPointAfter(anchor);
      pinAt(builder, anchor, completed[anchor], dominance);
      continue;
    }
    Words fenced;
    for (Operation *next = anchor->getNextNode();
         next && !isa<WgmmaFenceOp, WgmmaWaitOp>(next);
         next = next->getNextNode())
      if (auto found = reads.find(next); found != reads.end())
        fenced.insert_range(found->second);
    pinAt(builder, anchor, fenced, dominance);
  }
}
