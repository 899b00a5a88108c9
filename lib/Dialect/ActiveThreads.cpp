//===- ActiveThreads.cpp - Which threads reach an operation ---------------===//

#include "tirx/Dialect/ActiveThreads.h"

#include "tirx/Dialect/IntegerFacts.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tirx;

/// Absent when a value does not follow from the thread's index.
using Known = std::optional<int64_t>;

bool tirx::differsAmongLanes(IdKind kind) {
  return kind < IdKind::CtaX && kind != IdKind::Warp &&
         kind != IdKind::WarpInWarpgroup && kind != IdKind::Warpgroup;
}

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

namespace {
struct Thread {
  Known evaluate(Value value, unsigned depth = 0);

  KernelOp kernel;
  int64_t index;
  /// Whether another lane of the warp might have found other values.
  bool dependsOnLane = false;
};
} // namespace

Known Thread::evaluate(Value value, unsigned depth) {
  constexpr unsigned maxDepth = 8;
  Operation *op = value.getDefiningOp();
  if (!op || depth == maxDepth || !value.getType().isInteger())
    return std::nullopt;
  if (isa<arith::ConstantOp>(op))
    return getConstant(value);
  if (auto id = dyn_cast<IdOp>(op)) {
    dependsOnLane |= differsAmongLanes(id.getKind());
    return evaluateId(kernel, id.getKind(), index);
  }
  if (isa<ElectOp>(op)) {
    dependsOnLane = true;
    return index % warpSize == 0;
  }
  auto operand = [&](unsigned position) {
    return evaluate(op->getOperand(position), depth + 1);
  };
  if (isa<arith::ExtUIOp>(op)) {
    Known narrow = operand(0);
    return narrow >= 0 ? narrow : std::nullopt;
  }
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    auto yielded = [&](scf::YieldOp yield) {
      unsigned position = cast<OpResult>(value).getResultNumber();
      return evaluate(yield.getOperand(position), depth + 1);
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
  auto kernel = value.getParentRegion()->getParentOfType<KernelOp>();
  return Thread{kernel, thread}.evaluate(value);
}

BitVector tirx::getActiveThreads(Operation *op) {
  auto kernel = op->getParentOfType<KernelOp>();
  BitVector active(kernel.getNumThreads(), true);
  for (; op != kernel; op = op->getParentOp()) {
    auto branch = dyn_cast<scf::IfOp>(op->getParentOp());
    if (!branch)
      continue;
    int64_t otherArm = op->getBlock() != branch.thenBlock();
    for (int first = active.find_first(); first >= 0;) {
      Thread thread{kernel, first};
      bool leaves = thread.evaluate(branch.getCondition()) == otherArm;
      unsigned end = std::min<unsigned>(
          llvm::alignTo(first + 1, thread.dependsOnLane ? 1 : warpSize),
          active.size());
      if (leaves)
        active.reset(first, end);
      first = active.find_next(end - 1);
    }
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
