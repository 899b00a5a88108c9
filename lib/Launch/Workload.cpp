//===- Workload.cpp - The values that a kernel is launched on -------------===//

#include "tirx/Launch/Workload.h"

#include "tirx/Launch/Numbers.h"
#include "tirx/Manifest/Arguments.h"
#include "tirx/Runtime/ReadFile.h"
#include "tirx/Sim/Simulator.h"
#include "tirx/Tensor/Npy.h"

#include <algorithm>
#include <bit>
#include <sstream>
#include <unistd.h>

namespace tirx::launch {
namespace {

using manifest::Argument;
using manifest::DType;
using manifest::Parameter;
using tensor::Tensor;

const std::string *find(const Assignments &assignments,
                        const std::string &name) {
  auto found =
      std::ranges::find(assignments, name, &Assignments::value_type::first);
  return found == assignments.end() ? nullptr : &found->second;
}

/// A number, as the bits of the first type that can hold it.
struct Number {
  DType dtype;
  uint64_t bits;
};

std::optional<Number> parseAnyNumber(const std::string &text) {
  if (text == "True" || text == "False")
    return Number{DType::Bool, text == "True"};
  if (auto integer = parseNumber<int64_t>(text))
    return Number{DType::Int64, static_cast<uint64_t>(*integer)};
  if (auto large = parseNumber<uint64_t>(text))
    return Number{DType::UInt64, *large};
  if (auto real = parseNumber<double>(text))
    return Number{DType::Float64, std::bit_cast<uint64_t>(*real)};
  return std::nullopt;
}

uint64_t convertNumber(Number number, DType dtype, const std::string &name) {
  std::optional<uint64_t> bits =
      tensor::convertBits(number.bits, number.dtype, dtype);
  if (!bits)
    stop(Status::ProgramFault, "the value given for `", name,
         "` does not fit in ", nameOf(dtype));
  return *bits;
}

/// `path` is null for a tensor that was in memory.
std::string describeSource(const std::string *path) {
  return path ? concat("`", *path, "`") : "the argument";
}

std::string cannotLoad(const std::string &name, const std::string *path) {
  return concat("cannot load `", name, "` from ", describeSource(path), ": ");
}

Tensor readTensor(const std::string &name, const std::string &path,
                  DType opaqueType) {
  return valueOrStop(tensor::parseNpy(runtime::readFile(path), opaqueType),
                     cannotLoad(name, &path));
}

/// `text` is a number, or a file that holds one.
Argument readScalar(const std::string &name, DType dtype,
                    const std::string &text) {
  std::optional<Number> number = parseAnyNumber(text);
  if (!number && !text.ends_with(".npy"))
    stop(Status::WrongUsage, "`", name, "` takes a number, not `", text, "`");
  if (!number) {
    Tensor file = readTensor(name, text, dtype);
    if (std::ssize(file.getBytes()) * 8 != bitWidth(file.dtype()))
      stop(Status::ProgramFault, "`", name, "` is a scalar, but `", text,
           "` has shape ", manifest::bracketed(file.getType().shape));
    number = {file.dtype(), file.bitsAt(0)};
  }
  // The planner checks the range of the narrower types.
  if (isFloat(dtype))
    return std::bit_cast<double>(convertNumber(*number, DType::Float64, name));
  return static_cast<int64_t>(convertNumber(
      *number, dtype == DType::UInt64 ? dtype : DType::Int64, name));
}

/// Reads ADDRESS[:STRIDE,...]. The type lacks its shape.
manifest::BufferArgument readPlace(const Parameter &parameter,
                                   const std::string &text) {
  std::istringstream stream(text);
  std::string piece;
  std::getline(stream, piece, ':');
  std::optional<uint64_t> address = parseNumber<uint64_t>(piece);
  manifest::TensorType type{parameter.dtype};
  bool isValid = address.has_value();
  while (std::getline(stream, piece, ',')) {
    std::optional<int64_t> stride = parseNumber<int64_t>(piece);
    isValid &= stride.has_value();
    type.strides.push_back(stride.value_or(0));
  }
  if (!isValid ||
      (!type.strides.empty() && type.strides.size() != parameter.shape.size()))
    stop(Status::WrongUsage, "`--place ", parameter.name,
         "` takes an address, perhaps with `:` and ", parameter.shape.size(),
         " strides, not `", text, "`");
  return {address.value_or(0), type};
}

class WorkloadBuilder {
public:
  WorkloadBuilder(const manifest::Manifest &manifest,
                  const LaunchOptions &options, const Assignments &outputs)
      : manifest(manifest), options(options), outputs(outputs),
        values(manifest.parameters.size()) {}

