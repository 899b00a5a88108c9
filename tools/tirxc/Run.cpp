//===- Run.cpp - tirxc run ------------------------------------------------===//

#include "Files.h"
#include "Reference.h"
#include "Simulation.h"
#include "tirx/Tensor/Npy.h"

#include <algorithm>
#include <cmath>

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
    if (!lacksGpu || kernel.source.path.ends_with(".cubin"))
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
  if (command.device != "auto")
    return command.device == "gpu" ? onGpu(launch.kernel)
                                   : inSimulator(launch.kernel);
  Placement placement = placeAnywhere(launch.kernel);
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
  double least = NAN;
  double most = NAN;
  int64_t nans = 0;
  tensor.forEach([&](int64_t offset) {
    double value = tensor.valueAt(offset);
    least = std::fmin(least, value);
    most = std::fmax(most, value);
    nans += std::isnan(value);
  });
  return concat("tirxc: `", name, "` is ", nameOf(tensor.dtype()),
                manifest::bracketed(tensor.getType().shape), ", from ",
                tensor::toString(least), " to ", tensor::toString(most),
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

} // namespace

Status RunCommand::execute() const {
  LaunchOptions options = withDynamicDefinesAsInputs(launch);
  if (against && isCompiled(options.kernel))
    stop(Status::WrongUsage, "`--against` needs a source file");
  checkOutputPaths(outputs, options.kernel.source.path);
  Placement placement = place(*this, options);
  const Manifest &manifest = placement.program.manifest;
  Workload workload = makeWorkload(manifest, options, outputs);
  std::optional<Reference> reference;
  if (against) {
    KernelOptions kernel =
        referenceOptions(options.kernel, *against, manifest.arch);
    reference.emplace(*against,
                      placement.gpu ? onGpu(kernel) : inSimulator(kernel),
                      manifest, workload, options);
  }

  run(placement, workload, options);

  OutputFiles files;
  for (const auto &[name, path] : outputs)
    if (const auto &tensor =
            workload.values[manifest.indexOfParameter(name)].tensor)
      files.write(path, toNpy(*tensor));
  files.commit();
  if (reference)
    return report(reference->compareWith(workload, tolerance));
  for (size_t i = 0; outputs.empty() && i < workload.values.size(); ++i)
    if (const auto &tensor = workload.values[i].tensor;
        tensor && manifest.parameters[i].written)
      printToStderr(summarize(manifest.parameters[i].name, *tensor));
  return Status::Success;
}

} // namespace tirx::tool
