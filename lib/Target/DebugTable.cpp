//===- DebugTable.cpp - The names that the simulator's findings use -------===//

#include "DebugTable.h"

using namespace mlir;
using namespace tirx;

/// The PTX has every chain, so this lists only enough to name each call.
static std::vector<manifest::InlineChain>
findInlineChains(KernelOp kernel, RelativePaths &paths) {
  auto describe = [&](const SourceFrame &frame) -> manifest::SourceLocation {
    return {paths.get(frame).str(), frame.range.getStartLine(),
            frame.range.getStartColumn()};
  };
  DenseSet<Location> seenLocations;
  DenseSet<Attribute> namedCalls;
  std::vector<manifest::InlineChain> chains;
  kernel.walk([&](Operation *op) {
    if (op->getNumRegions() != 0 || isMemoryEffectFree(op) ||
        !seenLocations.insert(op->getLoc()).second)
      return;
    SmallVector<SourceFrame> frames = getUserFrames(op->getLoc());
    bool addsCall = false;
    for (size_t call = 1; call < frames.size(); ++call)
      addsCall |= namedCalls.insert(frames[call].range).second;
    if (!addsCall)
      return;
    chains.push_back({describe(frames.front())});
    for (const SourceFrame &frame : llvm::drop_begin(frames))
      chains.back().calls.push_back({frame.callee.str(), describe(frame)});
  });
  return chains;
}

static void add(manifest::DebugTable &table, PlacementAttr placement) {
  auto type = cast<BufferType>(placement.getBufferType());
  std::string name = placement.getName().str();
  if (type.getSpace() == Space::Tmem) {
    table.tmem.push_back({name, placement.getStart(), placement.getSize()});
    return;
  }
  table.shared.push_back(
      {.name = name,
       .offset = placement.getStart(),
       .size = placement.getSize(),
       .elementBytes = std::max(type.getElementBits() / 8, 1U),
       .shape = type.hasStaticShape() ? type.getShape().vec()
                                      : std::vector<int64_t>(),
       .isBarrier = placement.getIsBarrier()});
}

manifest::DebugTable tirx::buildDebugTable(KernelOp kernel,
                                           RelativePaths &paths) {
  manifest::DebugTable table;
  if (ArrayAttr placements = kernel.getPlacementsAttr())
    for (auto placement : placements.getAsRange<PlacementAttr>())
      add(table, placement);
  table.inlineChains = findInlineChains(kernel, paths);
  return table;
}
