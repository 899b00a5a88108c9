//===- Rings.cpp - Which buffers a tile program needs ---------------------===//

#include "Schedule/Rings.h"

#include "Hardware/BlockScales.h"
#include "Hardware/BulkCopy.h"
#include "Layout/Homes.h"
#include "Lower/ClusterReductions.h"
#include "Lower/Exchanges.h"

#include "tirx/Automatic/Decisions.h"

using namespace mlir;

namespace tirx::tile {

/// What the widest swizzle needs.
static constexpr int64_t slotAlignment = 1024;

bool Transfer::isInTmem() const {
  return producer == Actor::Issuer ||
         getTileType(sources.front()->getResult(0)).isIn(Space::Tmem);
}

TileType Transfer::getHeldType() const {
  auto sum = dyn_cast<SumOp>(sources.front());
  return sum ? sum.getRead().getType()
             : getTileType(sources.front()->getOperand(0));
}

SmallVector<int64_t> Transfer::getSizes() const {
  if (isInTmem())
    return {getTmemLayout(getHeldType()).span(Axis::TmemColumn) *
            getHeldType().getElementBits() / 32};
  return llvm::map_to_vector<6>(sources, [](Operation *source) -> int64_t {
    return llvm::alignTo(getTileType(source->getResult(0)).getBytes(),
                         slotAlignment);
  });
}

std::string Ring::getName() const {
  SetVector<StringRef> names;
  for (Transfer *transfer : transfers)
    for (Operation *source : transfer->sources) {
      names.insert(getFetcher(source)
                       ? getParameter(source->getOperand(0)).getName()
                   : isa<SumOp>(source) ? "sum"
                                        : "operand");
    }
  return llvm::join(names, "_");
}

bool Ring::hasAsyncCopies() const {
  return llvm::any_of(transfers, [](Transfer *transfer) {
    return llvm::any_of(transfer->sources, isCopiedAsync);
  });
}

bool sharesSm(KernelOp kernel) {
  int64_t bytes = 0;
  kernel.walk([&](Operation *op) {
    bytes += getFetcher(op) ? getTileType(op->getResult(0)).getBytes() : 0;
  });
  return !contains<MmaOp>(kernel) && 2 * bytes <= sharingBytes;
}

namespace {
class Planner {
public:
  Planner(KernelOp kernel, const RingOptions &options, MemoryPlan &plan)
      : kernel(kernel), arch(kernel.getTarget()),
        unit(Machine::of(kernel).products), options(options), plan(plan) {}

  void run();

private:
  void addTransfer(Operation *source);
  bool overlap(const Transfer &lhs, const Transfer &rhs) const;
  void formRings(bool frugalShared, bool frugalTmem);
  void overlayOperands();
  bool canDeepen(const Ring &ring) const;
  bool fits(bool tmem) const;
  void deepen(ArrayRef<Ring *> rings, int64_t limit);
  void widenStores(int64_t limit);
  void narrowStores(ArrayRef<Ring *> streams);
  void chooseDepths();

