//===- Run.cpp - tirxc run ------------------------------------------------===//

#include "Files.h"
#include "GpuLaunch.h"
#include "Simulation.h"
#include "tirx/Manifest/Arguments.h"
#include "tirx/Tensor/Compare.h"
#include "tirx/Tensor/Npy.h"

#include <algorithm>
#include <cmath>

namespace tirx::tool {
namespace {

using manifest::Manifest;
using manifest::Parameter;
using tensor::Tensor;

/// A program and where it runs.
struct Placement {
  Program program;
  /// Absent for the simulator.
  std::optional<cuda::Gpu> gpu;
};

Placement onGpu(const KernelOptions &kernel) {
  GpuProgram target = loadForGpu(kernel);
  return {std::move(target.program), target.gpu};
}

Placement inSimulator(const KernelOptions &kernel) {
  return {loadProgram(kernel, driver::Emit::Ptx)};
}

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
      throw forGpu;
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

void run(const Placement &placement, Workload &workload,
         const LaunchOptions &launch) {
  if (placement.gpu) {
    GpuLaunch gpuLaunch({*placement.gpu, placement.program}, workload,
                        launch.sms);
    gpuLaunch.enqueue();
    return gpuLaunch.download();
  }
  sim::Outcome outcome = simulate(sim::run, placement.program, workload,
                                  simulatorOptions(placement.program, launch));
  printToStdout(outcome.output);
  if (outcome.hasErrors())
    throw Exit{Status::ProgramFault, sim::renderText(outcome.findings)};
  printToStderr(sim::renderText(outcome.findings));
}

/// The second entry of `--against`, with its own copy of the inputs.
class Reference {
public:
  Reference(const std::string &entry, const Placement &first,
            const Workload &inputs, const LaunchOptions &launch);

  /// Runs it, and reports on each buffer that either kernel writes.
  bool agreesWith(const Manifest &manifest, const Workload &results,
                  std::optional<double> tolerance);

private:
  void adoptInputs(const Manifest &manifest, const Workload &inputs);

  const std::string &entry;
  const LaunchOptions &launch;
  Placement placement;
  Workload workload;
  /// For each of its parameters, the index of the first entry's.
  std::vector<size_t> counterparts;
};

Reference::Reference(const std::string &entry, const Placement &first,
                     const Workload &inputs, const LaunchOptions &launch)
    : entry(entry), launch(launch) {
  // The compiler's choices are what is under test, so the reference gets none.
  const driver::CompileOptions &source = launch.kernel.source;
  KernelOptions kernel{{source.path, entry, source.defines,
                        source.dynamicExtents, source.includeDirs},
                       first.program.manifest.arch};
  placement = first.gpu ? onGpu(kernel) : inSimulator(kernel);
  adoptInputs(first.program.manifest, inputs);
}

void Reference::adoptInputs(const Manifest &manifest, const Workload &inputs) {
  const Manifest &own = placement.program.manifest;
  if (own.parameters.size() != manifest.parameters.size())
    stop(Status::ProgramFault, "`", entry, "` has ", own.parameters.size(),
         " parameters, but `", manifest.name, "` has ",
         manifest.parameters.size());
  bool sameNames =
      std::ranges::all_of(own.parameters, [&](const Parameter &parameter) {
        return manifest.findParameter(parameter.name).has_value();
      });
  manifest::LaunchRequest request;
  for (const Parameter &parameter : own.parameters) {
    counterparts.push_back(sameNames ? manifest.indexOfParameter(parameter.name)
                                     : counterparts.size());
    const Value &value =
        workload.values.emplace_back(inputs.values[counterparts.back()]);
    constexpr uint64_t anyAlignedAddress = 1 << 16;
    request.arguments.push_back(
        value.tensor ? manifest::BufferArgument{anyAlignedAddress,
                                                value.tensor->getType()}
                     : value.scalar);
  }
  for (const manifest::SymbolValue &symbol : inputs.symbols)
    if (std::ranges::count(own.symbols, symbol.name, &manifest::Symbol::name))
      request.bindings.symbols.push_back(symbol);
  request.bindings.smCount = simulatorOptions(placement.program, launch).sms;
  manifest::Bindings bindings =
      valueOrStop(checkArguments(own, request),
                  concat("`", entry, "` cannot take the same inputs: "));
  for (const manifest::SymbolValue &symbol : bindings.symbols)
    if (!own.findParameter(symbol.name))
      workload.symbols.push_back(symbol);
}

bool Reference::agreesWith(const Manifest &manifest, const Workload &results,
                           std::optional<double> tolerance) {
  run(placement, workload, launch);
  int compared = 0;
  bool agrees = true;
  for (size_t i = 0; i < counterparts.size(); ++i) {
    const Parameter &parameter = manifest.parameters[counterparts[i]];
    const std::optional<Tensor> &result =
        results.values[counterparts[i]].tensor;
    const std::optional<Tensor> &reference = workload.values[i].tensor;
    if (!result || !reference ||
        !(parameter.written ||
          placement.program.manifest.parameters[i].written))
      continue;
    tensor::Comparison comparison =
        compare(*result, *reference,
                tolerance.value_or(tensor::defaultTolerance(parameter.dtype)));
    printToStderr(concat(
        comparison.agrees ? "tirxc: `" : "tirxc: error: `", parameter.name,
        comparison.agrees ? "` agrees with `" : "` differs from `", entry,
        "`: ", comparison.summary, "\n"));
    agrees &= comparison.agrees;
    ++compared;
  }
  if (!compared)
    stop(Status::ProgramFault,
         "neither entry writes a buffer, so there is nothing to compare");
  return agrees;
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
  if (against)
    reference.emplace(*against, placement, workload, options);

  run(placement, workload, options);

  OutputFiles files;
  for (const auto &[name, path] : outputs)
    if (const auto &tensor =
            workload.values[manifest.indexOfParameter(name)].tensor)
      files.write(path, toNpy(*tensor));
  files.commit();
  if (reference)
    return reference->agreesWith(manifest, workload, tolerance)
               ? Status::Success
               : Status::ProgramFault;
  for (size_t i = 0; outputs.empty() && i < workload.values.size(); ++i)
    if (const auto &tensor = workload.values[i].tensor;
        tensor && manifest.parameters[i].written)
      printToStderr(summarize(manifest.parameters[i].name, *tensor));
  return Status::Success;
}

} // namespace tirx::tool
