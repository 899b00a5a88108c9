//===- ScheduleLoops.cpp - Tensor cores busy beside the registers ---------===//
//
// Products run beside the warps that start them, so a loop is fastest if some
// product is in flight whenever the warps work in registers. Two moves bring
// that about. A product is *hoisted* above work that it does not need. Or the
// last products, with all that reads them, are *delayed* by an iteration:
//
//   first(0); work(0)
//   for i in 1 .. n:  first(i); last(i - 1); work(i)
//   last(n - 1)
//
// With sub-tiles, last(i - 1) may also go before first(i). The other sub-tile
// then gives the overlap, and the two products need no TMEM at the same time.
//
// Each candidate is timed on the model of `LoopSchedule`, and the fastest whose
// tiles fit the registers is recorded as `tile.place`.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "Hardware/Work.h"
#include "Schedule/LoopSchedule.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_SCHEDULELOOPS
#include "tirx/Automatic/Passes.h.inc"

/// Whether `node` is only there for the nodes that read it, and takes no time.
static bool isPreparation(const DependenceGraph::Node &node) {
  Operation *op = node.op;
  if (isa<MapOp>(op))
    return node.isMovable && op->getNumOperands() == 0;
  return node.isMovable &&
         (isa<LoadOp>(op) ||
          (!isa<TileDialect>(op->getDialect()) && op->getNumRegions() == 0));
}

/// Sorts `nodes` by their groups, and keeps the order within each.
static void regroup(MutableArrayRef<unsigned> nodes, unsigned groups,
                    function_ref<unsigned(unsigned)> getGroup) {
  SmallVector<unsigned> before(nodes);
  unsigned *next = nodes.begin();
  for (unsigned group = 0; group < groups; ++group)
    next = llvm::copy_if(
        before, next, [&](unsigned node) { return getGroup(node) == group; });
}

/// Starts `product` as soon as its operands are there.
static void hoist(const DependenceGraph &graph, LoopSchedule &schedule,
                  unsigned product) {
  SetVector<unsigned> moved;
  moved.insert(product);
  size_t earliest = 0;
  auto getPosition = [&](unsigned node) -> size_t {
    return llvm::find(schedule.order, node) - schedule.order.begin();
  };
  for (size_t next = 0; next < moved.size(); ++next)
    for (const DependenceGraph::Edge &edge : graph[moved[next]].inputs) {
      if (edge.distance != 0)
        continue;
      if (isPreparation(graph[edge.source]))
        moved.insert(edge.source);
      else
        earliest = std::max(earliest, getPosition(edge.source) + 1);
    }
  // Products keep their order, which is that of their loads.
  for (unsigned other : graph.getProducts())
    if (other < product)
      earliest = std::max(earliest, getPosition(other) + 1);
  regroup(MutableArrayRef(schedule.order).drop_front(earliest), /*groups=*/2,
          [&](unsigned node) { return moved.contains(node) ? 0 : 1; });
}

/// The nodes that must be late if `seeds` are: those that read them, in any
/// iteration. Loads that only those read go with them.
static BitVector closeLateStage(const DependenceGraph &graph,
                                ArrayRef<unsigned> seeds) {
  BitVector isLate(graph.size());
  for (unsigned seed : seeds)
    isLate.set(seed);
  for (size_t known = 0;
       std::exchange(known, isLate.count()) != isLate.count();)
    for (unsigned node = 0; node < graph.size(); ++node)
      for (const DependenceGraph::Edge &edge : graph[node].inputs)
        if (isLate[edge.source])
          isLate.set(node);
  for (unsigned node = graph.size(); node-- > 0;)
    if (isa<LoadOp>(graph[node].op) && graph[node].isMovable &&
        !graph[node].isCarried &&
        llvm::all_of(graph[node].readers,
                     [&](unsigned reader) { return isLate[reader]; }))
      isLate.set(node);
  return isLate;
}

static bool canDelay(const DependenceGraph &graph, const BitVector &isLate) {
  scf::ForOp loop = graph.getLoop();
  // The two stages could not agree on a value that the loop only hands on.
  if (llvm::any_of(loop.getYieldedValues(), [&](Value value) {
        return llvm::is_contained(loop.getRegionIterArgs(), value);
      }))
    return false;
  return llvm::all_of(isLate.set_bits(), [&](unsigned node) {
    // A slot lasts for one iteration, so a loaded tile would cross in
    // registers.
    return graph[node].isMovable &&
           llvm::none_of(
               graph[node].inputs, [&](const DependenceGraph::Edge &edge) {
                 return isa<LoadOp, GatherOp>(graph[edge.source].op) &&
                        !isLate[edge.source];
               });
  });
}

