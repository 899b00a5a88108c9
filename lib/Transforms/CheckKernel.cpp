//===- CheckKernel.cpp - What the target or a constant rules out ----------===//
//
// One walk checks each op against the target's features, and its constant
// operands against their ranges. It stops at the first error:
//
//   wgmma on sm_100a             the error names the targets that have it
//   a named barrier with id 16   ids go from 0 to 15
//   x[8] in an array of 8        outside the buffer
//
//===----------------------------------------------------------------------===//

#include "tirx/Dialect/IntegerFacts.h"
#include "tirx/Transforms/Passes.h"

#include "llvm/ADT/StringExtras.h"

namespace tirx {
#define GEN_PASS_DEF_CHECKKERNEL
#include "tirx/Transforms/Passes.h.inc"
} // namespace tirx

using namespace mlir;
using namespace tirx;

/// Empty when every target has the op.
static StringRef getFeature(Operation *op) {
  if (auto ptx = dyn_cast<InlinePtxOp>(op))
    return ptx.getFeature().value_or("");
  if (op->hasTrait<NeedsWgmma>())
    return "wgmma";
  auto load = dyn_cast<TmaLoadOp>(op);
  if (op->hasTrait<NeedsTcgen05>() || (load && load.getCtaGroup() == 2))
    return "tcgen05";
  auto arrive = dyn_cast<MbarrierArriveOp>(op);
  auto wait = dyn_cast<MbarrierWaitOp>(op);
  auto sync = dyn_cast<SyncOp>(op);
  auto kernel = dyn_cast<KernelOp>(op);
  if (load || isa<TmaStoreOp, BulkCommitOp, BulkWaitOp>(op) ||
      (arrive && arrive.getBytes()))
    return "tma";
  if (isa<MapSharedRankOp>(op) || (arrive && arrive.getClusterScope()) ||
      (wait && wait.getClusterScope()) ||
      (sync && sync.getScope() == Scope::Cluster) ||
      (kernel && kernel.getClusterSize() != 1))
    return "cluster";
  return isa<SetMaxRegistersOp>(op) ? "setmaxnreg" : "";
}

static LogicalResult checkFeature(Operation *op, const Arch &arch) {
  StringRef feature = getFeature(op);
  if (feature.empty() || arch.has(feature))
    return success();
  InFlightDiagnostic error = emitError(op->getLoc());
  error << "this needs " << feature << ", which " << arch.name << " ("
        << arch.family << ") does not have";
  SmallVector<StringRef> others;
  for (const Arch &other : Arch::all())
    if (other.has(feature))
      others.push_back(other.name);
  if (others.empty())
    return error;
  error << "; compile with `--arch " << others.front() << "`";
  if (others.size() > 1)
    error << ", or for " << llvm::join(ArrayRef(others).drop_front(), ", ");
  return error;
}

static LogicalResult checkImmediate(Operation *op, Value value, StringRef what,
                                    int64_t min, int64_t max,
                                    int64_t multipleOf = 1) {
  std::optional<int64_t> constant = getConstant(value);
  if (!constant)
    return emitError(op->getLoc()) << what << " must be known at compile time";
  if (*constant >= min && *constant <= max && *constant % multipleOf == 0)
    return success();
  InFlightDiagnostic error = emitError(op->getLoc());
  error << what << " is " << *constant << ", but it must be ";
  if (multipleOf != 1)
    error << "a multiple of " << multipleOf << " ";
  return error << "from " << min << " to " << max;
}

/// For an operand that may also be a run-time value, or absent.
static LogicalResult checkRange(Operation *op, Value value, StringRef what,
                                int64_t min, int64_t max,
                                int64_t multipleOf = 1) {
  return value && getConstant(value)
             ? checkImmediate(op, value, what, min, max, multipleOf)
             : success();
}

static LogicalResult checkColumns(Operation *op, Value columns) {
  std::optional<int64_t> count = getConstant(columns);
  if (!count || (*count >= 32 && *count <= 512 && llvm::isPowerOf2_64(*count)))
    return success();
  return emitError(op->getLoc())
         << "TMEM comes in 32, 64, 128, 256 or 512 columns, not " << *count;
}

static LogicalResult checkCtaGroup(Operation *op, KernelOp kernel) {
  auto group = op->getAttrOfType<IntegerAttr>("cta_group");
  if (!group || group.getInt() == 1 || kernel.getClusterSize() % 2 == 0)
    return success();
  return emitError(op->getLoc())
         << "`cta_group=2` needs clusters of an even number of CTAs, but they "
            "have "
         << kernel.getClusterSize() << "; declare `T.cta_id_in_cluster([2])`";
}

/// The CTAs of an SM share TMEM, so only an allocation of all of it is known to
/// start at column 0.
static void checkTmemAddresses(KernelOp kernel) {
  constexpr int64_t allColumns = 512;
  SmallVector<TmemAllocOp> allocations;
  ViewOp fixed;
  kernel.walk([&](Operation *op) {
    if (auto alloc = dyn_cast<TmemAllocOp>(op))
      allocations.push_back(alloc);
    auto view = dyn_cast<ViewOp>(op);
    if (view && !fixed && view.getType().getSpace() == Space::Tmem &&
        getConstant(view.getBase()))
      fixed = view;
  });
  if (!fixed || allocations.size() != 1)
    return;
  std::optional<int64_t> columns = getConstant(allocations[0].getColumns());
  if (columns.value_or(allColumns) < allColumns)
    emitWarning(fixed.getLoc())
        << "this buffer has a fixed address in TMEM, but the kernel's "
        << *columns
        << " columns may lie anywhere; use the address that `tcgen05.alloc` "
           "stores";
}

