//===- DebugTable.cpp - The names that the simulator's findings use -------===//

#include "DebugTable.h"

using namespace mlir;
using namespace tirx;

/// Code at one place may have been inlined along several chains of calls. A
/// `.loc` does not tell them apart, so only the calls they share are listed.
static std::vector<manifest::InlineChain>
findInlineChains(KernelOp kernel, RelativePaths &paths) {
  auto describe = [&](const SourceFrame &frame) -> manifest::SourceLocation {
    return {paths.get(frame).str(), frame.range.getStartLine(),
            frame.range.getStartColumn()};
  };
  DenseSet<Location> seen;
  llvm::MapVector<std::tuple<StringAttr, unsigned, unsigned>,
                  SmallVector<SourceFrame>>
      shared;
  kernel.walk([&](Operation *op) {
    if (op->getNumRegions() != 0 || isMemoryEffectFree(op) ||
        !seen.insert(op->getLoc()).second)
      return;
    SmallVector<SourceFrame> all = getSourceFrames(op->getLoc());
    ArrayRef<SourceFrame> frames = dropLibraryFrames(all);
    if (frames.empty())
      return;
    FileLineColRange place = frames.front().range;
    SmallVector<SourceFrame> &chain =
        shared
            .try_emplace({place.getFilename(), place.getStartLine(),
                          place.getStartColumn()},
                         frames)
            .first->second;
    size_t common = 1;
    while (common < std::min(chain.size(), frames.size()) &&
           chain[common].range == frames[common].range)
      ++common;
    chain.truncate(common);
  });

  std::vector<manifest::InlineChain> chains;
  for (const auto &frames : llvm::make_second_range(shared)) {
    manifest::InlineChain chain{describe(frames.front())};
    for (const SourceFrame &frame : llvm::drop_begin(frames))
      if (frame.isUserCode())
        chain.calls.push_back({frame.callee.str(), describe(frame)});
    if (!chain.calls.empty())
      chains.push_back(std::move(chain));
  }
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
