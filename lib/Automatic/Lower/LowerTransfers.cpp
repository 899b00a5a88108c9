//===- LowerTransfers.cpp - Filling and emptying the rings ----------------===//

#include "Lower/Lowering.h"

#include "Hardware/BulkCopy.h"
#include "Lower/Limits.h"

using namespace mlir;

namespace tirx::tile {

void Lowering::fetch(TileBuilder &builder, LoadOp load, Value channel) {
  Value dst = rings.getRegion(builder, load, std::nullopt, load.getSource());
  Value src = getMappedRegion(builder, load);
  bool multicast = load.getPairing() == Pairing::Multicast;
  if (multicast)
    for (Value *region : {&dst, &src}) {
      auto slice = region->getDefiningOp<SliceOp>();
      SmallVector<int64_t> box(slice.getType().getShape());
      SmallVector<Value> starts(slice.getStarts());
      size_t rows = getRowDimension(box);
      box[rows] /= 2;
      Value rank = builder.resize(builder.id(IdKind::ClusterRank),
                                  starts[rows].getType());
      starts[rows] = builder.add(starts[rows], builder.mul(rank, box[rows]));
      *region = builder.slice(slice.getBuffer(), box, starts);
    }
  FetchOp::create(builder, channel, dst, src, getRaggedEnd(load),
                  load.getOnce(), multicast);
}

void Lowering::fill(TileBuilder &builder, const Transfer &transfer) {
  Value channel = rings.getChannel(transfer);
  AcquireOp::create(builder, channel);
  for (Operation *source : transfer.sources) {
    builder.setLoc(source->getLoc());
    auto load = dyn_cast<LoadOp>(source);
    if (auto gather = dyn_cast<GatherOp>(source)) {
      emitIndexed(builder, gather, "load",
                  rings.getRegion(builder, gather, std::nullopt));
    } else if (transfer.isInTmem()) {
      TmemCopyOp::create(builder,
                         rings.getRegion(builder, source, std::nullopt),
                         builder.whole(getRegisters(source->getOperand(0))));
      TmemWaitOp::create(builder, /*stores=*/true);
    } else if (!load) {
      Value held = getRegisters(source->getOperand(0));
      builder.copy(rings.getRegion(builder, source, std::nullopt),
                   builder.whole(isa<TransposeOp>(source)
                                     ? builder.transpose(held)
                                     : held));
    } else if (transfer.producer == Actor::Loader) {
      fetch(builder, load, channel);
    } else if (isCopiedAsync(load)) {
      accessRegion(builder, "load", load,
                   rings.getRegion(builder, load, std::nullopt));
    } else {
      if (isOrdered(load))
        builder.syncCompute();
      CopyOp::create(
          builder, Scope::Cta,
          rings.getRegion(builder, load, std::nullopt, load.getSource()),
          getClippedRegion(builder, load), /*matrix=*/false, /*masked=*/true);
    }
  }
  CommitOp::create(builder, channel);
}

void Lowering::onParts(TileBuilder &builder, Actor actor,
                       const Transfer &transfer,
                       function_ref<void(int64_t)> body) {
  if (actor != Actor::Issuer || !transfer.isInTmem()) {
    builder.on(actor, [&] { body(0); });
    return;
  }
  for (int64_t part : llvm::seq(subTiles.size()))
    subTiles.on(builder, part, [&] { body(part); });
}

/// The first op after `op` in its block that is, or contains, a use of `sum`.
static Operation *findNextUse(SumOp sum, Operation *op) {
  Span later;
  for (Operation *user : sum->getUsers())
    if (Operation *outer = op->getBlock()->findAncestorOpInBlock(*user);
        outer && op->isBeforeInBlock(outer))
      later.add(op->getBlock(), user);
  return later.first;
}

/// The issuer hands the slot over for each update, and takes it back after.
void Lowering::addProducerOps(const Transfer &transfer, SumOp sum) {
  Value channel = rings.getChannel(transfer);
  TileBuilder builder(sum);
  auto acquire = [&] {
    onParts(builder, Actor::Issuer, transfer,
            [&](int64_t part) { AcquireOp::create(builder, channel, part); });
  };
  auto commit = [&] {
    onParts(builder, Actor::Issuer, transfer,
            [&](int64_t part) { CommitOp::create(builder, channel, part); });
  };
  acquire();
  Span changes;
  for (Operation *user : sum->getUsers())
    if (!isa<ReadOp>(user))
      changes.add(sum->getBlock(), user);
  builder.setInsertionPointAfter(changes ? changes.last : sum);
  commit();
  for (Operation *update :
       llvm::make_filter_range(sum->getUsers(), llvm::IsaPred<UpdateOp>)) {
    builder.setLoc(update->getLoc());
    builder.setInsertionPoint(update);
    commit();
    builder.on(Actor::Compute,
               [&] { WaitOp::create(builder, channel, Actor::Compute); });
    builder.setInsertionPointAfter(update);
    builder.on(Actor::Compute,
               [&] { ReleaseOp::create(builder, channel, Actor::Compute); });
    // As late as can be, so that it joins the product's run of steps.
    if (auto product = dyn_cast_if_present<MmaOp>(findNextUse(sum, update)))
      builder.setInsertionPoint(product);
    acquire();
  }
}

/// The last op of `block` that is, or contains, a product of `transfer`'s
/// tiles.
static Operation *findLastProduct(const Transfer &transfer, Block &block) {
  Span products;
  for (Operation *source : transfer.sources)
    for (Operation *user : source->getUsers())
      if (isa<MmaOp>(user) && block.findAncestorOpInBlock(*user))
        products.add(&block, user);
  return products.last;
}

/// Releases the slot after `last`, which ends `reader`'s use of it.
void Lowering::addRelease(const Transfer &transfer, Actor reader,
                          Operation *last) {
  TileBuilder builder(last);
  builder.setInsertionPointAfter(last);
  bool byThreads = reader == Actor::Compute &&
                   llvm::any_of(transfer.sources, [&](Operation *each) {
                     return unit.isSynchronous ||
                            llvm::any_of(each->getUsers(),
                                         llvm::IsaPred<ConvertOp, MoveSignsOp>);
                   });
  auto release = [&](int64_t part) {
    ReleaseOp::create(builder, rings.getChannel(transfer), reader,
                      /*previous=*/false, byThreads, part);
  };
  if (reader == Actor::Compute) {
    releases[builder.on(reader, [&] { release(0); })] = &transfer;
    return;
  }
  auto releaseAll = [&] {
    if (transfer.isInTmem())
      onParts(builder, reader, transfer, release);
    else
      subTiles.on(builder, subTiles.size() - 1, [&] { release(0); });
  };
  auto branch = dyn_cast<scf::IfOp>(last);
  if (!branch || !branch.elseBlock())
    return releaseAll();
  // An arm may go on long after its last product, as a peeled loop does.
  for (Block *arm : {branch.thenBlock(), branch.elseBlock()}) {
    builder.setInsertionPointToStart(arm);
    if (Operation *product = findLastProduct(transfer, *arm))
      addRelease(transfer, reader, product);
    else
      releaseAll();
  }
}

void Lowering::addChannelOps(const Transfer &transfer) {
  TileBuilder builder(transfer.sources.back());
  if (auto sum = dyn_cast<SumOp>(transfer.sources.back()))
    addProducerOps(transfer, sum);
  else
    fills[builder.on(transfer.producer, [&] { fill(builder, transfer); })] =
        &transfer;

  for (Actor reader : {Actor::Issuer, Actor::Compute}) {
    const Span &reads =
        reader == Actor::Issuer ? transfer.byIssuer : transfer.byCompute;
    if (!reads)
      continue;
    TileBuilder before(reads.first);
    onParts(before, reader, transfer, [&](int64_t part) {
      WaitOp::create(before, rings.getChannel(transfer), reader, part);
    });
    addRelease(transfer, reader, reads.last);
  }
}

} // namespace tirx::tile
