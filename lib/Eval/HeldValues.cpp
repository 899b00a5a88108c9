//===- HeldValues.cpp - Trees that wait in containers ---------------------===//

#include "HeldValues.h"

#include "Arithmetic.h"
#include "tirx/Dialect/Ops.h"

#include "llvm/ADT/SetVector.h"

namespace tirx::eval {

/// The name in source code of a variable or a view; null if it has none.
static mlir::StringAttr nameOf(Tree *storage) {
  if (auto variable =
          storage->value ? storage->value.getDefiningOp<VarOp>() : VarOp())
    return variable.getNameAttr();
  return storage->attributes
             ? storage->attributes.getAs<mlir::StringAttr>("name")
             : nullptr;
}

static bool isRead(const Tree *tree) {
  return !tree->operands.empty() && (tree->name == GetOp::getOperationName() ||
                                     tree->name == LoadOp::getOperationName());
}

static Tree *makeTwin(Interpreter &interp, const Tree &tree) {
  Tree *twin = makeTree(interp, tree.form, tree.dtype, tree.operands);
  twin->location = tree.location;
  twin->name = tree.name;
  twin->attributes = tree.attributes;
  twin->store = tree.store;
  twin->effect = tree.effect;
  twin->mayTrap = tree.mayTrap;
  if (tree.fields)
    twin->fields = std::make_unique<Namespace>(*tree.fields);
  return twin;
}

Tree *HeldValues::hold(Tree *tree) {
  // A mutable scalar without a name belongs to its container.
  bool isOwnScalar = !tree->store.is(Kind::None) &&
                     (!isRead(tree) || !nameOf(tree->operands.front()));
  if (tree->effect == Effect::None || tree->effect == Effect::Writes ||
      tree->operands.empty() || isOwnScalar || byTwin.contains(tree))
    return tree;

  Held *held = &all.emplace_back(Held{enclosingLoops()});
  llvm::SetVector<Tree *> nodes;
  nodes.insert(tree);
  for (size_t next = 0; next < nodes.size(); ++next) {
    interp.chargeSteps();
    Tree *node = nodes[next];
    if (isRead(node)) {
      interp.chargeMemory(sizeof(Read));
      readsByStorage[node->operands.front()].push_back(
          {held, ArrayRef(node->operands).drop_front()});
    }
    nodes.insert_range(node->operands);
  }
  Tree *twin = makeTwin(interp, *tree);
  byTwin[twin] = held;
  return twin;
}

HeldValues::Loops HeldValues::enclosingLoops() const {
  Loops loops;
  for (mlir::Operation *op = builder.getBlock()->getParentOp(); op;
       op = op->getParentOp())
    if (!llvm::isa<mlir::scf::IfOp, KernelOp>(op))
      loops.insert(op);
  return loops;
}

void HeldValues::noteUse(Tree *tree) {
  Held *held = byTwin.lookup(tree);
  if (!held)
    return;
  if (held->changed)
    refuse(held->changed);
  for (mlir::Operation *loop : enclosingLoops())
    if (!held->aroundHold.contains(loop))
      held->aroundUses.insert(loop);
}

bool HeldValues::mayOverlap(ArrayRef<Tree *> lhs, ArrayRef<Tree *> rhs) {
  return llvm::none_of(llvm::zip(lhs, rhs), [&](auto pair) {
    auto [left, right] = pair;
    Value distance = stageBinary(interp, syntax::BinaryOp::Sub, left, right);
    return constantValue(interp, distance.as<Tree>()).value_or(0) != 0;
  });
}

void HeldValues::noteStore(Tree *storage, ArrayRef<Tree *> indices) {
  auto found = readsByStorage.find(storage);
  if (found == readsByStorage.end())
    return;
  Loops loops = enclosingLoops();
  SmallVector<Read, 1> unchanged;
  for (const Read &read : found->second) {
    if (!mayOverlap(read.indices, indices)) {
      unchanged.push_back(read);
      continue;
    }
    for (mlir::Operation *loop : loops)
      if (read.reader->aroundUses.contains(loop))
        refuse(storage);
    read.reader->changed = storage;
  }
  found->second = std::move(unchanged);
}

void HeldValues::refuse(Tree *storage) {
  mlir::StringAttr name = nameOf(storage);
  interp.fail((name ? "`" + name.str() + "`" : "a scalar or a buffer") +
              " changes while a list, tuple, dict or object holds a value that "
              "reads it and is used later; bind that value with `T.let` first "
              "to keep it, or wrap it or its container in `T.meta_var` to read "
              "it at each use");
}

} // namespace tirx::eval
