//===- ExpandSync.cpp - Barriers, fences and waits as inline PTX ----------===//
//
// Each op is replaced by the text of its instruction, in the form that the
// target has and that its pointer's address space needs. An mbarrier's wait is
// a loop inside one piece of text:
//
//   again:  mbarrier.try_wait.parity.shared::cta.b64 done, [barrier], parity;
//           @!done bra again;
//
//===----------------------------------------------------------------------===//

#include "tirx/Dialect/Builder.h"
#include "tirx/Dialect/IntegerFacts.h"
#include "tirx/Target/Passes.h"

namespace tirx {
#define GEN_PASS_DEF_EXPANDSYNC
#include "tirx/Target/Passes.h.inc"
} // namespace tirx

using namespace mlir;
using namespace tirx;

namespace {
/// Builds the PTX that stands for one op.
class Expander : public tirx::Builder {
public:
  explicit Expander(Operation *op) : tirx::Builder(op), source(op) {}

  void expand(SyncOp op);
  void expand(NamedBarrierOp op);
  void expand(ElectOp op);
  void expand(FenceOp op);
  void expand(MapSharedRankOp op);
  void expand(MbarrierInitOp op);
  void expand(MbarrierArriveOp op);
  void expand(MbarrierWaitOp op);
  void expand(BulkCommitOp) { emit("cp.async.bulk.commit_group;"); }
  void expand(BulkWaitOp op);
  void expand(SetMaxRegistersOp op);
  void expand(WgmmaFenceOp) { emit("wgmma.fence.sync.aligned;"); }
  void expand(WgmmaCommitOp) { emit("wgmma.commit_group.sync.aligned;"); }
  void expand(WgmmaWaitOp op);
  void expand(TmemAllocOp op);
  void expand(TmemDeallocOp op);
  void expand(TmemRelinquishOp op);
  void expand(TmemWaitOp op);
  void expand(Tcgen05FenceOp op);
  void expand(Tcgen05CommitOp op);

  bool failed = false;

private:
  bool has(StringRef feature) { return getKernel().getTarget().has(feature); }
  /// Prints each constant integer among `inputs` as an immediate.
  void emit(const Twine &text, ValueRange inputs = {});
  /// A pointer that must be into this CTA's shared memory, as `role` says.
  Value getOwnShared(Value pointer, StringRef role);
  /// The address of an mbarrier that may be in another CTA of the cluster.
  Value getAnyBarrier(Value pointer);
  InFlightDiagnostic error() {
    failed = true;
    return mlir::emitError(source->getLoc());
  }

  Operation *source;
};

struct ExpandSyncPass : tirx::impl::ExpandSyncBase<ExpandSyncPass> {
  void runOnOperation() override;
};
} // namespace

/// The space of `pointer` before any cast to a generic one.
static Space getSpace(Value pointer) {
  while (true) {
    auto space = static_cast<Space>(
        cast<LLVM::LLVMPointerType>(pointer.getType()).getAddressSpace());
    Operation *definition = pointer.getDefiningOp();
    if (space != Space::Generic ||
        !isa_and_present<LLVM::AddrSpaceCastOp, LLVM::GEPOp>(definition))
      return isa_and_present<AllocOp>(definition) && space == Space::Generic
                 ? Space::Local
                 : space;
    pointer = definition->getOperand(0);
  }
}

static bool mayBeRemote(Value pointer) {
  Space space = getSpace(pointer);
  return space == Space::Cluster || space == Space::Generic;
}

static std::string spellCtaGroup(unsigned size) {
  return ".cta_group::" + std::to_string(size);
}

void Expander::emit(const Twine &text, ValueRange inputs) {
  SmallVector<int32_t> immediates;
  for (auto [index, input] : llvm::enumerate(inputs))
    if (getConstant(input))
      immediates.push_back(index);
  InlinePtxOp op = ptx(text, inputs);
  if (!immediates.empty())
    op.setImmediates(immediates);
}

