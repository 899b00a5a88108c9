//===- ExpandIds.cpp - Thread and CTA ids from special registers ----------===//
//
// Each kind of id is computed once, at the start of the kernel, and replaces
// all the ops that ask for it. A warp's id is broadcast from lane 0, which
// tells ptxas that it is the same in every lane:
//
//   tirx.id warp   becomes   shfl.sync.idx(%tid.x / 32, 0)
//
//===----------------------------------------------------------------------===//

#include "tirx/Dialect/Builder.h"
#include "tirx/Dialect/IntegerFacts.h"
#include "tirx/Target/Passes.h"

namespace tirx {
#define GEN_PASS_DEF_EXPANDIDS
#include "tirx/Target/Passes.h.inc"
} // namespace tirx

using namespace mlir;
using namespace tirx;

namespace {
/// Computes ids at the start of a kernel, where every warp is converged.
class Ids {
public:
  explicit Ids(KernelOp kernel) : kernel(kernel), builder(kernel) {
    builder.setInsertionPointToStart(kernel.getBody());
  }
  Value get(IdKind kind);

private:
  Value compute(IdKind kind);
  Value callIntrinsic(const Twine &name, ValueRange arguments, IdKind result);
  Value divide(IdKind kind, int64_t divisor) {
    return arith::DivUIOp::create(builder, get(kind), builder.i32(divisor));
  }
  Value remainder(IdKind kind, int64_t divisor) {
    return arith::RemUIOp::create(builder, get(kind), builder.i32(divisor));
  }

  KernelOp kernel;
  tirx::Builder builder;
  std::map<IdKind, Value> known;
};

struct ExpandIdsPass : tirx::impl::ExpandIdsBase<ExpandIdsPass> {
  void runOnOperation() override {
    SmallVector<IdOp> ops;
    getOperation().walk([&](IdOp op) { ops.push_back(op); });
    Ids ids(getOperation());
    for (IdOp op : ops)
      op.replaceAllUsesWith(ids.get(op.getKind()));
    for (IdOp op : ops)
      op.erase();
  }
};
} // namespace

Value Ids::get(IdKind kind) {
  Value &value = known[kind];
  if (!value)
    value = getIdExtent(kernel, kind) == 1 ? builder.i32(0) : compute(kind);
  return value;
}

Value Ids::callIntrinsic(const Twine &name, ValueRange arguments,
                         IdKind result) {
  auto call = LLVM::CallIntrinsicOp::create(
      builder, builder.getI32Type(), builder.getStringAttr("llvm.nvvm." + name),
      arguments);
  auto range = LLVM::ConstantRangeAttr::get(builder.getContext(), 32, 0,
                                            getIdExtent(kernel, result));
  call.setResAttrsAttr(builder.getArrayAttr(builder.getDictionaryAttr(
      builder.getNamedAttr(LLVM::LLVMDialect::getRangeAttrName(), range))));
  return call.getResult(0);
}

Value Ids::compute(IdKind kind) {
  auto read = [&](StringRef name, IdKind x) {
    char axis = "xyz"[static_cast<int>(kind) - static_cast<int>(x)];
    return callIntrinsic("read.ptx.sreg." + name + "." + Twine(axis), {}, kind);
  };
  switch (kind) {
  case IdKind::ThreadX:
  case IdKind::ThreadY:
  case IdKind::ThreadZ:
    return read("tid", IdKind::ThreadX);
  case IdKind::CtaX:
  case IdKind::CtaY:
  case IdKind::CtaZ:
    return read("ctaid", IdKind::CtaX);
  case IdKind::ClusterX:
  case IdKind::ClusterY:
  case IdKind::ClusterZ:
    return read("cluster.ctaid", IdKind::ClusterX);
  case IdKind::ClusterRank:
    return callIntrinsic("read.ptx.sreg.cluster.ctarank", {}, kind);
  case IdKind::Thread: {
    Value plane = builder.mul(get(IdKind::ThreadZ), kernel.getBlock()[1]);
    Value row = builder.add(plane, get(IdKind::ThreadY));
    Value first = builder.mul(row, kernel.getBlock()[0]);
    return builder.add(first, get(IdKind::ThreadX));
  }
  case IdKind::Lane:
    return remainder(IdKind::Thread, warpSize);
  case IdKind::ThreadInWarpgroup:
    return remainder(IdKind::Thread, warpgroupSize);
  case IdKind::WarpInWarpgroup:
    return remainder(IdKind::Warp, warpgroupSize / warpSize);
  case IdKind::Warpgroup:
    return divide(IdKind::Warp, warpgroupSize / warpSize);
  case IdKind::Warp:
    break;
  }
  Value warp = divide(IdKind::Thread, warpSize);
  if (kernel.getNumThreads() % warpSize != 0)
    return warp;
  return callIntrinsic(
      "shfl.sync.idx.i32",
      {builder.i32(-1), warp, builder.i32(0), builder.i32(warpSize - 1)}, kind);
}
