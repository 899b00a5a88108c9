//===- ConvertToLLVM.cpp - From kernels to functions of the LLVM dialect --===//
//
// A kernel's body moves into a function whose parameters are what the launcher
// passes, in the manifest's order. Our remaining ops become allocas, globals
// and inline assembly. MLIR's own patterns then convert `scf`, `arith` and
// `math`:
//
//   tirx.kernel "k" { %A = tirx.buffer_param "A" ... }
//   llvm.func @k(%A: !llvm.ptr<1>) { ... }
//
//===----------------------------------------------------------------------===//

#include "DeviceCalls.h"
#include "Expansions.h"
#include "InlineAsm.h"
#include "LaunchValues.h"

#include "tirx/Manifest/TensorMap.h"
#include "tirx/Target/Passes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/RegionUtils.h"

namespace tirx {
#define GEN_PASS_DEF_CONVERTTOLLVM
#include "tirx/Target/Passes.h.inc"
} // namespace tirx

using namespace mlir;
using namespace tirx;

static constexpr StringLiteral arenaName = "tirx_arena";
/// The most that the driver gives a thread.
static constexpr int64_t maxLocalBytes = 512 * 1024;

/// Narrow floats are only moved by now, so integers can stand for them.
static void replaceNarrowFloats(KernelOp kernel) {
  auto retype = [](Value value) {
    value.setType(getBitsType(value.getType()));
  };
  kernel.walk([&](Operation *op) {
    llvm::for_each(op->getResults(), retype);
    for (Region &region : op->getRegions())
      llvm::for_each(region.getArguments(), retype);
    auto constant = dyn_cast<arith::ConstantOp>(op);
    if (!constant || constant.getValue().getType() == constant.getType())
      return;
    if (auto scalar = dyn_cast<FloatAttr>(constant.getValue()))
      constant.setValueAttr(IntegerAttr::get(
          constant.getType(), scalar.getValue().bitcastToAPInt()));
    else
      constant.setValueAttr(
          cast<DenseElementsAttr>(constant.getValue())
              .bitcast(getElementTypeOrSelf(constant.getType())));
  });
}

static ArrayAttr describeLaunchBounds(KernelOp kernel) {
  OpBuilder builder(kernel);
  SmallVector<Attribute> attributes{builder.getStringAttr("nounwind")};
  auto add = [&](StringRef name, ArrayRef<int64_t> values) {
    attributes.push_back(builder.getStrArrayAttr(
        {name, llvm::formatv("{0:$[,]}", llvm::iterator_range(values)).str()}));
  };
  add("nvvm.reqntid", kernel.getBlock());
  if (kernel.getClusterSize() > 1)
    add("nvvm.cluster_dim", kernel.getCluster());
  // ptxas would otherwise save registers for a second CTA that cannot fit.
  int64_t sharedBytes = kernel.getSharedBytes().value_or(0);
  bool fillsSm = 2 * sharedBytes > kernel.getTarget().sharedBytesPerCta;
  if (kernel.getMinBlocks() || fillsSm)
    add("nvvm.minctasm", kernel.getMinBlocks().value_or(1));
  if (auto limit = kernel->getAttrOfType<IntegerAttr>("tirx.max_cluster");
      limit && kernel.getClusterSize() == 1)
    add("nvvm.maxclusterrank", limit.getInt());
  if (auto limit = kernel->getAttrOfType<IntegerAttr>("tirx.max_registers"))
    add("nvvm.maxnreg", limit.getInt());
  return builder.getArrayAttr(attributes);
}

/// Moves the body of `kernel` into a function that takes what the launcher
/// passes.
static LLVM::LLVMFuncOp outline(KernelOp kernel) {
  std::map<int64_t, SmallVector<Operation *>> arguments;
  kernel.walk([&](Operation *op) {
    if (auto index = op->getAttrOfType<IntegerAttr>(argumentAttrName))
      arguments[index.getInt()].push_back(op);
  });
  tirx::Builder builder(kernel);
  SmallVector<Type> types;
  for (auto &ops : llvm::make_second_range(arguments)) {
    Type type = ops.front()->getResult(0).getType();
    types.push_back(type.isInteger(1) ? builder.getI8Type() : type);
  }
  auto function = LLVM::LLVMFuncOp::create(
      builder, kernel.getName(),
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(),
                                  types));
  function.setCConv(LLVM::CConv::PTX_Kernel);
  function.setConvergent(true);
  function.setPassthroughAttr(describeLaunchBounds(kernel));

  Block *entry = function.addEntryBlock(builder);
  builder.setInsertionPointToStart(entry);
  for (auto [index, ops] :
       llvm::enumerate(llvm::make_second_range(arguments))) {
    Value value = entry->getArgument(index);
    if (ops.front()->getResult(0).getType().isInteger(1))
      value = builder.compare(arith::CmpIPredicate::ne, value, 0);
    if (isTensorMap(ops.front())) {
      function.setArgAttr(index, LLVM::LLVMDialect::getByValAttrName(),
                          TypeAttr::get(LLVM::LLVMArrayType::get(
                              builder.getI8Type(), manifest::tensorMapBytes)));
      function.setArgAttr(
          index, LLVM::LLVMDialect::getAlignAttrName(),
          builder.getI64IntegerAttr(manifest::tensorMapAlignment));
    }
    for (Operation *op : ops)
      op->getResult(0).replaceAllUsesWith(value);
  }
  entry->getOperations().splice(entry->end(),
                                kernel.getBody()->getOperations());
  builder.setInsertionPointToEnd(entry);
  LLVM::ReturnOp::create(builder, ValueRange());
  for (auto &ops : llvm::make_second_range(arguments))
    for (Operation *op : ops)
      op->erase();
  kernel.erase();
  return function;
}

