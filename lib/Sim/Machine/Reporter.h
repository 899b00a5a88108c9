//===- Reporter.h - Collecting findings from many threads -------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_MACHINE_REPORTER_H
#define TIRX_LIB_SIM_MACHINE_REPORTER_H

#include "Decode/Program.h"

#include <mutex>
#include <set>
#include <tuple>

namespace tirx::sim {

/// Starts a finding at an instruction, with notes for its inlined calls.
Finding findingAt(const Program &program, const Instruction &instruction,
                  FindingKind kind, std::string message);

/// Adds a note at an instruction, followed by its inlined calls.
void addNote(Finding &finding, const Program &program,
             const Instruction &instruction, std::string message);

class Reporter {
public:
  /// Drops a finding with the kind, severity and places of an earlier one.
  void add(Finding finding);
  void addOutOfMemory();
  /// Errors first, then by place.
  std::vector<Finding> take() { return std::move(findings); }

private:
  using Place = std::tuple<std::string, uint32_t, uint32_t>;

  std::mutex mutex;
  std::vector<Finding> findings;
  std::set<std::tuple<FindingKind, Severity, std::set<Place>>> seen;
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_MACHINE_REPORTER_H
