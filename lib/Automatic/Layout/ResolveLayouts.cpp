//===- ResolveLayouts.cpp - A home for every tile -------------------------===//
//
// Spaces come first. A loaded tile goes to shared memory if the tensor cores
// read it or a pipeline can fetch it ahead; every other tile is in registers.
// A conversion is added for the uses that need the other space.
//
// Then register tiles that meet in an operation are merged into classes with
// one distribution. An edge whose two classes admit none gets a conversion.
//
//   a = load(A); b = load(B)    shared memory, as the tensor cores read them
//   c = a b^T                   registers, distributed as the product leaves it
//   y = c + load(Bias)          the bias joins the class of c
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "Analysis/Overlap.h"
#include "Hardware/BlockScales.h"
#include "Hardware/BulkCopy.h"
#include "Layout/Fragment.h"
#include "Layout/Homes.h"
#include "Layout/Pins.h"
#include "Layout/Rearrangements.h"
#include "Layout/ScaledOperands.h"
#include "Schedule/CarryLoads.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/Builder.h"

#include <numeric>

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_RESOLVELAYOUTS
#include "tirx/Automatic/Passes.h.inc"

namespace {
class Resolver {
public:
  Resolver(KernelOp kernel, DenseMap<Value, Pins> pins)
      : kernel(kernel), unit(Machine::of(kernel).products),
        pins(std::move(pins)), warpgroups(getComputeWarpgroups(kernel)),
        computed(kernel, getComputedScalars(kernel)), classes(kernel) {}

  LogicalResult run();

private:
  LogicalResult chooseSpace(Value tile);
  FailureOr<bool> chooseLoader(LoadOp load, TileType shared, bool feedsProduct);
  bool chooseCopier(GatherOp gather);
  std::optional<TmaObstacle> findObstacle(RegionAccessOpInterface access);
  FailureOr<TileType> chooseSwizzle(Value tile);
  bool isByColumns(MmaOp product) const;
  bool mustBeShared(OpOperand &use) const;
  Value convert(Value tile, ArrayRef<OpOperand *> uses, Type type);

  LogicalResult startClass(Value tile);
  bool isWorthMerging(Value lhs, Value rhs);
  LogicalResult mergeClasses();
  void narrowVectors(Value tile);
  LogicalResult chooseDistribution(Value tile);
  std::optional<TmaObstacle> findStagingObstacle(StoreOp store);
  LogicalResult chooseStore(StoreOp store);
  void chooseAtomicSum(ScatterOp op);

  KernelOp kernel;
  const ProductUnit &unit;
  DenseMap<Value, Pins> pins;
  int64_t warpgroups;
  Dependents computed;
  Classes classes;
};
} // namespace

bool Resolver::isByColumns(MmaOp product) const {
  return splitsColumns(product.getAccumulator().getRead().getType().getRows(),
                       warpgroups);
}

/// At most A, as it is, can come from registers, and only whole rows of it.
bool Resolver::mustBeShared(OpOperand &use) const {
  if (auto signs = dyn_cast<MoveSignsOp>(use.getOwner()))
    return &use == &signs.getCodesMutable();
  auto mma = dyn_cast<MmaOp>(use.getOwner());
  return mma && use.get() != mma.getScale() &&
         (&use == &mma.getBMutable() || mma.getTransA() || isByColumns(mma) ||
          !unit.getFormat(mma.getA().getType()).takesRegisters);
}

Value Resolver::convert(Value tile, ArrayRef<OpOperand *> uses, Type type) {
  Span span;
  for (OpOperand *use : uses)
    span.add(tile.getParentBlock(), use->getOwner());
  OpBuilder builder(span.first);
  Value converted = ConvertOp::create(
      builder, uses.front()->getOwner()->getLoc(), type, tile);
  for (OpOperand *use : uses)
    use->set(converted);
  return converted;
}

std::optional<TmaObstacle>
Resolver::findObstacle(RegionAccessOpInterface access) {
  if (access.getDispatch() == "tma" && !Machine::of(kernel).hasTma())
    return {{kernel.getArch().str() + " has none"}};
  if (isOrdered(access))
    return {{"it may overlap another access to " +
             describeBuffer(access.getSlice()) + ", and must keep its order"}};
  if (isa<LoadOp>(access) && computed.affects(access))
    return {{"it depends on a value that the kernel computes"}};
  if (access.getTransposed())
    return {{"the tile is transposed"}};
  if (auto load = dyn_cast<LoadOp>(*access); load && load.getRotated())
    return {{"its rows are not multiples of 16 bytes"}};
  if (isa<LoadOp>(access) && isBlockScale(access.getTile()))
    return {{"the tensor cores need scales in another order"}};
  return findTmaObstacle(access);
}

