//===- Estimation.cpp - A launch on a model of a GPU ----------------------===//

#include "tirx/Launch/Estimation.h"

#include "tirx/Launch/Files.h"

namespace tirx::launch {

const manifest::Chip &chooseChip(const std::optional<std::string> &gpu,
                                 const std::string &arch) {
  const manifest::Chip *chip = manifest::findChip(gpu.value_or(arch));
  if (!chip)
    stop(Status::WrongUsage, "`estimate` has no model of a GPU for ", arch);
  if (chip->arch != arch)
    stop(Status::WrongUsage, "the ", chip->name, " runs code for ", chip->arch,
         ", but this is for ", arch);
  return *chip;
}

/// They decide how many CTAs share an SM.
static std::map<std::string, unsigned> countRegisters(const Program &program) {
  driver::CompileResult result =
      driver::assemble(program.image, program.manifest.arch);
  if (result.status != Status::Success)
    throw Exit{result.status, result.diagnostics};
  std::map<std::string, unsigned> registers;
  for (const EntryResources &entry : result.resources) {
    registers[entry.entry] = entry.registers;
    if (entry.spills())
      printToStderr(concat("tirxc: warning: `", entry.entry, "` spills ",
                           entry.spillStoreBytes,
                           " bytes, which the estimate leaves out\n"));
  }
  return registers;
}

sim::Outcome estimateOn(const manifest::Chip &chip, const Program &program,
                        const LaunchOptions &launch,
                        std::optional<double> gigahertz) {
  Workload workload = makeWorkload(program.manifest, launch);
  sim::Options settings = simulatorOptions(program, launch);
  settings.chip = &chip;
  settings.gigahertz = gigahertz;
  settings.registers = countRegisters(program);
  return simulate(sim::estimate, program, workload, settings);
}

} // namespace tirx::launch
