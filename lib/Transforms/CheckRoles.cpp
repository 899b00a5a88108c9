//===- CheckRoles.cpp - Instructions that the wrong threads reach ---------===//
//
// `getActiveThreads` may count threads that never reach an op. So a thread that
// it leaves out is missing for certain, while "too many" needs the further
// proof that the threads take every branch together.
//
//   if warp == 0:  cta_sync()    the other warps never arrive
//   if warp == 0:  a TMA load    32 threads would issue it
//
//===----------------------------------------------------------------------===//

#include "tirx/Dialect/ActiveThreads.h"
#include "tirx/Dialect/IntegerFacts.h"
#include "tirx/Transforms/Passes.h"

#include "llvm/ADT/SetVector.h"

namespace tirx {
#define GEN_PASS_DEF_CHECKROLES
#include "tirx/Transforms/Passes.h.inc"
} // namespace tirx

using namespace mlir;
using namespace tirx;

/// "threads 0 to 31 and 64", for the first few runs of a set.
static std::string describeThreads(const BitVector &threads) {
  constexpr size_t maxRuns = 4;
  SmallVector<std::string> runs;
  for (int first = threads.find_first(); first >= 0;) {
    if (runs.size() == maxRuns) {
      runs.emplace_back("more");
      break;
    }
    int end = threads.find_next_unset(first);
    int last = (end < 0 ? static_cast<int>(threads.size()) : end) - 1;
    runs.push_back(std::to_string(first) +
                   (last == first ? "" : " to " + std::to_string(last)));
    first = threads.find_next(last);
  }
  std::string last = runs.pop_back_val();
  return (threads.count() == 1 ? "thread " : "threads ") +
         llvm::join(runs, ", ") + (runs.empty() ? "" : " and ") + last;
}

static BitVector complement(BitVector threads) { return threads.flip(); }

static BitVector keepWarp(BitVector threads, int64_t warp) {
  int64_t size = threads.size();
  return threads.reset(0, warp * warpSize)
      .reset(std::min((warp + 1) * warpSize, size), size);
}

/// The values that decide whether, and how often, a region of `op` runs.
static ValueRange getControls(Operation *op) {
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return loop.getConditionOp()->getOperands().take_front();
  return op->getOperands().take_front(isa<scf::ForOp>(op) ? 3 : 1);
}

/// Whether `values` can differ among the threads of a warp or of a CTA.
static bool mayVary(ValueRange values, Scope scope) {
  SetVector<Value> inputs(values.begin(), values.end());
  for (size_t next = 0; next < inputs.size(); ++next) {
    Value value = inputs[next];
    Operation *op = value.getDefiningOp();
    if (auto id = dyn_cast_if_present<IdOp>(op);
        id && (scope == Scope::Warp ? differsAmongLanes(id.getKind())
                                    : id.getKind() < IdKind::CtaX))
      return true;
    if (isa_and_present<ElectOp, InlinePtxOp, AllocOp>(op))
      return true;
    op = op ? op : value.getParentBlock()->getParentOp();
    inputs.insert_range(op->getOperands());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        inputs.insert_range(block.getTerminator()->getOperands());
  }
  return false;
}

/// Whether `threads`, all of one `scope`, do `op` together and alike.
static bool actAlike(Operation *op, const BitVector &threads, Scope scope) {
  if (mayVary(op->getOperands(), scope))
    return false;
  for (op = op->getParentOp(); !isa<KernelOp>(op); op = op->getParentOp()) {
    auto branch = dyn_cast<scf::IfOp>(op);
    bool isDecided =
        branch && llvm::all_of(threads.set_bits(), [&](int thread) {
          return evaluateInThread(branch.getCondition(), thread).has_value();
        });
    if (!isDecided && mayVary(getControls(op), scope))
      return false;
  }
  return true;
}

static LogicalResult reportRepeat(Operation *op, const BitVector &threads,
                                  StringRef what, bool isError,
                                  StringRef advice) {
  (isError ? emitError(op->getLoc()) : emitWarning(op->getLoc()))
      << "several warps (" << describeThreads(threads) << ") repeat " << what
      << advice;
  return failure(isError);
}

namespace {
class RoleChecker {
public:
  explicit RoleChecker(KernelOp kernel) : kernel(kernel) {}
  LogicalResult run();

private:
  const BitVector &getActive(Operation *op);
  LogicalResult check(Operation *op);
  LogicalResult checkWholeWarps(Operation *op, StringRef what);
  LogicalResult checkOneIssuer(Operation *op, StringRef what, bool elects);
  LogicalResult checkTmemOwner(Operation *op, StringRef what);
  void checkPairs();
  LogicalResult checkBarriers(Scope scope);
  LogicalResult checkRegisterBudgets();

