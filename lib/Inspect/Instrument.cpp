//===- Instrument.cpp - Making a kernel record its timeline ---------------===//
//
// An event is a clock read and a predicated store, with no branch, no atomic
// and no shared memory. Each thread counts its own events, so only the lane
// that stores needs to be in step with the count.
//
//===----------------------------------------------------------------------===//

#include "Describe.h"

#include "tirx/Dialect/ActiveThreads.h"
#include "tirx/Dialect/Builder.h"
#include "tirx/Driver/Hooks.h"
#include "tirx/Inspect/Trace.h"

using namespace mlir;

namespace tirx::inspect {
namespace {

using Kind = TraceSite::Kind;

/// What stdlib/tirx/profiler.tirx emits: this, a kind, a space and a name. The
/// inputs are the token and perhaps a payload.
constexpr StringLiteral markerPrefix = "// trace ";

class Instrumenter {
public:
  Instrumenter(KernelOp kernel, TracePlan &plan)
      : kernel(kernel), plan(plan), builder(kernel) {}

  void run();

private:
  void openLog();
  Value getLinearCta();
  void record(TraceSite site, Value payload = {}, Value token = {});
  void replaceMarker(InlinePtxOp marker);
  void surroundWait(Operation *op, const std::string &name, Value index = {});
  void instrument(Operation *op);

  KernelOp kernel;
  TracePlan &plan;
  tirx::Builder builder;
  /// The address of the warp's events.
  Value events;
  /// How many this thread may store.
  Value limit;
  /// Points to how many it has met.
  Value counter;
};

} // namespace

Value Instrumenter::getLinearCta() {
  Value linear = builder.id(IdKind::CtaZ);
  for (auto [kind, axis] :
       {std::pair(IdKind::CtaY, "y"), std::pair(IdKind::CtaX, "x")}) {
    Value extent = builder.purePtx(Twine("mov.u32 $0, %nctaid.") + axis + ";",
                                   {}, builder.getI32Type());
    linear = builder.add(builder.mul(linear, extent), builder.id(kind));
  }
  return linear;
}

void Instrumenter::openLog() {
  uint32_t position = 0;
  kernel.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op).Case<BufferParamOp, ScalarParamOp>(
        [&](auto parameter) {
          position = std::max(position, parameter.getPosition() + 1);
        });
  });
  builder.setInsertionPointToStart(kernel.getBody());
  MLIRContext *context = kernel.getContext();
  SmallVector<Value> shape{builder.i32(plan.ctas), builder.i32(plan.warps),
                           builder.i32(plan.eventsPerWarp),
                           builder.i32(sizeof(TraceEvent) / sizeof(uint32_t))};
  Value log = BufferParamOp::create(
      builder, getAddressType(context, Space::Global), "__trace_log", position,
      "uint32", sizeof(TraceEvent), shape, ValueRange());

  Value cta = getLinearCta();
  Value records = builder.both(
      builder.compare(arith::CmpIPredicate::ult, cta, plan.ctas),
      builder.compare(arith::CmpIPredicate::eq, builder.id(IdKind::Lane), 0));
  limit =
      builder.select(records, builder.i32(plan.eventsPerWarp), builder.i32(0));
  Value warp = builder.add(
      builder.mul(builder.select(records, cta, builder.i32(0)), plan.warps),
      builder.id(IdKind::Warp));
  events = builder.advance(
      log, builder.mul(builder.resize(warp, builder.getI64Type()),
                       plan.eventsPerWarp * int64_t{sizeof(TraceEvent)}));
  counter = AllocOp::create(builder, getAddressType(context, Space::Local),
                            Space::Local, sizeof(uint32_t), sizeof(uint32_t),
                            StringAttr());
  LLVM::StoreOp::create(builder, builder.i32(0), counter);
}

void Instrumenter::record(TraceSite site, Value payload, Value token) {
  site.source = describeSource(builder.getLoc());
  if (payload) {
    bool isFloat = isa<FloatType>(payload.getType());
    site.payload =
        isFloat ? TraceSite::Payload::Float : TraceSite::Payload::Integer;
    payload = isFloat ? builder.bitcast(payload, builder.getI32Type())
                      : builder.resize(payload, builder.getI32Type());
  }
  plan.sites.push_back(std::move(site));
  Value count = LLVM::LoadOp::create(builder, builder.getI32Type(), counter);
  Value zero = builder.i32(0);
  // The site is text, or every site's number would be kept in a register.
  builder.ptx(
      "{ .reg .pred fits; .reg .b32 now, site; .reg .b64 at; "
      "mov.u32 now, %clock; mov.u32 site, " +
          Twine(plan.sites.size()) +
          "; setp.lt.u32 fits, $1, $2; mad.wide.u32 at, $1, " +
          Twine(sizeof(TraceEvent)) +
          ", $0; @fits st.global.v4.b32 [at], {now, site, $3, $4}; }",
      {events, count, limit, payload ? payload : zero, token ? token : zero});
  LLVM::StoreOp::create(builder, builder.add(count, 1), counter);
}