/// Returns whether the tile goes to shared memory, where it would be `shared`.
FailureOr<bool> Resolver::chooseLoader(LoadOp load, TileType shared,
                                       bool feedsProduct) {
  Pins pinned = pins.lookup(load);
  // A column lies in shared memory as its row does.
  if (load.getTransposed() && load.getType().getColumns() == 1 &&
      getPipelinedLoop(load) && contains<MmaOp>(getPipelinedLoop(load)) &&
      !findTmaObstacle(load))
    load.setTransposed(false);
  std::optional<TmaObstacle> obstacle = findObstacle(load);
  const CopyEngine &engine = Machine::of(kernel).copies;
  if (!obstacle && engine.actor == Actor::Loader && getRaggedEnd(load) &&
      getPlacedRowBytes(shared) != 128)
    obstacle = {"its `limit` is not known at launch, which needs a swizzle of "
                "128 bytes"};
  bool insists = load.getDispatch() == "tma";
  if (insists && obstacle)
    return emitError(load.getLoc())
           << "TMA cannot do this load: " << obstacle->reason;
  if (pinned.space == "registers" && insists)
    return reportConflict(pinned.space.loc, "pins the tile to registers",
                          load.getLoc(),
                          "asks for TMA, which fills shared memory");
  if (pinned.space == "registers" && !load.getDispatch())
    load.setDispatch("threads");
  bool useEngine = !obstacle && load.getDispatch() != "threads";
  bool wanted =
      feedsProduct || insists || pinned.space == "shared" || pinned.swizzle;
  if (pinned.space == "registers" || load.getTransposed() ||
      !(wanted || (useEngine && getPipelinedLoop(load)))) {
    if (obstacle && getPipelinedLoop(load) && !pinned.space &&
        !load.getDispatch() && !canCarry(load))
      (obstacle->hasVariant ? decide : decline)(
          load, "pipeline", "this load is not pipelined: " + obstacle->reason);
    return false;
  }

  bool runsAhead = !isOrdered(load) && !computed.affects(load);
  load.setActor(useEngine   ? engine.actor
                : runsAhead ? Actor::Copier
                            : Actor::Compute);
  if (obstacle && !load.getDispatch())
    (obstacle->hasVariant ? decide : decline)(
        load, "pipeline",
        (runsAhead ? ("this load cannot use " + engine.name + ": ").str()
                   : "this load is not pipelined: ") +
            obstacle->reason);
  return true;
}

/// Returns whether the rows go to shared memory, ahead of their use.
bool Resolver::chooseCopier(GatherOp gather) {
  if (!isWorthFetching(gather) || pins.lookup(gather).space == "registers")
    return false;
  auto needsComputeWarps = [&](Value index) {
    auto map = index.getDefiningOp<MapOp>();
    return !map || !map.getInputs().empty() ||
           llvm::any_of(collect<Operation *>(map),
                        [&](Operation *op) { return computed.affects(op); });
  };
  StringRef obstacle;
  if (isOrdered(gather) || gather.getMask())
    obstacle = "the kernel writes its tensor";
  else if (computed.affects(gather) ||
           llvm::any_of(gather.getIndices(), needsComputeWarps))
    obstacle = "its indices depend on values that the kernel computes";
  if (obstacle.empty())
    gather.setActor(Actor::Copier);
  else if (getPipelinedLoop(gather))
    decline(gather, "pipeline", "this load is not pipelined: " + obstacle);
  return obstacle.empty();
}

FailureOr<TileType> Resolver::chooseSwizzle(Value tile) {
  TileType type = getTileType(tile);
  Pinned<uint32_t> pinned = pins.lookup(tile).swizzle;
  if (isBlockScale(tile) && pinned)
    return emitError(pinned.loc)
           << "the tensor cores take block scales without a swizzle";
  if (isBlockScale(tile))
    return placeScalesInShared(type);
  // A warpgroup's columns of a transposed B start with a swizzled row.
  unsigned widest = 128;
  for (Operation *user : tile.getUsers())
    if (auto product = dyn_cast<MmaOp>(user);
        product && product.getB() == tile && product.getTransB() &&
        isByColumns(product))
      widest = std::gcd(type.getBytes() / type.getRows() / warpgroups, 128);
  unsigned rowBytes = getSwizzleBytes(type, pinned.value.value_or(widest));
  if (pinned && pinned != rowBytes)
    return reportConflict(
        pinned.loc, "pins a swizzle of " + Twine(*pinned.value) + " bytes",
        tile.getLoc(),
        "makes rows of " + Twine(type.getBytes() / type.getRows()) + " bytes");
  return placeInShared(type, rowBytes);
}