  KernelOp kernel;
  std::map<Block *, BitVector> active;
  /// Threads that may leave early are not waited for, and issue nothing.
  bool hasExit = false;
  /// Raw PTX or a named barrier may be what other threads arrive at.
  bool hasOtherBarrier = false;
  SmallVector<SyncOp> barriers;
  SmallVector<SetMaxRegistersOp> budgets;
};

struct CheckRolesPass : tirx::impl::CheckRolesBase<CheckRolesPass> {
  void runOnOperation() override {
    if (failed(RoleChecker(getOperation()).run()))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace

const BitVector &RoleChecker::getActive(Operation *op) {
  auto [entry, isNew] = active.try_emplace(op->getBlock());
  if (isNew)
    entry->second = getActiveThreads(op);
  return entry->second;
}

LogicalResult RoleChecker::checkWholeWarps(Operation *op, StringRef what) {
  for (int64_t warp = 0; warp < getIdExtent(kernel, IdKind::Warp); ++warp) {
    BitVector lanes = keepWarp(getActive(op), warp);
    if (lanes.any() && lanes.count() != warpSize)
      return emitError(op->getLoc())
             << what << " needs every lane of a warp, but of warp " << warp
             << " only " << describeThreads(lanes)
             << " can get here; guard it by warp, not by lane";
  }
  return success();
}

LogicalResult RoleChecker::checkOneIssuer(Operation *op, StringRef what,
                                          bool elects) {
  BitVector threads = getActive(op);
  if (hasExit || threads.count() < 2)
    return success();
  BitVector lanes = keepWarp(threads, threads.find_first() / warpSize);
  if (!elects && lanes.count() > 1 && actAlike(op, lanes, Scope::Warp))
    return emitError(op->getLoc())
           << what << " takes effect once for each thread, and "
           << describeThreads(lanes)
           << " all issue it; guard it with `T.ptx.elect_sync()`";
  // Each warp that issues MMAs commits its own, often to one barrier.
  if (lanes == threads || isa<Tcgen05CommitOp>(op) ||
      !actAlike(op, threads, Scope::Cta))
    return success();
  // A repeated load gives the same bytes, if its barrier counts them all.
  return reportRepeat(op, threads, what, /*isError=*/!isa<TmaLoadOp>(op),
                      " with the same operands; guard it by warp too");
}

LogicalResult RoleChecker::checkTmemOwner(Operation *op, StringRef what) {
  if (failed(checkWholeWarps(op, what)))
    return failure();
  const BitVector &threads = getActive(op);
  if (hasExit || threads.count() <= warpSize ||
      !actAlike(op, threads, Scope::Cta))
    return success();
  // The book's GEMMs free their columns in several warps, and must compile.
  return reportRepeat(op, threads, what, /*isError=*/isa<TmemAllocOp>(op),
                      ", which is for one warp of the CTA");
}

LogicalResult RoleChecker::check(Operation *op) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](MbarrierInitOp) -> LogicalResult {
        if (getActive(op).any())
          return success();
        return emitError(op->getLoc())
               << "no thread can get here to initialize this barrier; `init` "
                  "runs in thread 0 unless the barrier has another `leader`, "
                  "so call it outside the role's guard";
      })
      .Case([&](TmemAllocOp) { return checkTmemOwner(op, "`tcgen05.alloc`"); })
      .Case([&](TmemDeallocOp) {
        return checkTmemOwner(op, "`tcgen05.dealloc`");
      })
      .Case([&](TmemRelinquishOp) {
        return checkWholeWarps(op, "`tcgen05.relinquish_alloc_permit`");
      })
      .Case([&](TmemCopyOp) {
        return checkWholeWarps(op, "a copy between TMEM and registers");
      })
      .Case([&](WgmmaOp) { return checkWholeWarps(op, "wgmma"); })
      .Case([&](InlinePtxOp ptx) {
        StringRef text = ptx.getText();
        return text.contains("mma.sync") || text.contains("matrix.sync")
                   ? checkWholeWarps(op, "this matrix instruction")
                   : success();
      })
      .Case([&](SetMaxRegistersOp) {
        return checkWholeWarps(op, "`setmaxnreg`");
      })
      .Case([&](Tcgen05MmaOp mma) {
        return checkOneIssuer(op, "this MMA", mma.getElect());
      })
      .Case([&](Tcgen05CommitOp) {
        return checkOneIssuer(op, "`tcgen05.commit`", /*elects=*/false);
      })
      .Case([&](TmaLoadOp) {
        return checkOneIssuer(op, "this TMA load", /*elects=*/false);
      })
      .Default(success());
}

static bool mayHearFromPeer(Operation *op) {
  if (auto barrier = dyn_cast<SyncOp>(op))
    return barrier.getScope() == Scope::Cluster;
  if (auto ptx = dyn_cast<InlinePtxOp>(op))
    return ptx.getText().contains("wait") || ptx.getText().contains("acquire");
  return isa<MbarrierWaitOp, CudaCallOp>(op);
}

