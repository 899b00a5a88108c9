//===- LowerChannels.cpp - Channels as mbarriers --------------------------===//
//
// A slot has a `full` and an `empty` barrier. Each actor keeps a cursor of its
// own for each channel: a slot and the parity to wait for, advanced before each
// wait. A producer's first lap waits for parity 1, which passes at once.
//
// Threads arrive once for each warp. The issuer arrives through tcgen05.commit.
//
//   acquire   wait on empty[slot]      wait      wait on full[slot]
//   commit    arrive on full[slot]     release   arrive on empty[slot]
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "Lower/Limits.h"
#include "Lower/RingBarriers.h"
#include "Lower/TaskQueue.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_LOWERCHANNELS
#include "tirx/Automatic/Passes.h.inc"

static constexpr int64_t bothCtas = 0b11;

namespace {
class Channel {
public:
  explicit Channel(ChannelOp op);

  void initialize(TileBuilder &builder);
  /// Orders the reader's accesses before `release`.
  void addFences(ReleaseOp release);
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
  bool isInTmem() { return op.getInTmem(); }
  /// The barrier of `slot` for the issuer's `part`, or for a warpgroup's own.
  Value getPartBarrier(TileBuilder &builder, Value barriers, Value slot,
                       Actor actor, int64_t part);
  void await(TileBuilder &builder, Value barriers, std::optional<Actor> reader,
             int64_t part = 0);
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

Channel::Channel(ChannelOp op) : op(op) {
  TileBuilder builder(op);
  int64_t depth = op.getDepth();
  full =
      declareBarriers(builder, op.getName() + "_full", depth * op.getParts());
  empty =
      declareBarriers(builder, op.getName() + "_empty", depth * op.getParts());
  head = Cursor::declare(builder, depth, /*produces=*/true);
  issuerTail = Cursor::declare(builder, depth, /*produces=*/false);
  computeTail = Cursor::declare(builder, depth, /*produces=*/false);
}

void Channel::initialize(TileBuilder &builder) {
  int64_t readers = op.getToIssuer();
  if (op.getToCompute())
    readers += getComputeWarps(builder.getKernel()) / op.getParts();
  if (isMulticast() || (isJoint() && isInTmem()))
    readers *= 2;
  builder.setLoc(op.getLoc());
  initializeBarriers(builder, full, op.getProducerWarps());
  initializeBarriers(builder, empty, readers);
  decide(
      op, "barriers",
      llvm::formatv(
          "`{0}_full` and `{0}_empty`: {1} of each, for {2} and {3} arrivals",
          op.getName(), op.getDepth() * op.getParts(), op.getProducerWarps(),
          readers));
}

Value Channel::getPartBarrier(TileBuilder &builder, Value barriers, Value slot,
                              Actor actor, int64_t part) {
  if (op.getParts() != 1)
    slot = builder.add(builder.mul(slot, op.getParts()),
                       actor == Actor::Issuer ? builder.i32(part)
                                              : builder.id(IdKind::Warpgroup));
  return getBarrier(builder, barriers, slot);
}

void Channel::await(TileBuilder &builder, Value barriers,
                    std::optional<Actor> reader, int64_t part) {
  Cursor &cursor = getCursor(reader);
  Value parity = part == 0 ? cursor.advance(builder, op.getDepth())
                           : builder.get(cursor.parity);
  // What TMA or the tensor cores did is visible to whoever sees their barrier
  // complete. Only the peer's threads need the cluster's scope.
  bool hearsPeer =
      !reader && op.getToCompute() && op.getPairing() != Pairing::None;
  MbarrierWaitOp::create(
      builder,
      getPartBarrier(builder, barriers, cursor.getSlot(builder),
                     reader.value_or(op.getProducer()), part),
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
  await(builder, empty, std::nullopt, acquire.getPart());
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
  if (isJoint())
    barrier = inCta(builder, barrier, builder.i32(0));
  auto load = [&](StringAttr hint) {
    forEachBoxUntil(builder, fetch.getDst(), fetch.getSrc(), fetch.getEnd(),
                    [&](Value dst, Value src) {
                      TmaLoadOp::create(
                          builder, dst, src, barrier,
                          fetch.getMulticast() ? builder.i32(bothCtas)
                                               : nullptr,
                          isJoint() ? 2 : 1, hint, /*prefetch_map=*/true);
                    });
  };
  if (!fetch.getOnce())
    return load(nullptr);
  builder.choose(
      fetch.getOnce(), [&] { load(builder.getStringAttr("evict_first")); },
      [&] { load(nullptr); });
}

void Channel::lower(TileBuilder &builder, CommitOp commit) {
  if (op.getProducer() == Actor::Loader)
    return;
  Value barrier = getPartBarrier(builder, full, head.getSlot(builder),
                                 op.getProducer(), commit.getPart());
  if (op.getProducer() == Actor::Issuer)
    return arriveAfterProducts(builder, barrier, isJoint());
  // This holds the phase open until the thread's copies have landed.
  if (op.getAsyncCopies())
    builder.ptx("cp.async.mbarrier.arrive.shared::cta.b64 [$0];", barrier);
  else if (isInTmem())
    Tcgen05FenceOp::create(builder, /*before=*/true);
  else
    FenceOp::create(builder, FenceKind::ProxyAsyncShared);
  SyncOp::create(builder, Scope::Warp);
  builder.when(ElectOp::create(builder), [&] { arrive(builder, barrier); });
}

void Channel::lower(TileBuilder &builder, WaitOp wait) {
  await(builder, full, wait.getReader(), wait.getPart());
  // The producer does not wait for its copies, and so cannot fence them.
  if (op.getAsyncCopies())
    FenceOp::create(builder, FenceKind::ProxyAsyncShared);
}

static bool staysInRegisters(Operation *op) {
  if (!isa<tirx::MapOp>(op))
    return isMemoryEffectFree(op);
  return llvm::all_of(op->getOperands(), [](Value region) {
    return getBufferType(region).getSpace() == Space::Local;
  });
}

/// The op before which the reads of a slot are fenced. A fence costs nothing
/// while the warp would only wait for a product.
static Operation *findPlaceOfFences(ReleaseOp release) {
  Operation *op = release->getPrevNode();
  while (op && (isa<ReleaseOp>(op) || staysInRegisters(op)))
    op = op->getPrevNode();
  return isa_and_present<WgmmaWaitOp>(op) ? op : release;
}

void Channel::addFences(ReleaseOp release) {
  if (release.getReader() == Actor::Issuer ||
      !(isInTmem() || release.getByThreads()))
    return;
  TileBuilder builder(release);
  builder.setInsertionPoint(findPlaceOfFences(release));
  if (isInTmem())
    Tcgen05FenceOp::create(builder, /*before=*/true);
  else if (op.getProducer() == Actor::Loader)
    FenceOp::create(builder, FenceKind::ProxyAsyncShared);
  if (op.getPairing() == Pairing::None)
    return;
  SyncOp::create(builder, Scope::Warp);
  fenceReads(builder);
}

void Channel::lower(TileBuilder &builder, ReleaseOp release) {
  Cursor &cursor = getCursor(release.getReader());
  Value barrier = getPartBarrier(
      builder, empty,
      builder.get(release.getPrevious() ? cursor.previous : cursor.slot),
      release.getReader(), release.getPart());
  if (release.getReader() == Actor::Issuer)
    return arriveAfterProducts(builder, barrier, isJoint());
  SyncOp::create(builder, Scope::Warp);
  if (op.getPairing() == Pairing::None)
    return builder.when(ElectOp::create(builder),
                        [&] { arrive(builder, barrier); });

  // Lane r tells CTA r.
  Value lane = builder.id(IdKind::Lane);
  builder.when(
      builder.compare(Builder::Predicate::slt, lane, isJoint() ? 1 : 2),
      [&] { arriveInCta(builder, barrier, lane); });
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

/// A barrier for the cluster, without the cost of a full release. It publishes
/// the mbarriers, and shows that the peer has started.
static void meetPeer(TileBuilder &builder, Operation *waitsBefore = nullptr) {
  SyncOp::create(builder, Scope::Cta);
  builder.ptx("barrier.cluster.arrive.relaxed.aligned;");
  OpBuilder::InsertionGuard guard(builder);
  if (waitsBefore)
    builder.setInsertionPoint(waitsBefore);
  builder.ptx("barrier.cluster.wait.aligned;");
}

/// The kernel's first op that reaches another CTA; null if there is none.
static Operation *findFirstRemoteAccess(KernelOp kernel) {
  auto found = llvm::find_if(*kernel.getBody(), [](Operation &op) {
    return contains<MapSharedRankOp>(&op);
  });
  return found == kernel.getBody()->end() ? nullptr : &*found;
}

/// Initializes the barriers and takes TMEM at `builder`, and ends the kernel.
static void addSetUp(TileBuilder &builder, MutableArrayRef<Channel> channels,
                     std::optional<TaskQueue> &tasks) {
  KernelOp kernel = builder.getKernel();
  auto requests = kernel.getOps<TmemOp>();
  TmemOp tmem = requests.empty() ? nullptr : *requests.begin();
  builder.whenFirstOf(/*warp=*/0, [&] {
    for (Channel &channel : channels)
      channel.initialize(builder);
    if (tasks)
      tasks->initialize(builder);
    FenceOp::create(builder, FenceKind::MbarrierInit);
  });
  builder.setLoc(kernel.getLoc());
  TileBuilder end(kernel.getLoc(), kernel.getContext());
  end.setInsertionPointToEnd(kernel.getBody());
  if (tmem || tasks)
    syncAll(end, tmem);
  if (!tmem && kernel.getClusterSize() > 1)
    return meetPeer(builder,
                    channels.empty() ? findFirstRemoteAccess(kernel) : nullptr);
  if (!tmem)
    return syncAll(builder, /*hasTmem=*/false);

  unsigned group = tmem.getPairing() == Pairing::Joint ? 2 : 1;
  Value columns = builder.i32(tmem.getColumns());
  Value pointer = builder.allocate(Space::Shared, 4, 4);
  Value owns =
      builder.compare(Builder::Predicate::eq, builder.id(IdKind::Warp), 1);
  // A pair allocates together, and only once both of its CTAs are running.
  if (group == 2)
    meetPeer(builder);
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
    TeamOp team = getTeam(kernel);
    if (!team)
      return;
    SmallVector<ChannelOp> declared(kernel.getOps<ChannelOp>());
    SmallVector<Channel, 0> channels(declared.begin(), declared.end());
    TileBuilder setUp(team);
    std::optional<TaskQueue> tasks;
    if (contains<NextTaskOp>(kernel))
      tasks.emplace(setUp);
    if (tasks || !channels.empty() || kernel.getClusterSize() > 1)
      addSetUp(setUp, channels, tasks);

    auto getChannel = [&](auto use) -> Channel & {
      auto channel = use.getChannel().template getDefiningOp<ChannelOp>();
      return channels[llvm::find(declared, channel) - declared.begin()];
    };
    for (ReleaseOp release : collect<ReleaseOp>(kernel))
      getChannel(release).addFences(release);
    for (Operation *op : collect<Operation *>(kernel))
      TypeSwitch<Operation *>(op)
          .Case<RequestTaskOp, NextTaskOp>([&](auto use) {
            TileBuilder builder(op);
            tasks->lower(builder, use);
            op->erase();
          })
          .Case<AcquireOp, DrainOp, FetchOp, CommitOp, WaitOp, ReleaseOp,
                SlotOp>([&](auto use) {
            TileBuilder builder(op);
            getChannel(use).lower(builder, use);
            op->erase();
          });
    for (ChannelOp channel : declared)
      channel.erase();
    team.erase();
  }
};
} // namespace

} // namespace tirx::tile
