//===- Sites.cpp - Where in the source an instruction came from -----------===//

#include "Decode/Decoder.h"
#include "Fault.h"

#include <algorithm>
#include <filesystem>

namespace tirx::sim {

static bool isSame(const manifest::SourceLocation &listed,
                   const Location &actual) {
  return listed.line == actual.line && listed.column == actual.column &&
         actual.file.ends_with(listed.file);
}

static Note describe(const manifest::InlinedCall &call) {
  const auto &[file, line, column] = call.callSite;
  return {concat({"in `", call.callee, "`, called from here"}),
          {file, uint32_t(line), uint32_t(column)}};
}

/// The calls that the debug table lists for code at `location`.
static std::vector<Note> findInlinedCalls(const manifest::DebugTable &debug,
                                          const Location &location) {
  std::vector<Note> notes;
  for (const manifest::InlineChain &chain : debug.inlineChains) {
    if (!isSame(chain.location, location))
      continue;
    // Two chains for one place cannot be told apart.
    if (!notes.empty())
      return {};
    std::ranges::transform(chain.calls, std::back_inserter(notes), describe);
  }
  return notes;
}

/// Names the callee if the debug table has a call at `location`.
static Note describeCall(const manifest::DebugTable *debug,
                         const Location &location) {
  if (debug)
    for (const manifest::InlineChain &chain : debug->inlineChains)
      for (const manifest::InlinedCall &call : chain.calls)
        if (isSame(call.callSite, location))
          return {describe(call).message, location};
  return {"called from here", location};
}

/// A path stays as it is written unless the file is found.
void Decoder::resolve(Location &location) {
  auto [known, isNew] = paths.try_emplace(location.file, location.file);
  if (isNew) {
    std::filesystem::path path =
        std::filesystem::path(launch.sourceDirectory) / location.file;
    std::error_code error;
    if (std::filesystem::is_regular_file(path, error))
      known->second = path.lexically_normal();
  }
  location.file = known->second;
}

uint32_t Decoder::findSite(const ptx::Statement &statement) {
  std::vector<ptx::SourcePosition> chain = statement.source;
  if (chain.empty())
    chain.push_back({~0U, statement.line, statement.column});
  auto [known, isNew] = sites.try_emplace(chain, program.sites.size());
  if (!isNew)
    return known->second;

  auto locate = [&](const ptx::SourcePosition &position) -> Location {
    auto file = module.files.find(position.file);
    if (file == module.files.end())
      return {launch.ptxPath, statement.line, statement.column};
    return {file->second, position.line, position.column};
  };
  Site site{locate(chain[0])};
  for (size_t index = 1; index < chain.size(); ++index)
    site.calls.push_back(describeCall(launch.debug, locate(chain[index])));
  if (site.calls.empty() && launch.debug)
    site.calls = findInlinedCalls(*launch.debug, site.location);
  if (site.location.file != launch.ptxPath)
    resolve(site.location);
  for (Note &call : site.calls)
    resolve(call.location);
  program.sites.push_back(std::move(site));
  return known->second;
}

Location Decoder::locate(const ptx::Statement &statement) {
  uint32_t site = findSite(statement);
  return program.sites[site].location;
}

} // namespace tirx::sim
