//===- RingBuffers.cpp - Tiles in shared memory and TMEM ------------------===//

#include "Lower/RingBuffers.h"

#include "Hardware/BlockScales.h"
#include "Layout/Homes.h"

using namespace mlir;

namespace tirx::tile {

/// The layout of all slots of `ring`, which starts at the 32-bit `firstColumn`.
static Layout getSlotsInTmem(const Ring &ring, TileType held, int64_t subTiles,
                             int64_t firstColumn) {
  int64_t perColumn = 32 / held.getElementBits();
  int64_t size = (ring.host ? *ring.host : ring).getSlotSize() * perColumn;
  Layout layout = getTmemLayout(held);
  // A sub-tile has the same columns whatever the slot holds, as no barrier
  // orders it with the other.
  if (subTiles != 1)
    layout.shard.front().stride = size / subTiles;
  layout.shard.insert(layout.shard.begin(),
                      {ring.depth, size, Axis::TmemColumn});
  layout.offset[Axis::TmemColumn] = firstColumn * perColumn;
  return layout;
}

void RingBuffers::addViews(TileBuilder &builder, const Ring &ring,
                           size_t position, Value base, int64_t start) {
  for (Transfer *transfer : ring.transfers) {
    if (position >= transfer->sources.size())
      continue;
    Operation *source = transfer->sources[position];
    bool inTmem = transfer->isInTmem();
    TileType type =
        inTmem ? transfer->getHeldType() : getTileType(source->getResult(0));
    Layout layout = type.getHome().getLayout().getValue();
    if (inTmem)
      layout =
          getSlotsInTmem(ring, type, countSubTiles(builder.getKernel()), start);
    else
      layout.shard.insert(
          layout.shard.begin(),
          {ring.depth, ring.sizes[position] * 8 / type.getElementBits()});
    std::string name =
        getFetcher(source)
            ? (getParameter(source->getOperand(0)).getName() + "_tiles").str()
        : isa<SumOp>(source) ? "sums"
                             : "operands";
    if (auto given = source->getAttrOfType<StringAttr>("name"))
      name = given.str();
    builder.setLoc(source->getLoc());
    buffers[source] = {
        channels.lookup(&ring),
        builder.view(base, {ring.depth, type.getRows(), type.getColumns()},
                     type.getElementType(),
                     inTmem ? Space::Tmem : Space::Shared, layout, name)};
    if (!inTmem && start != 0) {
      ViewOp view = getView(buffers[source].second);
      view.getOffsetMutable().assign(Builder(view).i32(start));
    }
  }
}

RingBuffers::RingBuffers(TileBuilder &builder, const MemoryPlan &plan) {
  DenseMap<const Ring *, int64_t> firstColumns;
  for (const Ring &ring : plan.rings)
    if (ring.getModel().isInTmem() && !ring.host)
      firstColumns[&ring] =
          std::exchange(columns, columns + ring.depth * ring.getSlotSize());
  for (const Ring &ring : plan.rings) {
    const Transfer &model = ring.getModel();
    builder.setLoc(model.sources.front()->getLoc());
    channels[&ring] = ChannelOp::create(
        builder, ring.getName(), ring.depth, model.producer,
        bool(model.byIssuer), bool(model.byCompute), model.pairing,
        /*producer_warps=*/1, ring.hasAsyncCopies(), model.isInTmem(),
        model.isInTmem() ? countSubTiles(builder.getKernel()) : 1);
    if (model.isInTmem() && !tmem)
      tmem = TmemOp::create(
          builder,
          std::max<uint64_t>(llvm::PowerOf2Ceil(columns + plan.scaleColumns),
                             32),
          model.pairing);
    if (&ring == plan.lender)
      lent = builder.allocate(
          Space::Shared,
          std::max(ring.depth * ring.getSlotSize(), plan.combinedBytes), 1024);
    int64_t offset = 0;
    for (auto [position, size] : llvm::enumerate(ring.sizes)) {
      Value base =
          model.isInTmem() ? tmem
          : &ring == plan.lender
              ? lent
              : builder.allocate(Space::Shared, ring.depth * size, 1024);
      addViews(builder, ring, position, base,
               base == lent
                   ? offset
                   : firstColumns.lookup(ring.host ? ring.host : &ring));
      offset += ring.depth * size;
    }
  }
}

Value RingBuffers::takeScaleColumns(TileBuilder &builder, TileType scales) {
  int64_t first = std::exchange(columns, columns + countScaleColumns(scales));
  return builder.view(tmem, scales.getShape(), scales.getElementType(),
                      Space::Tmem, getScalesInTmem(scales, first), "scales");
}

Value RingBuffers::getRegion(TileBuilder &builder, Operation *source,
                             std::optional<Actor> reader, Value model) const {
  auto [channel, buffer] = buffers.lookup(source);
  SmallVector<int64_t> shape(getBufferType(buffer).getShape());
  SmallVector<int64_t> box =
      model ? squeeze(cast<RegionType>(model.getType()).getShape())
            : SmallVector<int64_t>();
  if (box.size() > squeeze(ArrayRef(shape).drop_front()).size()) {
    shape.truncate(1);
    shape.append(box);
    buffer = builder.reshape(buffer, shape, getLayout(buffer));
  }
  shape.front() = 1;
  Value slot = SlotOp::create(
      builder, channel,
      reader ? ActorAttr::get(builder.getContext(), *reader) : nullptr);
  return builder.slice(buffer, shape, slot);
}

} // namespace tirx::tile
