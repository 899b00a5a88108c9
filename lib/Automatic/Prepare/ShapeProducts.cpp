//===- ShapeProducts.cpp - Products of any extents ------------------------===//
//
// The tensor cores take rows in blocks of 64, but columns in blocks of 8. So a
// chain of products with few rows is computed as its transpose, B x A, and
// turned back at its end. So is one whose B is computed in each step.
//
// An extent of 1 broadcasts, and one that several dimensions of a tensor make
// up is fixed, so padding can change neither. The product gets wider copies
// instead.
//
//   c[8, 128] += a[8, 64] b[128, 64]^T   becomes   c^T[128, 8] += b a^T
//
//===----------------------------------------------------------------------===//

#include "Analysis/Chains.h"
#include "Analysis/Dataflow.h"
#include "Hardware/Machine.h"
#include "Layout/Padding.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/Builder.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_SHAPEPRODUCTS
#include "tirx/Automatic/Passes.h.inc"

namespace {
class Shaper {
public:
  explicit Shaper(KernelOp kernel)
      : unit(Machine::of(kernel).products), fixed(findFixedExtents(kernel)) {}
  void shape(OpOperand &start, const Chain &chain);

private:
  bool shouldSwap(OpOperand &start, const Chain &chain) const;
  /// What an extent becomes if the tensor cores need a multiple of `step`.
  int64_t widen(int64_t extent, int64_t step) const {
    return extent == 1 || fixed.contains(extent)
               ? static_cast<int64_t>(llvm::alignTo(extent, step))
               : extent;
  }
  void widenOperands(MatmulOp product, TileType sum);

  const ProductUnit &unit;
  DenseMap<int64_t, Operation *> fixed;
};
} // namespace

static Value transpose(Builder &builder, Value tile) {
  return TransposeOp::create(builder, getTileType(tile).transpose(), tile);
}

/// The first rows and columns of `tile`, and zeros past its own.
static Value resize(Builder &builder, Value tile, int64_t rows,
                    int64_t columns) {
  TileType from = getTileType(tile);
  auto to = TileType::get(builder.getContext(), rows, columns,
                          from.getElementType(), {});
  if (from == to)
    return tile;
  auto spread = TileType::get(
      builder.getContext(), from.getRows() == 1 ? 1 : rows,
      from.getColumns() == 1 ? 1 : columns, from.getElementType(), {});
  if (spread != from)
    tile = RearrangeOp::create(builder, spread, tile,
                               builder.getMultiDimIdentityMap(2));
  return createMap(
      builder, builder.getLoc(), to, tile,
      [&](ValueRange elements, Value row, Value column) {
        Value isInside = builder.boolean(true);
        for (auto [index, had, has] :
             llvm::zip(std::array{row, column}, from.getShape(), to.getShape()))
          if (had < has)
            isInside = builder.both(
                isInside, builder.compare(Builder::Predicate::slt, index, had));
        return builder.select(isInside, elements[0],
                              builder.zero(from.getElementType()));
      });
}

bool Shaper::shouldSwap(OpOperand &start, const Chain &chain) const {
  auto countWork = [&](TileType sum) {
    return llvm::alignTo(sum.getRows(), unit.rowStep) *
           llvm::alignTo(sum.getColumns(), unit.columnStep);
  };
  TileType sum = getTileType(start.get());
  auto isPinned = [](Value tile) {
    return llvm::any_of(tile.getUsers(), llvm::IsaPred<PinOp>);
  };
  // Only A can come from registers.
  bool sparesCopy = llvm::all_of(chain.products, [&](MatmulOp product) {
    return getPipelinedLoop(product) && !product.getTransB() &&
           unit.getFormat(product.getB().getType()).takesRegisters &&
           product.getA().getDefiningOp<LoadOp>() &&
           product.getB().getDefiningOp<MapOp>() &&
           product->getBlock() == product.getB().getParentBlock();
  });
  // In a loop, the transpose of the result would cost more than the padding.
  return (sparesCopy ? 1 : 2) * countWork(sum.transpose()) <= countWork(sum) &&
         !getPipelinedLoop(start.getOwner()) && !isPinned(start.get()) &&
         llvm::none_of(chain.values, isPinned) &&
         llvm::none_of(chain.products, [&](MatmulOp product) {
           return isPinned(product.getA()) || isPinned(product.getB());
         });
}

