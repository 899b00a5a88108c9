//===- SourceFrames.cpp - Locations as chains of inlined calls ------------===//

#include "tirx/Target/SourceFrames.h"

#include <filesystem>

using namespace mlir;
using namespace tirx;

bool SourceFrame::isUserCode() const {
  return !range.getFilename().strref().starts_with("<");
}

static void collect(Location location, StringRef callee,
                    SmallVectorImpl<SourceFrame> &frames) {
  while (auto call = dyn_cast<CallSiteLoc>(location)) {
    collect(call.getCallee(), std::exchange(callee, {}), frames);
    location = call.getCaller();
  }
  if (auto range = dyn_cast<FileLineColRange>(location))
    frames.push_back({range, callee});
  else if (auto named = dyn_cast<NameLoc>(location))
    collect(named.getChildLoc(), named.getName(), frames);
  else if (auto fused = dyn_cast<FusedLoc>(location);
           fused && !fused.getLocations().empty())
    collect(fused.getLocations().front(), callee, frames);
}

SmallVector<SourceFrame> tirx::getUserFrames(Location location) {
  SmallVector<SourceFrame> frames;
  collect(location, {}, frames);
  if (llvm::any_of(frames, std::mem_fn(&SourceFrame::isUserCode)))
    llvm::erase_if(frames, std::not_fn(&SourceFrame::isUserCode));
  return frames;
}

StringAttr RelativePaths::get(const SourceFrame &frame) {
  StringAttr file = frame.range.getFilename();
  if (!frame.isUserCode())
    return file;
  StringAttr &relative = known[file];
  if (!relative) {
    auto normalize = [](const std::string &path) {
      std::error_code ignored;
      return std::filesystem::absolute(path, ignored).lexically_normal();
    };
    relative = StringAttr::get(file.getContext(),
                               normalize(file.str())
                                   .lexically_proximate(normalize(directory))
                                   .string());
  }
  return relative;
}
