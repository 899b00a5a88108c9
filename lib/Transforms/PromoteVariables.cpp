//===- PromoteVariables.cpp - From variables to SSA values ----------------===//
//
// One walk in program order keeps each variable's current value. A branch or a
// loop that writes variables from outside is rebuilt to carry them.
//
//   set x, 0                           x = for i, with x0 = 0:
//   for i:  set x, get x + i  becomes        yield x0 + i
//
//===----------------------------------------------------------------------===//

#include "UnwrittenReads.h"

#include "tirx/Dialect/Builder.h"
#include "tirx/Transforms/Passes.h"

#include "llvm/ADT/SetVector.h"

namespace tirx {
#define GEN_PASS_DEF_PROMOTEVARIABLES
#include "tirx/Transforms/Passes.h.inc"
} // namespace tirx

using namespace mlir;
using namespace tirx;

static bool needsStorage(VarOp var) {
  return llvm::any_of(var->getUsers(), [&](Operation *user) {
    if (!isa<SetOp>(user))
      return isa<VarAddressOp>(user);
    while ((user = user->getParentOp()) != var->getParentOp())
      if (!isa<scf::ForOp, scf::IfOp, scf::WhileOp>(user))
        return true;
    return false;
  });
}

static void moveToStorage(VarOp var) {
  tirx::Builder builder(var);
  Type type = var.getType().getValueType();
  // A pointer is stored as it is; buffers hold only numbers.
  bool isPointer = isa<LLVM::LLVMPointerType>(type);
  int64_t bytes = isPointer ? 8 : llvm::divideCeil(getStorageBits(type), 8);
  Value storage = AllocOp::create(
      builder, getAddressType(var.getContext(), Space::Local), Space::Local,
      bytes, llvm::PowerOf2Ceil(bytes), var.getNameAttr());
  Value view;
  if (!isPointer)
    view = ViewOp::create(
        builder,
        BufferType::get(var.getContext(), {}, type, Space::Local, nullptr),
        storage);
  for (Operation *user : llvm::make_early_inc_range(var->getUsers())) {
    tirx::Builder at(user);
    auto set = dyn_cast<SetOp>(user);
    if (set && isPointer)
      LLVM::StoreOp::create(at, set.getValue(), storage);
    else if (set)
      StoreOp::create(at, set.getValue(), view, ValueRange());
    else if (isa<VarAddressOp>(user))
      user->getResult(0).replaceAllUsesWith(storage);
    else if (isPointer)
      user->replaceAllUsesWith(LLVM::LoadOp::create(at, type, storage));
    else
      user->replaceAllUsesWith(LoadOp::create(at, type, view, ValueRange()));
    user->erase();
  }
  var.erase();
}

namespace {
class Promoter {
public:
  void promote(Block &block);

private:
  void promoteNested(Operation *op);
  Value read(Value var);

  /// Has each variable declared so far; null until it is first used.
  DenseMap<Value, Value> current;
};
} // namespace

Value Promoter::read(Value var) {
  Value &value = current[var];
  if (!value)
    value = tirx::Builder(var.getDefiningOp())
                .undefined(cast<VarType>(var.getType()).getValueType());
  return value;
}

void Promoter::promoteNested(Operation *op) {
  SetVector<Value> written;
  op->walk([&](SetOp set) {
    if (current.contains(set.getVar()))
      written.insert(set.getVar());
  });
  auto readAll = [&] {
    return llvm::map_to_vector(written, [&](Value var) { return read(var); });
  };
  SmallVector<Value> before = readAll();
  auto branch = dyn_cast<scf::IfOp>(op);
  if (branch && !written.empty() && !branch.elseBlock()) {
    OpBuilder builder(op);
    builder.createBlock(&branch.getElseRegion());
    scf::YieldOp::create(builder, op->getLoc());
  }

  auto appendTo = [](Operation *user, ValueRange values) {
    user->insertOperands(user->getNumOperands(), values);
  };
  for (Region &region : op->getRegions()) {
    for (Block &block : region) {
      for (auto [var, value] : llvm::zip(written, before))
        current[var] =
            branch ? value : block.addArgument(value.getType(), var.getLoc());
      promote(block);
      if (!written.empty())
        appendTo(block.getTerminator(), readAll());
    }
  }
  if (written.empty())
    return;

  if (!branch)
    appendTo(op, before);
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(), op->getAttrs());
  state.addTypes(ValueRange(before).getTypes());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  ValueRange results = OpBuilder(op).create(state)->getResults();
  op->replaceAllUsesWith(results.drop_back(written.size()));
  op->erase();
  for (auto [var, value] :
       llvm::zip(written, results.take_back(written.size())))
    current[var] = value;
}

void Promoter::promote(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (auto var = dyn_cast<VarOp>(op)) {
      current[var] = nullptr;
    } else if (auto get = dyn_cast<GetOp>(op)) {
      get.replaceAllUsesWith(read(get.getVar()));
      get.erase();
    } else if (auto set = dyn_cast<SetOp>(op)) {
      current[set.getVar()] = set.getValue();
      set.erase();
    } else if (op.getNumRegions() != 0) {
      promoteNested(&op);
    }
  }
}

namespace {
struct PromoteVariablesPass
    : tirx::impl::PromoteVariablesBase<PromoteVariablesPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (failed(checkUnwrittenReads(kernel)))
      return signalPassFailure();
    SmallVector<VarOp> stored;
    kernel.walk([&](VarOp var) {
      if (needsStorage(var))
        stored.push_back(var);
    });
    llvm::for_each(stored, moveToStorage);
    Promoter().promote(*kernel.getBody());
    kernel.walk([](VarOp var) { var.erase(); });
  }
};
} // namespace
