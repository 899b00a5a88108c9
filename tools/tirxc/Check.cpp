//===- Check.cpp - tirxc check --------------------------------------------===//

#include "Commands.h"
#include "tirx/Launch/Files.h"
#include "tirx/Launch/Simulation.h"

using namespace tirx::launch;

namespace tirx::tool {

Status CheckCommand::execute() const {
  LaunchOptions options = withDynamicDefinesAsInputs(launch);
  Program program = loadProgram(options.kernel, driver::Emit::Ptx);
  Workload workload =
      makeWorkload(program.manifest, options, /*outputs=*/{}, copiesUnderCheck);
  sim::Options settings = simulatorOptions(program, options);
  settings.schedules = schedules.value_or(settings.schedules);
  settings.countsBanks = stats;
  sim::Outcome outcome = simulate(sim::check, program, workload, settings);

  if (json) {
    printToStderr(outcome.output);
    printToStdout(sim::renderJson(outcome.findings, outcome.bankUse));
  } else {
    printToStdout(outcome.output);
    if (outcome.bankUse)
      printToStdout(sim::renderText(*outcome.bankUse));
    printToStderr(
        outcome.findings.empty()
            ? concat("tirxc: no findings under ", settings.schedules,
                     settings.schedules == 1 ? " schedule" : " schedules",
                     program.path.ends_with(".fatbin")
                         ? ", in its PTX for " + program.manifest.arch
                         : "",
                     "\n")
            : sim::renderText(outcome.findings));
  }
  return outcome.hasErrors() ? Status::ProgramFault : Status::Success;
}

} // namespace tirx::tool
