//===- Call.cpp - The arguments of one launch, as C gave them -------------===//

#include "Call.h"

#include <dlpack/dlpack.h>

#include <cstring>

namespace tirx::runtime {
namespace {

using manifest::DType;

constexpr int maxRank = 64;

// The codes that DLPack gained after version 0.6.
constexpr uint8_t codeBool = 6;
constexpr uint8_t codeFloat8E4M3 = 10;
constexpr uint8_t codeFloat8E5M2 = 12;
constexpr uint8_t codeFloat8E8M0 = 14;
constexpr uint8_t codeFloat4E2M1 = 17;

constexpr auto typeCodes = std::to_array<std::pair<DType, uint8_t>>({
    {DType::Bool, codeBool},
    {DType::Int8, kDLInt},
    {DType::Int16, kDLInt},
    {DType::Int32, kDLInt},
    {DType::Int64, kDLInt},
    {DType::UInt8, kDLUInt},
    {DType::UInt16, kDLUInt},
    {DType::UInt32, kDLUInt},
    {DType::UInt64, kDLUInt},
    {DType::Float16, kDLFloat},
    {DType::Float32, kDLFloat},
    {DType::Float64, kDLFloat},
    {DType::BFloat16, kDLBfloat},
    {DType::Float8E4M3, codeFloat8E4M3},
    {DType::Float8E5M2, codeFloat8E5M2},
    {DType::Float8E8M0, codeFloat8E8M0},
    {DType::Float4E2M1, codeFloat4E2M1},
});

const DLTensor &tensorOf(const tirx_arg &arg) {
  return *static_cast<const DLTensor *>(arg.value.tensor);
}

uint64_t addressOf(const DLTensor &tensor) {
  return reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset;
}

bool isOnGpu(const DLTensor &tensor) {
  return tensor.device.device_type == kDLCUDA ||
         tensor.device.device_type == kDLCUDAManaged;
}

void checkReadable(const tirx_arg &arg, size_t index) {
  if (arg.kind < TIRX_ARG_TENSOR || arg.kind > TIRX_ARG_FLOAT)
    fail(TIRX_ERROR_ARGUMENT, "argument ", index, " has the unknown kind ",
         arg.kind);
  if (arg.kind != TIRX_ARG_TENSOR)
    return;
  if (!arg.value.tensor)
    fail(TIRX_ERROR_ARGUMENT, "argument ", index, " is a null tensor");
  const DLTensor &tensor = tensorOf(arg);
  if (tensor.ndim < 0 || tensor.ndim > maxRank ||
      (tensor.ndim && !tensor.shape))
    fail(TIRX_ERROR_ARGUMENT, "argument ", index,
         " is a tensor without a valid shape");
}

/// PyTorch counts 4-bit elements in pairs; the manifest counts them singly.
void splitPairs(manifest::TensorType &type, const std::string &name) {
  if (!type.strides.empty() && type.strides.back() != 1 &&
      type.shape.back() != 1)
    fail(TIRX_ERROR_ARGUMENT, "`", name,
         "` holds pairs, so its last stride must be 1");
  type.shape.back() *= 2;
  for (int64_t &stride : type.strides)
    stride *= 2;
  if (!type.strides.empty())
    type.strides.back() = 1;
}

manifest::TensorType typeOf(const DLTensor &tensor,
                            const manifest::Parameter &parameter) {
  auto [code, bits, lanes] = tensor.dtype;
  bool isPaired = bits == 4 && lanes == 2 && tensor.ndim > 0;
  for (auto [dtype, dtypeCode] : typeCodes) {
    if (code != dtypeCode || bits != bitWidth(dtype) ||
        (lanes != 1 && !isPaired))
      continue;
    manifest::TensorType type{dtype,
                              {tensor.shape, tensor.shape + tensor.ndim}};
    if (tensor.strides)
      type.strides.assign(tensor.strides, tensor.strides + tensor.ndim);
    if (isPaired)
      splitPairs(type, parameter.name);
    return type;
  }
  fail(TIRX_ERROR_ARGUMENT, "`", parameter.name, "` has DLPack type code ",
       code, " with ", bits, " bits and ", lanes,
       " lanes, but the kernel takes ", nameOf(parameter.dtype));
}

manifest::BufferArgument fromTensor(const DLTensor &tensor,
                                    const manifest::Parameter &parameter,
                                    const cuda::Gpu &gpu) {
  if (!isOnGpu(tensor))
    fail(TIRX_ERROR_ARGUMENT, "`", parameter.name,
         "` is not in the memory of a CUDA GPU");
  if (tensor.device.device_type == kDLCUDA &&
      tensor.device.device_id != gpu.device)
    fail(TIRX_ERROR_ARGUMENT, "`", parameter.name, "` is on GPU ",
         tensor.device.device_id, ", but the launch is on GPU ", gpu.device);
  return {addressOf(tensor), typeOf(tensor, parameter)};
}

manifest::BufferArgument fromPointer(uint64_t address,
                                     const std::string &name) {
  const auto &query = cuda::driver().pointerGetAttribute;
  cuda::Address onDevice = 0;
  cuda::Result result =
      address ? query.unchecked(&onDevice, cuda::pointerDeviceAddress, address)
              : cuda::success;
  if (result == cuda::errorInvalidValue)
    fail(TIRX_ERROR_ARGUMENT, "`", name,
         "` does not point to memory that the current context can reach");
  query.check(result);
  return {address};
}

manifest::Argument convert(const tirx_arg &arg,
                           const manifest::Parameter &parameter,
                           const cuda::Gpu &gpu) {
  if (arg.kind == TIRX_ARG_INT)
    return arg.value.integer;
  if (arg.kind == TIRX_ARG_FLOAT)
    return arg.value.real;
  if (!parameter.isBuffer())
    return manifest::BufferArgument();
  return arg.kind == TIRX_ARG_TENSOR
             ? fromTensor(tensorOf(arg), parameter, gpu)
             : fromPointer(arg.value.pointer, parameter.name);
}

void appendTensor(const DLTensor &tensor, LaunchKey &key) {
  auto [code, bits, lanes] = tensor.dtype;
  key.push_back(static_cast<int64_t>(addressOf(tensor)));
  key.push_back(int64_t{tensor.device.device_id} << 32 |
                static_cast<uint32_t>(tensor.device.device_type));
  key.push_back(code | bits << 8 | int64_t{lanes} << 16 |
                int64_t{tensor.ndim} << 32 |
                int64_t{tensor.strides != nullptr} << 48);
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    key.push_back(tensor.shape[axis]);
    if (tensor.strides)
      key.push_back(tensor.strides[axis]);
  }
}

} // namespace

