//===- ChooseFormats.cpp - Block scales on the tensor cores ---------------===//
//
// The front end scales each operand in bfloat16, which suits any target, and
// says in a `tile.decoded` what it started from. Where the tensor cores have
// that format, the product takes the codes and the scales instead:
//
//   matmul(c, decoded(a * sa from a times sa), decoded(b * sb from b times sb))
//   matmul(c, a, b) scaled_by sa, sb
//
// Otherwise `tile.decoded` is dropped, and the bfloat16 operands stay.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "Hardware/BlockScales.h"
#include "Hardware/Machine.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/Builder.h"
#include "tirx/Dialect/Simplify.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_CHOOSEFORMATS
#include "tirx/Automatic/Passes.h.inc"

namespace {

/// An operand as the tensor cores would take it.
struct Scaled {
  /// Absent unless `operand` is some codes times their scales.
  static std::optional<Scaled> of(Value operand);

  int64_t getBlock() const {
    return getTileType(codes).getColumns() / getTileType(scales).getColumns();
  }

  Value codes;
  Value scales;
  bool isPacked;
};

} // namespace

std::optional<Scaled> Scaled::of(Value operand) {
  auto decoded = operand.getDefiningOp<DecodedOp>();
  if (!decoded || !decoded.getScale())
    return std::nullopt;
  auto nibbles = decoded.getCodes().getDefiningOp<DecodedOp>();
  return Scaled{nibbles ? nibbles.getCodes() : decoded.getCodes(),
                decoded.getScale(), nibbles != nullptr};
}

static bool haveFormat(const Scaled &a, const Scaled &b) {
  Type scale = getTileType(a.scales).getElementType();
  return a.isPacked == b.isPacked && a.getBlock() == b.getBlock() &&
         scale == getTileType(b.scales).getElementType() &&
         llvm::all_of(std::array{a, b}, [&](const Scaled &each) {
           TileType codes = getTileType(each.codes);
           TileType scales = getTileType(each.scales);
           return codes.getElementType().isInteger() == each.isPacked &&
                  codes.getRows() == scales.getRows() &&
                  codes.getColumns() % scales.getColumns() == 0 &&
                  isScaledFormat(codes.getElementType(), scale,
                                 each.getBlock());
         });
}

/// Equal extents are padded alike, and those of scales and codes must stay.
static bool mayBePadded(int64_t extent, ArrayRef<MatmulOp> products,
                        const ProductUnit &unit) {
  return llvm::any_of(products, [&](MatmulOp product) {
    return (product.getType().getRows() == extent &&
            extent % unit.rowStep != 0) ||
           (product.getType().getColumns() == extent &&
            extent % unit.columnStep != 0) ||
           (product.getDepth() == extent && extent % unit.depthBytes != 0);
  });
}

static bool leavesRoomInTmem(ArrayRef<MatmulOp> products,
                             const ProductUnit &unit, int64_t capacity) {
  // A loop's first and last pass may be peeled.
  int64_t copies = products.size() == 1 ? 1 : 3;
  int64_t columns = 0;
  for (MatmulOp product : products) {
    TileType sum = product.getType();
    if (!product.getC().getDefiningOp<MatmulOp>())
      columns += llvm::divideCeilSigned(sum.getRows(), unit.maxRows) *
                 sum.getColumns();
    for (Value operand : {product.getA(), product.getB()})
      if (std::optional<Scaled> scaled = Scaled::of(operand))
        columns += copies * countScaleColumns(getTileType(scaled->scales));
    for (Value scales : product.getBlockScales())
      columns += copies * countScaleColumns(getTileType(scales));
  }
  return columns <= capacity;
}

/// Whether the program has asked for another home than the tensor cores need.
static bool isPinnedAway(const Scaled &operand) {
  auto load = operand.scales.getDefiningOp<LoadOp>();
  return (load && load.getDispatch()) ||
         llvm::any_of(operand.scales.getUsers(), llvm::IsaPred<PinOp>) ||
         llvm::any_of(operand.codes.getUsers(), [](Operation *user) {
           auto pin = dyn_cast<PinOp>(user);
           return pin && pin.getSpace() != "shared";
         });
}