Value Expander::getOwnShared(Value pointer, StringRef role) {
  Space space = getSpace(pointer);
  if (space != Space::Shared && space != Space::Generic)
    error() << role << " must be in the CTA's own shared memory, not in "
            << stringifySpace(space) << " memory";
  return castPointer(pointer, Space::Shared);
}

Value Expander::getAnyBarrier(Value pointer) {
  return has("cluster") && mayBeRemote(pointer)
             ? castPointer(pointer, Space::Cluster)
             : getOwnShared(pointer, "an mbarrier");
}

void Expander::expand(SyncOp op) {
  if (op.getScope() == Scope::Warp)
    return emit("bar.warp.sync 0xffffffff;");
  if (op.getScope() == Scope::Cta)
    return emit("bar.sync 0;");
  emit("barrier.cluster.arrive.aligned;");
  emit("barrier.cluster.wait.aligned;");
}

void Expander::expand(NamedBarrierOp op) {
  emit(op.getArriveOnly() ? "bar.arrive $0, $1;" : "bar.sync $0, $1;",
       op.getOperands());
}

void Expander::expand(ElectOp op) {
  if (!has("elect")) {
    return op.replaceAllUsesWith(compare(Predicate::eq, id(IdKind::Lane), 0));
  }
  op->replaceAllUsesWith(
      ptx("elect.sync _|$0, 0xffffffff;", {}, getI1Type()).getResults());
}

void Expander::expand(FenceOp op) {
  // Without TMA there is no other proxy, and no other CTA sees a barrier.
  if (!has("tma"))
    return;
  switch (op.getKind()) {
  case FenceKind::ProxyAsync:
    return emit("fence.proxy.async;");
  case FenceKind::ProxyAsyncShared:
    return emit("fence.proxy.async.shared::cta;");
  case FenceKind::ProxyAsyncCluster:
    return emit("fence.proxy.async.shared::cluster;");
  case FenceKind::ProxyAsyncGlobal:
    return emit("fence.proxy.async.global;");
  case FenceKind::MbarrierInit:
    return emit("fence.mbarrier_init.release.cluster;");
  }
}

void Expander::expand(MapSharedRankOp op) {
  Value pointer = op.getPointer();
  if (op.getPointer().getType() != op.getType())
    pointer = getSpace(pointer) == Space::Cluster
                  ? castPointer(pointer, Space::Cluster)
                  : getOwnShared(pointer, "an address that is mapped to a CTA");
  op.replaceAllUsesWith(purePtx("mapa.shared::cluster.u32 $0, $1, $2;",
                                {pointer, op.getRank()}, op.getType()));
}

void Expander::expand(MbarrierInitOp op) {
  emit("mbarrier.init.shared::cta.b64 [$0], $1;",
       {getOwnShared(op.getBarrier(), "an mbarrier that is initialized"),
        op.getCount()});
}

void Expander::expand(MbarrierArriveOp op) {
  bool inCluster = has("cluster") && mayBeRemote(op.getBarrier());
  Value barrier = getAnyBarrier(op.getBarrier());
  std::string form = op.getClusterScope() ? ".release.cluster" : "";
  form +=
      inCluster ? ".shared::cluster.b64 _, [$0]" : ".shared::cta.b64 _, [$0]";

  Value count = op.getCount();
  if (count && getConstant(count) == 1)
    count = nullptr;
  if (Value bytes = op.getBytes()) {
    if (!count)
      return emit("mbarrier.arrive.expect_tx" + form + ", $1;",
                  {barrier, bytes});
    emit(
        inCluster
            ? "mbarrier.expect_tx.relaxed.cluster.shared::cluster.b64 [$0], $1;"
            : "mbarrier.expect_tx.shared::cta.b64 [$0], $1;",
        {barrier, bytes});
  }
  if (!count)
    return emit("mbarrier.arrive" + form + ";", barrier);
  emit("mbarrier.arrive" + form + ", $1;", {barrier, count});
}

