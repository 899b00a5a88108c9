//===- StagedStore.cpp - Results that leave through TMA -------------------===//

#include "Lower/StagedStore.h"

#include "Analysis/Dataflow.h"
#include "Hardware/BulkCopy.h"
#include "Hardware/Machine.h"
#include "Layout/Homes.h"
#include "Lower/Limits.h"
#include "Lower/Shares.h"

#include "tirx/Layout/HardwareLayouts.h"

using namespace mlir;

namespace tirx::tile {

namespace {
/// The executing warp holds `height` rows from `first` plus each of `offsets`.
struct WarpRows {
  Value first;
  SmallVector<int64_t> offsets{0};
  int64_t height = 1;
};
} // namespace

static WarpRows getWarpRows(TileBuilder &builder, Value registers) {
  Terms terms = getLayout(registers)
                    .groupBy(getBufferType(registers).getShape())
                    ->front();
  WarpRows rows{builder.i32(0)};
  int64_t weight = 1;
  for (const Term &term : llvm::reverse(terms)) {
    if (term.axis == Axis::WarpInWarpgroup || term.axis == Axis::Warpgroup) {
      Value digit =
          builder.id(term.axis == Axis::Warpgroup ? IdKind::Warpgroup
                                                  : IdKind::WarpInWarpgroup);
      rows.first = builder.add(rows.first, builder.mul(digit, weight));
    } else if (weight == rows.height) {
      rows.height *= term.extent;
    } else {
      for (size_t index = 0, count = rows.offsets.size();
           index < count * (term.extent - 1); ++index)
        rows.offsets.push_back(rows.offsets[index] + weight);
    }
    weight *= term.extent;
  }
  return rows;
}

static void whenElected(TileBuilder &builder, function_ref<void()> body) {
  builder.when(ElectOp::create(builder), body);
}

static scf::ForOp findSendingLoop(StoreOp store) {
  return *llvm::find_if(collect<scf::ForOp>(store->getParentOfType<KernelOp>()),
                        [](scf::ForOp loop) {
                          return loop->hasAttr(TileDialect::sendsAttrName);
                        });
}

StagedStore::StagedStore(TileBuilder &builder, StoreOp store, int64_t slots,
                         unsigned mostRowBytes)
    : store(store),
      loop(store.getDeferred() ? findSendingLoop(store) : nullptr),
      byTma(Machine::around(store).hasTma()),
      box(store.getTarget().getType().getShape()) {
  TileType type = getShareType(store.getValue().getType());
  unsigned rowBytes = getRowBytes(type, mostRowBytes);
  SmallVector<int64_t> shape{slots, type.getRows(),
                             rowBytes * 8 / type.getElementBits()};
  panels = type.getColumns() / shape.back();
  staging = builder.view(
      builder.allocate(Space::Shared, slots * type.getRows() * rowBytes, 1024),
      shape, type.getElementType(), Space::Shared,
      *getSharedOperandLayout(shape, type.getElementBits(), rowBytes),
      (getParameter(store.getTarget()).getName() + "_staging").str());
}

void StagedStore::send(TileBuilder &builder, int64_t first, int64_t count) {
  ArrayRef<int64_t> shape = getBufferType(staging).getShape();
  auto [slots, width] = std::pair(shape[0], shape[2]);
  // A warpgroup with columns of its own has its own rows of the staging too.
  Share share{registers, builder.i32(0), builder.i32(0)};
  int64_t height = getBufferType(registers).getShape()[0];
  Value firstStaged = builder.i32(0);
  if (height != shape[1]) {
    share = Share::of(builder, registers);
    firstStaged = builder.mul(builder.id(IdKind::Warpgroup), height);
  }
  if (byTma)
    whenElected(builder, [&] {
      BulkWaitOp::create(builder, builder.i32(slots / count - 1),
                         /*read=*/true);
    });
  SyncOp::create(builder, Scope::Warp);
  for (int64_t panel : llvm::seq(first, first + count))
    builder.copy(builder.slice(staging, {1, height, width},
                               {builder.i32(panel % slots), firstStaged}),
                 builder.slice(share.registers, {height, width},
                               {builder.i32(0), builder.i32(panel * width)}));
  FenceOp::create(builder, FenceKind::ProxyAsyncShared);
  SyncOp::create(builder, Scope::Warp);

  WarpRows rows = getWarpRows(builder, share.registers);
  size_t rowDimension = getRowDimension(box);
  SmallVector<int64_t> part = box;
  part[rowDimension] = rows.height;
  part.back() = width;
  builder.when(byTma ? Value(ElectOp::create(builder)) : nullptr, [&] {
    for (int64_t panel : llvm::seq(first, first + count))
      for (int64_t offset : rows.offsets) {
        Value row = builder.add(rows.first, offset);
        SmallVector<Value> at =
            llvm::map_to_vector<6>(starts, [&](Value start) {
              return sent ? builder.get(start) : start;
            });
        Value &top = at[rowDimension];
        top = builder.add(top, builder.resize(row, top.getType()));
        at.back() = builder.add(
            at.back(),
            builder.resize(builder.add(share.firstColumn, panel * width),
                           at.back().getType()));
        forEachBoxUntil(
            builder,
            builder.slice(
                staging, {1, rows.height, width},
                {builder.i32(panel % slots), builder.add(firstStaged, row)}),
            builder.slice(tensor, part, at),
            end && sent ? builder.get(end) : end, [&](Value from, Value to) {
              if (!byTma) {
                CopyOp::create(builder, Scope::Warp, to, from, /*matrix=*/false,
                               /*masked=*/true);
                return;
              }
              TmaStoreOp::create(builder, to, from,
                                 store.getAdds() ? builder.getStringAttr("add")
                                                 : nullptr,
                                 /*cache_hint=*/nullptr, /*prefetch_map=*/true);
            });
      }
    if (byTma)
      BulkCommitOp::create(builder);
  });
}

void StagedStore::emit(Value tile, TileBuilder &prologue) {
  TileBuilder builder(store);
  auto target = (byTma ? getMappedRegion : getClippedRegion)(builder, store)
                    .getDefiningOp<SliceOp>();
  end = byTma ? getRaggedEnd(store) : nullptr;
  registers = tile;
  tensor = target.getBuffer();
  starts = target.getStarts();
  if (loop)
    return defer(prologue);
  // With room for the whole tile, one wait and one fence serve all panels.
  int64_t batch = getBufferType(staging).getShape()[0] == panels ? panels : 1;
  builder.on(Actor::Compute, [&] {
    for (int64_t first = 0; first < panels; first += batch)
      send(builder, first, batch);
  });
}

void StagedStore::sendDeferred(TileBuilder &builder, bool all) {
  using Predicate = Builder::Predicate;
  builder.on(Actor::Compute, [&] {
    Value next = builder.get(sent);
    builder.when(builder.compare(Predicate::slt, next, panels), [&] {
      // Registers can be indexed only by constants.
      for (int64_t panel = 0; panel < panels; ++panel)
        builder.when(
            builder.compare(all ? Predicate::sle : Predicate::eq, next, panel),
            [&] { send(builder, panel, 1); });
      SetOp::create(builder, sent,
                    all ? builder.i32(panels) : builder.add(next, 1));
    });
  });
}

/// Copies a view that the launcher can describe to the kernel's top level.
static Value recompute(OpBuilder &builder, Value value, IRMapping &mapping) {
  Operation *op = value.getDefiningOp();
  if (isa<KernelOp>(op->getParentOp()))
    return value;
  if (!mapping.contains(value)) {
    for (Value operand : op->getOperands())
      recompute(builder, operand, mapping);
    builder.clone(*op, mapping);
  }
  return mapping.lookup(value);
}

void StagedStore::defer(TileBuilder &prologue) {
  OpBuilder outside(
      prologue.getKernel().getBody()->findAncestorOpInBlock(*store));
  IRMapping mapping;
  tensor = recompute(outside, tensor, mapping);
  sent = prologue.variable(prologue.i32(panels));
  TileBuilder builder(store);
  builder.on(Actor::Compute, [&] {
    auto save = [&](Value &value) {
      Value saved = prologue.variable(prologue.zero(value.getType()));
      SetOp::create(builder, saved, std::exchange(value, saved));
    };
    llvm::for_each(starts, save);
    if (end)
      save(end);
    SetOp::create(builder, sent, builder.i32(0));
  });
  builder.setInsertionPoint(loop.getBody()->getTerminator());
  sendDeferred(builder, /*all=*/false);
  builder.setInsertionPointAfter(loop);
  sendDeferred(builder, /*all=*/true);
}

void StagedStore::finish(TileBuilder &builder) {
  if (!byTma)
    return;
  builder.setLoc(staging.getLoc());
  if (loop)
    sendDeferred(builder, /*all=*/true);
  builder.on(Actor::Compute, [&] {
    whenElected(builder, [&] {
      BulkWaitOp::create(builder, builder.i32(0), /*read=*/true);
    });
  });
}

} // namespace tirx::tile