LogicalResult Resolver::chooseSpace(Value tile) {
  Pins pinned = pins.lookup(tile);
  if (pinned.space == "tmem")
    return emitError(pinned.space.loc)
           << "only the accumulator of a product "
              "on sm_100a or sm_103a can be pinned to TMEM";
  SmallVector<OpOperand *> products;
  SmallVector<OpOperand *> others;
  for (OpOperand &use : tile.getUses()) {
    (isa<MmaOp>(use.getOwner()) || mustBeShared(use) ? products : others)
        .push_back(&use);
    if (pinned.space == "registers" && mustBeShared(use))
      return reportConflict(pinned.space.loc, "pins the tile to registers",
                            use.getOwner()->getLoc(),
                            "product reads it from shared memory");
  }
  FailureOr<TileType> shared = chooseSwizzle(tile);
  if (failed(shared))
    return failure();
  auto load = tile.getDefiningOp<LoadOp>();
  auto gather = tile.getDefiningOp<GatherOp>();
  FailureOr<bool> loadsShared =
      load ? chooseLoader(load, *shared, !products.empty())
           : gather && chooseCopier(gather);
  if (failed(loadsShared))
    return failure();
  if (*loadsShared) {
    if (!others.empty())
      pins[convert(tile, others, tile.getType())].distribution =
          pinned.distribution;
    tile.setType(*shared);
    return success();
  }

  bool pinnedShared = pinned.space == "shared" || pinned.swizzle;
  if (!pinnedShared)
    llvm::erase_if(products,
                   [&](OpOperand *use) { return !mustBeShared(*use); });
  // A transpose that only the tensor cores read is written where they read it.
  if (tile.getDefiningOp<TransposeOp>() && !products.empty() &&
      llvm::hasNItems(tile.getUses(), products.size()))
    tile.setType(*shared);
  else if (!products.empty())
    convert(tile, products, *shared)
        .getDefiningOp<ConvertOp>()
        .setPinned(pinnedShared);
  else if (pinnedShared && !tile.use_empty())
    return reportConflict(pinned.space ? pinned.space.loc : pinned.swizzle.loc,
                          "pins the tile to shared memory", tile.getLoc(),
                          "makes it in registers, and no product reads it");
  return success();
}

LogicalResult Resolver::startClass(Value tile) {
  Spread spread = Spread::of(getTileType(tile));
  Operation *product = tile.getDefiningOp<ReadOp>();
  for (Operation *user : tile.getUsers())
    if (isa<MmaOp>(user))
      product = user;
  Pinned<StringRef> pinned = pins.lookup(tile).distribution;
  if (pinned == "coalesced" && product)
    return reportConflict(pinned.loc,
                          "pins the tile's distribution to `coalesced`",
                          product->getLoc(), "product needs `mma`");
  if (product || pinned)
    spread.kind =
        pinned == "coalesced" ? Spread::Kind::Coalesced : Spread::Kind::Mma;
  if (tile.getDefiningOp<ReadOp>() &&
      splitsColumns(getTileType(tile).getRows(), warpgroups))
    spread.kind = Spread::Kind::MmaByColumns;
  if (spread.kind == Spread::Kind::Mma && getTeam(kernel).getSubTiles() &&
      spread.rows % (warpgroupSize * warpgroups) == 0)
    spread.kind = Spread::Kind::SubTiles;
  if (!spread.isPossible(warpgroups))
    return emitError(pinned.loc)
           << "the `mma` distribution needs multiples of " << 64 * warpgroups
           << " rows and 8 columns, but the tile is "
           << describeTile(getTileType(tile));
  classes.add(tile, spread);
  return success();
}

