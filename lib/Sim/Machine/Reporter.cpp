//===- Reporter.cpp - Collecting findings from many threads ---------------===//

#include "Machine/Reporter.h"

#include <algorithm>

namespace tirx::sim {

Finding findingAt(const Program &program, const Instruction &instruction,
                  FindingKind kind, std::string message) {
  const Site &site = program.sites[instruction.site];
  return {Severity::Error, kind, std::move(message), site.location, site.calls};
}

void addNote(Finding &finding, const Program &program,
             const Instruction &instruction, std::string message) {
  const Site &site = program.sites[instruction.site];
  finding.notes.push_back({std::move(message), site.location});
  finding.notes.insert(finding.notes.end(), site.calls.begin(),
                       site.calls.end());
}

/// A misused barrier comes before the races that it causes.
static auto orderOf(const Finding &finding) {
  return std::tuple(finding.severity != Severity::Error,
                    finding.kind != FindingKind::BarrierMisuse,
                    std::string_view(finding.location.file),
                    finding.location.line, finding.kind);
}

void Reporter::add(Finding finding) {
  auto placeOf = [](const Location &location) {
    return Place(location.file, location.line, location.column);
  };
  // One hang looks different in each cluster and schedule.
  std::set<Place> places;
  if (finding.kind != FindingKind::Deadlock &&
      finding.kind != FindingKind::Livelock) {
    places.insert(placeOf(finding.location));
    for (const Note &note : finding.notes)
      places.insert(placeOf(note.location));
  }
  std::scoped_lock lock(mutex);
  if (!seen.emplace(finding.kind, finding.severity, std::move(places)).second)
    return;
  auto next = std::ranges::upper_bound(findings, orderOf(finding), {}, orderOf);
  findings.insert(next, std::move(finding));
}

void Reporter::addOutOfMemory() {
  add({.kind = FindingKind::InvalidPtx,
       .message = "the host has too little memory to simulate this launch"});
}

} // namespace tirx::sim
