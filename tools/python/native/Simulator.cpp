//===- Simulator.cpp - Launches on arrays of the host, for Python ---------===//

#include "Module.h"
#include "Worker.h"
#include "tirx/Inspect/Estimate.h"
#include "tirx/Launch/Estimation.h"
#include "tirx/Launch/Timing.h"
#include "tirx/Manifest/Arguments.h"
#include "tirx/Manifest/Embed.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

using namespace tirx::launch;

namespace tirx::python {
namespace {

using tensor::Tensor;
using Bytes = nb::ndarray<const uint8_t, nb::c_contig, nb::device::cpu>;

/// A program and its inputs. Copies share them.
struct HostLaunch {
  struct State {
    Program program;
    LaunchOptions options;
    /// The buffers that start out poisoned.
    Assignments blanks;
  };
  std::shared_ptr<State> state = std::make_shared<State>();
};

template <typename T> T valueOrRaise(manifest::Result<T> result) {
  if (!result)
    raiseError("Error", result.error().message);
  return std::move(*result);
}

void initialize(HostLaunch *self, const std::string &image,
                const std::string &json, const std::string &directory,
                uint64_t seed, std::optional<int> sms) {
  HostLaunch launch;
  launch.state->program = {image, valueOrRaise(manifest::fromJson(json)),
                           "<ptx>", directory};
  launch.state->options.seed = seed;
  launch.state->options.sms = sms;
  launch.state->options.isCommandLine = false;
  new (self) HostLaunch(std::move(launch));
}

void addArray(HostLaunch &launch, const std::string &name,
              const std::string &dtype, const std::vector<int64_t> &shape,
              const Bytes &bytes) {
  std::optional<manifest::DType> known = manifest::parseDType(dtype);
  if (!known || manifest::bytesSpanned({*known, shape}) !=
                    static_cast<int64_t>(bytes.size()))
    raiseError("ArgumentError", concat("`", name, "` is no array of ", dtype));
  Tensor array({*known, shape, manifest::denseStrides(shape)});
  std::copy_n(bytes.data(), bytes.size(), array.getBytes().begin());
  launch.state->options.tensors.insert_or_assign(name, std::move(array));
}

/// Dense, and in the dtype of the array that it came from.
Tensor asGiven(const Tensor &result, const Tensor &given) {
  return valueOrStop(convert(result, given.getType()));
}

void raiseFindings(const sim::Outcome &outcome) {
  if (outcome.hasErrors())
    raiseError("KernelError", sim::renderText(outcome.findings));
}

nb::tuple run(const HostLaunch &launch) {
  auto task = [state = launch.state] {
    const auto &[program, options, blanks] = *state;
    Workload workload = makeWorkload(program.manifest, options, blanks);
    sim::Outcome outcome = simulate(sim::run, program, workload,
                                    simulatorOptions(program, options));
    std::map<std::string, Tensor> written;
    for (const auto &[name, given] : options.tensors) {
      size_t index = program.manifest.indexOfParameter(name);
      if (const std::optional<Tensor> &result = workload.values[index].tensor;
          result && program.manifest.parameters[index].written)
        written.emplace(name, asGiven(*result, given));
    }
    return std::pair(std::move(outcome), std::move(written));
  };
  auto [outcome, written] = computeAside("ArgumentError", task).first;
  nb::module_::import_("sys").attr("stdout").attr("write")(
      toBytes(outcome.output).attr("decode")("utf-8", "replace"));
  raiseFindings(outcome);
  nb::dict results;
  for (const auto &[name, array] : written)
    results[nb::cast(name)] =
        nb::bytes(array.getBytes().data(), array.getBytes().size());
  return nb::make_tuple(results, sim::renderText(outcome.findings));
}

std::string check(const HostLaunch &launch, std::optional<int> schedules) {
  auto task = [state = launch.state, schedules] {
    const auto &[program, options, blanks] = *state;
    Workload workload =
        makeWorkload(program.manifest, options, blanks, copiesUnderCheck);
    sim::Options settings = simulatorOptions(program, options);
    settings.schedules = schedules.value_or(settings.schedules);
    sim::Outcome outcome = simulate(sim::check, program, workload, settings);
    return sim::renderJson(outcome.findings, outcome.bankUse);
  };
  return computeAside("ArgumentError", task).first;
}

nb::tuple estimate(const HostLaunch &launch,
                   const std::optional<std::string> &gpu,
                   std::optional<double> gigahertz) {
  auto task = [state = launch.state, gpu, gigahertz] {
    const manifest::Chip &chip = chooseChip(gpu, state->program.manifest.arch);
    return std::pair(
        &chip, estimateOn(chip, state->program, state->options, gigahertz));
  };
  auto [result, warnings] = computeAside("ArgumentError", task);
  raiseFindings(result.second);
  inspect::Estimate report{*result.first, std::move(result.second.timings)};
  return nb::make_tuple(report.getMicroseconds(),
                        std::string(report.getLimit()), report.toText(),
                        report.toTimeline(/*asSvg=*/true), warnings);
}

double timeOnGpu(const HostLaunch &launch, int device,
                 const std::string &referenceName,
                 const std::optional<std::string> &referenceCubin,
                 std::optional<double> tolerance, int repeat) {
  auto task = [=, state = launch.state] {
    std::optional<Program> reference;
    if (referenceCubin)
      reference = {*referenceCubin,
                   valueOrStop(manifest::extract(*referenceCubin)), "<cubin>"};
    return timeIfRight({cuda::Gpu(device), state->program}, state->options,
                       referenceName, reference, tolerance, repeat);
  };
  return computeAside("KernelError", task).first;
}

/// A method that adds NAME=TEXT to one of the launch's lists.
auto adding(Assignments LaunchOptions::*list) {
  return [list](HostLaunch &launch, const std::string &name,
                const std::string &text) {
    (launch.state->options.*list).emplace_back(name, text);
  };
}

} // namespace

void bindSimulator(nb::module_ &module) {
  nb::arg any;
  auto optional = nb::arg().none();
  nb::class_<HostLaunch>(module, "HostLaunch")
      .def("__init__", initialize, any, any, any, any, optional)
      .def("add_array", addArray)
      .def("add_number", adding(&LaunchOptions::inputs))
      .def("add_place", adding(&LaunchOptions::places))
      .def("add_blank",
           [](HostLaunch &launch, const std::string &name) {
             launch.state->blanks.emplace_back(name, "");
           })
      .def("run", run)
      .def("check", check, optional)
      .def("estimate", estimate, optional, optional)
      .def("time_on_gpu", timeOnGpu, any, any, optional, optional, any);
  module.def("default_sm_count",
             [](const std::string &arch) { return sim::defaultSmCount(arch); });
  nb::dict archs;
  for (const manifest::Chip &chip : manifest::chips)
    archs[nb::cast(std::string(chip.name))] = std::string(chip.arch);
  module.attr("CHIP_ARCHS") = archs;
}

} // namespace tirx::python
