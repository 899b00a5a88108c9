//===- CommandLine.cpp - The options of every subcommand ------------------===//

// CLI11 is slow to compile, so only this file includes it.

#include "Commands.h"
#include "tirx/Launch/Files.h"
#include "tirx/Launch/Numbers.h"
#include "tirx/Manifest/Chip.h"

#include <CLI/CLI.hpp>

#include <unistd.h>

using namespace tirx::launch;

namespace tirx::tool {
namespace {

constexpr const char *sourceGroup = "Kernel";

const CLI::Range positive(1, INT32_MAX, "N");

CLI::Option *addRepeatable(CLI::App &app, const std::string &name,
                           std::function<void(const std::string &)> add,
                           const std::string &help) {
  return app.add_option(name, CLI::callback_t(), help)
      ->each(std::move(add))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

CLI::Option *addAssignments(CLI::App &app, const std::string &option,
                            Assignments &into, const std::string &form,
                            const std::string &help) {
  auto add = [&into, option, form](const std::string &text) {
    size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos)
      stop(Status::WrongUsage, "`", option, "` takes ", form, ", not `", text,
           "`");
    std::string name = text.substr(0, equals);
    for (const auto &earlier : into)
      if (earlier.first == name)
        stop(Status::WrongUsage, "`", option, "` names `", name, "` twice");
    into.emplace_back(name, text.substr(equals + 1));
  };
  return addRepeatable(app, option, add, help)->type_name(form);
}

void addDynamicExtent(const std::string &text,
                      std::vector<eval::DynamicExtent> &into) {
  size_t percent = text.find('%');
  eval::DynamicExtent extent{text.substr(0, percent)};
  if (percent != std::string::npos)
    extent.multipleOf =
        parseNumber<int64_t>(text.substr(percent + 1)).value_or(0);
  if (extent.name.empty() || extent.multipleOf < 1)
    stop(Status::WrongUsage,
         "`--dynamic` takes NAME or NAME%MULTIPLE with a positive multiple, "
         "not `",
         text, "`");
  for (const eval::DynamicExtent &earlier : into)
    if (earlier.name == extent.name)
      stop(Status::WrongUsage, "`--dynamic` names `", extent.name, "` twice");
  into.push_back(extent);
}

void addOptions(CLI::App &app, KernelOptions &kernel) {
  driver::CompileOptions &source = kernel.source;
  app.add_option("FILE", source.path,
                 "A .tirx source, or a compiled .ptx or .cubin")
      ->required();
  app.add_option("--arch", kernel.arch,
                 "The GPU to compile for; by default sm_100a")
      ->check(CLI::IsMember(driver::supportedArchs()));
  app.add_option("--manifest", kernel.manifestPath,
                 "How to launch a .ptx or .cubin from another compiler")
      ->type_name("FILE.json");

  app.option_defaults()->group(sourceGroup);
  app.add_option("--entry", source.entry, "The kernel or factory to compile")
      ->type_name("NAME");
  addAssignments(app, "-D", source.defines, "NAME=VALUE",
                 "Bind a parameter of the entry");
  addRepeatable(
      app, "--dynamic",
      [&](const std::string &text) {
        addDynamicExtent(text, source.dynamicExtents);
      },
      "Leave a parameter of the entry open until launch")
      ->type_name("NAME[%MULTIPLE]");
  addRepeatable(
      app, "-I",
      [&](const std::string &dir) { source.includeDirs.push_back(dir); },
      "Look for imported modules here too")
      ->type_name("DIR");
  app.add_option_function<std::string>(
         "--pick",
         [&](const std::string &list) {
           for (const std::string &item : CLI::detail::split(list, ',')) {
             std::optional<size_t> pick = parseNumber<size_t>(item);
             if (!pick)
               throw CLI::ValidationError("--pick",
                                          "`" + item + "` is not a position");
             source.picks.push_back(*pick);
           }
         },
         "Which value each call of T.choice gives, counted from 0")
      ->type_name("N,...");
  app.add_option("--stages", source.stages, "The depth of automatic pipelines")
      ->check(positive);
  app.add_option("--cluster", source.cluster,
                 "The CTAs in a cluster, at the automatic level")
      ->check(positive);
  app.add_flag_callback(
      "--no-pipeline", [&] { source.pipeline = false; },
      "Do not pipeline automatic loops");
  app.add_flag_callback(
      "--no-warp-specialize", [&] { source.warpSpecialize = false; },
      "Do not give warps roles");
  app.add_option("--tuning", kernel.tuningPath,
                 "Choices that `tirxc tune` saves, and other commands follow")
      ->type_name("FILE.json");
  app.option_defaults()->group("Options");

  app.callback([&] {
    for (const CLI::Option *option : app.get_options())
      if (option->get_group() == sourceGroup && option->count())
        kernel.sourceOnlyOption = option->get_name();
  });
}

void addOptions(CLI::App &app, LaunchOptions &launch) {
  addOptions(app, launch.kernel);
  addAssignments(app, "--in", launch.inputs, "NAME=FILE.npy|NUMBER",
                 "The value of a buffer, a scalar or a dynamic extent");
  app.add_option("--seed", launch.seed,
                 "Picks the random inputs, and the schedules of `check`");
  app.add_option("--sms", launch.sms, "Launch as on a GPU with this many SMs")
      ->check(CLI::Range(1, 4096, "N"));
}

void addOptions(CLI::App &app, CompileCommand &command) {
  app.description("Compiles a TIRx kernel.");
  app.footer(
      "Other commands, each with its own --help:\n"
      "  tirxc run FILE       Run a kernel on a GPU or in the simulator\n"
      "  tirxc check FILE     Look for races, deadlocks and other faults\n"
      "  tirxc explain FILE   Show what the compiler decided, and why\n"
      "  tirxc layout EXPR    Show where the elements of a layout or buffer "
      "live\n"
      "  tirxc estimate FILE  Time a kernel on a model of a GPU\n"
      "  tirxc bench FILE     Time a kernel on a GPU\n"
      "  tirxc tune FILE      Find the fastest options on a GPU\n"
      "  tirxc batch          Execute many commands in one process");
  app.set_version_flag("--version", "tirxc " TIRX_VERSION);
  addOptions(app, command.kernel);
  app.add_option("--emit", command.emit,
                 "cubin, ptx, llvm, mlir, ast, manifest or header");
  app.add_option("-o", command.output, "The output file, or - for stdout")
      ->type_name("OUT");
  app.add_option("--depfile", command.depfile,
                 "Write a Make rule that lists the sources read")
      ->type_name("FILE");
  app.add_option("--list-inputs", command.inputList,
                 "Write all that the output depends on, for a cache")
      ->type_name("FILE.json");
  app.add_option("--prefix", command.prefix,
                 "Start the names in a C header with this")
      ->type_name("NAME");
}

void addSimulatorOptions(CLI::App &app, LaunchOptions &launch) {
  addAssignments(app, "--place", launch.places, "NAME=ADDRESS[:STRIDE,...]",
                 "Simulate a launch on a buffer that lies there");
  app.add_option("--max-steps", launch.maxSteps,
                 "The work after which the simulator gives up on a cluster")
      ->check(CLI::Range(uint64_t(1) << 20, uint64_t(1) << 60, "N"));
}

void addOptions(CLI::App &app, RunCommand &command) {
  app.description("Runs a kernel on a GPU or in the simulator.");
  addOptions(app, command.launch);
  addSimulatorOptions(app, command.launch);
  app.add_option("--device", command.device, "Where to run")
      ->check(CLI::IsMember({"auto", "gpu", "sim"}));
  addAssignments(app, "--out", command.outputs, "NAME=FILE.npy",
                 "Save a buffer after the run");
  CLI::Option *against = app.add_option("--against", command.against,
                                        "Run this entry too, and compare")
                             ->type_name("ENTRY");
  app.add_option("--tolerance", command.tolerance,
                 "The relative error that --against allows")
      ->check(CLI::Range(0.0, 1.0))
      ->needs(against);
  CLI::Option *trace =
      app.add_option("--trace", command.tracePath,
                     "Save a timeline of each warp, for Perfetto or as SVG")
          ->type_name("FILE.json|FILE.svg")
          ->excludes(against);
  app.add_option("--trace-ctas", command.traceCtas,
                 "How many CTAs to trace; by default 2")
      ->check(CLI::Range(1, 65536, "N"))
      ->needs(trace);
  app.add_option("--trace-events", command.traceEvents,
                 "How many events each warp may record; by default 16384")
      ->check(CLI::Range(1, 1 << 24, "N"))
      ->needs(trace);
}

void addOptions(CLI::App &app, CheckCommand &command) {
  app.description(
      "Simulates a kernel, and reports what breaks the rules of the PTX ISA.");
  addOptions(app, command.launch);
  addSimulatorOptions(app, command.launch);
  app.add_option("--schedules", command.schedules,
                 "How many orders of execution to try")
      ->check(positive);
  app.add_flag("--json", command.json, "Print the findings to stdout as JSON");
  app.add_flag("--stats", command.stats,
               "Count shared-memory bank conflicts by source line");
}

void addOptions(CLI::App &app, BenchCommand &command) {
  app.description(
      "Times a kernel on a GPU, flushing the L2 cache before each launch.");
  addOptions(app, command.launch);
  app.add_option("--repeat", command.repeat, "How many launches to time")
      ->check(CLI::Range(1, 100000, "N"));
  CLI::Option *roofline =
      app.add_flag("--roofline", command.roofline,
                   "Measure the GPU's limits too, and compare");
  app.add_option("--flops", command.flops,
                 "The operations in one launch, as in 2*64*64*64")
      ->type_name("COUNT")
      ->needs(roofline);
}

void addOptions(CLI::App &app, EstimateCommand &command) {
  app.description(
      "Times a kernel on a model of a GPU, and says what limits it.");
  addOptions(app, command.launch);
  addSimulatorOptions(app, command.launch);
  std::vector<std::string> names;
  names.reserve(manifest::chips.size());
  for (const manifest::Chip &chip : manifest::chips)
    names.emplace_back(chip.name);
  app.add_option("--gpu", command.gpu, "Which; by default that of --arch")
      ->check(CLI::IsMember(names));
  app.add_option("--clock", command.clock,
                 "The SMs' clock; by default it falls with the load")
      ->type_name("GHZ")
      ->check(CLI::Range(0.1, 10.0));
  app.add_flag("--json", command.json, "Print the estimate as JSON");
  app.add_option("--trace", command.tracePath,
                 "Save a timeline of waits and units, for Perfetto or as SVG")
      ->type_name("FILE.json|FILE.svg");
}

void addOptions(CLI::App &app, ExplainCommand &command) {
  app.description("Shows what the compiler decided and why, the memory maps "
                  "and the registers.");
  addOptions(app, command.launch);
  CLI::Option *stats = app.add_flag(
      "--stats", command.stats,
      "Simulate the kernel, and count bank conflicts by source line");
  for (const char *option : {"--in", "--seed", "--sms"})
    app.get_option(option)->needs(stats);
}

void addOptions(CLI::App &app, LayoutCommand &command) {
  app.description(
      "Shows which thread, register, bank or TMEM cell holds each element.");
  addOptions(app, command.kernel);
  app.get_option("FILE")->description(
      "A layout as it is written in TIRx, or a .tirx source");
  app.add_option("--buffer", command.buffer,
                 "Which buffer of the source; without it they are listed")
      ->type_name("NAME|NUMBER");
  app.add_option("--shape", command.shape, "The shape that the layout places")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(positive);
  app.add_option("--dtype", command.dtype,
                 "The layout's elements; by default float16");
  app.add_option("--rows", command.rows, "Which rows to show")
      ->type_name("START:STOP[:STEP]");
  app.add_option("--columns", command.columns, "Which columns to show")
      ->type_name("START:STOP[:STEP]");
  app.add_option("--svg", command.svgPath,
                 "Write a picture instead of the table")
      ->type_name("FILE");
}

void addOptions(CLI::App &app, TuneCommand &command) {
  app.description("Times every combination of the options to try, and reports "
                  "the fastest whose result is right.");
  addOptions(app, command.launch);
  addAssignments(app, "--try", command.defines, "NAME=VALUE,...",
                 "Try these values of a parameter of the entry");
  auto addCounts = [&](const std::string &option, std::vector<int> &into) {
    app.add_option("--try-" + option, into, "Try these values of --" + option)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(positive)
        ->excludes("--" + option);
  };
  addCounts("stages", command.stages);
  addCounts("cluster", command.clusters);
  auto addBothWays = [&](const std::string &option, bool &into) {
    app.add_flag("--try-" + option, into, "Try with and without --" + option)
        ->excludes("--" + option);
  };
  addBothWays("no-pipeline", command.withoutPipeline);
  addBothWays("no-warp-specialize", command.withoutWarpRoles);
  app.add_option("--against", command.against,
                 "Compare results with this entry's, not the first candidate's")
      ->type_name("ENTRY");
  app.add_option("--tolerance", command.tolerance,
                 "The relative error that is allowed")
      ->check(CLI::Range(0.0, 1.0));
  app.add_option("--repeat", command.repeat, "How many launches to time")
      ->check(CLI::Range(1, 100000, "N"));
  app.add_option("--timeout", command.timeout,
                 "The seconds after which a candidate counts as hung")
      ->check(positive);
}

void addOptions(CLI::App &app, BatchCommand &) {
  app.description("Reads a JSON list of arguments from each line of stdin, "
                  "executes it as a "
                  "command line, and prints a line of JSON with its status, "
                  "stdout and stderr.");
}

/// A hint if NAME=VALUE stands among the arguments without an option.
std::string suggestDefine(const CLI::App &app) {
  for (const std::string &word : app.remaining())
    if (!word.starts_with('-') && word.find('=') != std::string::npos &&
        app.get_option_no_throw("-D"))
      return concat("; to bind a parameter, write `-D ", word, "`",
                    app.get_option_no_throw("--in")
                        ? concat(", or `--in ", word, "` for an input")
                        : "");
  return "";
}

template <typename Command>
Status parseAndExecute(const std::string &name,
                       std::vector<std::string> arguments) {
  CLI::App app("", name);
  Command command;
  addOptions(app, command);
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::Success &request) {
    app.exit(request);
    return Status::Success;
  } catch (const CLI::ParseError &error) {
    stop(Status::WrongUsage, error.what(), suggestDefine(app), "\nSee `", name,
         " --help`.");
  }
  return command.execute();
}

Status dispatch(std::vector<std::string> arguments) {
  using Handler = Status (*)(const std::string &, std::vector<std::string>);
  constexpr auto subcommands =
      std::to_array<std::pair<std::string_view, Handler>>({
          {"run", parseAndExecute<RunCommand>},
          {"check", parseAndExecute<CheckCommand>},
          {"explain", parseAndExecute<ExplainCommand>},
          {"layout", parseAndExecute<LayoutCommand>},
          {"estimate", parseAndExecute<EstimateCommand>},
          {"bench", parseAndExecute<BenchCommand>},
          {"tune", parseAndExecute<TuneCommand>},
          {"batch", parseAndExecute<BatchCommand>},
      });
  for (auto [name, handler] : subcommands)
    if (!arguments.empty() && arguments[0] == name)
      return handler(concat("tirxc ", name),
                     {arguments.begin() + 1, arguments.end()});
  auto isWord = [](const std::string &text) {
    return text.find_first_of("-./") == std::string::npos;
  };
  if (arguments.size() > 1 && isWord(arguments[0]) &&
      ::access(arguments[0].c_str(), F_OK) != 0)
    stop(Status::WrongUsage, "there is no command `", arguments[0],
         "`; the commands are ",
         manifest::commaSeparated(
             subcommands, [](const auto &command) { return command.first; }),
         ", and plain `tirxc FILE` compiles");
  return parseAndExecute<CompileCommand>("tirxc", std::move(arguments));
}

} // namespace

KernelOptions parseKernelOptions(std::vector<std::string> arguments) {
  CLI::App app;
  KernelOptions kernel;
  addOptions(app, kernel);
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::ParseError &error) {
    stop(Status::WrongUsage, error.what());
  }
  return kernel;
}

Status runCommandLine(std::vector<std::string> arguments) {
  try {
    return dispatch(std::move(arguments));
  } catch (...) {
    Exit exit = exitForException();
    printToStderr(exit.text);
    return exit.status;
  }
}

} // namespace tirx::tool
