//===- LowerChannels.cpp - Channels as mbarriers --------------------------===//
//
// A slot has a `full` and an `empty` barrier. Each actor keeps a cursor of its
// own for each channel: a slot and the parity to wait for, advanced before each
// wait. A producer's first lap waits for parity 1, which passes at once.
//
// Threads arrive once for each warp. The issuer arrives through tcgen05.commit.
//
//===----------------------------------------------------------------------===//

#include "Dataflow.h"
#include "TileBuilder.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_LOWERCHANNELS
#include "tirx/Automatic/Passes.h.inc"

static constexpr int64_t bothCtas = 0b11;

namespace {
struct Cursor {
  static Cursor declare(TileBuilder &builder, int64_t depth, bool produces);
  Value getSlot(TileBuilder &builder) const { return builder.get(slot); }
  /// Returns the parity.
  Value advance(TileBuilder &builder, int64_t depth) const;

  Value slot;
  Value previous;
  Value parity;
};

class Channel {
public:
  explicit Channel(ChannelOp op);

  void initialize(TileBuilder &builder);
  void lower(TileBuilder &builder, AcquireOp acquire);
  void lower(TileBuilder &builder, DrainOp drain);
  void lower(TileBuilder &builder, FetchOp fetch);
  void lower(TileBuilder &builder, CommitOp commit);
  void lower(TileBuilder &builder, WaitOp wait);
  void lower(TileBuilder &builder, ReleaseOp release);
  void lower(TileBuilder &builder, SlotOp slot);

private:
  Cursor &getCursor(std::optional<Actor> reader) {
    return !reader ? head : *reader == Actor::Issuer ? issuerTail : computeTail;
  }
  bool isJoint() { return op.getPairing() == Pairing::Joint; }
  bool isMulticast() { return op.getPairing() == Pairing::Multicast; }
  bool isInTmem() { return op.getProducer() == Actor::Issuer; }
  void await(TileBuilder &builder, Value barriers, std::optional<Actor> reader);
  void arriveAfterProducts(TileBuilder &builder, Value barrier,
                           bool inBothCtas);

  ChannelOp op;
  Value full;
  Value empty;
  Cursor head;
  Cursor issuerTail;
  Cursor computeTail;
};
} // namespace

Cursor Cursor::declare(TileBuilder &builder, int64_t depth, bool produces) {
  auto variable = [&](int64_t initial) {
    return builder.variable(builder.i32(initial));
  };
  return {variable(depth - 1), variable(0), variable(!produces)};
}

Value Cursor::advance(TileBuilder &builder, int64_t depth) const {
  Value current = getSlot(builder);
  Value next = builder.add(current, 1);
  Value wraps = depth == 1
                    ? builder.boolean(true)
                    : builder.compare(Builder::Predicate::eq, next, depth);
  SetOp::create(builder, previous, current);
  SetOp::create(builder, slot, builder.select(wraps, builder.i32(0), next));
  Value flipped = arith::XOrIOp::create(
      builder, builder.get(parity),
      builder.createOrFold<arith::ExtUIOp>(builder.getI32Type(), wraps));
  SetOp::create(builder, parity, flipped);
  return flipped;
}

static Value getBarrier(TileBuilder &builder, Value barriers, Value slot) {
  return AddressOfOp::create(
      builder, getAddressType(builder.getContext(), Space::Shared), barriers,
      slot);
}

static Value inCta(TileBuilder &builder, Value barrier, Value rank) {
  return MapSharedRankOp::create(
      builder, getAddressType(builder.getContext(), Space::Cluster), barrier,
      rank);
}

static void arrive(TileBuilder &builder, Value barrier, Value bytes = nullptr) {
  MbarrierArriveOp::create(builder, barrier, /*count=*/nullptr, bytes);
}

Channel::Channel(ChannelOp op) : op(op) {
  TileBuilder builder(op);
  int64_t depth = op.getDepth();
  auto declareBarriers = [&](StringRef suffix) {
    return builder.view(builder.allocate(Space::Shared, 8 * depth, 8), {depth},
                        builder.getI64Type(), Space::Shared,
                        Layout::rowMajor({depth}),
                        (op.getName() + suffix).str());
  };
  full = declareBarriers("_full");
  empty = declareBarriers("_empty");
  head = Cursor::declare(builder, depth, /*produces=*/true);
  issuerTail = Cursor::declare(builder, depth, /*produces=*/false);
  computeTail = Cursor::declare(builder, depth, /*produces=*/false);
}

