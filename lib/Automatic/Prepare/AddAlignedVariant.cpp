//===- AddAlignedVariant.cpp - A variant for strides that suit TMA --------===//
//
// TMA and vector accesses need rows that are multiples of 16 bytes apart, which
// a dynamic stride may not be. Such a kernel is cloned, and the launcher takes
// the clone where its guard holds. For a float16 tensor with K columns:
//
//   guard K == K // 8 * 8;  the stride is K // 8 * 8
//
// Written that way, the stride's alignment is plain to every later pass.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Coordinates.h"
#include "Analysis/Dataflow.h"
#include "Hardware/BulkCopy.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/Builder.h"
#include "tirx/Dialect/IntegerFacts.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_ADDALIGNEDVARIANT
#include "tirx/Automatic/Passes.h.inc"

static SetVector<ViewOp> findUnalignedViews(KernelOp kernel) {
  SetVector<ViewOp> views;
  kernel.walk([&](SliceOp slice) {
    if (llvm::none_of(
            slice->getUsers(),
            llvm::IsaPred<RegionAccessOpInterface, IndexedAccessOpInterface>) ||
        (llvm::all_of(slice->getUsers(),
                      llvm::IsaPred<IndexedAccessOpInterface>) &&
         slice.getType().getShape().back() == 1))
      return;
    ViewOp view = getView(slice);
    int64_t unit = 128 / view.getType().getElementBits();
    SmallVector<OpOperand *> pitches = getDynamicPitches(view);
    auto couldFit = [&](OpOperand *pitch) {
      return isLaunchValue(pitch->get()) &&
             getConstant(pitch->get()).value_or(0) % unit == 0;
    };
    auto fits = [&](OpOperand *pitch) {
      return getIntegerFacts(pitch->get()).isMultipleOf(unit);
    };
    if (llvm::all_of(pitches, couldFit) && !llvm::all_of(pitches, fits))
      views.insert(view);
  });
  return views;
}

static void assumeAligned(ViewOp view) {
  int64_t unit = 128 / view.getType().getElementBits();
  Builder builder(view);
  for (OpOperand *pitch : getDynamicPitches(view)) {
    Value aligned = builder.mul(builder.floorDiv(pitch->get(), unit), unit);
    RequireOp::create(
        builder, builder.compare(Builder::Predicate::eq, pitch->get(), aligned),
        "the rows of " + describeBuffer(view) + " are multiples of 16 bytes",
        /*guard=*/true);
    pitch->set(aligned);
  }
}

namespace {
struct AddAlignedVariantPass
    : impl::AddAlignedVariantBase<AddAlignedVariantPass> {
  void runOnOperation() override {
    for (KernelOp kernel : collect<KernelOp>(getOperation())) {
      if (findUnalignedViews(kernel).empty())
        continue;
      auto aligned = cast<KernelOp>(OpBuilder(kernel).clone(*kernel));
      llvm::for_each(findUnalignedViews(aligned), assumeAligned);
      decide(aligned, "variant",
             "runs when all rows are multiples of 16 bytes");
      decide(kernel, "variant",
             "runs otherwise; a promise such as `--dynamic K%8` drops it");
    }
  }
};
} // namespace

} // namespace tirx::tile