/// The CTAs of a pair must meet before they allocate TMEM, and again before
/// they free it.
void RoleChecker::checkPairs() {
  bool hasMet = false;
  bool hasMetSinceAlloc = false;
  kernel.walk([&](Operation *op) {
    if (mayHearFromPeer(op))
      hasMet = hasMetSinceAlloc = true;
    auto alloc = dyn_cast<TmemAllocOp>(op);
    auto dealloc = dyn_cast<TmemDeallocOp>(op);
    if (alloc && alloc.getCtaGroup() == 2 && !hasMet)
      emitWarning(op->getLoc())
          << "the peer CTA may not have started when this allocates the pair's "
             "TMEM; call `T.cuda.cluster_sync()` first";
    if (dealloc && dealloc.getCtaGroup() == 2 && !hasMetSinceAlloc)
      emitWarning(op->getLoc())
          << "the peer CTA may not be done when this frees the pair's TMEM; "
             "call `T.cuda.cluster_sync()` first";
    if (alloc)
      hasMetSinceAlloc = false;
  });
}

/// Roles may meet at one barrier from different lines, so the fault is a thread
/// that none of the guarded barriers has.
LogicalResult RoleChecker::checkBarriers(Scope scope) {
  BitVector covered(kernel.getNumThreads());
  SyncOp first;
  bool othersWaitLater = false;
  for (SyncOp barrier : barriers) {
    const BitVector &threads = getActive(barrier);
    if (barrier.getScope() != scope || threads.none())
      continue;
    if (threads.all()) {
      othersWaitLater |= static_cast<bool>(first);
      continue;
    }
    covered |= threads;
    first = first ? first : barrier;
  }
  if (!first || covered.all() || hasExit || hasOtherBarrier)
    return success();
  // The hardware stops waiting for a thread that has ended.
  InFlightDiagnostic message =
      othersWaitLater ? emitError(first.getLoc()) : emitWarning(first.getLoc());
  message << "this barrier waits for the whole "
          << (scope == Scope::Cta ? "CTA" : "cluster") << ", but "
          << describeThreads(complement(covered))
          << " cannot get here; move it out of the guard, or use "
             "`T.cuda.warpgroup_sync`";
  return failure(othersWaitLater);
}

/// An increase waits for registers that other warps of the CTA have released.
LogicalResult RoleChecker::checkRegisterBudgets() {
  constexpr int64_t granule = 8;
  constexpr int64_t maxRegisters = 256;
  int64_t warps = getIdExtent(kernel, IdKind::Warp);
  int64_t atEntry = std::min<int64_t>(
      maxRegisters,
      llvm::alignDown(kernel.getTarget().registersPerCta /
                          (std::max(kernel.getMinBlocks().value_or(1), 1U) *
                           warps * warpSize),
                      granule));
  int64_t total = 0;
  SetVector<Operation *> counted;
  for (int64_t warp = 0; warp < warps; ++warp) {
    // A warp with several budgets may hold them in turn: count its least.
    std::pair<int64_t, Operation *> least(atEntry, nullptr);
    for (SetMaxRegistersOp budget : budgets) {
      int64_t count = getConstant(budget.getCount()).value_or(0);
      if (getActive(budget)[warp * warpSize] &&
          (!least.second || count < least.first))
        least = {count, budget};
    }
    total += least.first * warpSize;
    if (least.first > atEntry)
      counted.insert(least.second);
  }
  int64_t available = atEntry * warps * warpSize;
  if (total <= available || hasExit)
    return success();
  return emitError(counted.front()->getLoc())
         << "the register budgets add up to " << total << ", but the CTA has "
         << available << " (" << warps * warpSize << " threads that start with "
         << atEntry << " each), so this increase would wait for ever";
}

LogicalResult RoleChecker::run() {
  kernel.walk([&](Operation *op) {
    hasExit |= isa<ExitOp>(op);
    if (auto barrier = dyn_cast<SyncOp>(op))
      barriers.push_back(barrier);
    else if (auto budget = dyn_cast<SetMaxRegistersOp>(op))
      budgets.push_back(budget);
    else if (auto named = dyn_cast<NamedBarrierOp>(op))
      hasOtherBarrier |= getConstant(named.getId()) == 0;
    else if (auto ptx = dyn_cast<InlinePtxOp>(op))
      hasOtherBarrier |= ptx.getText().starts_with("bar");
  });
  checkPairs();
  WalkResult walked =
      kernel.walk([&](Operation *op) { return WalkResult(check(op)); });
  return failure(walked.wasInterrupted() || failed(checkBarriers(Scope::Cta)) ||
                 failed(checkBarriers(Scope::Cluster)) ||
                 failed(checkRegisterBudgets()));
}
