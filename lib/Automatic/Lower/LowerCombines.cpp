//===- LowerCombines.cpp - Sums that meet in a cluster's shared memory ----===//
//
// The inbox takes the memory of the loop's ring, so each CTA first tells all
// others that it is done with that. Then each warp stores its registers
// straight into its owner's inbox, where a barrier counts the bytes. An owner
// adds the parts in the order of the ranks, starting from its own.
//
//===----------------------------------------------------------------------===//

#include "Lower/Lowering.h"

#include "Lower/Exchanges.h"
#include "Lower/RingBarriers.h"

using namespace mlir;

namespace tirx::tile {

static constexpr int64_t vectorSize = CombineOp::vectorBytes / 4;

namespace {
/// Where a warp's registers go in its owner's shared memory.
struct Inbox {
  /// This lane's `vector` from the `sender`th CTA after the owner.
  Value locate(TileBuilder &builder, Value sender, int64_t vector) const {
    return AddressOfOp::create(
        builder, getAddressType(builder.getContext(), Space::Shared), buffer,
        ValueRange{sender, slot, builder.i32(vector), builder.id(IdKind::Lane),
                   builder.i32(0)});
  }

  Value buffer;
  Value slot;
};
} // namespace

static void send(TileBuilder &builder, const Inbox &inbox,
                 ArrayRef<Value> words, Value sender, Value owner,
                 Value barrier) {
  Value first = inCta(builder, inbox.locate(builder, sender, 0), owner);
  barrier = inCta(builder, barrier, owner);
  for (int64_t index = 0; index < std::ssize(words); index += vectorSize) {
    SmallVector<Value> operands{
        builder.advance(first, builder.i32(index * 4 * warpSize)), barrier};
    llvm::append_range(operands, words.slice(index, vectorSize));
    builder.ptx("st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 "
                "[$0], {$2, $3, $4, $5}, [$1];",
                operands);
  }
}

static void addReceived(TileBuilder &builder, const Inbox &inbox, Value sender,
                        ArrayRef<Value> totals) {
  int64_t index = 0;
  SmallVector<Value> words;
  for (Value total : totals) {
    SmallVector<Value> sums = readRegisters(builder, total);
    for (Value &sum : sums) {
      if (index % vectorSize == 0)
        words = builder.unpack(LLVM::LoadOp::create(
            builder, VectorType::get(vectorSize, builder.getI32Type()),
            inbox.locate(builder, sender, index / vectorSize),
            CombineOp::vectorBytes));
      Value word = words[index % vectorSize];
      ++index;
      sum = builder.addElements(sum, builder.bitcast(word, sum.getType()));
    }
    writeRegisters(builder, total, sums);
  }
}

void Lowering::lower(TileBuilder &builder, CombineOp op) {
  using Predicate = Builder::Predicate;
  int64_t ctas = op.getCtas();
  int64_t owners = op.getOwners();
  prologue.setLoc(op.getLoc());
  Value vacated = declareBarriers(prologue, "sums_vacated", 1);
  Value received = declareBarriers(prologue, "sums_received", 1);
  prologue.whenFirstOf(/*warp=*/0, [&] {
    initializeBarriers(prologue, vacated, ctas);
    initializeBarriers(prologue, received, 1);
  });
  builder.on(Actor::Compute, [&] {
    SmallVector<Value> totals;
    SmallVector<Value> words;
    for (auto [partial, total] : llvm::zip(op.getPartials(), op.getTotals())) {
      totals.push_back(getRegisters(total));
      builder.copy(builder.whole(totals.back()),
                   builder.whole(getRegisters(partial)));
      for (Value element : readRegisters(builder, totals.back()))
        words.push_back(builder.bitcast(element, builder.getI32Type()));
    }
    words.resize(llvm::alignTo(words.size(), vectorSize), builder.i32(0));
    Value warp = builder.id(IdKind::Warp);
    Value rank = builder.id(IdKind::ClusterRank);
    Value owner = builder.floorMod(warp, owners);
    SmallVector<int64_t> shape{ctas - 1, getComputeWarps(kernel) / owners,
                               std::ssize(words) / vectorSize, warpSize,
                               vectorSize};
    Inbox inbox{builder.view(rings.getLentMemory(), shape, builder.getI32Type(),
                             Space::Shared, Layout::rowMajor(shape),
                             "partial_sums"),
                builder.floorDiv(warp, owners)};
    vacated = getBarrier(builder, vacated, builder.i32(0));
    received = getBarrier(builder, received, builder.i32(0));

    builder.syncCompute();
    Value thread = builder.id(IdKind::Thread);
    builder.when(builder.compare(Predicate::slt, thread, ctas), [&] {
      fenceReads(builder);
      arriveInCta(builder, vacated, thread);
    });
    builder.when(
        builder.both(builder.compare(Predicate::eq, thread, 0),
                     builder.compare(Predicate::slt, rank, owners)),
        [&] { arrive(builder, received, builder.i32(op.getReceivedBytes())); });
    SyncOp::create(builder, Scope::Warp);
    MbarrierWaitOp::create(builder, vacated, builder.i32(0),
                           /*cluster_scope=*/true);
    builder.choose(
        builder.compare(Predicate::eq, rank, owner),
        [&] {
          MbarrierWaitOp::create(builder, received, builder.i32(0),
                                 /*cluster_scope=*/true);
          builder.repeat(builder.i32(ctas - 1), [&](Value sender) {
            addReceived(builder, inbox, sender, totals);
          });
        },
        [&] {
          send(builder, inbox, words,
               builder.floorMod(builder.add(builder.sub(rank, owner), ctas - 1),
                                ctas),
               owner, received);
        });
  });
}

} // namespace tirx::tile
