//===- Arguments.cpp - Matching arguments to parameters -------------------===//

#include "tirx/Manifest/Arguments.h"

#include "tirx/Manifest/Message.h"

#include <algorithm>
#include <cmath>

namespace tirx::manifest {
namespace {

using Fault = std::optional<Error>;

bool isEmpty(const std::vector<int64_t> &shape) {
  return std::ranges::find(shape, 0) != shape.end();
}

const Symbol *findSymbol(const Manifest &manifest, std::string_view name) {
  auto found = std::ranges::find(manifest.symbols, name, &Symbol::name);
  return found == manifest.symbols.end() ? nullptr : &*found;
}

/// The symbol that `expr` is, if it has no value yet.
const Symbol *asUnbound(const Manifest &manifest, const Expr &expr,
                        const Bindings &bindings) {
  return expr.isSymbol() && !bindings.lookup(expr.name)
             ? findSymbol(manifest, expr.name)
             : nullptr;
}

Fault checkScalar(const Parameter &parameter, const Argument &argument) {
  std::string_view dtype = nameOf(parameter.dtype);
  if (std::holds_alternative<BufferArgument>(argument))
    return argumentError("`", parameter.name, "` is a scalar of type ", dtype,
                         ", but a buffer was passed");
  const auto *integer = std::get_if<int64_t>(&argument);
  if (isFloat(parameter.dtype)) {
    double value =
        integer ? static_cast<double>(*integer) : std::get<double>(argument);
    double rounded =
        decodeFloat(parameter.dtype, encodeFloat(parameter.dtype, value));
    if (!canApproximate(parameter.dtype, value) ||
        std::isfinite(value) != std::isfinite(rounded))
      return argumentError("`", parameter.name, "` is out of the range of ",
                           dtype);
    return std::nullopt;
  }
  if (!integer)
    return argumentError("`", parameter.name, "` has type ", dtype,
                         ", but a floating-point number was passed");
  if (parameter.dtype != DType::UInt64 && !canHold(parameter.dtype, *integer))
    return argumentError("`", parameter.name, "` is ", *integer,
                         ", which does not fit in ", dtype);
  return std::nullopt;
}

/// Checks what does not depend on the symbols.
Fault checkBufferKind(const Parameter &parameter, const Argument &argument) {
  const auto *buffer = std::get_if<BufferArgument>(&argument);
  if (!buffer)
    return argumentError("`", parameter.name,
                         "` is a buffer, but a number was passed");
  if (!buffer->type)
    return std::nullopt;
  const TensorType &type = *buffer->type;
  if (type.dtype != parameter.dtype)
    return argumentError("`", parameter.name, "` has dtype ",
                         nameOf(type.dtype), ", but the kernel takes ",
                         nameOf(parameter.dtype));
  if (type.shape.size() != parameter.shape.size())
    return argumentError("`", parameter.name, "` has shape ",
                         bracketed(type.shape), ", but the kernel takes [",
                         commaSeparated(parameter.shape, toString), "]");
  return std::nullopt;
}

Fault checkBufferLayout(const Parameter &parameter,
                        const BufferArgument &buffer,
                        const Bindings &bindings) {
  Result<TensorType> expected = expectedType(parameter, bindings);
  if (!expected)
    return expected.error();
  const TensorType &type = buffer.type ? *buffer.type : *expected;
  if (type.shape != expected->shape)
    return argumentError("`", parameter.name, "` has shape ",
                         bracketed(type.shape), ", but the kernel takes ",
                         bracketed(expected->shape), describe(bindings));
  if (isEmpty(type.shape) || (parameter.unused && !buffer.address))
    return std::nullopt;
  if (!buffer.address)
    return argumentError("`", parameter.name, "` is a null pointer");
  if (int64_t alignment = requiredAlignment(parameter);
      buffer.address % alignment)
    return argumentError("`", parameter.name, "` is not aligned to ", alignment,
                         " bytes");

  std::vector<int64_t> strides =
      type.strides.empty() ? denseStrides(type.shape) : type.strides;
  for (size_t i = 0; i < strides.size(); ++i)
    if (type.shape[i] != 1 && strides[i] != expected->strides[i])
      return argumentError("`", parameter.name, "` has strides ",
                           bracketed(strides), ", but the kernel takes ",
                           bracketed(expected->strides));
  return std::nullopt;
}

Fault checkSymbol(const Symbol &symbol, const Bindings &bindings) {
  std::optional<int64_t> value = bindings.lookup(symbol.name);
  if (!value)
    return argumentError("no argument gives a value to `", symbol.name, "`");
  if (*value < 0)
    return argumentError("`", symbol.name, "` is ", *value,
                         ", but cannot be negative");
  if (*value % symbol.multipleOf)
    return argumentError("`", symbol.name, "` is ", *value,
                         ", but the kernel was compiled for multiples of ",
                         symbol.multipleOf);
  return std::nullopt;
}

Fault bindAll(const Manifest &manifest, const LaunchRequest &request,
              Bindings &bindings) {
  for (const SymbolValue &given : bindings.symbols)
    if (!findSymbol(manifest, given.name))
      return argumentError("the kernel has no dynamic extent `", given.name,
                           "`");
  for (size_t i = 0; i < manifest.parameters.size(); ++i) {
    const Parameter &parameter = manifest.parameters[i];
    const Argument &argument = request.arguments[i];
    if (Fault fault = parameter.isBuffer()
                          ? checkBufferKind(parameter, argument)
                          : checkScalar(parameter, argument))
      return fault;
    if (const auto *buffer = std::get_if<BufferArgument>(&argument)) {
      if (buffer->type)
        bindSymbols(manifest, parameter, *buffer->type, bindings);
    } else if (!isFloat(parameter.dtype)) {
      bindings.symbols.push_back({parameter.name, std::get<int64_t>(argument)});
    }
  }
  for (size_t i = 0; i < manifest.parameters.size(); ++i)
    if (const auto *buffer = std::get_if<BufferArgument>(&request.arguments[i]);
        buffer && buffer->type)
      bindIdleStrides(manifest, manifest.parameters[i], *buffer->type,
                      bindings);
  for (const Symbol &symbol : manifest.symbols)
    if (Fault fault = checkSymbol(symbol, bindings))
      return fault;
  return std::nullopt;
}

Fault evaluateSizes(const Parameter &parameter, const std::vector<Expr> &exprs,
                    const Bindings &bindings, std::vector<int64_t> &sizes) {
  sizes.reserve(exprs.size());
  for (const Expr &expr : exprs) {
    Result<int64_t> size = evaluate(expr, bindings);
    if (!size)
      return argumentError("the size of `", parameter.name,
                           "` is unknown: ", size.error().message);
    if (*size < 0)
      return argumentError("`", parameter.name,
                           "` has a negative extent or stride",
                           describe(bindings));
    sizes.push_back(*size);
  }
  return std::nullopt;
}

} // namespace

void bindSymbols(const Manifest &manifest, const Parameter &parameter,
                 const TensorType &type, Bindings &bindings) {
  for (size_t i = 0; i < type.shape.size(); ++i)
    if (const Symbol *symbol =
            asUnbound(manifest, parameter.shape[i], bindings))
      bindings.symbols.push_back({symbol->name, type.shape[i]});
  for (size_t i = 0; i < parameter.strides.size(); ++i)
    if (const Symbol *symbol =
            asUnbound(manifest, parameter.strides[i], bindings);
        symbol && type.shape[i] != 1 && !isEmpty(type.shape))
      bindings.symbols.push_back(
          {symbol->name, type.strides.empty() ? denseStrides(type.shape)[i]
                                              : type.strides[i]});
}

void bindIdleStrides(const Manifest &manifest, const Parameter &parameter,
                     const TensorType &type, Bindings &bindings) {
  for (size_t i = 0; i < parameter.strides.size(); ++i) {
    const Symbol *symbol = asUnbound(manifest, parameter.strides[i], bindings);
    if (!symbol)
      continue;
    int64_t dense = denseStrides(type.shape)[i];
    int64_t stride = type.strides.empty() ? dense : type.strides[i];
    if (stride < dense || stride % symbol->multipleOf)
      __builtin_mul_overflow((dense - 1) / symbol->multipleOf + 1,
                             symbol->multipleOf, &stride);
    bindings.symbols.push_back({symbol->name, stride});
  }
}

Result<TensorType> expectedType(const Parameter &parameter,
                                const Bindings &bindings) {
  TensorType type{parameter.dtype};
  if (Fault fault =
          evaluateSizes(parameter, parameter.shape, bindings, type.shape))
    return *fault;
  if (Fault fault =
          evaluateSizes(parameter, parameter.strides, bindings, type.strides))
    return *fault;
  if (type.strides.empty())
    type.strides = denseStrides(type.shape);
  if (!bytesSpanned(type))
    return argumentError("`", parameter.name, "` of shape ",
                         bracketed(type.shape), " is too large to address");
  return type;
}

std::vector<int64_t> denseStrides(const std::vector<int64_t> &shape) {
  std::vector<int64_t> strides(shape.size());
  int64_t stride = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    strides[i] = stride;
    if (__builtin_mul_overflow(stride, std::max<int64_t>(shape[i], 1), &stride))
      stride = INT64_MAX;
  }
  return strides;
}

