//===- CheckTileProgram.cpp - What has no sequential meaning --------------===//
//
// A tile program means what one agent does from top to bottom, and the tiles of
// a `T.tiles` loop run in any order. One walk reports each op that breaks this:
// thread ids, barriers and explicit storage, a store inside a function of
// elements, or a value that passes from one tile to the next:
//
//   total = 0
//   for m in T.tiles(8):  total = total + ...
//
// It also checks the element types of products, and names each after the
// variable that holds it, for later messages.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "Hardware/Machine.h"

#include "tirx/Automatic/Passes.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_CHECKTILEPROGRAM
#include "tirx/Automatic/Passes.h.inc"

/// One thread runs an instruction for the CTA, so it cannot meet others.
static bool meetsOtherThreads(InlinePtxOp ptx) {
  return llvm::any_of(
      std::array{"barrier", ".aligned", ".sync"},
      [&](StringRef word) { return ptx.getText().contains(word); });
}

/// Whether `op` speaks of threads, or of storage that they own.
static bool isExplicit(Operation *op) {
  if (auto id = dyn_cast<IdOp>(op))
    return !op->use_empty() &&
           (id.getKind() < IdKind::CtaX || id.getKind() > IdKind::CtaZ);
  if (auto ptx = dyn_cast<InlinePtxOp>(op))
    return (!ptx.getPure() && op->getNumResults() != 0) ||
           meetsOtherThreads(ptx);
  if (isa<LLVM::LLVMDialect>(op->getDialect()))
    return !isMemoryEffectFree(op);
  return isa<TirxDialect>(op->getDialect()) &&
         !isa<KernelOp, BufferParamOp, ScalarParamOp, SymbolOp, SmCountOp,
              GridOp, RequireOp, YieldOp, ViewOp, SliceOp, AddressOfOp,
              tirx::LoadOp, tirx::StoreOp, VarOp, GetOp, SetOp, FloorModOp,
              RoundedOp>(op);
}

static LogicalResult checkProduct(MatmulOp product) {
  const ProductUnit &unit = Machine::around(product).products;
  Type a = product.getA().getType().getElementType();
  Type b = product.getB().getType().getElementType();
  TileType sum = product.getType();
  if (!(unit.findFormat(a, b) || areByteFloats(a, b)) ||
      !(a.isInteger() ? sum.getElementType().isInteger(32)
                      : sum.getElementType().isF32()))
    return emitError(product.getLoc())
           << "the tensor cores cannot multiply " << describeType(a) << " by "
           << describeType(b) << " into " << describeType(sum.getElementType())
           << "; give both operands one floating-point dtype and sum in "
              "float32, or 8-bit integers and sum in int32";
  return success();
}

static LogicalResult checkLevel(Operation *op) {
  if (isa<ExitOp>(op))
    return emitError(op->getLoc()) << "a kernel with tiles cannot return "
                                      "early; put the rest under `if`";
  if (isExplicit(op))
    return emitError(op->getLoc())
           << "this belongs to the explicit level, but the kernel uses tiles, "
              "for which the compiler chooses threads, storage and barriers";
  if (isa<TileDialect>(op->getDialect()) && worksOnElements(op->getParentOp()))
    return emitError(op->getLoc())
           << "a function of elements cannot work on whole tiles";
  if (worksOnElements(op) &&
      (contains<SetOp>(op) ||
       llvm::any_of(collect<Operation *>(op), writesTensors)))
    return emitError(op->getLoc()) << "a function of elements cannot store";
  if (isa<BufferParamOp>(op) && !isa<KernelOp>(op->getParentOp()))
    return emitError(op->getLoc())
           << "`T.scratch` is one tensor for the whole launch, so it belongs "
              "outside all branches and loops";
  auto product = dyn_cast<MatmulOp>(op);
  return product ? checkProduct(product) : success();
}

static LogicalResult checkLoop(KernelOp kernel, LoopOp loop) {
  if (loop->getParentOp() != kernel)
    return emitError(loop.getLoc())
           << "a `T.tiles` loop must be outside all branches and loops";
  WalkResult walked = kernel.walk([&](Operation *op) -> WalkResult {
    if (isa<GridOp>(op))
      return LogicalResult(emitError(loop.getLoc())
                           << "`T.tiles` chooses the grid, so the kernel "
                              "cannot declare `T.cta_id`");
    if ((writesTensors(op) || isa<PrintOp>(op)) &&
        !op->getParentOfType<LoopOp>())
      return LogicalResult(emitError(op->getLoc())
                           << "this " << (isa<PrintOp>(op) ? "print" : "store")
                           << " is outside the `T.tiles` loop, where "
                              "every CTA would do it");
    auto set = dyn_cast<SetOp>(op);
    if (!set || !loop->isAncestor(op) ||
        loop->isAncestor(set.getVar().getDefiningOp()))
      return WalkResult::advance();
    InFlightDiagnostic error = emitError(op->getLoc());
    error << "this carries a value between iterations of `T.tiles`, which run "
             "in no order and on different SMs";
    error.attachNote(set.getVar().getLoc())
        << "the variable is declared outside the loop";
    return LogicalResult(error);
  });
  return failure(walked.wasInterrupted());
}

static LogicalResult checkProgram(KernelOp kernel) {
  if (kernel.walk([](Operation *op) { return WalkResult(checkLevel(op)); })
          .wasInterrupted())
    return failure();
  if (kernel.getNumThreads() != 1 || kernel.getClusterSize() != 1)
    return emitError(kernel.getLoc())
           << "a kernel with tiles cannot declare its threads or its cluster; "
              "the compiler chooses them";
  SmallVector<LoopOp> loops = collect<LoopOp>(kernel);
  for (LoopOp loop : llvm::reverse(loops))
    if (failed(checkLoop(kernel, loop)))
      return failure();
  return success();
}

/// Variables are about to go, so their names move to the products that they
/// sum.
static void nameProducts(KernelOp kernel) {
  kernel.walk([](SetOp set) {
    auto product = set.getValue().getDefiningOp<MatmulOp>();
    auto var = set.getVar().getDefiningOp<VarOp>();
    if (StringRef name = var ? var.getName().value_or("") : "";
        product && name.consume_back(".value"))
      product->setAttr("name", StringAttr::get(set.getContext(), name));
  });
}

namespace {
struct CheckTileProgramPass : impl::CheckTileProgramBase<CheckTileProgramPass> {
  void runOnOperation() override {
    if (isAutomatic(getOperation()) && failed(checkProgram(getOperation())))
      return signalPassFailure();
    nameProducts(getOperation());
  }
};
} // namespace

} // namespace tirx::tile
