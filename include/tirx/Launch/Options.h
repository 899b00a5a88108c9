//===- Options.h - Which kernel to launch, and on what ----------*- C++ -*-===//

#ifndef TIRX_LAUNCH_OPTIONS_H
#define TIRX_LAUNCH_OPTIONS_H

#include "tirx/Launch/Exit.h"
#include "tirx/Tensor/Tensor.h"

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace tirx::launch {

/// The NAME=VALUE options of one kind, in order. No name appears twice.
using Assignments = std::vector<std::pair<std::string, std::string>>;

/// Which kernel a command works on.
struct KernelOptions {
  /// Its `arch` and `emit` are the command's to choose.
  driver::CompileOptions source;
  std::optional<std::string> arch;
  std::optional<std::string> manifestPath;
  std::optional<std::string> tuningPath;
  /// One of the given options that apply only to a source file, if any.
  std::optional<std::string> sourceOnlyOption;
  /// Takes the place of driver::compile, if it is set.
  std::function<driver::CompileResult(const driver::CompileOptions &)> compiler;
};

/// What a kernel is launched on.
struct LaunchOptions {
  KernelOptions kernel;
  Assignments inputs;
  /// The inputs that are in memory already.
  std::map<std::string, tensor::Tensor> tensors;
  /// Each value is an address, perhaps with strides.
  Assignments places;
  uint64_t seed = 0;
  std::optional<int> sms;
  std::optional<uint64_t> maxSteps;
  /// Whether a message may point to `--in`.
  bool isCommandLine = true;
};

} // namespace tirx::launch

#endif // TIRX_LAUNCH_OPTIONS_H