void Channel::initialize(TileBuilder &builder) {
  int64_t readers = op.getToIssuer();
  if (op.getToCompute())
    readers +=
        getComputeWarpgroups(builder.getKernel()) * warpgroupSize / warpSize;
  if (isMulticast() || (isJoint() && isInTmem()))
    readers *= 2;
  builder.setLoc(op.getLoc());
  for (auto [barriers, count] :
       {std::pair<Value, int64_t>(full, op.getProducerWarps()),
        {empty, readers}})
    for (unsigned slot = 0; slot < op.getDepth(); ++slot)
      MbarrierInitOp::create(builder,
                             getBarrier(builder, barriers, builder.i32(slot)),
                             builder.i32(count));
  decide(
      op, "barriers",
      llvm::formatv(
          "`{0}_full` and `{0}_empty`: {1} of each, for {2} and {3} arrivals",
          op.getName(), op.getDepth(), op.getProducerWarps(), readers));
}

void Channel::await(TileBuilder &builder, Value barriers,
                    std::optional<Actor> reader) {
  Cursor &cursor = getCursor(reader);
  Value parity = cursor.advance(builder, op.getDepth());
  // The bytes of a TMA load are visible to whoever sees its barrier complete.
  bool hearsPeer = isJoint() || (isMulticast() && !reader);
  MbarrierWaitOp::create(builder,
                         getBarrier(builder, barriers, cursor.getSlot(builder)),
                         parity, hearsPeer);
  if (isInTmem() || reader == Actor::Issuer)
    Tcgen05FenceOp::create(builder, /*before=*/false);
}

void Channel::arriveAfterProducts(TileBuilder &builder, Value barrier,
                                  bool inBothCtas) {
  Tcgen05CommitOp::create(builder, barrier,
                          inBothCtas ? builder.i32(bothCtas) : nullptr,
                          isJoint() ? 2 : 1);
}

void Channel::lower(TileBuilder &builder, AcquireOp acquire) {
  await(builder, empty, std::nullopt);
  if (op.getProducer() != Actor::Loader)
    return;
  int64_t bytes = 0;
  for (Operation *next = acquire; !isa<CommitOp>(next);
       next = next->getNextNode())
    if (auto fetch = dyn_cast<FetchOp>(next))
      bytes += llvm::product_of(fetch.getDst().getType().getShape()) *
               getBufferType(fetch.getDst()).getElementBits() / 8 *
               (fetch.getMulticast() || isJoint() ? 2 : 1);
  Value leads = isJoint() ? builder.compare(Builder::Predicate::eq,
                                            builder.id(IdKind::ClusterRank), 0)
                          : nullptr;
  builder.when(leads, [&] {
    arrive(builder, getBarrier(builder, full, head.getSlot(builder)),
           builder.i32(bytes));
  });
}

void Channel::lower(TileBuilder &builder, DrainOp) {
  builder.repeat(builder.i32(op.getDepth()),
                 [&](Value) { await(builder, empty, std::nullopt); });
}

void Channel::lower(TileBuilder &builder, FetchOp fetch) {
  Value barrier = getBarrier(builder, full, head.getSlot(builder));
  TmaLoadOp::create(
      builder, fetch.getDst(), fetch.getSrc(),
      isJoint() ? inCta(builder, barrier, builder.i32(0)) : barrier,
      fetch.getMulticast() ? builder.i32(bothCtas) : nullptr, isJoint() ? 2 : 1,
      fetch.getReadOnce() ? builder.getStringAttr("evict_first") : nullptr,
      /*prefetch_map=*/true);
}

void Channel::lower(TileBuilder &builder, CommitOp) {
  if (op.getProducer() == Actor::Loader)
    return;
  Value barrier = getBarrier(builder, full, head.getSlot(builder));
  if (isInTmem())
    return arriveAfterProducts(builder, barrier, isJoint());
  FenceOp::create(builder, FenceKind::ProxyAsyncShared);
  SyncOp::create(builder, Scope::Warp);
  builder.when(ElectOp::create(builder), [&] { arrive(builder, barrier); });
}

void Channel::lower(TileBuilder &builder, WaitOp wait) {
  await(builder, full, wait.getReader());
}

void Channel::lower(TileBuilder &builder, ReleaseOp release) {
  Cursor &cursor = getCursor(release.getReader());
  Value barrier = getBarrier(
      builder, empty,
      builder.get(release.getPrevious() ? cursor.previous : cursor.slot));
  if (release.getReader() == Actor::Issuer)
    return arriveAfterProducts(builder, barrier, isJoint());
  if (isInTmem())
    Tcgen05FenceOp::create(builder, /*before=*/true);
  else if (release.getByThreads() && op.getProducer() == Actor::Loader)
    FenceOp::create(builder, FenceKind::ProxyAsyncShared);
  SyncOp::create(builder, Scope::Warp);
  if (op.getPairing() == Pairing::None)
    return builder.when(ElectOp::create(builder),
                        [&] { arrive(builder, barrier); });

  // Lane r tells CTA r. A release at cluster scope would also wait for every
  // global access in flight, so only the threads' own reads are fenced.
  Value lane = builder.id(IdKind::Lane);
  builder.when(
      builder.compare(Builder::Predicate::slt, lane, isJoint() ? 1 : 2), [&] {
        if (release.getByThreads() || isInTmem())
          builder.ptx("fence.release.sync_restrict::shared::cta.cluster;");
        builder.ptx(
            "mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [$0];",
            inCta(builder, barrier, lane));
      });
}