static LLVM::GlobalOp getArena(ModuleOp module) {
  if (auto arena = module.lookupSymbol<LLVM::GlobalOp>(arenaName))
    return arena;
  auto builder = OpBuilder::atBlockBegin(module.getBody());
  return LLVM::GlobalOp::create(
      builder, builder.getUnknownLoc(),
      LLVM::LLVMArrayType::get(builder.getI8Type(), 0), /*isConstant=*/false,
      LLVM::Linkage::External, arenaName, /*value=*/nullptr, /*alignment=*/1024,
      static_cast<unsigned>(Space::Shared));
}

/// Only an `alloca` in the entry block can become registers.
static LogicalResult convertAlloc(AllocOp op, LLVM::LLVMFuncOp function) {
  tirx::Builder builder(op);
  if (op.getSpace() != Space::Local)
    return op.emitOpError("must be planned before the conversion to LLVM");
  if (op.getBytes() > maxLocalBytes)
    return builder.emitError()
           << "this local buffer takes " << op.getBytes()
           << " bytes, but a thread can have " << maxLocalBytes;
  builder.setInsertionPointToStart(&function.getBody().front());
  Value storage = LLVM::AllocaOp::create(
      builder, op.getType(),
      LLVM::LLVMArrayType::get(builder.getI8Type(), op.getBytes()),
      builder.i32(1), op.getAlign());
  op.replaceAllUsesWith(storage);
  op.erase();
  return success();
}

static LogicalResult convertOwnOp(Operation *op, LLVM::LLVMFuncOp function) {
  if (!isa<TirxDialect>(op->getDialect()) || isa<ExitOp>(op))
    return success();
  if (auto text = dyn_cast<InlinePtxOp>(op))
    return convertToInlineAsm(text);
  if (auto call = dyn_cast<CudaCallOp>(op))
    return convertToCall(call);
  if (auto print = dyn_cast<PrintfOp>(op))
    return convertToCall(print);
  if (auto alloc = dyn_cast<AllocOp>(op))
    return convertAlloc(alloc, function);
  if (!isa<ArenaOp>(op))
    return op->emitOpError("must be lowered before the conversion to LLVM");
  tirx::Builder builder(op);
  op->replaceAllUsesWith(LLVM::AddressOfOp::create(
      builder, getArena(function->getParentOfType<ModuleOp>())));
  op->erase();
  return success();
}

/// Needs a body of plain blocks.
static void convertExits(LLVM::LLVMFuncOp function) {
  SmallVector<ExitOp> exits;
  function.walk([&](ExitOp op) { exits.push_back(op); });
  IRRewriter rewriter(function.getContext());
  for (ExitOp op : exits) {
    op->getBlock()->splitBlock(op->getNextNode());
    rewriter.setInsertionPoint(op);
    rewriter.replaceOpWithNewOp<LLVM::ReturnOp>(op, ValueRange());
  }
  (void)eraseUnreachableBlocks(rewriter, function.getBody());
}

/// Each op splits its block and moves what follows it, so going backwards keeps
/// the work linear.
static void convertStructuredOps(LLVM::LLVMFuncOp function) {
  SmallVector<Operation *> ops;
  function->walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
    if (isa<scf::SCFDialect>(op->getDialect()) && op->getNumRegions() != 0)
      ops.push_back(op);
  });
  RewritePatternSet patterns(function.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  FrozenRewritePatternSet frozen(std::move(patterns));
  PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();
  PatternRewriter rewriter(function.getContext());
  // An op without a pattern stays, and the next step reports it.
  for (Operation *op : ops)
    (void)applicator.matchAndRewrite(op, rewriter);
}

static LogicalResult convertUpstreamOps(LLVM::LLVMFuncOp function) {
  MLIRContext *context = function.getContext();
  LLVMTypeConverter types(context);
  RewritePatternSet patterns(context);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  ub::populateUBToLLVMConversionPatterns(types, patterns);
  ConversionTarget target(*context);
  target.addLegalDialect<LLVM::LLVMDialect>();
  target.addLegalOp<ExitOp>();
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyFullConversion(function, target, std::move(patterns), config);
}

static LogicalResult convert(KernelOp kernel) {
  replaceNarrowFloats(kernel);
  LLVM::LLVMFuncOp function = outline(kernel);
  WalkResult result = function.walk(
      [&](Operation *op) { return WalkResult(convertOwnOp(op, function)); });
  if (result.wasInterrupted())
    return failure();
  convertStructuredOps(function);
  if (failed(convertUpstreamOps(function)))
    return failure();
  convertExits(function);
  return success();
}

namespace {
struct ConvertToLLVMPass : tirx::impl::ConvertToLLVMBase<ConvertToLLVMPass> {
  void runOnOperation() override {
    for (KernelOp kernel : llvm::to_vector(getOperation().getOps<KernelOp>()))
      if (failed(convert(kernel)))
        return signalPassFailure();
  }
};
} // namespace
