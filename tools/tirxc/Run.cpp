//===- Run.cpp - tirxc run ------------------------------------------------===//

#include "Commands.h"
#include "tirx/Inspect/Trace.h"
#include "tirx/Launch/Files.h"
#include "tirx/Launch/Reference.h"
#include "tirx/Launch/Simulation.h"
#include "tirx/Manifest/Arguments.h"
#include "tirx/Manifest/Embed.h"
#include "tirx/Tensor/Npy.h"

#include <algorithm>
#include <cmath>

using namespace tirx::launch;

namespace tirx::tool {
namespace {

using manifest::Manifest;
using tensor::Tensor;

Placement placeAnywhere(const KernelOptions &kernel) {
  try {
    return onGpu(kernel);
  } catch (const runtime::Failure &failure) {
    bool lacksGpu = failure.status == TIRX_ERROR_NO_DRIVER ||
                    failure.status == TIRX_ERROR_DEVICE;
    if (!lacksGpu || (isCompiled(kernel) &&
                      manifest::isCubin(readPrograms(kernel).back().image)))
      throw;
  } catch (const Exit &forGpu) {
    if (kernel.arch || isCompiled(kernel) ||
        forGpu.status != Status::ProgramFault)
      throw;
    // The kernel may be written for the default architecture, not for this GPU.
    try {
      return inSimulator(kernel);
    } catch (const Exit &) {
      throw Exit{forGpu.status, forGpu.text};
    }
  }
  return inSimulator(kernel);
}

Placement place(const RunCommand &command, const LaunchOptions &launch) {
  if (!launch.places.empty() && command.device == "gpu")
    stop(Status::WrongUsage, "`--place` goes with the simulator");
  if (command.device != "auto")
    return command.device == "gpu" ? onGpu(launch.kernel)
                                   : inSimulator(launch.kernel);
  Placement placement = launch.places.empty() ? placeAnywhere(launch.kernel)
                                              : inSimulator(launch.kernel);
  const Program &program = placement.program;
  printToStderr(
      placement.gpu
          ? concat("tirxc: running on ", placement.gpu->description(), "\n")
          : concat("tirxc: running in the simulator (", program.manifest.arch,
                   ", ", simulatorOptions(program, launch).sms, " SMs)\n"));
  return placement;
}

Status report(const std::vector<tensor::Comparison> &comparisons) {
  Status status = Status::Success;
  for (const auto &[agrees, summary] : comparisons) {
    printToStderr(concat(agrees ? "tirxc: " : "tirxc: error: ", summary, "\n"));
    if (!agrees)
      status = Status::ProgramFault;
  }
  return status;
}

std::string summarize(const std::string &name, const Tensor &tensor) {
  std::string type = concat("tirxc: `", name, "` is ", nameOf(tensor.dtype()),
                            manifest::bracketed(tensor.getType().shape));
  if (tensor.getBytes().empty())
    return type + ", which is empty\n";
  double least = NAN;
  double most = NAN;
  int64_t nans = 0;
  tensor.forEach([&](int64_t offset) {
    double value = tensor.valueAt(offset);
    least = std::fmin(least, value);
    most = std::fmax(most, value);
    nans += std::isnan(value);
  });
  return concat(type, ", from ", tensor::toString(least), " to ",
                tensor::toString(most),
                nans ? concat(", with ", nans, " NaNs") : "", "\n");
}

void checkOutputPaths(const Assignments &outputs, const std::string &source) {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    const auto &[name, path] = *output;
    if (path.empty() || isSameFile(path, source))
      stop(Status::WrongUsage, "`--out ", name, "` needs a file of its own");
    for (auto earlier = outputs.begin(); earlier != output; ++earlier)
      if (isSameFile(path, earlier->second))
        stop(Status::WrongUsage, "`", earlier->first, "` and `", name,
             "` would both be saved to `", path, "`");
    requireWritable(path);
  }
}

/// Makes the kernel's compiler fill in `plan`.
void requestTrace(const RunCommand &command, KernelOptions &kernel,
                  inspect::TracePlan &plan) {
  if (isCompiled(kernel))
    stop(Status::WrongUsage, "`--trace` needs a source file");
  plan.ctas = command.traceCtas.value_or(plan.ctas);
  plan.eventsPerWarp = command.traceEvents.value_or(plan.eventsPerWarp);
  if (constexpr int64_t most = 1 << 24; plan.ctas * plan.eventsPerWarp > most)
    stop(Status::WrongUsage,
         "`--trace-ctas` times `--trace-events` can be at most ", most);
  kernel.compiler = [&plan](const driver::CompileOptions &options) {
    return inspect::compileTraced(options, plan);
  };
}

/// Runs a kernel whose last parameter is the log, and gives the file's text.
std::string runTraced(const Placement &placement, Workload &workload,
                      const LaunchOptions &launch,
                      const inspect::TracePlan &plan, bool asSvg) {
  const manifest::Parameter &parameter =
      placement.program.manifest.parameters.back();
  Tensor &log = workload.values.emplace_back().tensor.emplace(
      valueOrStop(expectedType(parameter, {})));
  std::ranges::fill(log.getBytes(), 0);
  run(placement, workload, launch);
  inspect::Timeline timeline(plan, log.getBytes());
  workload.values.pop_back();
  if (timeline.isTruncated)
    printToStderr(
        concat("tirxc: warning: the trace ends early, as a warp had more than ",
               plan.eventsPerWarp, " events; raise `--trace-events`\n"));
  std::string_view unit = placement.gpu ? "clock cycles" : "simulator steps";
  return asSvg ? timeline.toSvg(unit) : timeline.toJson(unit);
}

} // namespace