std::optional<int64_t> bytesSpanned(const TensorType &type) {
  if (isEmpty(type.shape))
    return 0;
  if (type.strides.size() != type.shape.size())
    return bytesSpanned({type.dtype, type.shape, denseStrides(type.shape)});
  int64_t elements = 1;
  for (size_t i = 0; i < type.shape.size(); ++i) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(type.shape[i] - 1, type.strides[i], &reach) ||
        __builtin_add_overflow(elements, reach, &elements))
      return std::nullopt;
  }
  int64_t bits = 0;
  if (__builtin_mul_overflow(elements, bitWidth(type.dtype), &bits))
    return std::nullopt;
  return (bits - 1) / 8 + 1;
}

int64_t requiredAlignment(const Parameter &parameter) {
  return std::max<int64_t>(parameter.alignment, bitWidth(parameter.dtype) / 8);
}

Result<Bindings> checkArguments(const Manifest &manifest,
                                const LaunchRequest &request) {
  const std::vector<Parameter> &parameters = manifest.parameters;
  if (request.arguments.size() != parameters.size())
    return argumentError(
        "the kernel takes ", parameters.size(), " arguments (",
        commaSeparated(parameters, [](const Parameter &p) { return p.name; }),
        "), but ", request.arguments.size(), " were passed");
  Bindings bindings = request.bindings;
  bindings.symbols.reserve(manifest.symbols.size() + parameters.size());
  if (Fault fault = bindAll(manifest, request, bindings))
    return *fault;
  for (size_t i = 0; i < parameters.size(); ++i)
    if (const auto *buffer = std::get_if<BufferArgument>(&request.arguments[i]))
      if (Fault fault = checkBufferLayout(parameters[i], *buffer, bindings))
        return *fault;
  for (const Definition &definition : manifest.definitions) {
    Result<int64_t> value = evaluate(definition.value, bindings);
    if (!value)
      return argumentError(value.error().message, describe(bindings));
    bindings.defined.push_back({definition.name, *value});
  }
  for (const Constraint &constraint : manifest.constraints) {
    Result<int64_t> holds = evaluate(constraint.condition, bindings);
    if (!holds || !*holds)
      return argumentError(holds ? constraint.message : holds.error().message,
                           describe(bindings));
  }
  return bindings;
}

std::string describe(const Bindings &bindings) {
  if (bindings.symbols.empty())
    return "";
  return " (" +
         commaSeparated(bindings.symbols,
                        [](const SymbolValue &symbol) {
                          return concat(symbol.name, " = ", symbol.value);
                        }) +
         ")";
}

} // namespace tirx::manifest