/// The tile whose distribution `operand` must have; null if any will do.
static Value getLeader(OpOperand &operand) {
  return TypeSwitch<Operation *, Value>(operand.getOwner())
      .Case<MapOp, ScanOp, SortOp>([](auto op) { return op->getResult(0); })
      .Case([&](MoveSignsOp op) {
        return &operand == &op.getScalesMutable() ? op : Value();
      })
      .Case([](GatherOp op) { return op.getActor() ? Value() : op; })
      .Case([](ScatterOp op) {
        return op.getOld() ? op.getOld() : op.getValue();
      })
      .Case([](SumOp sum) { return sum.getRead().getResult(); })
      .Case(
          [](UpdateOp op) { return op.getAccumulator().getRead().getResult(); })
      .Default([&](Operation *) { return getReceiver(operand); });
}

/// A broadcast joins tiles of unlike extents, which few threads may divide.
bool Resolver::isWorthMerging(Value lhs, Value rhs) {
  std::optional<Spread> both = classes.join(lhs, rhs);
  return both && llvm::none_of(std::array{lhs, rhs}, [&](Value tile) {
           const Spread &own = classes[tile];
           return (own.rows > both->rows || own.columns > both->columns) &&
                  classes.crowds(tile, *both);
         });
}

LogicalResult Resolver::mergeClasses() {
  // No conversion fits between a reduction's two tiles, or a loop's two.
  SmallVector<std::pair<OpOperand *, Value>> edges;
  for (Value tile : collectTiles(kernel)) {
    Value twin;
    if (auto argument = dyn_cast<BlockArgument>(tile))
      twin = getFinalValue(argument);
    else if (auto reduce = tile.getDefiningOp<ReduceOp>())
      twin = reduce.getSource();
    else if (auto sort = tile.getDefiningOp<SortOp>())
      twin = sort.getResult(0);
    if (twin && !classes.merge(tile, twin))
      return reportConflict(tile.getLoc(), "gives a tile one distribution",
                            twin.getLoc(), "gives the same tile another");
  }
  kernel.walk([&](Operation *op) {
    for (OpOperand &operand : op->getOpOperands()) {
      Value receiver = getLeader(operand);
      if (receiver && isTile(operand.get()))
        edges.emplace_back(&operand, receiver);
    }
  });
  for (auto [operand, receiver] : edges) {
    if (isWorthMerging(operand->get(), receiver) &&
        classes.merge(operand->get(), receiver))
      continue;
    Value converted =
        convert(operand->get(), operand, operand->get().getType());
    decide(operand->getOwner(), "layouts",
           "an operand is converted through shared memory, as its other uses "
           "need another distribution");
    classes.add(converted, Spread::of(getTileType(converted)));
    classes.merge(converted, receiver);
  }
  return success();
}

/// Where the extents are not free to be padded, wide vectors may leave most
/// threads with copies, and so each with very many elements.
void Resolver::narrowVectors(Value tile) {
  constexpr int64_t manyElements = 128;
  auto isCrowded = [&](const Spread &spread) {
    Fragment fragment(classes.place(getTileType(tile), spread));
    return fragment.countRegisters() > manyElements &&
           !fragment.getCopies().empty();
  };
  Spread &spread = classes[tile];
  while (!spread.isMma() && spread.narrowestBits < 128 && isCrowded(spread))
    spread.narrowestBits *= 2;
}

LogicalResult Resolver::chooseDistribution(Value tile) {
  // Past this, a tile is all spills, and takes very long to compile. Sorts and
  // wgmma are worst.
  bool isHeavy =
      tile.getDefiningOp<SortOp>() ||
      (unit.accumulator == Space::Local && tile.getDefiningOp<ReadOp>());
  int64_t maxElementsPerThread = isHeavy ? 256 : 1024;
  Spread spread = classes[tile];
  TileType type = classes.place(getTileType(tile), spread);
  tile.setType(type);
  const Layout &layout = type.getHome().getLayout().getValue();
  int64_t elements = layout.span(Axis::Memory);
  if (elements > maxElementsPerThread)
    return emitError(tile.getLoc())
           << "this tile of " << describeTile(type) << " gives each thread "
           << elements << " elements, but at most " << maxElementsPerThread
           << " are allowed; use smaller tiles";
  Operation *op = tile.getDefiningOp();
  if (isa_and_present<LoadOp, GatherOp, ReadOp, ConvertOp, ReduceOp,
                      TransposeOp>(op))
    decide(op, "layouts",
           llvm::formatv("{0} in registers, {1} for each thread, {2}: {3}",
                         describeTile(type), elements,
                         spread.kind == Spread::Kind::MmaByColumns
                             ? "as the tensor cores hold it, shared by columns"
                         : spread.kind == Spread::Kind::Mma
                             ? "as the tensor cores hold it"
                         : spread.kind == Spread::Kind::SubTiles
                             ? "a row in each thread"
                         : spread.kind == Spread::Kind::Derived
                             ? "as a slice or a reshape leaves it"
                             : "coalesced",
                         layout.str()));
  return success();
}

