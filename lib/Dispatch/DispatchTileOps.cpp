//===- DispatchTileOps.cpp - From buffers and tiles to instructions -------===//
//
// Each tile operation is lowered by its own function, which picks instructions
// from the operands' memory spaces and layouts, and from the threads in scope.
// Element accesses then become pointer arithmetic, so no view is left:
//
//   copy_async(shared, global)   cp.async.bulk.tensor, with a tensor map
//   gemm_async(tmem, a, b)       tcgen05.mma, with two matrix descriptors
//   copy(local, shared)          vector loads, as wide as both layouts allow
//
//===----------------------------------------------------------------------===//

#include "Lowerings.h"

#include "tirx/Dispatch/Passes.h"

namespace tirx {
#define GEN_PASS_DEF_DISPATCHTILEOPS
#include "tirx/Dispatch/Passes.h.inc"
} // namespace tirx

using namespace mlir;
using namespace tirx;

std::string tirx::listOperands(size_t first, size_t count) {
  std::string list = "{";
  for (size_t index = 0; index < count; ++index)
    list += (index ? ", $" : "$") + std::to_string(first + index);
  return list + "}";
}

/// Lowers each op of the given kinds, in program order.
template <typename... Ops> static void lowerAccesses(KernelOp kernel) {
  kernel.walk([](Operation *op) {
    TypeSwitch<Operation *>(op).Case<Ops...>([](auto access) {
      IndexBuilder builder(access);
      lower(builder, access);
      access.erase();
    });
  });
}

namespace {
struct DispatchTileOpsPass
    : tirx::impl::DispatchTileOpsBase<DispatchTileOpsPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    // A view of an element's address shows its alignment only once that address
    // is arithmetic. Loads come last, as they may be cloned out of a map.
    lowerAccesses<AddressOfOp>(kernel);

    AsyncRegisters inFlight;
    WalkResult walked = kernel.walk([&](Operation *op) -> WalkResult {
      IndexBuilder builder(op);
      std::optional<LogicalResult> result =
          TypeSwitch<Operation *, std::optional<LogicalResult>>(op)
              .Case<CopyOp, MapOp, ReduceOp, IndexedOp, TmaLoadOp, TmaStoreOp,
                    ScaleCopyOp, Tcgen05MmaOp>(
                  [&](auto tileOp) { return lower(builder, tileOp); })
              .Case<TmemCopyOp, WgmmaOp>(
                  [&](auto tileOp) { return lower(builder, tileOp, inFlight); })
              .Default(std::nullopt);
      if (result)
        op->erase();
      return result.value_or(success());
    });
    if (walked.wasInterrupted())
      return signalPassFailure();
    inFlight.pin(kernel);
    lowerAccesses<LoadOp, StoreOp>(kernel);

    kernel.walk([](SliceOp slice) { slice.erase(); });
    kernel.walk([](ViewOp view) { view.erase(); });
  }
};
} // namespace
