//===- Verify.cpp - Whether a manifest is consistent ----------------------===//

#include "tirx/Manifest/Manifest.h"
#include "tirx/Manifest/Message.h"

#include <algorithm>
#include <bit>
#include <span>

namespace tirx::manifest {
namespace {

using Kind = KernelArgument::Kind;

/// The most that a launch can pass to a kernel.
constexpr size_t maxArgumentBytes = 32764;

/// Walks a manifest and keeps the first fault.
class Verifier {
public:
  explicit Verifier(const Manifest &manifest) : manifest(manifest) {}

  std::optional<Error> run();

private:
  template <typename... Pieces>
  void require(bool condition, const Pieces &...pieces) {
    if (!condition && !error)
      error = malformed("invalid manifest: ", pieces...);
  }
  const Parameter *parameterNamed(std::string_view name) const {
    std::optional<size_t> index = manifest.findParameter(name);
    return index ? &manifest.parameters[*index] : nullptr;
  }
  void declare(std::string_view name);
  void check(const Expr &expr);
  void check(std::span<const Expr> exprs);
  /// As `check`, but `expr` may use the definitions.
  void checkCondition(const Expr &expr);
  void checkMemory(std::string_view name);
  void check(const Parameter &parameter);
  void check(const TensorMap &map);
  void check(const Variant &variant);
  /// Returns the argument's size in bytes.
  size_t check(const KernelArgument &argument, const Variant &variant);
  void checkFields(const KernelArgument &argument, const Variant &variant);