  Workload build(int copies);

private:
  void requireBuffers(const Assignments &named, std::string_view option) const;
  void readNumbers();
  void readTensors();
  void readPlaces();
  void bindStrides();
  void requireSizes();
  int64_t countMebibytes() const;
  void makeBuffer(const Parameter &parameter, Value &value) const;
  [[noreturn]] void unknownName(const std::string &name) const;

  const manifest::Manifest &manifest;
  const LaunchOptions &options;
  const Assignments &outputs;
  std::vector<Value> values;
  manifest::Bindings bindings;
};

Workload WorkloadBuilder::build(int copies) {
  // No GPU has more SMs than its flagship, so a buffer is never too small.
  bindings.smCount = options.sms.value_or(sim::defaultSmCount(manifest.arch));
  requireBuffers(outputs, "--out");
  requireBuffers(options.places, "--place");
  readNumbers();
  readTensors();
  readPlaces();
  bindStrides();
  requireSizes();
  requireMemory(countMebibytes(), copies);
  for (size_t i = 0; i < values.size(); ++i)
    if (manifest.parameters[i].isBuffer())
      makeBuffer(manifest.parameters[i], values[i]);
  std::erase_if(bindings.symbols, [&](const manifest::SymbolValue &symbol) {
    return manifest.findParameter(symbol.name).has_value();
  });
  return {std::move(values), std::move(bindings.symbols)};
}

void WorkloadBuilder::unknownName(const std::string &name) const {
  auto nameOf = [](const auto &item) { return item.name; };
  stop(Status::WrongUsage, "the kernel has no parameter `", name, "`; it has ",
       manifest.parameters.empty()
           ? "none"
           : commaSeparated(manifest.parameters, nameOf),
       manifest.symbols.empty() ? "" : ", and the dynamic extents ",
       commaSeparated(manifest.symbols, nameOf));
}

void WorkloadBuilder::requireBuffers(const Assignments &named,
                                     std::string_view option) const {
  for (const auto &[name, text] : named) {
    std::optional<size_t> index = manifest.findParameter(name);
    if (!index)
      unknownName(name);
    if (!manifest.parameters[*index].isBuffer())
      stop(Status::WrongUsage, "`", option, "` takes a buffer, but `", name,
           "` is a scalar");
  }
}

void WorkloadBuilder::readNumbers() {
  for (const auto &[name, text] : options.inputs) {
    std::optional<size_t> index = manifest.findParameter(name);
    if (index && manifest.parameters[*index].isBuffer())
      continue;
    if (!index && std::ranges::count(manifest.symbols, name,
                                     &manifest::Symbol::name) == 0)
      unknownName(name);
    Argument number = readScalar(
        name, index ? manifest.parameters[*index].dtype : DType::Int64, text);
    if (index)
      values[*index].scalar = number;
    if (const auto *integer = std::get_if<int64_t>(&number))
      bindings.symbols.push_back({name, *integer});
  }
}

void WorkloadBuilder::readTensors() {
  for (size_t i = 0; i < values.size(); ++i) {
    const Parameter &parameter = manifest.parameters[i];
    const std::string *path = find(options.inputs, parameter.name);
    std::optional<Tensor> &tensor = values[i].tensor;
    if (auto given = options.tensors.find(parameter.name);
        given != options.tensors.end())
      tensor = given->second;
    else if (parameter.isBuffer() && path && !parseAnyNumber(*path))
      tensor = readTensor(parameter.name, *path, parameter.dtype);
    if (!tensor)
      continue;
    const std::vector<int64_t> &shape = tensor->getType().shape;
    if (shape.size() != parameter.shape.size())
      stop(Status::ProgramFault, describeSource(path), " has shape ",
           manifest::bracketed(shape), ", but `", parameter.name, "` has [",
           commaSeparated(parameter.shape, manifest::toString), "]");
    for (size_t dim = 0; dim < shape.size(); ++dim)
      if (const manifest::Expr &extent = parameter.shape[dim];
          extent.isSymbol() && !bindings.lookup(extent.name))
        bindings.symbols.push_back({extent.name, shape[dim]});
  }
}

void WorkloadBuilder::readPlaces() {
  for (const auto &[name, text] : options.places) {
    size_t index = manifest.indexOfParameter(name);
    values[index].place = readPlace(manifest.parameters[index], text);
  }
}

/// Makes a buffer dense, where no option has given its strides.
void WorkloadBuilder::bindStrides() {
  for (auto bind : {manifest::bindSymbols, manifest::bindIdleStrides})
    for (bool placed : {true, false})
      for (size_t i = 0; i < values.size(); ++i) {
        Parameter dense = manifest.parameters[i];
        dense.strides.clear();
        manifest::Result<manifest::TensorType> type =
            expectedType(dense, bindings);
        std::optional<manifest::BufferArgument> &place = values[i].place;
        if (!type || placed != place.has_value())
          continue;
        if (place && place->type) {
          place->type->shape = type->shape;
          type = *place->type;
        }
        bind(manifest, manifest.parameters[i], *type, bindings);
      }
}

void WorkloadBuilder::requireSizes() {
  auto lacksValue = [&](const std::string &name) {
    stop(Status::WrongUsage, "`", name, "` needs a value",
         options.isCommandLine ? ": pass `--in " + name + "=NUMBER`" : "");
  };
  for (const manifest::Symbol &symbol : manifest.symbols)
    if (!bindings.lookup(symbol.name))
      lacksValue(symbol.name);
  for (size_t i = 0; i < values.size(); ++i) {
    const Parameter &parameter = manifest.parameters[i];
    if (std::optional<int64_t> value = bindings.lookup(parameter.name))
      values[i].scalar = *value;
    else if (!parameter.isBuffer() && !find(options.inputs, parameter.name))
      lacksValue(parameter.name);
  }
}

int64_t WorkloadBuilder::countMebibytes() const {
  int64_t total = 0;
  for (const Parameter &parameter : manifest.parameters)
    if (parameter.isBuffer())
      total +=
          *bytesSpanned(valueOrStop(expectedType(parameter, bindings))) >> 20;
  return total;
}

void WorkloadBuilder::makeBuffer(const Parameter &parameter,
                                 Value &value) const {
  manifest::TensorType type = valueOrStop(expectedType(parameter, bindings));
  const std::string *text = find(options.inputs, parameter.name);
  if (value.tensor) {
    const std::vector<int64_t> &shape = value.tensor->getType().shape;
    if (shape != type.shape)
      stop(Status::ProgramFault, describeSource(text), " has shape ",
           manifest::bracketed(shape), ", but `", parameter.name, "` has ",
           manifest::bracketed(type.shape), describe(bindings));
    value.tensor = valueOrStop(convert(*value.tensor, type),
                               cannotLoad(parameter.name, text));
    return;
  }
  Tensor &tensor = value.tensor.emplace(type);
  if (std::optional<Number> number =
          text ? parseAnyNumber(*text) : std::nullopt)
    tensor.fill(convertNumber(*number, type.dtype, parameter.name));
  else if (find(outputs, parameter.name))
    value.isPoisoned = true;
  else
    tensor.fillRandom((options.seed * values.size()) +
                      manifest.indexOfParameter(parameter.name));
}

} // namespace

void requireMemory(int64_t mebibytes, int copies) {
  int64_t present = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE) >> 20;
  if (mebibytes * copies > present)
    stop(Status::MissingTool, "the buffers take ", mebibytes, " MiB",
         copies > 1 ? concat(" and are kept ", copies, " times") : "",
         ", but this machine has ", present);
}

LaunchOptions withDynamicDefinesAsInputs(LaunchOptions options) {
  Assignments &defines = options.kernel.source.defines;
  for (const eval::DynamicExtent &extent :
       options.kernel.source.dynamicExtents) {
    const std::string *value = find(defines, extent.name);
    if (!value)
      continue;
    if (find(options.inputs, extent.name))
      stop(Status::WrongUsage, "both `-D` and `--in` give a value to `",
           extent.name, "`");
    options.inputs.emplace_back(extent.name, *value);
    std::erase(defines, options.inputs.back());
  }
  return options;
}

Workload makeWorkload(const manifest::Manifest &manifest,
                      const LaunchOptions &options, const Assignments &outputs,
                      int copies) {
  return WorkloadBuilder(manifest, options, outputs).build(copies);
}

} // namespace tirx::launch