static void swapOperands(MatmulOp product) {
  Value a = product.getA();
  product.getAMutable().set(product.getB());
  product.getBMutable().set(a);
  MatmulOp::Properties &flags = product.getProperties();
  std::swap(flags.trans_a, flags.trans_b);
  std::swap(flags.unsigned_a, flags.unsigned_b);
  decide(product, "layouts",
         "the operands are swapped, as the tensor cores take fewer columns "
         "than rows, and only the first operand from registers");
}

void Shaper::widenOperands(MatmulOp product, TileType sum) {
  Builder builder(product);
  int64_t depth =
      widen(product.getDepth(),
            unit.depthBytes * 8 / product.getA().getType().getElementBits());
  for (auto [operand, transposed, extent] :
       {std::tuple(&product.getAMutable(), product.getTransA(), sum.getRows()),
        std::tuple(&product.getBMutable(), product.getTransB(),
                   sum.getColumns())})
    operand->set(resize(builder, operand->get(), transposed ? depth : extent,
                        transposed ? extent : depth));
}

/// The only user of `tile`, if that makes each element smaller wherever it is.
/// There is then less to turn back.
static MapOp findNarrowing(Value tile) {
  auto map = tile.hasOneUse() ? dyn_cast<MapOp>(*tile.user_begin()) : nullptr;
  bool narrows =
      map && map.getInputs().size() == 1 && isMemoryEffectFree(map) &&
      map.getType().getElementBits() < getTileType(tile).getElementBits() &&
      llvm::all_of(
          map.getBody()->getArguments().take_back(2),
          [](Value index) { return index.use_empty(); });
  return narrows ? map : nullptr;
}

void Shaper::shape(OpOperand &start, const Chain &chain) {
  bool swaps = shouldSwap(start, chain);
  TileType written = getTileType(start.get());
  TileType turned = swaps ? written.transpose() : written;
  auto sum =
      TileType::get(written.getContext(), widen(turned.getRows(), unit.rowStep),
                    widen(turned.getColumns(), unit.columnStep),
                    written.getElementType(), {});
  for (MatmulOp product : chain.products) {
    if (swaps)
      swapOperands(product);
    widenOperands(product, sum);
  }
  if (!swaps && sum == written)
    return;

  Builder builder(start.getOwner());
  if (getZeroFill(start.get()))
    start.set(createMap(builder, builder.getLoc(), sum, {},
                        [&](ValueRange, Value, Value) {
                          return builder.zero(sum.getElementType());
                        }));
  else
    start.set(resize(builder,
                     swaps ? transpose(builder, start.get()) : start.get(),
                     sum.getRows(), sum.getColumns()));
  for (Value value : chain.values)
    value.setType(sum);
  Value last = chain.values.back();
  if (MapOp map = findNarrowing(last);
      map && map.getType().getShape() == written.getShape()) {
    last = map;
    last.setType(sum.withElement(map.getType().getElementType()));
  }
  auto uses = llvm::to_vector(llvm::make_pointer_range(last.getUses()));
  builder.setInsertionPointAfterValue(last);
  Value result = resize(builder, last, turned.getRows(), turned.getColumns());
  if (swaps)
    result = transpose(builder, result);
  for (OpOperand *use : uses)
    use->set(result);
}

namespace {
struct ShapeProductsPass : impl::ShapeProductsBase<ShapeProductsPass> {
  void runOnOperation() override {
    if (!contains<MatmulOp>(getOperation()))
      return;
    Shaper shaper(getOperation());
    DenseSet<Operation *> shaped;
    for (Operation *op : collect<Operation *>(getOperation()))
      for (OpOperand &use : op->getOpOperands()) {
        std::optional<Chain> chain =
            shaped.contains(op) ? std::nullopt : Chain::find(use);
        if (!chain || shaped.contains(chain->products.front()))
          continue;
        shaped.insert_range(chain->products);
        shaper.shape(use, *chain);
      }
  }
};
} // namespace

} // namespace tirx::tile
