//===- ClusterReductions.cpp - Reductions across CTAs ---------------------===//
//
// Each CTA stores its part into the inbox of every CTA, where a barrier counts
// the bytes. All combine the parts in the order of the ranks. Two inboxes
// suffice in a loop: no CTA gets two rounds ahead, as it needs the parts of all
// others.
//
//===----------------------------------------------------------------------===//

#include "Lower/ClusterReductions.h"

#include "Lower/Exchanges.h"
#include "Lower/RingBarriers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tirx::tile {

static constexpr int64_t wordBytes = 4;

/// An element travels in whole words.
static int64_t getPaddedBytes(ReduceOp op) {
  return std::max<int64_t>(op.getType().getElementBits() / 8, wordBytes);
}

static int64_t countCtas(ReduceOp op) {
  return getTeam(op->getParentOfType<KernelOp>()).getCtas();
}

int64_t getInboxBytes(ReduceOp op) {
  constexpr int64_t barriersAndGaps = 48;
  return (2 * countCtas(op) + 1) * op.getType().getRows() * getPaddedBytes(op) +
         barriersAndGaps;
}

static Value declare(TileBuilder &prologue, ReduceOp op,
                     ArrayRef<int64_t> shape, StringRef name) {
  int64_t bytes = getPaddedBytes(op);
  Layout layout = Layout::rowMajor(shape);
  for (Term &term : layout.shard)
    term.stride *= bytes * 8 / op.getType().getElementBits();
  return prologue.view(
      prologue.allocate(Space::Shared, llvm::product_of(shape) * bytes, bytes),
      shape, op.getType().getElementType(), Space::Shared, layout, name);
}

/// Both addresses are in another CTA, or in this one.
static void send(TileBuilder &builder, Value element, Value address,
                 Value barrier) {
  Type word = builder.getI32Type();
  unsigned bits = element.getType().getIntOrFloatBitWidth();
  Value whole = builder.bitcast(element, builder.getIntegerType(bits));
  SmallVector<Value> words =
      bits <= 32
          ? SmallVector<Value>{bits == 32 ? whole
                                          : arith::ExtUIOp::create(builder,
                                                                   word, whole)}
          : builder.unpack(
                builder.bitcast(whole, VectorType::get(bits / 32, word)));
  for (auto [index, each] : llvm::enumerate(words))
    builder.ptx(
        "st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [$0], $1, "
        "[$2];",
        {builder.advance(address,
                         builder.i32(static_cast<int64_t>(index) * wordBytes)),
         each, barrier});
}

void reduceAcrossCtas(TileBuilder &builder, TileBuilder &prologue, ReduceOp op,
                      Value registers) {
  using Predicate = Builder::Predicate;
  int64_t ctas = countCtas(op);
  int64_t rows = op.getType().getRows();
  prologue.setLoc(op.getLoc());
  Value own = declare(prologue, op, {rows, 1}, "own_part");
  Value inbox = declare(prologue, op, {2, ctas, rows}, "parts");
  Value received = declareBarriers(prologue, "parts_received", 2);
  prologue.whenFirstOf(/*warp=*/0,
                       [&] { initializeBarriers(prologue, received, 1); });
  Cursor cursor = Cursor::declare(prologue, /*depth=*/2, /*produces=*/false);

  Value parity = cursor.advance(builder, /*depth=*/2);
  Value slot = cursor.getSlot(builder);
  Value barrier = getBarrier(builder, received, slot);
  builder.copy(builder.whole(own), builder.whole(registers));
  builder.syncCompute();
  Value thread = builder.id(IdKind::Thread);
  builder.when(builder.compare(Predicate::eq, thread, 0), [&] {
    arrive(builder, barrier, builder.i32(ctas * rows * getPaddedBytes(op)));
  });
  builder.when(builder.compare(Predicate::slt, thread, ctas * rows), [&] {
    Value receiver = builder.floorDiv(thread, rows);
    Value row = builder.floorMod(thread, rows);
    Value address = AddressOfOp::create(
        builder, getAddressType(builder.getContext(), Space::Shared), inbox,
        ValueRange{slot, builder.id(IdKind::ClusterRank), row});
    send(builder,
         tirx::LoadOp::create(builder, op.getType().getElementType(), own,
                              ValueRange{row, builder.i32(0)}),
         inCta(builder, address, receiver), inCta(builder, barrier, receiver));
  });
  // The next round overwrites `own`.
  if (ctas * rows > warpSize)
    builder.syncCompute();
  else
    SyncOp::create(builder, Scope::Warp);
  MbarrierWaitOp::create(builder, barrier, parity, /*cluster_scope=*/true);
  reduceParts(builder, registers, builder.slice(inbox, {1, ctas, rows}, slot),
              op.getBodyRegion());
}

} // namespace tirx::tile
