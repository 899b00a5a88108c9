//===- Manifest.cpp - How a compiled kernel is launched -------------------===//

#include "tirx/Manifest/Manifest.h"

#include <algorithm>

namespace tirx::manifest {
namespace {

using Kind = KernelArgument::Kind;

std::optional<size_t> findByName(const auto &items, std::string_view name) {
  for (size_t i = 0; i < items.size(); ++i)
    if (items[i].name == name)
      return i;
  return std::nullopt;
}

} // namespace

KernelArgument KernelArgument::pointer(std::string name, Expr byteOffset) {
  return {.kind = Kind::Pointer,
          .name = std::move(name),
          .value = std::move(byteOffset)};
}

KernelArgument KernelArgument::scalar(std::string name) {
  return {.kind = Kind::Scalar, .name = std::move(name)};
}

KernelArgument KernelArgument::integer(DType dtype, Expr value) {
  return {.kind = Kind::Integer, .value = std::move(value), .dtype = dtype};
}

KernelArgument KernelArgument::tensorMap(size_t index) {
  return {.kind = Kind::TensorMap, .index = index};
}

std::optional<size_t> Manifest::findParameter(std::string_view name) const {
  return findByName(parameters, name);
}

std::optional<size_t> Manifest::findScratch(std::string_view name) const {
  return findByName(scratch, name);
}

size_t Manifest::indexOfParameter(std::string_view name) const {
  return findParameter(name).value_or(parameters.size());
}

size_t Manifest::countPhases() const {
  size_t last = 0;
  for (const Variant &variant : variants)
    last = std::max(last, variant.phase);
  return last + 1;
}

int versionOf(const Manifest &manifest) {
  if (!manifest.definitions.empty() ||
      std::ranges::any_of(manifest.parameters, &Parameter::unused))
    return 2;
  for (const Variant &variant : manifest.variants)
    if (!variant.inPlace.empty() || variant.phase != 0)
      return 2;
  return 1;
}

size_t sizeOf(const KernelArgument &argument, const Manifest &manifest) {
  switch (argument.kind) {
  case Kind::Pointer:
    return sizeof(uint64_t);
  case Kind::Scalar:
    return bitWidth(
               manifest.parameters[manifest.indexOfParameter(argument.name)]
                   .dtype) /
           8;
  case Kind::Integer:
    return bitWidth(argument.dtype) / 8;
  case Kind::TensorMap:
    return tensorMapBytes;
  case Kind::Struct:
    break;
  }
  return argument.size;
}

} // namespace tirx::manifest
