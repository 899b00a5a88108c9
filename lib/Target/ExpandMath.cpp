//===- ExpandMath.cpp - Replacing the arithmetic that NVPTX lacks ---------===//
//
// An op is first split into scalars or pairs, then moved to float32 if its own
// type has no instruction, and then expanded. Each step is one rewrite, whose
// new ops are visited in their turn.
//
//   exp(x: vector<2xbf16>)   two exp(bf16), each bf16(exp(f32(x))), each of
//                            which becomes a product and an ex2
//
//===----------------------------------------------------------------------===//

#include "Expansions.h"

#include "tirx/Dialect/IntegerFacts.h"
#include "tirx/Target/Passes.h"

#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Rewrite/FrozenRewritePatternSet.h"
#include "mlir/Rewrite/PatternApplicator.h"

namespace tirx {
#define GEN_PASS_DEF_EXPANDMATH
#include "tirx/Target/Passes.h.inc"
} // namespace tirx

using namespace mlir;
using namespace tirx;

namespace {
class MathExpander : RewriterBase::Listener {
public:
  explicit MathExpander(KernelOp kernel);
  LogicalResult run();

private:
  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    worklist.push_back(op);
  }
  LogicalResult visit(Operation *op);
  LogicalResult applyPolynomial(Operation *op);
  /// The most elements that the expansion of `op` handles at once.
  int64_t getMaxWidth(Operation *op);
  Value split(Operation *op, int64_t width);
  Value promote(Operation *op);
  Value convert(Value value, Type type);
  Value expandCast(Operation *op);
  Value expandCastToInteger(Operation *op);
  Value expandRounded(RoundedOp op);

  KernelOp kernel;
  tirx::Builder builder;
  FrozenRewritePatternSet polynomials;
  SmallVector<Operation *> worklist;
};

struct ExpandMathPass : tirx::impl::ExpandMathBase<ExpandMathPass> {
  void runOnOperation() override {
    if (failed(MathExpander(getOperation()).run()))
      signalPassFailure();
  }
};
} // namespace

static bool isCheapDivision(Operation *op) {
  auto division = dyn_cast<arith::DivFOp>(op);
  return division && !getElementTypeOrSelf(division.getType()).isF64() &&
         bitEnumContainsAll(division.getFastmath(), arith::FastMathFlags::afn);
}

static bool isDivision(Operation *op) {
  return isa<arith::FloorDivSIOp, arith::CeilDivSIOp, arith::CeilDivUIOp,
             FloorModOp>(op) ||
         (isa<arith::DivUIOp, arith::RemUIOp>(op) &&
          op->hasAttr(unsignedAttrName));
}

static bool isCastToInteger(Operation *op) {
  return isa<arith::FPToSIOp, arith::FPToUIOp>(op);
}

static bool isFloatCast(Operation *op) {
  return isa<arith::ExtFOp, arith::TruncFOp>(op);
}

/// Whether `op` depends on the value of a narrow float, not only on its bits.
static bool computesOnNarrowFloats(Operation *op) {
  return isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
         !isa<arith::ConstantOp, arith::BitcastOp, arith::SelectOp>(op) &&
         (llvm::any_of(op->getOperandTypes(), isNarrowFloat) ||
          llvm::any_of(op->getResultTypes(), isNarrowFloat));
}

static Type withElement(Type type, Type element) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(element) : element;
}

/// Copies `op` with other operands and another result type.
static Value rebuild(OpBuilder &builder, Operation *op, ValueRange operands,
                     Type type) {
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(type);
  return copy->getResult(0);
}

MathExpander::MathExpander(KernelOp kernel) : kernel(kernel), builder(kernel) {
  builder.setListener(this);
  RewritePatternSet patterns(kernel.getContext());
  populateMathPolynomialApproximationPatterns(patterns,
                                              [](StringRef) { return true; });
  polynomials = std::move(patterns);
}

int64_t MathExpander::getMaxWidth(Operation *op) {
  if (isa<RoundedOp>(op))
    return kernel.getTarget().has("f32x2") ? 2 : 1;
  return isFloatCast(op) ? 2 : 1;
}

Value MathExpander::split(Operation *op, int64_t width) {
  auto reinterpret = [&](Value value, Type type) {
    return builder.createOrFold<arith::BitcastOp>(type, value);
  };
  // The LLVM dialect has no vectors of narrow floats, so they move as bits.
  auto unpack = [&](Value value) {
    return builder.unpack(isNarrowFloat(value.getType())
                              ? reinterpret(value, getBitsType(value.getType()))
                              : value);
  };
  auto pack = [&](ArrayRef<Value> elements, Type model) {
    Value packed = builder.pack(elements);
    if (!isNarrowFloat(model))
      return packed;
    return reinterpret(
        packed, withElement(packed.getType(), getElementTypeOrSelf(model)));
  };

  auto inputs = llvm::map_to_vector(op->getOperands(), unpack);
  auto type = cast<VectorType>(op->getResult(0).getType());
  SmallVector<Value> outputs;
  for (int64_t first = 0; first < type.getNumElements(); first += width) {
    SmallVector<Value> operands;
    for (auto [input, model] : llvm::zip(inputs, op->getOperandTypes()))
      operands.push_back(
          pack(ArrayRef(input).drop_front(first).take_front(width), model));
    Type part = withElement(operands[0].getType(), type.getElementType());
    llvm::append_range(outputs, unpack(rebuild(builder, op, operands, part)));
  }
  if (outputs.size() > 1)
    return pack(outputs, type);
  return reinterpret(builder.bitcast(outputs[0], getBitsType(type)), type);
}

