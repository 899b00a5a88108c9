//===- PtxFuzzer.cpp - Parsing, running and checking PTX ------------------===//

#include "Fuzz.h"
#include "tirx/Sim/Simulator.h"

#include <cstring>

/// Launches the entry `test` on one buffer, as test/Instructions does.
void tirx::fuzz(std::string_view input) {
  std::vector<uint8_t> data(1 << 16);
  sim::Memory memory;
  uint64_t address = memory.add("data", data);

  manifest::LaunchPlan plan;
  plan.entry = "test";
  plan.block[0] = input.find("wgmma") == input.npos ? 32 : 128;
  plan.grid[0] = plan.cluster[0] = input.find("cluster") == input.npos ? 1 : 2;
  plan.sharedBytes = 16 * 1024;
  std::vector<uint8_t> &pointer = plan.arguments.emplace_back().bytes;
  pointer.resize(sizeof address);
  std::memcpy(pointer.data(), &address, sizeof address);

  sim::Launch launch{.ptx = input, .plan = plan, .memory = memory};
  sim::Options options{.threads = 1, .stepLimit = 5000, .schedules = 1};
  sim::Outcome outcome = sim::run(launch, options);
  if (!outcome.hasErrors())
    outcome = sim::check(launch, options);
  sim::renderJson(outcome.findings);
}
