//===- Tuner.cpp - Timing the variations of a kernel ----------------------===//

// Only child processes start CUDA, since a kernel that faults or hangs takes
// its process with it.

#include "tirx/Launch/Tuner.h"

#include "tirx/Launch/Children.h"
#include "tirx/Launch/Files.h"
#include "tirx/Launch/Numbers.h"
#include "tirx/Launch/Reference.h"
#include "tirx/Launch/Timing.h"
#include "tirx/Manifest/Embed.h"

#include <algorithm>
#include <thread>

namespace tirx::launch {
namespace {

constexpr size_t maxCandidates = 4096;
constexpr unsigned secondsToCompile = 600;

/// Splits at the commas that are outside brackets and quotes.
std::vector<std::string> splitValues(const std::string &list) {
  std::vector<std::string> values(1);
  int depth = 0;
  char quote = 0;
  for (char character : list) {
    if (quote)
      quote = character == quote ? '\0' : quote;
    else if (character == '"' || character == '\'')
      quote = character;
    else
      depth += (character == '(' || character == '[' || character == '{') -
               (character == ')' || character == ']' || character == '}');
    if (character == ',' && !depth && !quote)
      values.emplace_back();
    else
      values.back() += character;
  }
  return values;
}

/// Replaces each choice by one for each of the values, if there are any.
template <typename Value>
void vary(std::vector<Choice> &choices, const std::vector<Value> &values,
          const auto &set) {
  if (choices.size() * values.size() > maxCandidates)
    stop(Status::WrongUsage, "there are more than ", maxCandidates,
         " combinations to try");
  std::vector<Choice> varied;
  for (const Choice &choice : choices)
    for (const Value &value : values)
      set(varied.emplace_back(choice), value);
  if (!varied.empty())
    choices = std::move(varied);
}

/// The first is the kernel as it is.
std::vector<Choice> listChoices(const TuneOptions &options) {
  const driver::CompileOptions &given = options.launch.kernel.source;
  std::vector<Choice> choices(1);
  for (const auto &[name, list] : options.defines) {
    if (std::ranges::count(given.defines, name,
                           &Assignments::value_type::first) ||
        std::ranges::count(given.dynamicExtents, name,
                           &eval::DynamicExtent::name))
      stop(Status::WrongUsage, "`--try` cannot vary `", name,
           "`, which another option sets");
    std::vector<std::string> values = splitValues(list);
    if (std::ranges::count(values, ""))
      stop(Status::WrongUsage, "`--try ", name, "` has an empty value");
    vary(choices, values, [&](Choice &choice, const std::string &value) {
      choice.defines.emplace_back(name, value);
    });
  }
  vary(choices, options.stages,
       [](Choice &choice, int value) { choice.stages = value; });
  vary(choices, options.clusters,
       [](Choice &choice, int value) { choice.cluster = value; });
  if (options.withoutPipeline)
    vary<bool>(choices, {true, false},
               [](Choice &choice, bool value) { choice.pipeline = value; });
  if (options.withoutWarpRoles)
    vary<bool>(choices, {true, false}, [](Choice &choice, bool value) {
      choice.warpSpecialize = value;
    });
  if (choices[0].toString() != Choice().toString())
    choices.emplace(choices.begin());
  return choices;
}

/// Each combination of the values of the program's calls of `T.choice`.
std::vector<std::vector<size_t>> listPicks(const KernelOptions &kernel) {
  return compileSource(kernel, driver::Emit::Mlir).picks;
}

std::string valueOf(const Exit &exit) {
  if (exit.status != Status::Success)
    throw Exit{exit.status, exit.text};
  return exit.text;
}

Program toProgram(const std::string &cubin) {
  return {cubin, valueOrStop(manifest::extract(cubin)), "<cubin>"};
}

/// The line of a failure's text that says what went wrong.
std::string gist(std::string text) {
  size_t error = text.find("error: ");
  if (error != std::string::npos)
    text.erase(0, text.rfind('\n', error) + 1);
  if (text.starts_with(errorPrefix))
    text.erase(0, errorPrefix.size());
  return text.substr(0, text.find('\n'));
}

class Tuner {
public:
  explicit Tuner(const TuneOptions &options)
      : options(options), launch(withDynamicDefinesAsInputs(options.launch)),
        choices(listChoices(options)),
        tuningPath(std::exchange(launch.kernel.tuningPath, std::nullopt)) {}

  Fastest run();

private:
  void chooseGpu();
  std::vector<Exit> compileAll() const;
  /// In a child: the median microseconds of a candidate whose result is right.
  double measure(const Program &program) const;