/// The loop stays inside the text, where LLVM can neither peel nor unroll it.
void Expander::expand(MbarrierWaitOp op) {
  emit(Twine("{ .reg .pred done; WAIT: mbarrier.") +
           (has("try_wait") ? "try" : "test") + "_wait.parity" +
           (op.getClusterScope() ? ".acquire.cluster" : "") +
           ".shared::cta.b64 done, [$0], $1; @!done bra WAIT; }",
       {getOwnShared(op.getBarrier(), "an mbarrier that is waited on"),
        op.getParity()});
}

void Expander::expand(BulkWaitOp op) {
  emit(op.getRead() ? "cp.async.bulk.wait_group.read $0;"
                    : "cp.async.bulk.wait_group $0;",
       op.getPending());
}

void Expander::expand(SetMaxRegistersOp op) {
  // Without launch bounds ptxas ignores the instruction.
  if (!getKernel().getMinBlocks())
    getKernel().setMinBlocks(1);
  emit(op.getIncrease() ? "setmaxnreg.inc.sync.aligned.u32 $0;"
                        : "setmaxnreg.dec.sync.aligned.u32 $0;",
       op.getCount());
}

void Expander::expand(WgmmaWaitOp op) {
  emit("wgmma.wait_group.sync.aligned $0;", op.getPending());
}

void Expander::expand(TmemAllocOp op) {
  emit("tcgen05.alloc" + spellCtaGroup(op.getCtaGroup()) +
           ".sync.aligned.shared::cta.b32 [$0], $1;",
       {getOwnShared(op.getSlot(), "the slot for a TMEM address"),
        op.getColumns()});
}

void Expander::expand(TmemDeallocOp op) {
  emit("tcgen05.dealloc" + spellCtaGroup(op.getCtaGroup()) +
           ".sync.aligned.b32 $0, $1;",
       op.getOperands());
}

void Expander::expand(TmemRelinquishOp op) {
  emit("tcgen05.relinquish_alloc_permit" + spellCtaGroup(op.getCtaGroup()) +
       ".sync.aligned;");
}

void Expander::expand(TmemWaitOp op) {
  emit(op.getStores() ? "tcgen05.wait::st.sync.aligned;"
                      : "tcgen05.wait::ld.sync.aligned;");
}

void Expander::expand(Tcgen05FenceOp op) {
  emit(op.getBefore() ? "tcgen05.fence::before_thread_sync;"
                      : "tcgen05.fence::after_thread_sync;");
}

void Expander::expand(Tcgen05CommitOp op) {
  // A shared pointer is also the cluster pointer into the CTA itself.
  Value barrier = getAnyBarrier(op.getBarrier());
  std::string opcode = "tcgen05.commit" + spellCtaGroup(op.getCtaGroup()) +
                       ".mbarrier::arrive::one.shared::cluster";
  if (!op.getCtaMask())
    return emit(opcode + ".b64 [$0];", barrier);
  ptx(opcode + ".multicast::cluster.b64 [$0], $1;",
      {barrier, resize(op.getCtaMask(), getI16Type())});
}

void ExpandSyncPass::runOnOperation() {
  WalkResult result = getOperation().walk([](Operation *op) {
    return TypeSwitch<Operation *, WalkResult>(op)
        .Case<SyncOp, NamedBarrierOp, ElectOp, FenceOp, MapSharedRankOp,
              MbarrierInitOp, MbarrierArriveOp, MbarrierWaitOp, BulkCommitOp,
              BulkWaitOp, SetMaxRegistersOp, WgmmaFenceOp, WgmmaCommitOp,
              WgmmaWaitOp, TmemAllocOp, TmemDeallocOp, TmemRelinquishOp,
              TmemWaitOp, Tcgen05FenceOp, Tcgen05CommitOp>([](auto typed) {
          Expander expander(typed);
          expander.expand(typed);
          typed.erase();
          return WalkResult(failure(expander.failed));
        })
        .Default(WalkResult::advance());
  });
  if (result.wasInterrupted())
    signalPassFailure();
}