/// Delays the products from number `firstLate` on, so that they start just
/// after the next iteration's first ones or, with `leads`, just before.
static std::optional<LoopSchedule> delay(const DependenceGraph &graph,
                                         LoopSchedule schedule,
                                         size_t firstLate, bool leads) {
  SmallVector<unsigned> products = graph.getProducts();
  schedule.isLate =
      closeLateStage(graph, ArrayRef(products).drop_front(firstLate));
  if (schedule.isLate[products.front()] || !canDelay(graph, schedule.isLate))
    return std::nullopt;

  enum Part : uint8_t { Leading, FirstProducts, Late, Rest, LateOperands };
  SmallVector<Part> parts(graph.size());
  Part current = FirstProducts;
  bool hasStarted = false;
  for (unsigned index : schedule.order) {
    const DependenceGraph::Node &node = graph[index];
    bool isProduct = isa<MatmulOp>(node.op);
    if (hasStarted && !isProduct && !isPreparation(node))
      current = Rest;
    hasStarted |= isProduct;
    // A late operand is made last, in the registers of the one before.
    bool feedsLateProduct = isa<MapOp>(node.op) && node.isMovable &&
                            !node.isCarried && node.readers.size() == 1 &&
                            schedule.isLate[node.readers[0]] &&
                            isa<MatmulOp>(graph[node.readers[0]].op);
    parts[index] = schedule.isLate[index] ? (leads ? Leading : Late)
                   : feedsLateProduct     ? LateOperands
                                          : current;
  }
  regroup(schedule.order, LateOperands + 1,
          [&](unsigned node) { return parts[node]; });
  return schedule;
}

namespace {
/// Keeps the best of the schedules that it is offered.
class Ranking {
public:
  explicit Ranking(const DependenceGraph &graph)
      : graph(graph), best(graph),
        budget(getTileRegisters(getComputeWarpgroups(
            graph.getLoop()->getParentOfType<KernelOp>()))),
        registers(best.estimateRegisters(graph)),
        written(best.estimateInterval(graph)), interval(written) {}

  const LoopSchedule &getBest() const { return best; }
  void offer(const LoopSchedule &schedule);
  /// Marks the loop's ops, and tells `explain`.
  void record() const;

private:
  const DependenceGraph &graph;
  LoopSchedule best;
  int64_t budget;
  int64_t registers;
  /// The intervals of the author's order, and of the best.
  double written;
  double interval;
  /// The fewest registers of a faster schedule that has too many; zero for
  /// none.
  int64_t lacking = 0;
};
} // namespace

void Ranking::offer(const LoopSchedule &schedule) {
  // A smaller gain is within the model's error.
  constexpr double leastGain = 1.02;
  double time = schedule.estimateInterval(graph);
  if (time * leastGain > interval)
    return;
  if (auto kernel = graph.getLoop()->getParentOfType<KernelOp>();
      getTeam(kernel).getSubTiles() &&
      schedule.estimateTmemColumns(graph) > kernel.getTarget().tmemColumns)
    return;
  int64_t needed = schedule.estimateRegisters(graph);
  if (needed > std::max(budget, registers)) {
    lacking = lacking == 0 ? needed : std::min(lacking, needed);
    return;
  }
  best = schedule;
  interval = time;
  registers = needed;
}

void Ranking::record() const {
  scf::ForOp loop = graph.getLoop();
  if (lacking != 0)
    decide(loop, "schedule",
           llvm::formatv("a faster order of this loop needs {0} registers for "
                         "tiles, but a thread has {1}",
                         lacking, budget));
  if (interval == written)
    return;
  decide(
      loop, "schedule",
      llvm::formatv("reordered, for an estimated {0:f0} cycles a step instead "
                    "of {1:f0}, with {2} registers for tiles",
                    interval, written, registers));
  for (auto [position, node] : llvm::enumerate(best.order)) {
    Operation *op = graph[node].op;
    op->setAttr(TileDialect::placeAttrName,
                DenseI32ArrayAttr::get(
                    op->getContext(),
                    {best.isLate[node], static_cast<int32_t>(position)}));
    if (isa<MatmulOp>(op) && best.isLate[node])
      decide(op, "schedule",
             "this product is delayed by an iteration, to overlap the work in "
             "registers");
    else if (isa<MatmulOp>(op) && position < node && best.isLate.none())
      decide(op, "schedule",
             "this product starts as soon as its operands are there");
  }
}

static void schedule(scf::ForOp loop) {
  // Each product adds candidates, and each of those takes a pass over the body.
  constexpr size_t mostProducts = 16;
  DependenceGraph graph(loop);
  SmallVector<unsigned> products = graph.getProducts();
  if (products.size() < 2 || products.size() > mostProducts)
    return;
  Ranking ranking(graph);
  for (unsigned product : products) {
    LoopSchedule hoisted = ranking.getBest();
    hoist(graph, hoisted, product);
    ranking.offer(hoisted);
  }
  LoopSchedule undelayed = ranking.getBest();
  for (size_t firstLate = products.size() - 1; firstLate > 0; --firstLate)
    for (bool leads : {true, false})
      if (std::optional<LoopSchedule> delayed =
              delay(graph, undelayed, firstLate, leads);
          delayed &&
          (!leads || countSubTiles(loop->getParentOfType<KernelOp>()) > 1))
        ranking.offer(*delayed);
  ranking.record();
}

namespace {
struct ScheduleLoopsPass : impl::ScheduleLoopsBase<ScheduleLoopsPass> {
  void runOnOperation() override {
    // ptxas itself interleaves a warp's own products with its other work.
    if (Machine::of(getOperation()).products.isSynchronous)
      return;
    for (scf::ForOp loop : collect<scf::ForOp>(getOperation()))
      if (loop->hasAttr(TileDialect::pipelinedAttrName))
        schedule(loop);
  }
};
} // namespace

} // namespace tirx::tile
