//===- FormAccumulators.cpp - Chains of products, updated in place --------===//
//
// Each chain of products becomes one accumulator.
//
// An accumulator in TMEM starts from zero. Any other initial value is added
// when it is read or, if maps update the sum on the way, written by an update.
//
// Where the tensor cores keep too few bits of a running sum, a product is
// *promoted*: they sum a part of K at a time, which is added in float32.
//
//   acc = zeros                        sum = tile.sum
//   for k:  acc = acc + a b  becomes   for k:  tile.mma sum, a, b
//   store(acc)                         store(tile.read sum)
//
//===----------------------------------------------------------------------===//

#include "Analysis/Chains.h"
#include "Analysis/Dataflow.h"
#include "Hardware/Machine.h"
#include "IR/TileBuilder.h"
#include "Prepare/ScaledProducts.h"
#include "Prepare/Selects.h"
#include "Prepare/Updates.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/Builder.h"
#include "tirx/Dialect/Simplify.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_FORMACCUMULATORS
#include "tirx/Automatic/Passes.h.inc"

/// Drops the pins that the accumulator's own place satisfies.
static LogicalResult checkPins(Value value, bool isRead, MatmulOp product,
                               bool inTmem) {
  StringRef space = inTmem ? "tmem" : "registers";
  for (Operation *user : llvm::make_early_inc_range(value.getUsers())) {
    auto pin = dyn_cast<PinOp>(user);
    if (pin && pin.getSpace() == space)
      pin.removeSpaceAttr();
    if (!pin || isRead)
      continue;
    if (pin.getSpace() || pin.getSwizzle() ||
        pin.getDistribution().value_or("mma") != "mma") {
      InFlightDiagnostic error = emitError(pin.getLoc());
      error << "this pin conflicts with the tile's use as an accumulator";
      error.attachNote(product.getLoc())
          << "this product keeps it in `" << space
          << "`, in the layout of the tensor cores";
      return error;
    }
    pin.erase();
  }
  return success();
}

/// The depth of the parts in which `product` is promoted; null if it need not
/// be. `startsSum` says that it runs once, on a sum of zeros.
static IntegerAttr choosePromotion(MatmulOp product, bool startsSum) {
  int64_t depth = Machine::around(product)
                      .products.getFormat(product.getA().getType())
                      .accurateDepth;
  if (depth == 0 || product.getFast() || !product.getBlockScales().empty() ||
      (startsSum && product.getDepth() <= depth))
    return nullptr;
  decide(product, "precision",
         llvm::formatv("each {0} of K is summed apart, and added in float32; "
                       "`precision=\"fast\"` leaves all to the tensor cores",
                       std::min(depth, product.getDepth())));
  return Builder(product).getI64IntegerAttr(depth);
}

static LogicalResult form(Value initial, Operation *start, Chain &chain,
                          bool inTmem, ProductScales &scales) {
  Value last = chain.values.back();
  bool fromZero = getZeroFill(initial) != nullptr;
  if (failed(
          checkPins(initial, /*isRead=*/!fromZero, chain.products[0], inTmem)))
    return failure();
  for (Value value : chain.values)
    if (failed(checkPins(value, value == last, chain.products[0], inTmem)))
      return failure();

  TileBuilder builder(start);
  builder.setLoc(chain.products[0].getLoc());
  Value sum = SumOp::create(builder, fromZero || inTmem ? nullptr : initial);
  if (Attribute name = chain.products[0]->getAttr("name"))
    sum.getDefiningOp()->setAttr("name", name);
  bool addsInitial = inTmem && !fromZero && chain.updates.empty();
  if (!fromZero && !chain.updates.empty())
    overwriteSum(builder, sum, initial);
  // Reading as late as possible leaves the most to overlap with the products.
  if (Operation *reader = getUses(last).first)
    builder.setInsertionPoint(reader);
  else
    builder.setInsertionPointAfterValue(last);
  Value result = ReadOp::create(builder, last.getType(), sum);
  if (addsInitial)
    result = createMap(builder, builder.getLoc(), getTileType(last),
                       {initial, result},
                       [&](ValueRange elements, Value, Value) -> Value {
                         return builder.addElements(elements[0], elements[1]);
                       });
  last.replaceAllUsesWith(result);
  for (OpOperand *update : chain.updates)
    replaceByUpdate(*update, sum);
  for (MatmulOp product : chain.products) {
    Builder at(product);
    Value scale = scales.lookup(product);
    scales.erase(product);
    IntegerAttr promoted =
        choosePromotion(product, fromZero && product == start);
    if (scale && !promoted)
      promoted = at.getI64IntegerAttr(product.getDepth());
    MmaOp::create(at, sum, product.getA(), product.getB(), scale,
                  product.getBlockScales(), product.getTransA(),
                  product.getTransB(), promoted,
                  /*takes_turn=*/false, /*passes_turn=*/false,
                  product.getUnsignedA(), product.getUnsignedB());
    product.replaceAllUsesWith(product.getC());
    product.erase();
  }
  return success();
}

/// Finds the first chain, so the outermost, that has a product.
static WalkResult formFirst(KernelOp kernel, ProductScales &scales,
                            LogicalResult &status) {
  bool inTmem = Machine::of(kernel).products.accumulator == Space::Tmem;
  return kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      std::optional<Chain> chain = Chain::find(use);
      if (!chain)
        continue;
      status = form(use.get(), op, *chain, inTmem, scales);
      return WalkResult::interrupt();
    }
    return WalkResult::advance();
  });
}

namespace {
struct FormAccumulatorsPass : impl::FormAccumulatorsBase<FormAccumulatorsPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (!contains<MatmulOp>(kernel))
      return;
    LogicalResult status = success();
    ProductScales scales = foldScales(kernel);
    while (succeeded(status) &&
           formFirst(kernel, scales, status).wasInterrupted())
      continue;
    if (failed(status))
      return signalPassFailure();
    simplify(kernel);
    mapSelects(kernel);
  }
};
} // namespace

} // namespace tirx::tile
