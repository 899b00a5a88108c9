//===- ActiveThreads.cpp - Which threads reach an operation ---------------===//

#include "tirx/Dialect/ActiveThreads.h"

#include "tirx/Dialect/IntegerFacts.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tirx;

/// Absent when a value does not follow from the thread's index.
using Known = std::optional<int64_t>;

static Known evaluateId(KernelOp kernel, IdKind kind, int64_t thread) {
  ArrayRef<int64_t> block = kernel.getBlock();
  int64_t unit = 1;
  if (kind == IdKind::ThreadY)
    unit = block[0];
  else if (kind == IdKind::ThreadZ)
    unit = block[0] * block[1];
  else if (kind == IdKind::Warp || kind == IdKind::WarpInWarpgroup)
    unit = warpSize;
  else if (kind == IdKind::Warpgroup)
    unit = warpgroupSize;
  else if (kind >= IdKind::CtaX)
    return std::nullopt;
  return thread / unit % getIdExtent(kernel, kind);
}

static Known evaluateBinary(Operation *op, Known lhs, Known rhs) {
  if (isa<arith::AndIOp>(op) && (lhs == 0 || rhs == 0))
    return 0;
  if (isa<arith::OrIOp>(op) && op->getResult(0).getType().isInteger(1) &&
      (lhs == 1 || rhs == 1))
    return 1;
  // Small operands keep the arithmetic below from overflowing.
  if (!lhs || !rhs || !llvm::isInt<16>(*lhs) || !llvm::isInt<16>(*rhs))
    return std::nullopt;
  int64_t a = *lhs;
  int64_t b = *rhs;
  bool natural = a >= 0 && b > 0;
  return TypeSwitch<Operation *, Known>(op)
      .Case([&](arith::AddIOp) { return a + b; })
      .Case([&](arith::SubIOp) { return a - b; })
      .Case([&](arith::MulIOp) { return a * b; })
      .Case([&](arith::AndIOp) { return a & b; })
      .Case([&](arith::OrIOp) { return a | b; })
      .Case([&](arith::XOrIOp) { return a ^ b; })
      .Case<arith::FloorDivSIOp, arith::DivSIOp, arith::DivUIOp>(
          [&](auto) { return natural ? Known(a / b) : std::nullopt; })
      .Case<FloorModOp, arith::RemSIOp, arith::RemUIOp>(
          [&](auto) { return natural ? Known(a % b) : std::nullopt; })
      .Case([&](arith::CmpIOp compare) {
        return arith::applyCmpPredicate(compare.getPredicate(),
                                        APInt(64, a, /*isSigned=*/true),
                                        APInt(64, b, /*isSigned=*/true));
      })
      .Default(std::nullopt);
}

static Known evaluate(KernelOp kernel, Value value, int64_t thread,
                      unsigned depth = 0) {
  constexpr unsigned maxDepth = 8;
  Operation *op = value.getDefiningOp();
  if (!op || depth == maxDepth || !value.getType().isInteger())
    return std::nullopt;
  if (isa<arith::ConstantOp>(op))
    return getConstant(value);
  if (auto id = dyn_cast<IdOp>(op))
    return evaluateId(kernel, id.getKind(), thread);
  if (isa<ElectOp>(op))
    return thread % warpSize == 0;
  auto operand = [&](unsigned index) {
    return evaluate(kernel, op->getOperand(index), thread, depth + 1);
  };
  if (isa<arith::ExtUIOp>(op)) {
    Known narrow = operand(0);
    return narrow >= 0 ? narrow : std::nullopt;
  }
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    auto yielded = [&](scf::YieldOp yield) {
      unsigned index = cast<OpResult>(value).getResultNumber();
      return evaluate(kernel, yield.getOperand(index), thread, depth + 1);
    };
    if (Known taken = operand(0))
      return yielded(*taken ? branch.thenYield() : branch.elseYield());
    Known either = yielded(branch.thenYield());
    return either == yielded(branch.elseYield()) ? either : std::nullopt;
  }
  if (op->getNumOperands() == 2)
    return evaluateBinary(op, operand(0), operand(1));
  return std::nullopt;
}

Known tirx::evaluateInThread(Value value, int64_t thread) {
  return evaluate(value.getParentRegion()->getParentOfType<KernelOp>(), value,
                  thread);
}

BitVector tirx::getActiveThreads(Operation *op) {
  auto kernel = op->getParentOfType<KernelOp>();
  BitVector active(kernel.getNumThreads(), true);
  for (; op != kernel; op = op->getParentOp()) {
    auto branch = dyn_cast<scf::IfOp>(op->getParentOp());
    if (!branch)
      continue;
    int64_t otherArm = op->getBlock() != branch.thenBlock();
    for (unsigned thread = 0; thread < active.size(); ++thread)
      if (active[thread] &&
          evaluate(kernel, branch.getCondition(), thread) == otherArm)
        active.reset(thread);
  }
  return active;
}

int64_t tirx::getScopeSize(KernelOp kernel, Scope scope) {
  int64_t threads = kernel.getNumThreads();
  if (scope == Scope::Thread)
    return 1;
  if (scope == Scope::Warp)
    return std::min(threads, warpSize);
  return scope == Scope::Warpgroup ? std::min(threads, warpgroupSize) : threads;
}