void checkTracePath(const std::string &path, const Assignments &outputs,
                    const std::string &source) {
  auto isTaken = [&](const auto &output) {
    return isSameFile(path, output.second);
  };
  if (path.empty() || isSameFile(path, source) ||
      std::ranges::any_of(outputs, isTaken))
    stop(Status::WrongUsage, "`--trace` needs a file of its own");
  requireWritable(path);
}

Status RunCommand::execute() const {
  LaunchOptions options = withDynamicDefinesAsInputs(launch);
  if (against && isCompiled(options.kernel))
    stop(Status::WrongUsage, "`--against` needs a source file");
  checkOutputPaths(outputs, options.kernel.source.path);
  inspect::TracePlan trace;
  if (tracePath) {
    checkTracePath(*tracePath, outputs, options.kernel.source.path);
    requestTrace(*this, options.kernel, trace);
  }
  Placement placement = place(*this, options);
  Manifest manifest = placement.program.manifest;
  // The log is none of the user's parameters.
  if (tracePath)
    manifest.parameters.pop_back();
  Workload workload =
      makeWorkload(manifest, options, outputs, /*copies=*/against ? 2 : 1);
  std::optional<Reference> reference;
  if (against) {
    KernelOptions kernel =
        referenceOptions(options.kernel, *against, manifest.arch);
    reference.emplace(*against,
                      placement.gpu ? onGpu(kernel) : inSimulator(kernel),
                      manifest, workload, options);
  }

  std::string timeline;
  if (tracePath)
    timeline = runTraced(placement, workload, options, trace,
                         tracePath->ends_with(".svg"));
  else
    run(placement, workload, options);

  OutputFiles files;
  if (tracePath)
    files.write(*tracePath, timeline);
  for (const auto &[name, path] : outputs)
    if (const auto &tensor =
            workload.values[manifest.indexOfParameter(name)].tensor)
      files.write(path, toNpy(*tensor));
  files.commit();
  if (reference)
    return report(reference->compareWith(workload, tolerance));
  if (outputs.empty() &&
      std::ranges::none_of(manifest.parameters, &manifest::Parameter::written))
    printToStderr("tirxc: the kernel has finished; it writes no buffer\n");
  for (size_t i = 0; outputs.empty() && i < workload.values.size(); ++i)
    if (const auto &tensor = workload.values[i].tensor;
        tensor && manifest.parameters[i].written)
      printToStderr(summarize(manifest.parameters[i].name, *tensor));
  return Status::Success;
}

} // namespace tirx::tool