static void warnIfUnseen(Operation *op) {
  llvm::BitVector threads = getActiveThreads(op);
  if (threads.any() && llvm::none_of(threads.set_bits(), [](unsigned thread) {
        return thread % warpSize == 0;
      }))
    emitWarning(op->getLoc())
        << "this is missing from the trace, which follows lane 0 of each warp";
}

void Instrumenter::replaceMarker(InlinePtxOp marker) {
  warnIfUnseen(marker);
  auto [word, name] =
      marker.getText().drop_front(markerPrefix.size()).split(' ');
  Kind kind = llvm::StringSwitch<Kind>(word)
                  .Case("push", Kind::Push)
                  .Case("pop", Kind::Pop)
                  .Case("start", Kind::Start)
                  .Case("end", Kind::End)
                  .Default(Kind::Mark);
  SmallVector<StringRef> betweenDollars;
  name.split(betweenDollars, "$$");
  ValueRange inputs = marker.getInputs();
  record({kind, llvm::join(betweenDollars, "$")},
         inputs.size() > 1 ? inputs[1] : Value(), inputs[0]);
  marker.erase();
}

void Instrumenter::surroundWait(Operation *op, const std::string &name,
                                Value index) {
  warnIfUnseen(op);
  record({.kind = Kind::Push, .name = name, .isWait = true}, index);
  builder.setInsertionPointAfter(op);
  record({Kind::Pop});
}

static AddressOfOp findElement(Value pointer) {
  while (isa_and_present<LLVM::AddrSpaceCastOp, LLVM::GEPOp, MapSharedRankOp>(
      pointer.getDefiningOp()))
    pointer = pointer.getDefiningOp()->getOperand(0);
  return pointer.getDefiningOp<AddressOfOp>();
}

void Instrumenter::instrument(Operation *op) {
  builder.setLoc(op->getLoc());
  builder.setInsertionPoint(op);
  TypeSwitch<Operation *>(op)
      .Case([&](MbarrierWaitOp wait) {
        AddressOfOp element = findElement(wait.getBarrier());
        if (!element)
          return surroundWait(op, "mbarrier");
        ValueRange indices = element.getIndices();
        surroundWait(
            op,
            getView(element.getBuffer()).getName().value_or("mbarrier").str(),
            indices.size() == 1 ? indices[0] : Value());
      })
      .Case([&](SyncOp sync) {
        if (sync.getScope() != Scope::Warp)
          surroundWait(op, stringifyScope(sync.getScope()).str() + " barrier");
      })
      .Case([&](NamedBarrierOp barrier) {
        if (!barrier.getArriveOnly())
          surroundWait(op, "named barrier", barrier.getId());
      })
      .Case([&](WgmmaWaitOp) { surroundWait(op, "wgmma"); })
      .Case([&](BulkWaitOp) { surroundWait(op, "TMA stores"); })
      .Case([&](ExitOp) { record({Kind::Leave}); })
      .Case([&](InlinePtxOp ptx) {
        StringRef text = ptx.getText();
        if (text.starts_with(markerPrefix) && !ptx.getInputs().empty())
          replaceMarker(ptx);
        else if (text.starts_with("barrier.cluster.wait"))
          surroundWait(op, "cluster barrier");
        else if (text.starts_with("cp.async.wait"))
          surroundWait(op, "cp.async");
        else if (text.starts_with("griddepcontrol.wait"))
          surroundWait(op, "previous grid");
      });
}

void Instrumenter::run() {
  SmallVector<Operation *> ops;
  kernel.walk([&](Operation *op) {
    if (op->getNumRegions() == 0)
      ops.push_back(op);
  });
  openLog();
  record({.kind = Kind::Enter, .warpNames = describeWarps(kernel)});
  for (Operation *op : ops)
    instrument(op);
  builder.setLoc(kernel.getLoc());
  builder.setInsertionPointToEnd(kernel.getBody());
  record({Kind::Leave});
}

driver::CompileResult compileTraced(const driver::CompileOptions &options,
                                    TracePlan &plan) {
  driver::CompileOptions traced = options;
  traced.files["<stdlib>/tirx/_tracing.tirx"] = "IS_ON = True\n";
  driver::Hooks hooks;
  hooks.needsOneGrid = true;
  hooks.afterPlanning = [&](ModuleOp module) {
    for (KernelOp kernel : module.getOps<KernelOp>())
      if (kernel.getPhase())
        return LogicalResult(emitError(kernel.getLoc())
                             << "a trace shows one grid, but this kernel has "
                                "phases, from several `T.tiles` loops or from "
                                "a `split`; trace each in a kernel of its own");
    plan.sites.clear();
    plan.warps = 0;
    for (KernelOp kernel : module.getOps<KernelOp>())
      plan.warps = std::max(
          plan.warps, llvm::divideCeilSigned(kernel.getNumThreads(), warpSize));
    for (KernelOp kernel : module.getOps<KernelOp>())
      Instrumenter(kernel, plan).run();
    return success();
  };
  return driver::compile(traced, hooks);
}

} // namespace tirx::inspect