/// Empty if the tensor cores can take `a` and `b` as they are.
static StringRef findObstacle(MatmulOp product, const Scaled &a,
                              const Scaled &b, ArrayRef<MatmulOp> products) {
  auto kernel = product->getParentOfType<KernelOp>();
  const ProductUnit &unit = Machine::of(kernel).products;
  TileType sum = product.getType();
  int64_t blocks = getTileType(a.scales).getColumns();
  if (product.getTransA() || product.getTransB())
    return "an operand is transposed";
  if (isPinnedAway(a) || isPinnedAway(b))
    return "an operand or its scales are pinned";
  if (!haveFormat(a, b))
    return "they take 8-bit floats with a `float8_e8m0fnu` for every 32 of a "
           "row, or bytes viewed as `float4_e2m1fn` with one for every 16 or "
           "32, or with a `float8_e4m3fn` for every 16";
  if (sum.getRows() % unit.scaledRows != 0 ||
      sum.getColumns() % unit.scaledRows != 0 ||
      sum.getColumns() > unit.maxColumns || blocks % scalesPerCell != 0)
    return "M must be a multiple of 128, N 128 or 256, and K a multiple of 4 "
           "blocks";
  if (mayBePadded(blocks, products, unit) ||
      mayBePadded(getTileType(a.codes).getColumns(), products, unit))
    return "another product needs one of the same extents padded";
  if (unit.accumulator == Space::Tmem &&
      !leavesRoomInTmem(products, unit, kernel.getTarget().tmemColumns))
    return "TMEM has no room for the scales";
  return "";
}

static void chooseFormat(MatmulOp product, ArrayRef<MatmulOp> products) {
  std::optional<Scaled> a = Scaled::of(product.getA());
  std::optional<Scaled> b = Scaled::of(product.getB());
  if (!a || !b)
    return;
  if (StringRef obstacle = Machine::around(product).products.scaledRows == 0
                               ? "this target has no products with block scales"
                               : findObstacle(product, *a, *b, products);
      !obstacle.empty())
    return decline(
        product, "precision",
        "the operands are scaled in bfloat16, not by the tensor cores: " +
            obstacle);
  product.getAMutable().set(a->codes);
  product.getBMutable().set(b->codes);
  product.getBlockScalesMutable().assign({a->scales, b->scales});
  decide(product, "precision", "the tensor cores apply the block scales");
}

/// float16 holds every 8-bit float.
static void widenOperands(MatmulOp product) {
  if (Machine::around(product).products.findFormat(
          product.getA().getType().getElementType(),
          product.getB().getType().getElementType()))
    return;
  Builder builder(product);
  for (OpOperand *operand : {&product.getAMutable(), &product.getBMutable()})
    operand->set(
        createMap(builder, product.getLoc(),
                  getTileType(operand->get()).withElement(builder.getF16Type()),
                  operand->get(), [&](ValueRange elements, Value, Value) {
                    return arith::ExtFOp::create(builder, builder.getF16Type(),
                                                 elements[0]);
                  }));
  decline(product, "precision",
          "the operands are converted to float16: " +
              builder.getKernel().getArch() + " cannot multiply 8-bit floats");
}

namespace {

struct ChooseFormatsPass : impl::ChooseFormatsBase<ChooseFormatsPass> {
  void runOnOperation() override {
    SmallVector<MatmulOp> products = collect<MatmulOp>(getOperation());
    llvm::for_each(products, widenOperands);
    SmallVector<DecodedOp> hints = collect<DecodedOp>(getOperation());
    if (hints.empty())
      return;
    for (MatmulOp product : products)
      chooseFormat(product, products);
    for (DecodedOp hint : hints) {
      hint.replaceAllUsesWith(hint.getValue());
      hint.erase();
    }
    simplify(getOperation());
  }
};

} // namespace

} // namespace tirx::tile
