//===- Estimate.cpp - tirxc estimate --------------------------------------===//

#include "tirx/Inspect/Estimate.h"
#include "Commands.h"
#include "tirx/Launch/Estimation.h"
#include "tirx/Launch/Files.h"
#include "tirx/Manifest/Embed.h"

using namespace tirx::launch;

namespace tirx::tool {

Status EstimateCommand::execute() const {
  LaunchOptions options = withDynamicDefinesAsInputs(launch);
  if (tracePath)
    checkTracePath(*tracePath, /*outputs=*/{}, options.kernel.source.path);
  if (gpu && !options.kernel.arch && !isCompiled(options.kernel))
    options.kernel.arch = manifest::findChip(*gpu)->arch;
  Program program = loadProgram(options.kernel, driver::Emit::Ptx);
  if (manifest::isCubin(program.image))
    stop(Status::WrongUsage, "`estimate` times .tirx and .ptx files, but `",
         program.path, "` is a cubin");
  const manifest::Chip &chip = chooseChip(gpu, program.manifest.arch);
  sim::Outcome outcome = estimateOn(chip, program, options, clock);
  if (outcome.hasErrors())
    throw Exit{Status::ProgramFault, sim::renderText(outcome.findings)};

  inspect::Estimate estimate{chip, std::move(outcome.timings)};
  if (tracePath) {
    OutputFiles files;
    files.write(*tracePath, estimate.toTimeline(tracePath->ends_with(".svg")));
    files.commit();
  }
  printToStdout(json ? estimate.toJson() : estimate.toText());
  return Status::Success;
}

} // namespace tirx::tool
