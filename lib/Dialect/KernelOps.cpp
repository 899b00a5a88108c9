//===- KernelOps.cpp - Kernels and their barriers -------------------------===//

#include "tirx/Dialect/Ops.h"

using namespace mlir;
using namespace tirx;

const Arch &KernelOp::getTarget() { return *Arch::lookup(getArch()); }

LogicalResult KernelOp::verify() {
  const Arch *arch = Arch::lookup(getArch());
  if (!arch)
    return mlir::emitError(getLoc())
           << "unknown architecture `" << getArch() << "`";
  auto isShape = [](ArrayRef<int64_t> extents) {
    return extents.size() == 3 && llvm::all_of(extents, [](int64_t extent) {
             return extent >= 1 && extent < (1 << 20);
           });
  };
  if (!isShape(getBlock()) || !isShape(getCluster()))
    return mlir::emitError(getLoc())
           << "a block and a cluster have three positive extents each";
  if (getNumThreads() > arch->maxThreadsPerCta)
    return mlir::emitError(getLoc())
           << "the block has " << getNumThreads() << " threads, but "
           << arch->name << " allows " << arch->maxThreadsPerCta;
  if (getClusterSize() > arch->maxClusterSize)
    return mlir::emitError(getLoc())
           << "the cluster has " << getClusterSize() << " CTAs, but "
           << arch->name << " allows " << arch->maxClusterSize;
  return success();
}

LogicalResult SyncOp::verify() {
  if (getScope() == Scope::Thread || getScope() == Scope::Warpgroup)
    return emitOpError("is for a warp, a CTA or a cluster");
  return success();
}