  const TuneOptions &options;
  LaunchOptions launch;
  std::vector<Choice> choices;
  std::optional<std::string> tuningPath;
  std::string gpuDescription;
  std::string referenceName;
  std::optional<Program> reference;
};

void Tuner::chooseGpu() {
  auto describe = [&] {
    auto [gpu, arch] = findGpuFor(launch.kernel);
    return arch + " " + gpu.description();
  };
  std::string reply = valueOf(runInChild(describe, secondsToCompile));
  launch.kernel.arch = launch.kernel.source.arch =
      reply.substr(0, reply.find(' '));
  gpuDescription = reply.substr(reply.find(' ') + 1);
}

Task compiling(const KernelOptions &kernel) {
  return [=] { return compileSource(kernel, driver::Emit::Cubin).output; };
}

std::vector<Exit> Tuner::compileAll() const {
  std::vector<Task> tasks;
  for (const Choice &choice : choices) {
    KernelOptions kernel = launch.kernel;
    choice.addTo(kernel.source);
    tasks.push_back(compiling(kernel));
  }
  printToStderr(concat("tirxc: compiling ", tasks.size(), " candidates for ",
                       gpuDescription, "\n"));
  std::vector<Exit> cubins(tasks.size());
  runInChildren(tasks, std::max(std::thread::hardware_concurrency(), 1U),
                secondsToCompile,
                [&](size_t index, const Exit &exit) { cubins[index] = exit; });
  for (Exit &cubin : cubins)
    if (cubin.status == Status::WrongUsage && &cubin != cubins.data())
      throw std::move(cubin);
  // If every variation fails, the fault is more likely in the command line.
  if (std::ranges::count(cubins.begin() + 1, cubins.end(), Status::Success,
                         &Exit::status) == 0)
    throw std::move(cubins.back());
  return cubins;
}

double Tuner::measure(const Program &program) const {
  cuda::Gpu gpu = findGpuFor(launch.kernel).first;
  return timeIfRight({gpu, program}, launch, referenceName, reference,
                     options.tolerance, options.repeat);
}

Fastest Tuner::run() {
  if (tuningPath) {
    requireWritable(*tuningPath);
    checkTuningFile(*tuningPath);
  }
  if (choices.size() == 1 && listPicks(launch.kernel).size() < 2)
    stop(Status::WrongUsage,
         "there is nothing to try; add `--try NAME=VALUE,...` or `--try-stages "
         "N,...`, or call `T.choice` in the program");
  chooseGpu();
  if (choices.size() == 1)
    for (std::vector<size_t> &picks : listPicks(launch.kernel))
      choices.emplace_back().picks = std::move(picks);
  if (options.against) {
    referenceName = *options.against;
    KernelOptions kernel =
        referenceOptions(launch.kernel, referenceName, *launch.kernel.arch);
    reference =
        toProgram(valueOf(runInChild(compiling(kernel), secondsToCompile)));
  }
  std::vector<Exit> cubins = compileAll();

  std::optional<std::pair<double, size_t>> best;
  for (size_t i = 0; i < choices.size(); ++i) {
    Exit outcome = cubins[i];
    if (outcome.status == Status::Success) {
      outcome = runInChild(
          [&] { return tensor::toString(measure(toProgram(cubins[i].text))); },
          options.timeout);
      if (outcome.status == Status::WrongUsage ||
          outcome.status == Status::MissingTool)
        throw std::move(outcome);
    }
    std::string verdict = "rejected: " + gist(outcome.text);
    if (outcome.status == Status::Success) {
      std::pair entry(parseNumber<double>(outcome.text).value(), i);
      best = std::min(entry, best.value_or(entry));
      verdict = outcome.text +
                (reference ? " us" : " us; the others must match its result");
      if (!reference) {
        reference = toProgram(cubins[i].text);
        referenceName = choices[i].toString();
      }
    }
    printToStderr(concat("[", i + 1, "/", choices.size(), "] ",
                         choices[i].toString(), ": ", verdict, "\n"));
  }
  if (!best)
    stop(Status::ProgramFault, "every candidate was rejected");
  auto [microseconds, index] = *best;
  if (tuningPath)
    saveChoice(*tuningPath, launch.kernel.source, choices[index],
               gpuDescription, microseconds);
  return {choices[index], microseconds};
}

} // namespace

Fastest tune(const TuneOptions &options) {
  if (isCompiled(options.launch.kernel))
    stop(Status::WrongUsage, "`tune` needs a source file");
  return Tuner(options).run();
}

} // namespace tirx::launch