  const Manifest &manifest;
  std::vector<std::string_view> names;
  std::span<const Definition> definitionsInScope;
  std::optional<Error> error;
};

std::optional<Error> Verifier::run() {
  require(manifest.arch.starts_with("sm_"), "`", manifest.arch,
          "` is not an architecture such as `sm_90a`");
  for (const Parameter &parameter : manifest.parameters)
    check(parameter);
  for (const Symbol &symbol : manifest.symbols) {
    declare(symbol.name);
    require(symbol.multipleOf > 0, "`", symbol.name,
            "` must be a multiple of a positive number");
  }
  for (const Definition &definition : manifest.definitions) {
    declare(definition.name);
    check(definition.value);
  }
  for (const Constraint &constraint : manifest.constraints)
    checkCondition(constraint.condition);
  for (const Scratch &scratch : manifest.scratch) {
    declare(scratch.name);
    check(scratch.bytes);
  }
  require(!manifest.variants.empty(), "it has no variant");
  size_t phases = 0;
  for (const Variant &variant : manifest.variants) {
    require(variant.phase <= phases, "a variant of phase ", variant.phase,
            " comes before any of phase ", phases);
    phases += variant.phase == phases;
    check(variant);
  }
  return error;
}

void Verifier::declare(std::string_view name) {
  require(!name.empty(), "a name is empty");
  require(std::ranges::find(names, name) == names.end(), "`", name,
          "` is declared twice");
  names.push_back(name);
}

void Verifier::check(const Expr &expr) {
  require(expr.operands.size() == operandCount(expr.op), "`", nameOf(expr.op),
          "` takes ", operandCount(expr.op), " operands");
  check(expr.operands);
  if (!expr.isSymbol() ||
      std::ranges::count(manifest.symbols, expr.name, &Symbol::name) ||
      std::ranges::count(definitionsInScope, expr.name, &Definition::name))
    return;
  const Parameter *scalar = parameterNamed(expr.name);
  require(scalar && !scalar->isBuffer() && !isFloat(scalar->dtype), "`",
          expr.name, "` is neither a symbol nor an integer scalar");
}

void Verifier::check(std::span<const Expr> exprs) {
  for (const Expr &expr : exprs)
    check(expr);
}

void Verifier::checkCondition(const Expr &expr) {
  definitionsInScope = manifest.definitions;
  check(expr);
  definitionsInScope = {};
}

void Verifier::checkMemory(std::string_view name) {
  const Parameter *buffer = parameterNamed(name);
  require(buffer ? buffer->isBuffer() : manifest.findScratch(name).has_value(),
          "`", name, "` is neither a buffer nor a scratch buffer");
}

void Verifier::check(const Parameter &parameter) {
  declare(parameter.name);
  check(parameter.shape);
  check(parameter.strides);
  require(parameter.strides.empty() ||
              parameter.strides.size() == parameter.shape.size(),
          "`", parameter.name, "` needs a stride for each extent");
  require(parameter.alignment > 0 &&
              std::has_single_bit(static_cast<uint64_t>(parameter.alignment)),
          "the alignment of `", parameter.name, "` is not a power of two");
  require(parameter.isBuffer() || bitWidth(parameter.dtype) >= 8, "scalar `",
          parameter.name, "` is narrower than a byte");
}

void Verifier::check(const TensorMap &map) {
  checkMemory(map.base);
  size_t rank = map.dims.size();
  require(rank >= 1 && rank <= maxTensorMapRank, "a tensor map of `", map.base,
          "` has rank ", rank, ", but must have 1 to 5");
  require(map.strides.size() + 1 == rank && map.box.size() == rank &&
              (map.elementStrides.empty() || map.elementStrides.size() == rank),
          "a tensor map of `", map.base, "` with ", rank,
          " dims needs as many box extents and element strides, and one "
          "stride fewer");
  check(map.byteOffset);
  for (const auto *exprs :
       {&map.dims, &map.strides, &map.box, &map.elementStrides})
    check(*exprs);
}

void Verifier::check(const Variant &variant) {
  require(!variant.entry.empty(), "a variant has no entry");
  checkCondition(variant.guard);
  check(variant.sharedBytes);
  for (const auto *exprs : {&variant.grid, &variant.block, &variant.cluster})
    check(*exprs);
  for (const TensorMap &map : variant.tensorMaps)
    check(map);
  for (const KernelArgument &argument : variant.arguments)
    check(argument, variant);
  for (const auto &pair : variant.inPlace)
    for (const std::string &name : pair) {
      const Parameter *buffer = parameterNamed(name);
      require(buffer && buffer->isBuffer(), "`in_place` names `", name,
              "`, which is not a buffer");
    }
}

size_t Verifier::check(const KernelArgument &argument, const Variant &variant) {
  check(argument.value);
  switch (argument.kind) {
  case Kind::Pointer:
    checkMemory(argument.name);
    break;
  case Kind::Scalar: {
    const Parameter *scalar = parameterNamed(argument.name);
    require(scalar && !scalar->isBuffer(), "`", argument.name,
            "` is not a scalar parameter");
    break;
  }
  case Kind::Integer:
    require(!isFloat(argument.dtype), "an integer argument has type ",
            nameOf(argument.dtype));
    break;
  case Kind::TensorMap:
    require(argument.index < variant.tensorMaps.size(), "`", variant.entry,
            "` has no tensor map ", argument.index);
    break;
  case Kind::Struct:
    checkFields(argument, variant);
    break;
  }
  return error ? 0 : sizeOf(argument, manifest);
}

void Verifier::checkFields(const KernelArgument &argument,
                           const Variant &variant) {
  require(argument.size >= 1 && argument.size <= maxArgumentBytes,
          "a struct has ", argument.size, " bytes, but must have 1 to ",
          maxArgumentBytes);
  std::vector<std::pair<size_t, size_t>> ranges;
  for (const KernelArgument &field : argument.fields) {
    require(field.kind != Kind::Struct, "a struct is nested in another");
    require(field.kind != Kind::TensorMap ||
                field.offset % tensorMapAlignment == 0,
            "the tensor map at byte ", field.offset,
            " of a struct is not aligned to 64");
    size_t size = check(field, variant);
    require(field.offset <= argument.size &&
                size <= argument.size - field.offset,
            "the field at byte ", field.offset, " ends past its struct");
    for (auto [begin, end] : ranges)
      require(field.offset >= end || field.offset + size <= begin,
              "the fields at bytes ", begin, " and ", field.offset,
              " of a struct overlap");
    ranges.emplace_back(field.offset, field.offset + size);
  }
}

} // namespace

std::optional<Error> verify(const Manifest &manifest) {
  return Verifier(manifest).run();
}

} // namespace tirx::manifest
