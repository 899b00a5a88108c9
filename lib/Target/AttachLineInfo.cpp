//===- AttachLineInfo.cpp - The locations that become `.loc` --------------===//
//
// An op's location is its chain of inlined calls. The frames inside stdlib are
// dropped, and the rest become LLVM's debug scopes, so that profilers and the
// simulator name the user's line:
//
//   stdlib's wait <- gemm.tirx:20 <- gemm.tirx:41
//   .loc gemm.tirx:20, inlined at gemm.tirx:41
//
//===----------------------------------------------------------------------===//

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
/// Puts locations into the scopes that LLVM's debug information needs.
class Scopes {
public:
  Scopes(MLIRContext *context, StringRef directory)
      : context(context), paths(directory) {}
  void attach(LLVMFuncOp function);

private:
  DIFileAttr getFile(const SourceFrame &frame) {
    return DIFileAttr::get(context, paths.get(frame), "");
  }
  DISubprogramAttr createSubprogram(StringRef name, const SourceFrame &frame);
  Location place(const SourceFrame &frame, DISubprogramAttr subprogram);
  Location nest(ArrayRef<SourceFrame> frames, DISubprogramAttr outermost);

  MLIRContext *context;
  RelativePaths paths;
  DICompileUnitAttr unit;
  DenseMap<StringRef, DISubprogramAttr> callees;
};

struct AttachLineInfoPass : tirx::impl::AttachLineInfoBase<AttachLineInfoPass> {
  using Base::Base;
  void runOnOperation() override {
    Scopes scopes(&getContext(), sourceDirectory);
    for (LLVMFuncOp function : getOperation().getOps<LLVMFuncOp>())
      if (!function.isExternal())
        scopes.attach(function);
  }
};
} // namespace

DISubprogramAttr Scopes::createSubprogram(StringRef name,
                                          const SourceFrame &frame) {
  auto newId = [&] { return DistinctAttr::create(UnitAttr::get(context)); };
  DIFileAttr file = getFile(frame);
  if (!unit)
    unit = DICompileUnitAttr::get(newId(), llvm::dwarf::DW_LANG_C, file,
                                  StringAttr::get(context, "tirxc"),
                                  /*isOptimized=*/true,
                                  DIEmissionKind::DebugDirectivesOnly);
  unsigned line = frame.range.getStartLine();
  return DISubprogramAttr::get(
      context, newId(), unit, file, StringAttr::get(context, name), {}, file,
      line, line, DISubprogramFlags::Definition | DISubprogramFlags::Optimized,
      DISubroutineTypeAttr::get(context, {}), {}, {});
}

Location Scopes::place(const SourceFrame &frame, DISubprogramAttr subprogram) {
  Location start =
      FileLineColLoc::get(paths.get(frame), frame.range.getStartLine(),
                          frame.range.getStartColumn());
  return FusedLoc::get(context, start,
                       DILexicalBlockFileAttr::get(subprogram, getFile(frame),
                                                   /*discriminator=*/0));
}

Location Scopes::nest(ArrayRef<SourceFrame> frames,
                      DISubprogramAttr outermost) {
  Location location = place(frames.back(), outermost);
  for (size_t call = frames.size() - 1; call > 0; --call) {
    DISubprogramAttr &callee = callees[frames[call].callee];
    if (!callee)
      callee = createSubprogram(frames[call].callee, frames[call - 1]);
    location = CallSiteLoc::get(place(frames[call - 1], callee), location);
  }
  return location;
}

void Scopes::attach(LLVMFuncOp function) {
  SmallVector<SourceFrame> own = getUserFrames(function.getLoc());
  if (own.empty())
    return;
  DISubprogramAttr subprogram =
      createSubprogram(function.getName(), own.front());
  DenseMap<Location, LocationAttr> known;
  function.getBody().walk([&](Operation *op) {
    LocationAttr &scoped = known[op->getLoc()];
    if (!scoped) {
      SmallVector<SourceFrame> frames = getUserFrames(op->getLoc());
      scoped = nest(frames.empty() ? ArrayRef(own).take_front() : frames,
                    subprogram);
    }
    op->setLoc(scoped);
  });
  function->setLoc(
      FusedLoc::get(context, place(own.front(), subprogram), subprogram));
}