std::optional<TmaObstacle> Resolver::findStagingObstacle(StoreOp store) {
  std::optional<TmaObstacle> obstacle = findObstacle(store);
  Value tile = store.getValue();
  if (!classes[tile].isMma())
    obstacle = {store.getDispatch() == "tma"
                    ? "only tiles in the distribution `mma`, such as the "
                      "results of products, leave through it"
                    : "the threads' own stores are coalesced already"};
  if (!obstacle && squeeze(store.getTarget().getType().getShape()).size() != 2)
    obstacle = {llvm::is_contained(getTileType(tile).getShape(), 1)
                    ? "it is a single row or column"
                    : "its rows come from several dimensions"};
  if (!obstacle && getRowBytes(getShareType(getTileType(tile))) <
                       (getRaggedEnd(store) ? 128 : 16))
    obstacle = {"a warpgroup's part of a row is too short"};
  return obstacle;
}

LogicalResult Resolver::chooseStore(StoreOp store) {
  std::optional<TmaObstacle> obstacle = findStagingObstacle(store);
  if (obstacle && store.getDispatch() == "tma")
    return emitError(store.getLoc())
           << "TMA cannot do this store: " << obstacle->reason;
  if (obstacle)
    decide(store, "pipeline", "stored from registers: " + obstacle->reason);
  store.setMayStage(!obstacle && store.getDispatch() != "threads");
  return success();
}

/// Lets TMA add a product's result, where it could store it.
void Resolver::chooseAtomicSum(ScatterOp op) {
  if (op.getAtomic() != "add" || op.getOld() || op.getMask() ||
      !op.getIndices().empty() || isOrdered(op) ||
      !Machine::of(kernel).hasTma() ||
      !isa<Float32Type, Float16Type, BFloat16Type>(
          op.getValue().getType().getElementType()) ||
      llvm::product_of(op.getAccessed().getType().getShape()) !=
          llvm::product_of(op.getValue().getType().getShape()))
    return;
  OpBuilder builder(op);
  auto store =
      StoreOp::create(builder, op.getLoc(), op.getAccessed(), op.getValue());
  store.setAdds(true);
  store.setMayStage(true);
  (findStagingObstacle(store) ? store.getOperation() : op)->erase();
}

LogicalResult Resolver::run() {
  for (Value tile : collectTiles(kernel))
    if (failed(chooseSpace(tile)))
      return failure();

  SmallVector<Value> tiles = collectTiles(kernel);
  for (Value tile : tiles) {
    TileType type = getTileType(tile);
    if (type.getHome())
      decide(tile.getDefiningOp(), "layouts",
             describeTile(type) + " in shared memory: " +
                 type.getHome().getLayout().getValue().canonicalize().str());
    else if (failed(startClass(tile)))
      return failure();
  }
  if (failed(mergeClasses()))
    return failure();
  for (Value tile : collectTiles(kernel))
    if (!getTileType(tile).getHome())
      narrowVectors(tile);
  followRearrangements(kernel, classes);
  for (Value tile : collectTiles(kernel))
    if (!getTileType(tile).getHome() && failed(chooseDistribution(tile)))
      return failure();
  llvm::for_each(collect<RearrangeOp>(kernel), planRearrangement);
  for (StoreOp store : collect<StoreOp>(kernel))
    if (failed(chooseStore(store)))
      return failure();
  for (ScatterOp op : collect<ScatterOp>(kernel))
    chooseAtomicSum(op);
  return success();
}

namespace {
struct ResolveLayoutsPass : impl::ResolveLayoutsBase<ResolveLayoutsPass> {
  void runOnOperation() override {
    if (!isAutomatic(getOperation()))
      return;
    prepareBlockScales(getOperation());
    auto pins = takePins(getOperation());
    if (failed(pins) ||
        failed(Resolver(getOperation(), std::move(*pins)).run()))
      signalPassFailure();
  }
};
} // namespace

} // namespace tirx::tile