void Channel::lower(TileBuilder &builder, SlotOp slot) {
  slot.replaceAllUsesWith(op.getDepth() == 1
                              ? builder.i32(0)
                              : getCursor(slot.getReader()).getSlot(builder));
}

/// A barrier for the CTA or its cluster that also orders the tensor cores'
/// work.
static void syncAll(TileBuilder &builder, bool hasTmem) {
  SyncOp::create(builder, Scope::Warp);
  if (hasTmem)
    Tcgen05FenceOp::create(builder, /*before=*/true);
  SyncOp::create(builder, builder.getKernel().getClusterSize() > 1
                              ? Scope::Cluster
                              : Scope::Cta);
  if (hasTmem)
    Tcgen05FenceOp::create(builder, /*before=*/false);
}

/// Publishes the barriers to the cluster, without the cost of a full release.
static void meetPeer(TileBuilder &builder) {
  SyncOp::create(builder, Scope::Cta);
  builder.ptx("barrier.cluster.arrive.relaxed.aligned;");
  builder.ptx("barrier.cluster.wait.aligned;");
}

/// Initializes the barriers and takes TMEM at `builder`, and ends the kernel.
static void addSetUp(TileBuilder &builder, MutableArrayRef<Channel> channels) {
  KernelOp kernel = builder.getKernel();
  auto requests = kernel.getOps<TmemOp>();
  TmemOp tmem = requests.empty() ? nullptr : *requests.begin();
  builder.whenFirstOf(/*warp=*/0, [&] {
    for (Channel &channel : channels)
      channel.initialize(builder);
    FenceOp::create(builder, FenceKind::MbarrierInit);
    FenceOp::create(builder, FenceKind::ProxyAsyncShared);
  });
  builder.setLoc(kernel.getLoc());
  TileBuilder end(kernel.getLoc(), kernel.getContext());
  end.setInsertionPointToEnd(kernel.getBody());
  if (tmem)
    syncAll(end, /*hasTmem=*/true);
  if (!tmem && kernel.getClusterSize() > 1)
    return meetPeer(builder);
  if (!tmem)
    return syncAll(builder, /*hasTmem=*/false);

  unsigned group = tmem.getPairing() == Pairing::Joint ? 2 : 1;
  Value columns = builder.i32(tmem.getColumns());
  Value pointer = builder.allocate(Space::Shared, 4, 4);
  Value owns =
      builder.compare(Builder::Predicate::eq, builder.id(IdKind::Warp), 1);
  builder.when(owns, [&] {
    TmemAllocOp::create(builder, pointer, columns, group);
    TmemRelinquishOp::create(builder, group);
  });
  syncAll(builder, /*hasTmem=*/true);
  Value address = tirx::LoadOp::create(
      builder, builder.getI32Type(),
      builder.view(pointer, {1}, builder.getI32Type(), Space::Shared,
                   Layout::rowMajor({1}), "tmem_address"),
      builder.i32(0));
  // Its views were declared beside it.
  for (Operation *view : tmem->getUsers())
    view->moveBefore(builder.getInsertionBlock(), builder.getInsertionPoint());
  tmem.replaceAllUsesWith(address);
  tmem.erase();
  end.when(owns, [&] { TmemDeallocOp::create(end, address, columns, group); });
}

namespace {
struct LowerChannelsPass : impl::LowerChannelsBase<LowerChannelsPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    auto teams = kernel.getOps<TeamOp>();
    if (teams.empty())
      return;
    TeamOp team = *teams.begin();
    SmallVector<ChannelOp> declared(kernel.getOps<ChannelOp>());
    SmallVector<Channel, 0> channels(declared.begin(), declared.end());
    TileBuilder setUp(team);
    if (!channels.empty())
      addSetUp(setUp, channels);

    for (Operation *op : collect<Operation *>(kernel))
      TypeSwitch<Operation *>(op)
          .Case<AcquireOp, DrainOp, FetchOp, CommitOp, WaitOp, ReleaseOp,
                SlotOp>([&](auto use) {
            TileBuilder builder(op);
            auto channel = use.getChannel().template getDefiningOp<ChannelOp>();
            channels[llvm::find(declared, channel) - declared.begin()].lower(
                builder, use);
            op->erase();
          });
    for (ChannelOp channel : declared)
      channel.erase();
    team.erase();
  }
};
} // namespace

} // namespace tirx::tile
