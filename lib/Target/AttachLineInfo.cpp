//===- AttachLineInfo.cpp - The locations that become `.loc` --------------===//

#include "tirx/Target/Passes.h"
#include "tirx/Target/SourceFrames.h"

#include "llvm/BinaryFormat/Dwarf.h"

namespace tirx {
#define GEN_PASS_DEF_ATTACHLINEINFO
#include "tirx/Target/Passes.h.inc"
} // namespace tirx

using namespace mlir;
using namespace mlir::LLVM;
using namespace tirx;

namespace {
struct AttachLineInfoPass : tirx::impl::AttachLineInfoBase<AttachLineInfoPass> {
  using Base::Base;
  void runOnOperation() override;

private:
  void attach(LLVMFuncOp function, DICompileUnitAttr &unit);
};
} // namespace

/// Null if `location` is in no file.
static FileLineColLoc getUserPlace(Location location, RelativePaths &paths) {
  SmallVector<SourceFrame> frames = getSourceFrames(location);
  if (frames.empty())
    return nullptr;
  const SourceFrame &frame = dropLibraryFrames(frames).front();
  return FileLineColLoc::get(paths.get(frame), frame.range.getStartLine(),
                             frame.range.getStartColumn());
}

void AttachLineInfoPass::attach(LLVMFuncOp function, DICompileUnitAttr &unit) {
  MLIRContext *context = &getContext();
  RelativePaths paths(sourceDirectory);
  FileLineColLoc start = getUserPlace(function.getLoc(), paths);
  if (!start)
    return;
  auto newId = [&] { return DistinctAttr::create(UnitAttr::get(context)); };
  auto getFile = [&](FileLineColLoc place) {
    return DIFileAttr::get(context, place.getFilename(), "");
  };
  if (!unit)
    unit = DICompileUnitAttr::get(
        newId(), llvm::dwarf::DW_LANG_C, getFile(start),
        StringAttr::get(context, "tirxc"),
        /*isOptimized=*/true, DIEmissionKind::DebugDirectivesOnly);
  auto subprogram = DISubprogramAttr::get(
      context, newId(), unit, getFile(start), function.getSymNameAttr(),
      function.getSymNameAttr(), getFile(start), start.getLine(),
      start.getLine(),
      DISubprogramFlags::Definition | DISubprogramFlags::Optimized,
      DISubroutineTypeAttr::get(context, {}), {}, {});

  DenseMap<Location, LocationAttr> known;
  function.getBody().walk([&](Operation *op) {
    LocationAttr &scoped = known[op->getLoc()];
    if (!scoped) {
      FileLineColLoc place = getUserPlace(op->getLoc(), paths);
      place = place ? place : start;
      scoped =
          FusedLoc::get(context, {place},
                        DILexicalBlockFileAttr::get(subprogram, getFile(place),
                                                    /*discriminator=*/0));
    }
    op->setLoc(scoped);
  });
  function->setLoc(FusedLoc::get(context, {start}, subprogram));
}

void AttachLineInfoPass::runOnOperation() {
  DICompileUnitAttr unit;
  for (LLVMFuncOp function : getOperation().getOps<LLVMFuncOp>())
    if (!function.isExternal())
      attach(function, unit);
}
