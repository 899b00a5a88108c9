//===- Describe.cpp - Words for the parts of a kernel ---------------------===//

#include "Describe.h"

#include "tirx/Dialect/ActiveThreads.h"
#include "tirx/Target/SourceFrames.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace tirx::inspect {

std::string describeSource(Location location) {
  SmallVector<SourceFrame> frames = getUserFrames(location);
  if (frames.empty())
    return "";
  FileLineColRange range = frames.front().range;
  return llvm::formatv("{0}:{1}",
                       llvm::sys::path::filename(range.getFilename().strref()),
                       range.getStartLine());
}

std::string describeElements(BufferType type) {
  return llvm::formatv("{0}[{1:$[, ]}]", describeType(type.getElementType()),
                       llvm::iterator_range(type.getShape()));
}

std::string describeLayout(BufferType type) {
  if (!type.getLayout())
    return "row-major";
  Layout layout = type.getLayout().getValue().canonicalize();
  bool isPlain = layout == Layout::rowMajor(type.getShape()).canonicalize();
  return isPlain ? "row-major" : layout.str();
}

static StringRef getUnit(Operation *op) {
  return TypeSwitch<Operation *, StringRef>(op)
      .Case([](TmaLoadOp) { return "TMA loads"; })
      .Case<WgmmaOp, Tcgen05MmaOp>([](auto) { return "MMA"; })
      .Case([](TmemCopyOp) { return "TMEM copies"; })
      .Case([](TmaStoreOp) { return "TMA stores"; })
      .Default(StringRef());
}

std::vector<std::string> describeWarps(KernelOp kernel) {
  std::vector<SetVector<StringRef>> units(
      llvm::divideCeil(kernel.getNumThreads(), warpSize));
  kernel.walk([&](Operation *op) {
    StringRef unit = getUnit(op);
    if (unit.empty())
      return;
    llvm::BitVector threads = getActiveThreads(op);
    for (unsigned thread : threads.set_bits())
      units[thread / warpSize].insert(unit);
  });
  std::vector<std::string> descriptions;
  descriptions.reserve(units.size());
  for (const SetVector<StringRef> &own : units)
    descriptions.push_back(llvm::join(own, ", "));
  return descriptions;
}

} // namespace tirx::inspect