/// `extents` are those of a region, or empty for one element.
static LogicalResult checkBounds(Operation *op, Value buffer,
                                 ValueRange indices,
                                 ArrayRef<int64_t> extents = {}) {
  BufferType type = getBufferType(buffer);
  for (auto [dimension, size] : llvm::enumerate(type.getShape())) {
    std::optional<int64_t> first = getConstant(indices[dimension]);
    int64_t count = extents.empty() ? 1 : extents[dimension];
    if (ShapedType::isDynamic(size) ||
        (first.value_or(0) >= 0 && first.value_or(0) <= size - count))
      continue;
    InFlightDiagnostic error = emitError(op->getLoc());
    if (!first)
      error << "a slice of " << count << " elements";
    else if (count == 1)
      error << "index " << *first;
    else
      error << "the slice " << *first << ":" << *first + count;
    return error << " is outside dimension " << dimension << " of "
                 << describeBuffer(buffer) << ", which has extent " << size;
  }
  return success();
}

static LogicalResult checkSlice(SliceOp slice) {
  // TMA and masked copies clip what is outside a tensor.
  auto clips = [](Operation *user) {
    auto copy = dyn_cast<CopyOp>(user);
    return isa<TmaLoadOp, TmaStoreOp>(user) || (copy && copy.getMasked());
  };
  if (getBufferType(slice).getSpace() == Space::Global &&
      (llvm::all_of(slice->getUsers(), clips) ||
       !isa<KernelOp>(slice->getParentOp())))
    return success();
  return checkBounds(slice, slice.getBuffer(), slice.getStarts(),
                     slice.getType().getShape());
}

static LogicalResult checkOperands(Operation *op, KernelOp kernel) {
  constexpr int64_t maxCount = (1 << 20) - 1;
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([](SliceOp slice) { return checkSlice(slice); })
      .Case<LoadOp, StoreOp>([&](auto access) {
        // A run-time guard may well keep a thread from a small tensor's edge.
        if (getBufferType(access.getBuffer()).getSpace() == Space::Global &&
            !isa<KernelOp>(op->getParentOp()))
          return success();
        return checkBounds(op, access.getBuffer(), access.getIndices());
      })
      .Case([&](InlinePtxOp ptx) -> LogicalResult {
        for (int32_t index : ptx.getImmediates())
          if (!matchPattern(ptx.getOperand(index), m_Constant()))
            return emitError(op->getLoc())
                   << "input " << index
                   << " of this instruction must be known at compile time";
        return success();
      })
      .Case<BulkWaitOp, WgmmaWaitOp>([&](auto wait) {
        return checkImmediate(op, wait.getPending(),
                              "the number of pending groups", 0, 63);
      })
      .Case([&](SetMaxRegistersOp budget) {
        return checkImmediate(op, budget.getCount(), "the register count", 24,
                              256, 8);
      })
      .Case([&](NamedBarrierOp barrier) {
        return failure(
            failed(
                checkRange(op, barrier.getId(), "the barrier's id", 0, 15)) ||
            failed(checkRange(op, barrier.getThreads(), "the thread count",
                              warpSize, 1024, warpSize)));
      })
      .Case([&](MbarrierInitOp init) {
        return checkRange(op, init.getCount(), "the arrival count", 1,
                          maxCount);
      })
      .Case([&](MbarrierArriveOp arrive) {
        return failure(
            failed(checkRange(op, arrive.getBytes(), "the byte count", 0,
                              maxCount)) ||
            failed(checkRange(op, arrive.getCount(), "the number of arrivals",
                              1, maxCount)));
      })
      .Case([&](MbarrierWaitOp wait) {
        return checkRange(op, wait.getParity(), "the parity of a phase", 0, 1);
      })
      .Case([&](MapSharedRankOp map) {
        return checkRange(op, map.getRank(),
                          "the rank of a CTA in this cluster", 0,
                          kernel.getClusterSize() - 1);
      })
      .Case([&](Tcgen05CommitOp commit) {
        return checkRange(op, commit.getCtaMask(),
                          "the mask of CTAs in this cluster", 1,
                          (1 << kernel.getClusterSize()) - 1);
      })
      .Case<TmemAllocOp, TmemDeallocOp>(
          [&](auto tmem) { return checkColumns(op, tmem.getColumns()); })
      .Case([&](RequireOp require) -> LogicalResult {
        if (require.getGuard() || getConstant(require.getCondition()) != 0)
          return success();
        return emitError(op->getLoc()) << require.getMessage();
      })
      .Default(success());
}

namespace {
struct CheckKernelPass : tirx::impl::CheckKernelBase<CheckKernelPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    // One error is enough: unrolling would repeat it.
    WalkResult walked = kernel.walk([&](Operation *op) -> WalkResult {
      return failure(failed(checkFeature(op, kernel.getTarget())) ||
                     failed(checkCtaGroup(op, kernel)) ||
                     failed(checkOperands(op, kernel)));
    });
    if (walked.wasInterrupted())
      return signalPassFailure();
    checkTmemAddresses(kernel);
    kernel.walk([](RequireOp require) {
      if (getConstant(require.getCondition()) == 1)
        require.erase();
    });
  }
};
} // namespace
