//===- InsertPipelines.cpp - Buffers, and channels between actors ---------===//
//
// Each tile in shared memory or TMEM passes through a slot of a ring: acquired
// and committed where the tile is made, awaited before its first use in that
// block, and released after its last. As both ends are in one block, they share
// every guard and every trip count.
//
//   a = load(A[...])   becomes   on loader:   acquire; fetch A[...]; commit
//   acc += a b                   on compute:  wait; acc += slot b; release
//
//===----------------------------------------------------------------------===//

#include "Lower/Lowering.h"
#include "Lower/Stagger.h"
#include "Lower/Turns.h"

#include "tirx/Automatic/Passes.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_INSERTPIPELINES
#include "tirx/Automatic/Passes.h.inc"

Lowering::Lowering(TileBuilder &builder, const MemoryPlan &plan)
    : kernel(builder.getKernel()), plan(plan),
      unit(Machine::of(kernel).products), rings(builder, plan),
      subTiles(kernel), prologue(builder) {
  for (auto [store, slots] : plan.stagedStores) {
    builder.setLoc(store->getLoc());
    stagedStores.try_emplace(store, builder, cast<StoreOp>(store), slots,
                             plan.panelRowBytes);
  }
  if (plan.scratchBytes != 0)
    scratch = builder.allocate(Space::Shared, plan.scratchBytes, 1024);
}

/// Leaves branches and loops to carry a constant in the place of each tile,
/// which folds away.
static void eraseTiles(KernelOp kernel, ArrayRef<Operation *> program) {
  auto builder = Builder::atBlockBegin(kernel.getLoc(), kernel.getBody());
  Value nothing = arith::ConstantIntOp::create(builder, 0, 1);
  kernel.walk([&](Operation *op) {
    if (!isa<scf::SCFDialect>(op->getDialect()))
      return;
    for (OpOperand &operand : op->getOpOperands())
      if (isTile(operand.get()))
        operand.set(nothing);
  });
  for (Operation *op : llvm::reverse(program))
    op->erase();
  kernel.walk([&](Operation *op) {
    SmallVector<Value> values(op->getResults());
    for (Region &region : op->getRegions())
      llvm::append_range(values, region.getArguments());
    for (Value value : llvm::make_filter_range(values, isTile))
      value.setType(nothing.getType());
  });
}

void Lowering::run() {
  SmallVector<Operation *> ops;
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    return worksOnElements(op) || isa<OnOp>(op) ? WalkResult::skip()
                                                : WalkResult::advance();
  });
  for (const Transfer &transfer : plan.transfers)
    addChannelOps(transfer);
  if (unit.runsBesideCompute())
    awaitProducts(kernel, fills, releases);

  SmallVector<Operation *> program;
  for (Operation *op : ops) {
    TileBuilder builder(op);
    TypeSwitch<Operation *>(op)
        .Case<LoadOp, StoreOp, MapOp, ReduceOp, TransposeOp, ConvertOp, ItemOp,
              GatherOp, ScatterOp, RearrangeOp, ScanOp, SortOp, PrintOp, SumOp,
              MmaOp, MoveSignsOp, UpdateOp, ReadOp, CombineOp>(
            [&](auto tileOp) {
              lower(builder, tileOp);
              program.push_back(op);
            })
        .Case<tirx::LoadOp, tirx::StoreOp, InlinePtxOp>([&](auto) {
          if (!isMemoryEffectFree(op))
            lowerScalarEffect(builder, op);
        })
        .Default([&](auto) { copyToReceivers(builder, op); });
  }
  bool hasAsyncCopies =
      llvm::any_of(plan.rings, std::mem_fn(&Ring::hasAsyncCopies));
  eraseTiles(kernel, program);
  subTiles.separate();
  TileBuilder builder(kernel.getLoc(), kernel.getContext());
  builder.setInsertionPointToEnd(kernel.getBody());
  for (StagedStore &store : llvm::make_second_range(stagedStores))
    store.finish(builder);
  if (hasAsyncCopies)
    builder.on(Actor::Copier, [&] { builder.ptx("cp.async.wait_all;"); });
  // Releases by the issuer or by the peer must find the CTA still there.
  for (const Ring &ring : plan.rings)
    if (const Transfer &model = ring.getModel();
        model.byIssuer || model.pairing == Pairing::Multicast)
      builder.on(model.producer,
                 [&] { DrainOp::create(builder, rings.getChannel(model)); });
}

namespace {
struct InsertPipelinesPass : impl::InsertPipelinesBase<InsertPipelinesPass> {
  using Base::Base;

  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (!getTeam(kernel))
      return;
    MemoryPlan plan(kernel, {stages, pipeline});
    plan.report(kernel);
    addTurns(kernel);
    for (scf::ForOp loop : collect<scf::ForOp>(kernel))
      if (loop->hasAttr(TileDialect::leadAttrName))
        addLead(loop, plan);
    TileBuilder builder(getTeam(kernel));
    Lowering(builder, plan).run();
  }
};
} // namespace

} // namespace tirx::tile
