//===- ChooseTeam.cpp - How many warps compute ----------------------------===//
//
// Warpgroups share a product best by rows, as each then keeps whole rows for
// reductions and for the next product's operand. If the rows do not divide, one
// warpgroup does all, unless the sums overflow its registers: then two share
// those products by columns. Without products, the team is as large as gives a
// thread about 32 elements: a single warp, if that spares a small reduction its
// barriers.
//
// Where a loop works on its products in registers, and they have a whole block
// of TMEM's lanes for each warpgroup, those blocks are *sub-tiles*: the tensor
// cores serve one while the other's warpgroup works.
//
//   a product of 128 x 256      two warpgroups, with 64 rows each
//   a product of 64 x 64        one warpgroup
//   a sum over a row of 128     one warp
//
//===----------------------------------------------------------------------===//

#include "Analysis/Coordinates.h"
#include "Analysis/Dataflow.h"
#include "Hardware/Machine.h"
#include "Layout/SpreadRows.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_CHOOSETEAM
#include "tirx/Automatic/Passes.h.inc"

static int64_t chooseForProducts(ArrayRef<MatmulOp> products,
                                 const ProductUnit &unit) {
  // A thread needs the rest of its registers for other tiles, and to address.
  constexpr int64_t mostSumsPerThread = 160;
  SmallVector<int64_t> blocks;
  int64_t sums = 0;
  bool halves = true;
  for (MatmulOp product : products) {
    TileType type = product.getType();
    blocks.push_back(llvm::divideCeilSigned(type.getRows(), unit.rowStep));
    int64_t steps = llvm::divideCeilSigned(type.getColumns(), unit.columnStep);
    halves &= blocks.back() % 2 == 0 || steps % 2 == 0;
    if (!product.getC().getDefiningOp<MatmulOp>())
      sums += blocks.back() * unit.rowStep * type.getColumns();
  }
  if (llvm::all_of(blocks, [](int64_t count) { return count % 2 == 0; }))
    return 2;
  if (llvm::all_of(blocks, [](int64_t count) { return count == 3; }))
    return 3;
  return halves && sums > mostSumsPerThread * warpgroupSize ? 2 : 1;
}

static bool suitsSubTiles(ArrayRef<MatmulOp> products,
                          const ProductUnit &unit) {
  auto hasTwoBlocks = [&](MatmulOp product) {
    return llvm::divideCeilSigned(product.getType().getRows(), unit.rowStep) *
               unit.rowStep ==
           2 * unit.maxRows;
  };
  auto isWorkedOn = [](MatmulOp product) {
    scf::ForOp loop = getPipelinedLoop(product);
    return loop && llvm::any_of(product->getUsers(), [&](Operation *user) {
             return worksOnElements(user) && loop->isAncestor(user);
           });
  };
  return !unit.blocksCompute() && products.size() > 1 &&
         llvm::all_of(products, hasTwoBlocks) &&
         llvm::all_of(
             products,
             [](MatmulOp each) { return each.getBlockScales().empty(); }) &&
         llvm::any_of(products, isWorkedOn);
}

/// Whether loads or tasks may get a warp, or a tile a product's layout.
static bool mayNeedWarpgroups(KernelOp kernel) {
  return kernel
      .walk([](Operation *op) {
        auto access = dyn_cast<RegionAccessOpInterface>(op);
        auto loop = dyn_cast<LoopOp>(op);
        return isa<PinOp>(op) || (loop && loop.getSteal()) ||
                       (access && access.getDispatch()) ||
                       op->hasAttr(TileDialect::pipelinedAttrName)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

static constexpr int64_t warpsForSpreadRows = 8;

/// The CTAs that share the rows of a kernel without products.
static int64_t chooseCtas(KernelOp kernel) {
  constexpr int64_t elementsPerCta = 16384;
  constexpr int64_t mostCtas = 8;
  int64_t elements = llvm::product_of(findLargestTile(kernel).getShape());
  if (elements <= elementsPerCta || !Machine::of(kernel).hasClusters ||
      !canSpreadRows(kernel))
    return 1;
  int64_t tiles =
      countTiles(*kernel.getOps<LoopOp>().begin(), /*dynamic=*/INT32_MAX);
  int64_t fewest = std::min(
      mostCtas, std::max(llvm::divideCeilSigned(elements, elementsPerCta),
                         Machine::of(kernel).sms / tiles));
  // Every CTA pays for the masks that padding takes in the last one.
  constexpr int64_t elementsPerVector = 8;
  constexpr int64_t unit = warpsForSpreadRows * warpSize * elementsPerVector;
  return *llvm::min_element(
      llvm::to_vector(llvm::seq_inclusive(fewest, mostCtas)),
      [&](int64_t lhs, int64_t rhs) {
        return llvm::alignTo(elements, lhs * unit) <
               llvm::alignTo(elements, rhs * unit);
      });
}

static int64_t chooseWarpsForElements(KernelOp kernel, int64_t ctas) {
  constexpr int64_t elementsPerThread = 32;
  constexpr int64_t mostWarps = 16;
  int64_t largest = llvm::product_of(findLargestTile(kernel).getShape()) / ctas;
  if (ctas > 1)
    return warpsForSpreadRows;
  if (largest <= elementsPerThread * warpSize &&
      contains<ReduceOp, ScanOp, SortOp>(kernel) && !mayNeedWarpgroups(kernel))
    return 1;
  return std::clamp<int64_t>(
      llvm::bit_floor<uint64_t>(largest / elementsPerThread / warpSize), 4,
      mostWarps);
}

namespace {
struct ChooseTeamPass : impl::ChooseTeamBase<ChooseTeamPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (!isAutomatic(kernel))
      return;
    SmallVector<MatmulOp> products = collect<MatmulOp>(kernel);
    const ProductUnit &unit = Machine::of(kernel).products;
    auto builder = OpBuilder::atBlockBegin(kernel.getBody());
    int64_t ctas = products.empty() ? chooseCtas(kernel) : 1;
    TeamOp::create(builder, kernel.getLoc(),
                   products.empty() ? chooseWarpsForElements(kernel, ctas)
                                    : 4 * chooseForProducts(products, unit),
                   /*shares_sm=*/false, /*tile_registers=*/nullptr,
                   suitsSubTiles(products, unit), ctas);
    if (getTeam(kernel).getSubTiles())
      decide(products.front(), "roles",
             "each warpgroup has a sub-tile of the rows, and the products' "
             "warp serves the two in turn");
  }
};
} // namespace

} // namespace tirx::tile
