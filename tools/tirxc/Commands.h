//===- Commands.h - The subcommands and their options -----------*- C++ -*-===//

#ifndef TIRX_TOOLS_COMMANDS_H
#define TIRX_TOOLS_COMMANDS_H

#include "tirx/Launch/Tuner.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tirx::tool {

using launch::Assignments;
using launch::KernelOptions;
using launch::LaunchOptions;
using launch::Status;

struct CompileCommand {
  KernelOptions kernel;
  std::optional<std::string> emit;
  std::optional<std::string> output;
  std::optional<std::string> depfile;
  std::optional<std::string> inputList;
  /// The prefix of the names in a C header.
  std::optional<std::string> prefix;

  Status execute() const;
};

struct RunCommand {
  LaunchOptions launch;
  std::string device = "auto";
  Assignments outputs;
  std::optional<std::string> against;
  std::optional<double> tolerance;
  std::optional<std::string> tracePath;
  std::optional<int> traceCtas;
  std::optional<int> traceEvents;

  Status execute() const;
};

struct CheckCommand {
  LaunchOptions launch;
  std::optional<int> schedules;
  bool json = false;
  bool stats = false;

  Status execute() const;
};

struct BenchCommand {
  LaunchOptions launch;
  int repeat = 50;
  bool roofline = false;
  std::optional<std::string> flops;

  Status execute() const;
};

struct EstimateCommand {
  LaunchOptions launch;
  std::optional<std::string> gpu;
  /// In GHz.
  std::optional<double> clock;
  bool json = false;
  std::optional<std::string> tracePath;

  Status execute() const;
};

struct ExplainCommand {
  LaunchOptions launch;
  bool stats = false;

  Status execute() const;
};

struct LayoutCommand {
  /// Its path may be an expression.
  KernelOptions kernel;
  std::optional<std::string> buffer;
  std::vector<int64_t> shape;
  std::optional<std::string> dtype;
  std::optional<std::string> rows;
  std::optional<std::string> columns;
  std::optional<std::string> svgPath;

  Status execute() const;
};

struct TuneCommand : launch::TuneOptions {
  Status execute() const;
};

struct BatchCommand {
  Status execute() const;
};

/// Stops the command unless a trace can go to `path`, and replace nothing that
/// the command needs.
void checkTracePath(const std::string &path, const Assignments &outputs,
                    const std::string &source);

/// Reads a source's path and the options that say how to compile it.
KernelOptions parseKernelOptions(std::vector<std::string> arguments);

/// Parses and executes a command line, given without the program's name.
Status runCommandLine(std::vector<std::string> arguments);

} // namespace tirx::tool

#endif // TIRX_TOOLS_COMMANDS_H