  KernelOp kernel;
  const Arch &arch;
  const ProductUnit &unit;
  const RingOptions &options;
  MemoryPlan &plan;
  /// When a walk of the kernel enters and leaves each op.
  DenseMap<Operation *, std::pair<int64_t, int64_t>> times;
};
} // namespace

/// Whether `next` can come and go with the tiles of `earlier`. With TMA, that
/// pays only for a vector.
static bool canRideAlong(const Transfer &next, const Transfer &earlier) {
  Operation *load = next.sources.front();
  return next.isStreamed() && earlier.isStreamed() &&
         next.loop == earlier.loop &&
         (llvm::is_contained(getTileType(load->getResult(0)).getShape(), 1) ||
          !Machine::around(load).hasTma()) &&
         next.byCompute && earlier.byCompute && !earlier.byIssuer &&
         !next.byIssuer && load->isBeforeInBlock(earlier.byCompute.first);
}

void Planner::addTransfer(Operation *source) {
  Transfer transfer{{source}, Actor::Compute};
  if (auto sum = dyn_cast<SumOp>(source)) {
    transfer = {{source}, Actor::Issuer, sum.getPairing()};
    transfer.byCompute.add(sum->getBlock(), sum.getRead());
    plan.transfers.push_back(transfer);
    return;
  }
  for (Operation *user : source->getUsers())
    (isa<MmaOp>(user) && !unit.blocksCompute() ? transfer.byIssuer
                                               : transfer.byCompute)
        .add(source->getBlock(), user);
  transfer.producer = getFetcher(source).value_or(Actor::Compute);
  if (transfer.producer != Actor::Compute)
    transfer.loop = getPipelinedLoop(source);
  // A multicast and a plain load can fill one slot.
  if (auto load = dyn_cast<LoadOp>(source))
    transfer.pairing = load.getPairing();

  // Tiles that nothing writes can be loaded together, and then need one wait.
  for (Transfer &earlier : plan.transfers) {
    if (transfer.producer == Actor::Compute ||
        earlier.producer != transfer.producer ||
        !(canRideAlong(transfer, earlier) ||
          (earlier.byIssuer == transfer.byIssuer &&
           earlier.byCompute == transfer.byCompute)))
      continue;
    if (transfer.byCompute)
      for (Operation *read :
           {transfer.byCompute.first, transfer.byCompute.last})
        earlier.byCompute.add(source->getBlock(), read);
    earlier.sources.push_back(source);
    earlier.pairing = std::max(earlier.pairing, transfer.pairing);
    return;
  }
  plan.transfers.push_back(transfer);
}

bool Planner::overlap(const Transfer &lhs, const Transfer &rhs) const {
  auto getLifetime = [&](const Transfer &transfer) {
    // Loads may run ahead of their iteration, and releases behind it.
    Operation *source = transfer.sources.front();
    if (transfer.isStreamed())
      return times.lookup(transfer.loop);
    std::pair lifetime = times.lookup(source);
    for (const Span &reads : {transfer.byIssuer, transfer.byCompute})
      if (reads)
        lifetime.second =
            std::max(lifetime.second, times.lookup(reads.last).second);
    return lifetime;
  };
  auto [lhsStart, lhsEnd] = getLifetime(lhs);
  auto [rhsStart, rhsEnd] = getLifetime(rhs);
  return lhsStart <= rhsEnd && rhsStart <= lhsEnd;
}

/// Equal for loads of one tensor, and for the copies that peeling a loop makes.
static const void *getOrigin(const Transfer &transfer) {
  Operation *source = transfer.sources.front();
  if (getFetcher(source))
    return getParameter(source->getOperand(0));
  return source->getLoc().getAsOpaquePointer();
}

/// Transfers of one origin share a ring, as do streams of one size. Others do
/// only when memory is short, as they then wait for each other.
void Planner::formRings(bool frugalShared, bool frugalTmem) {
  plan.rings.clear();
  for (Transfer &transfer : plan.transfers) {
    SmallVector<int64_t> sizes = transfer.getSizes();
    auto isKin = [&](const Ring &ring) {
      return ring.sizes == sizes &&
             getOrigin(ring.getModel()) == getOrigin(transfer);
    };
    auto isAlike = [&](const Ring &ring) {
      if (transfer.isInTmem())
        return frugalTmem;
      return frugalShared ||
             (ring.sizes == sizes && ring.getModel().loop && transfer.loop);
    };
    auto suits = [&](const Ring &ring) {
      const Transfer &model = ring.getModel();
      return model.producer == transfer.producer &&
             model.isInTmem() == transfer.isInTmem() &&
             (plan.combinedBytes == 0 || model.loop == transfer.loop) &&
             model.pairing == transfer.pairing &&
             !model.byIssuer == !transfer.byIssuer &&
             !model.byCompute == !transfer.byCompute &&
             llvm::none_of(ring.transfers, [&](Transfer *other) {
               return overlap(*other, transfer);
             });
    };
    auto found = llvm::find_if(plan.rings, [&](const Ring &ring) {
      return isKin(ring) && suits(ring);
    });
    if (found == plan.rings.end())
      found = llvm::find_if(plan.rings, [&](const Ring &ring) {
        return isAlike(ring) && suits(ring);
      });
    Ring &ring = found == plan.rings.end() ? plan.rings.emplace_back() : *found;
    ring.transfers.push_back(&transfer);
    ring.sizes.resize(std::max(ring.sizes.size(), sizes.size()));
    for (auto [room, size] : llvm::zip(ring.sizes, sizes))
      room = std::max(room, size);
    transfer.ring = &ring;
  }
  plan.lender = nullptr;
  for (const Ring &ring : plan.rings)
    if (scf::ForOp loop = ring.getModel().loop;
        plan.combinedBytes != 0 && loop && contains<MmaOp>(loop) &&
        (!plan.lender || ring.getSlotSize() > plan.lender->getSlotSize()))
      plan.lender = &ring;
}

/// An operand may overwrite a sum that has been read, and the next sum may
/// overwrite the operand, with no barrier of their own: a thread reads and
/// writes the same row of a sub-tile, and the issuer's products keep their
/// order.
void Planner::overlayOperands() {
  for (Ring &operands : plan.rings) {
    if (!operands.getModel().isInTmem() || !operands.getModel().byIssuer ||
        fits(/*tmem=*/true))
      continue;
    auto isFree = [&](const Ring &ring) {
      return llvm::none_of(ring.transfers, [&](Transfer *held) {
        return llvm::any_of(operands.transfers, [&](Transfer *operand) {
          return overlap(*held, *operand);
        });
      });
    };
    for (const Ring &sums : plan.rings)
      if (sums.getModel().producer == Actor::Issuer &&
          sums.getSlotSize() >= operands.getSlotSize() && isFree(sums) &&
          llvm::none_of(plan.rings, [&](const Ring &other) {
            return other.host == &sums;
          })) {
        operands.host = &sums;
        break;
      }
  }
}

/// An update, and an overlay, count on finding the one slot.
bool Planner::canDeepen(const Ring &ring) const {
  return !ring.host && llvm::none_of(plan.rings, [&](const Ring &other) {
    return other.host == &ring;
  }) && llvm::none_of(ring.transfers, [](Transfer *transfer) {
    auto sum = dyn_cast<SumOp>(transfer->sources.front());
    return sum && sum.isUpdated();
  });
}

static int64_t getPanelBytes(const MemoryPlan &plan, Operation *store) {
  TileType type = getShareType(cast<StoreOp>(store).getValue().getType());
  return type.getRows() * getRowBytes(type, plan.panelRowBytes);
}

bool Planner::fits(bool tmem) const {
  // The barriers of a ring, and what aligning them wastes.
  constexpr int64_t barrierBytes = 16;
  constexpr int64_t padding = 256;
  int64_t used = tmem ? plan.scaleColumns
                      : llvm::alignTo(plan.scratchBytes, slotAlignment) +
                            plan.inboxBytes + padding;
  for (const Ring &ring : plan.rings) {
    if (ring.getModel().isInTmem() == tmem && !ring.host)
      used += std::max(ring.depth * ring.getSlotSize(),
                       &ring == plan.lender ? plan.combinedBytes : 0);
    if (!tmem)
      used += (ring.depth + 2) * barrierBytes * countSubTiles(kernel);
  }
  if (tmem)
    return used <= arch.tmemColumns;
  for (auto [store, panels] : plan.stagedStores)
    used += panels * getPanelBytes(plan, store);
  return used <= arch.sharedBytesPerCta;
}

/// Adds a slot to all of `rings` at a time, up to `limit`, while they fit.
void Planner::deepen(ArrayRef<Ring *> rings, int64_t limit) {
  while (!rings.empty() && rings.front()->depth < limit) {
    for (Ring *ring : rings)
      ++ring->depth;
    if (fits(/*tmem=*/false) && fits(/*tmem=*/true))
      continue;
    for (Ring *ring : rings)
      --ring->depth;
    return;
  }
}

void Planner::widenStores(int64_t limit) {
  for (auto &[store, panels] : plan.stagedStores) {
    int64_t all = cast<StoreOp>(store).getValue().getType().getBytes() /
                  getPanelBytes(plan, store);
    // Each tile must start at the first slot.
    for (int64_t more = panels + 1; more <= std::min(all, limit); ++more) {
      int64_t before = std::exchange(panels, more);
      if (all % more != 0 || !fits(/*tmem=*/false))
        panels = before;
    }
  }
}

/// Halves the panels, if that makes room for the fourth slot of the streams, or
/// for the third where the warps fetch for themselves.
void Planner::narrowStores(ArrayRef<Ring *> streams) {
  int64_t wanted = Machine::of(kernel).hasTma() ? 4 : 3;
  if (streams.empty() || streams.front()->depth != wanted - 1 ||
      llvm::any_of(plan.stagedStores, [](auto staged) {
        return getRaggedEnd(cast<StoreOp>(staged.first));
      }))
    return;
  plan.panelRowBytes /= 2;
  deepen(streams, wanted);
  if (streams.front()->depth != wanted)
    plan.panelRowBytes *= 2;
}

/// Whether a pipelined loop comes before each load of the ring. Its slot is
/// then free again long before the loader is back.
static bool followsLoop(const Ring &ring) {
  return llvm::all_of(ring.transfers, [](Transfer *transfer) {
    Operation *load = transfer->sources.front();
    return llvm::any_of(
        llvm::make_range(load->getBlock()->begin(), load->getIterator()),
        [](Operation &op) {
          return op.hasAttr(TileDialect::pipelinedAttrName);
        });
  });
}

void Planner::chooseDepths() {
  bool anyLoop =
      llvm::any_of(plan.transfers, [](Transfer &each) { return each.loop; });
  SmallVector<Ring *> streams;
  SmallVector<Ring *> others;
  bool anyStream = false;
  for (Ring &ring : plan.rings) {
    Actor producer = ring.getModel().producer;
    const auto *looped = llvm::find_if(
        ring.transfers, [](Transfer *each) { return each->loop; });
    int64_t asked = options.stages;
    if (looped != ring.transfers.end() && asked == 0)
      asked =
          (*looped)
              ->loop->getAttrOfType<IntegerAttr>(TileDialect::pipelinedAttrName)
              .getInt();
    bool isStream = producer <= Actor::Copier &&
                    (looped != ring.transfers.end() || !anyLoop);
    anyStream |= isStream;
    if (!options.pipeline || !canDeepen(ring))
      continue;
    if (isStream && asked != 0)
      ring.depth = asked;
    else if (isStream)
      streams.push_back(&ring);
    else if (producer <= Actor::Copier && followsLoop(ring))
      continue;
    else if (producer != Actor::Compute || ring.getModel().byIssuer)
      others.push_back(&ring);
  }
  if (options.stages != 0 && !anyStream)
    decline(kernel, "pipeline",
            "`--stages` has no effect: no load goes through a ring");

  // The CTAs of an SM hide each other's latency, and share its memory.
  if (getTeam(kernel).getSharesSm()) {
    int64_t bytes = 0;
    for (Ring *ring : streams)
      bytes += ring->getSlotSize();
    return deepen(streams,
                  std::clamp<int64_t>(
                      sharingBytes / std::max(bytes, slotAlignment), 2, 4));
  }

  // From what hides the most latency to what hides the least.
  deepen(streams, 2);
  for (StoreOp store : collect<StoreOp>(kernel)) {
    if (!store.getMayStage() || plan.stagedStores.contains(store))
      continue;
    plan.stagedStores[store] = 1;
    if (!fits(/*tmem=*/false))
      plan.stagedStores.pop_back();
  }
  deepen(streams, 4);
  narrowStores(streams);
  widenStores(2);
  for (Ring *ring : others)
    deepen(ring, 2);
  deepen(streams, 6);
  widenStores(INT64_MAX);
  deepen(streams, 8);
}

void Planner::run() {
  int64_t now = 0;
  kernel.walk([&](Operation *op, const WalkStage &stage) {
    if (stage.isBeforeAllRegions())
      times[op].first = now++;
    times[op].second = now++;
  });
  for (Operation *op : collect<Operation *>(kernel)) {
    auto type = dyn_cast_if_present<TileType>(
        op->getNumResults() == 1 ? op->getResult(0).getType() : nullptr);
    if ((type && !type.isIn(Space::Local)) ||
        (isa<SumOp>(op) && unit.accumulator == Space::Tmem))
      addTransfer(op);
    plan.scratchBytes = std::max(plan.scratchBytes, getScratchBytes(op));
    if (auto product = dyn_cast<MmaOp>(op);
        product && unit.accumulator == Space::Tmem)
      for (Value scales : product.getBlockScales())
        plan.scaleColumns += countScaleColumns(getTileType(scales));
    if (auto reduction = dyn_cast<ReduceOp>(op);
        reduction && reduction.getAcrossCtas())
      plan.inboxBytes += getInboxBytes(reduction);
    if (auto combine = dyn_cast<CombineOp>(op))
      plan.combinedBytes = combine.getReceivedBytes();
    if (auto store = dyn_cast<StoreOp>(op);
        store && store.getDispatch() == "tma")
      plan.stagedStores[store] = 1;
  }
  formRings(/*frugalShared=*/false, /*frugalTmem=*/false);
  formRings(!fits(/*tmem=*/false), !fits(/*tmem=*/true));
  if (getTeam(kernel).getSubTiles())
    overlayOperands();
  chooseDepths();
  plan.fitsTmem = fits(/*tmem=*/true);
  plan.fits = fits(/*tmem=*/false) && plan.fitsTmem;
  for (const Transfer &transfer : plan.transfers)
    if (transfer.loop &&
        (plan.streamDepth == 0 || transfer.ring->depth < plan.streamDepth))
      plan.streamDepth = transfer.ring->depth;
}

std::optional<int64_t> MemoryPlan::getDepthOfSteps(scf::ForOp loop) const {
  std::optional<int64_t> depth;
  SmallPtrSet<Ring *, 4> filled;
  for (const Transfer &transfer : transfers) {
    if (transfer.sources.front()->getParentOp() != loop)
      continue;
    if (!filled.insert(transfer.ring).second)
      return std::nullopt;
    depth = std::min(depth.value_or(INT64_MAX), transfer.ring->depth);
  }
  return depth;
}

void MemoryPlan::report(KernelOp kernel) const {
  for (const Ring &ring : rings) {
    const Transfer &model = ring.getModel();
    StringRef how = model.producer == Actor::Issuer
                        ? StringRef(Machine::of(kernel).products.name)
                    : model.producer == Actor::Loader ? "TMA"
                    : ring.hasAsyncCopies()           ? "threads, with cp.async"
                                                      : "threads";
    std::string text =
        llvm::formatv("ring `{0}`: {1} x {2} {3}, filled by {4}",
                      ring.getName(), ring.depth, ring.getSlotSize(),
                      model.isInTmem() ? "columns of TMEM" : "bytes", how);
    if (ring.host)
      text +=
          llvm::formatv(", in the columns of a `{0}`", ring.host->getName());
    if (ring.transfers.size() > 1)
      text +=
          llvm::formatv(", and shared by {0} lifetimes", ring.transfers.size());
    decide(model.sources.front(), "pipeline", text);
  }
  for (StoreOp store : collect<StoreOp>(kernel)) {
    if (int64_t panels = stagedStores.lookup(store))
      decide(
          store, "pipeline",
          llvm::formatv("{2} by {3} from {0} x {1} bytes, each warp on its own",
                        panels, getPanelBytes(*this, store),
                        store.getAdds() ? "added" : "stored",
                        Machine::of(kernel).hasTma() ? "TMA" : "threads"));
    else if (store.getMayStage())
      decide(store, "pipeline", "stored from registers: shared memory is full");
  }
}

MemoryPlan::MemoryPlan(KernelOp kernel, const RingOptions &options) {
  Planner(kernel, options, *this).run();
}

} // namespace tirx::tile
