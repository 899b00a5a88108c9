//===- LoopSchedule.cpp - An order of a loop's ops, and its cost ----------===//
//
// The model is that of one in-order agent beside the tensor cores: it starts a
// product and goes on, and stops where it reads a result that is not ready.
// With sub-tiles there is an agent for each, and the tensor cores take each run
// of products for one after the other.
//
//===----------------------------------------------------------------------===//

#include "Schedule/LoopSchedule.h"

#include "Hardware/Work.h"
#include "Layout/Homes.h"

using namespace mlir;

namespace tirx::tile {

LoopSchedule::LoopSchedule(const DependenceGraph &graph)
    : order(llvm::to_vector(llvm::seq(graph.size()))), isLate(graph.size()) {}

/// The passes through the body from the source of `edge` to `reader`.
static unsigned countPasses(const LoopSchedule &schedule, unsigned reader,
                            const DependenceGraph::Edge &edge) {
  return edge.distance + schedule.isLate[reader] - schedule.isLate[edge.source];
}

/// Whether `reader` adds to the source's sum, which takes no wait.
static bool continuesSum(const DependenceGraph &graph, unsigned reader,
                         const DependenceGraph::Edge &edge) {
  auto product = dyn_cast<MatmulOp>(graph[reader].op);
  return product && product.getC() == edge.value &&
         isa<MatmulOp>(graph[edge.source].op);
}

static KernelOp getKernel(const DependenceGraph &graph) {
  return graph.getLoop()->getParentOfType<KernelOp>();
}

/// Cuts `order` wherever the warps' own work starts or ends.
static SmallVector<ArrayRef<unsigned>> cutIntoRuns(ArrayRef<unsigned> order,
                                                   ArrayRef<Work> work) {
  SmallVector<ArrayRef<unsigned>> runs;
  auto isIdle = [&](unsigned node) { return work[node].inRegisters() == 0; };
  for (; !order.empty(); order = order.drop_front(runs.back().size()))
    runs.push_back(order.take_while(
        [&](unsigned node) { return isIdle(node) == isIdle(order.front()); }));
  return runs;
}

double LoopSchedule::estimateInterval(const DependenceGraph &graph) const {
  // The first passes fill the pipeline.
  constexpr unsigned passes = 4;
  auto latency =
      static_cast<double>(Machine::of(getKernel(graph)).products.latency);
  int64_t subTiles = countSubTiles(getKernel(graph));
  SmallVector<Work> work;
  Work total;
  for (unsigned node : llvm::seq(graph.size())) {
    Work whole = Work::of(graph[node].op);
    total += whole;
    work.push_back(whole * (1.0 / static_cast<double>(subTiles)));
  }
  struct Agent {
    double now = 0;
    /// For each pass, when each node's result is there.
    SmallVector<SmallVector<double>> ready;
  };
  SmallVector<Agent> agents(
      subTiles, {0, SmallVector<SmallVector<double>>(
                        passes, SmallVector<double>(graph.size()))});
  double tensorCores = 0;
  auto start = [&](Agent &agent, unsigned pass, unsigned node) {
    for (const DependenceGraph::Edge &edge : graph[node].inputs)
      if (unsigned back = countPasses(*this, node, edge);
          back <= pass && !continuesSum(graph, node, edge))
        agent.now = std::max(agent.now, agent.ready[pass - back][edge.source]);
    if (work[node].tensor != 0)
      tensorCores = std::max(tensorCores, agent.now) + work[node].tensor;
    if (isa<MatmulOp>(graph[node].op))
      return tensorCores + latency;
    // A branch or a loop waits for the products inside it.
    if (work[node].tensor != 0)
      agent.now = tensorCores + latency;
    return agent.now += work[node].inRegisters();
  };
  double lastEnd = 0;
  double interval = 0;
  for (unsigned pass = 0; pass < passes; ++pass) {
    for (ArrayRef<unsigned> run : cutIntoRuns(order, work))
      for (Agent &agent : agents)
        for (unsigned node : run)
          agent.ready[pass][node] = start(agent, pass, node);
    double end = std::max(agents.back().now, tensorCores);
    interval = end - std::exchange(lastEnd, end);
  }
  // The agents share the SM's lanes.
  return std::max(interval, total.inRegisters());
}

/// Whether the node's result is a sum that the tensor cores hold.
static bool isSum(const DependenceGraph::Node &node) {
  auto map = dyn_cast<MapOp>(node.op);
  return map ? map.getInPlace() : isa<MatmulOp>(node.op);
}

namespace {
/// When a node's tile is made and read, in positions from the start of its
/// pass.
struct Lifetime {
  unsigned start;
  /// The first read that does not go on with a sum.
  unsigned firstRead = UINT_MAX;
  unsigned end = start;
};
} // namespace

static SmallVector<Lifetime> findLifetimes(const LoopSchedule &schedule,
                                           const DependenceGraph &graph) {
  SmallVector<Lifetime> lifetimes(graph.size(), Lifetime{0});
  for (auto [position, node] : llvm::enumerate(schedule.order))
    lifetimes[node] = {static_cast<unsigned>(position)};
  for (unsigned node : llvm::seq(graph.size()))
    for (const DependenceGraph::Edge &edge : graph[node].inputs) {
      Lifetime &source = lifetimes[edge.source];
      unsigned read = countPasses(schedule, node, edge) * graph.size() +
                      lifetimes[node].start;
      source.end = std::max(source.end, read);
      if (!isSum(graph[node]))
        source.firstRead = std::min(source.firstRead, read);
    }
  return lifetimes;
}

/// Operands that are loaded stay in shared memory, and fills are recomputed.
static bool isInRegisters(Value tile) {
  Operation *op = tile.getDefiningOp();
  if (isa_and_present<LoadOp, GatherOp>(op))
    return llvm::any_of(tile.getUses(), [](OpOperand &use) {
      return !isa<MatmulOp>(use.getOwner()) || use.getOperandNumber() == 0;
    });
  return !isa_and_present<MapOp>(op) || op->getNumOperands() != 0;
}

int64_t LoopSchedule::estimateRegisters(const DependenceGraph &graph) const {
  int64_t warpgroups = getComputeWarpgroups(getKernel(graph));
  bool sumsInTmem =
      Machine::of(getKernel(graph)).products.accumulator == Space::Tmem;
  unsigned size = graph.size();
  SmallVector<Lifetime> lifetimes = findLifetimes(*this, graph);
  SmallVector<int64_t> live(size);
  for (auto [node, lifetime] : llvm::enumerate(lifetimes))
    for (Value tile : graph[node].op->getResults())
      if (isTile(tile) && isInRegisters(tile))
        for (unsigned position = sumsInTmem && isSum(graph[node])
                                     ? lifetime.firstRead - 1
                                     : lifetime.start;
             position < lifetime.end; ++position)
          live[position % size] +=
              countRegisters(getTileType(tile), warpgroups);

  // The tensor cores hold an operand in registers until they are awaited.
  for (unsigned node : graph.getProducts())
    if (Value a = cast<MatmulOp>(graph[node].op).getA();
        isInRegisters(a) && !sumsInTmem)
      for (unsigned position = lifetimes[node].start; position + 1 < size;
           ++position) {
        // Both the next operand and the result's first reader wait for it.
        if (order[position] != node &&
            (llvm::is_contained(graph[order[position]].readers, node) ||
             llvm::is_contained(graph[node].readers, order[position])))
          break;
        live[position] += countRegisters(getTileType(a), warpgroups);
      }
  return size == 0 ? 0 : *llvm::max_element(live);
}

int64_t LoopSchedule::estimateTmemColumns(const DependenceGraph &graph) const {
  int64_t warpgroups = getComputeWarpgroups(getKernel(graph));
  SmallVector<int64_t> live(graph.size());
  for (auto [node, lifetime] : llvm::enumerate(findLifetimes(*this, graph))) {
    Operation *op = graph[node].op;
    if (!isSum(graph[node]))
      continue;
    for (unsigned position = lifetime.start;
         position < std::min(lifetime.firstRead, lifetime.end); ++position)
      live[position % graph.size()] +=
          countTmemColumns(getTileType(op->getResult(0)), warpgroups);
    if (auto product = dyn_cast<MatmulOp>(op);
        product && isInRegisters(product.getA()))
      live[lifetime.start] +=
          countTmemColumns(product.getA().getType(), warpgroups);
  }
  return *llvm::max_element(live);
}

} // namespace tirx::tile