Value MathExpander::convert(Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (getStorageBits(value.getType()) < getStorageBits(type))
    return arith::ExtFOp::create(builder, type, value);
  return arith::TruncFOp::create(builder, type, value);
}

Value MathExpander::promote(Operation *op) {
  auto widen = [&](Type type) {
    return isa<FloatType>(type) ? builder.getF32Type() : type;
  };
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return convert(operand, widen(operand.getType()));
  });
  Type type = op->getResult(0).getType();
  return convert(rebuild(builder, op, operands, widen(type)), type);
}

Value MathExpander::expandCast(Operation *op) {
  Value value = op->getOperand(0);
  Type type = op->getResult(0).getType();
  if (isNarrowFloat(value.getType()))
    value = widenNarrowFloats(builder, value);
  if (!isNarrowFloat(type))
    return convert(value, type);
  return roundToNarrowFloats(builder, value, type);
}

/// LLVM's cast gives poison out of range, where the instruction saturates.
Value MathExpander::expandCastToInteger(Operation *op) {
  Value value = op->getOperand(0);
  Type type = op->getResult(0).getType();
  bool isSigned = isa<arith::FPToSIOp>(op);
  unsigned bits = type.getIntOrFloatBitWidth();
  Type word = builder.getIntegerType(std::max(bits, 32U));
  Value result = builder.purePtx(
      llvm::formatv("cvt.rzi.{0}{1}.f{2} $0, $1;", isSigned ? 's' : 'u',
                    getStorageBits(word), getStorageBits(value.getType())),
      value, word);
  // Only the 32-bit form gives 0 for NaN.
  if (bits == 64 || value.getType().isF64())
    result = builder.select(
        arith::CmpFOp::create(builder, arith::CmpFPredicate::UNO, value, value),
        builder.zero(word), result);
  if (type == word)
    return result;
  if (isSigned)
    result = arith::MaxSIOp::create(
        builder,
        arith::MinSIOp::create(builder, result,
                               builder.i32(llvm::maxIntN(bits))),
        builder.i32(llvm::minIntN(bits)));
  else
    result = arith::MinUIOp::create(builder, result,
                                    builder.i32((int64_t{1} << bits) - 1));
  return builder.resize(result, type);
}

Value MathExpander::expandRounded(RoundedOp op) {
  std::string text =
      llvm::formatv("{0}.{1}{2}.f32{3} $0, $1, $2{4};", op.getKind(),
                    op.getRounding(), op.getFlushToZero() ? ".ftz" : "",
                    isa<VectorType>(op.getType()) ? "x2" : "",
                    op.getNumOperands() == 3 ? ", $3" : "");
  return builder.purePtx(text, op.getInputs(), op.getType());
}

LogicalResult MathExpander::applyPolynomial(Operation *op) {
  PatternApplicator applicator(polynomials);
  applicator.applyDefaultCostModel();
  PatternRewriter rewriter(op->getContext());
  rewriter.setListener(this);
  size_t first = worklist.size();
  if (succeeded(applicator.matchAndRewrite(op, rewriter))) {
    // An approximation has no use for a correctly rounded quotient.
    for (Operation *added : ArrayRef(worklist).drop_front(first))
      if (auto division = dyn_cast<arith::DivFOp>(added))
        division.setFastmath(arith::FastMathFlags::afn);
    return success();
  }
  return builder.emitError()
         << "`" << op->getName().stripDialect() << "` is not supported for "
         << describeType(op->getResult(0).getType())
         << "; convert its argument to float32";
}

LogicalResult MathExpander::visit(Operation *op) {
  bool isNarrow = computesOnNarrowFloats(op);
  if (!isNarrow && !isDivision(op) && !isCheapDivision(op) &&
      !isCastToInteger(op) && !isa<RoundedOp, arith::RemFOp>(op) &&
      !isTranscendental(op))
    return success();
  builder.setInsertionPoint(op);
  builder.setLoc(op->getLoc());
  Type type = op->getResult(0).getType();
  auto vector = dyn_cast<VectorType>(type);
  Value result;
  if (vector && (vector.getNumElements() != 2 || getMaxWidth(op) != 2))
    result = split(op, getMaxWidth(op));
  else if (isDivision(op))
    result = expandDivision(builder, op);
  else if (auto rounded = dyn_cast<RoundedOp>(op))
    result = expandRounded(rounded);
  else if (isFloatCast(op))
    result = expandCast(op);
  else if (isNarrow || getStorageBits(op->getOperand(0).getType()) == 16)
    result = promote(op);
  else if (isCastToInteger(op))
    result = expandCastToInteger(op);
  else if (isCheapDivision(op))
    result = expandCheapDivision(builder, op->getOperand(0), op->getOperand(1));
  else if (isa<arith::RemFOp>(op))
    result = expandRemainder(builder, op->getOperand(0), op->getOperand(1));
  else if (isa<math::RsqrtOp>(op) && type.isF64())
    return success();
  else if (Value formula =
               type.isF32() ? expandTranscendental(builder, op) : Value())
    result = formula;
  else
    return applyPolynomial(op);
  if (!result)
    return failure();
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
  return success();
}

LogicalResult MathExpander::run() {
  // Users go first, while the facts about their operands are still plain.
  kernel.walk([&](Operation *op) { worklist.push_back(op); });
  while (!worklist.empty())
    if (failed(visit(worklist.pop_back_val())))
      return failure();
  return success();
}