Call::Call(const tirx_arg *first, size_t count,
           const tirx_launch_options &options)
    : options(options), args(first, count),
      extents(options.extents, options.extent_count) {
  if ((count && !first) || (options.extent_count && !options.extents))
    fail(TIRX_ERROR_ARGUMENT, "an array of arguments or extents is null");
  if (options.flags & ~uint32_t{TIRX_FOLLOW_TENSORS})
    fail(TIRX_ERROR_ARGUMENT, "the launch has unknown flags");
  for (size_t i = 0; i < count; ++i)
    checkReadable(args[i], i);
  for (const tirx_extent &extent : extents)
    if (!extent.name)
      fail(TIRX_ERROR_ARGUMENT, "an extent has no name");
}

std::optional<cuda::Device> Call::tensorDevice() const {
  for (const tirx_arg &arg : args)
    if (arg.kind == TIRX_ARG_TENSOR &&
        tensorOf(arg).device.device_type == kDLCUDA)
      return tensorOf(arg).device.device_id;
  return std::nullopt;
}

void Call::appendKey(LaunchKey &key) const {
  key.insert(key.end(),
             {options.sm_count, std::ssize(args), std::ssize(extents)});
  for (const tirx_arg &arg : args) {
    key.push_back(arg.kind);
    if (arg.kind == TIRX_ARG_TENSOR)
      appendTensor(tensorOf(arg), key);
    else
      std::memcpy(&key.emplace_back(), &arg.value, sizeof arg.value);
  }
  for (const tirx_extent &extent : extents) {
    key.insert(key.end(), extent.name,
               extent.name + std::strlen(extent.name) + 1);
    key.push_back(extent.value);
  }
}

manifest::LaunchRequest Call::toRequest(const manifest::Manifest &manifest,
                                        const cuda::Gpu &gpu) const {
  manifest::LaunchRequest request;
  // A wrong count is the planner's to report.
  request.arguments.resize(args.size());
  if (args.size() == manifest.parameters.size())
    for (size_t i = 0; i < args.size(); ++i)
      request.arguments[i] = convert(args[i], manifest.parameters[i], gpu);
  request.bindings.smCount = options.sm_count ? options.sm_count : gpu.smCount;
  for (const tirx_extent &extent : extents) {
    if (request.bindings.lookup(extent.name))
      fail(TIRX_ERROR_ARGUMENT, "the extent `", extent.name,
           "` is given twice");
    request.bindings.symbols.push_back({extent.name, extent.value});
  }
  return request;
}

} // namespace tirx::runtime
