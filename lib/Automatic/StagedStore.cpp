//===- StagedStore.cpp - Results that leave through TMA -------------------===//

#include "StagedStore.h"

#include "Homes.h"
#include "Tensors.h"

#include "tirx/Layout/HardwareLayouts.h"

using namespace mlir;

namespace tirx::tile {

Value allocateStaging(TileBuilder &builder, StoreOp store, int64_t slots) {
  TileType type = store.getValue().getType();
  unsigned rowBytes = getRowBytes(type);
  SmallVector<int64_t> shape{slots, type.getRows(),
                             rowBytes * 8 / type.getElementBits()};
  return builder.view(
      builder.allocate(Space::Shared, slots * type.getRows() * rowBytes, 1024),
      shape, type.getElementType(), Space::Shared,
      *getSharedOperandLayout(shape, type.getElementBits(), rowBytes),
      (getParameter(store.getTarget()).getName() + "_staging").str());
}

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

void storeStaged(TileBuilder &builder, Value staging, Value registers,
                 Value region) {
  ArrayRef<int64_t> slots = getBufferType(staging).getShape();
  int64_t height = slots[1];
  int64_t width = slots[2];
  WarpRows rows = getWarpRows(builder, registers);
  auto target = region.getDefiningOp<SliceOp>();
  SmallVector<int64_t> box(target.getType().getShape());
  size_t rowDimension =
      llvm::find_if(box, [](int64_t extent) { return extent != 1; }) -
      box.begin();
  int64_t panels = box.back() / width;
  box[rowDimension] = rows.height;
  box.back() = width;

  auto send = [&](int64_t panel) {
    for (int64_t offset : rows.offsets) {
      Value row = builder.add(rows.first, offset);
      SmallVector<Value> starts(target.getStarts());
      Value &top = starts[rowDimension];
      top = builder.add(top, builder.resize(row, top.getType()));
      starts.back() = builder.add(starts.back(), panel * width);
      TmaStoreOp::create(builder,
                         builder.slice(target.getBuffer(), box, starts),
                         builder.slice(staging, {1, rows.height, width},
                                       {builder.i32(panel % slots[0]), row}),
                         /*reduction=*/nullptr, /*cache_hint=*/nullptr,
                         /*prefetch_map=*/true);
    }
  };
  // With room for the whole tile, one wait and one fence serve all panels.
  int64_t batch = slots[0] == panels ? panels : 1;
  for (int64_t first = 0; first < panels; first += batch) {
    whenElected(builder, [&] {
      BulkWaitOp::create(builder, builder.i32(slots[0] / batch - 1),
                         /*read=*/true);
    });
    SyncOp::create(builder, Scope::Warp);
    for (int64_t panel = first; panel < first + batch; ++panel)
      builder.copy(builder.slice(staging, {1, height, width},
                                 builder.i32(panel % slots[0])),
                   builder.slice(registers, {height, width},
                                 {builder.i32(0), builder.i32(panel * width)}));
    FenceOp::create(builder, FenceKind::ProxyAsyncShared);
    SyncOp::create(builder, Scope::Warp);
    whenElected(builder, [&] {
      llvm::for_each(llvm::seq(first, first + batch), send);
      BulkCommitOp::create(builder);
    });
  }
}

void finishStagedStores(TileBuilder &builder) {
  whenElected(builder, [&] {
    BulkWaitOp::create(builder, builder.i32(0), /*read=*/true);
  });
}

} // namespace tirx::tile
