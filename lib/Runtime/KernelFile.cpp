//===- KernelFile.cpp - A kernel for each target of a file ----------------===//

#include "KernelFile.h"

#include "tirx/Manifest/Cubin.h"
#include "tirx/Manifest/Embed.h"

namespace tirx::runtime {
namespace {

std::vector<manifest::Image> readImages(std::string_view file,
                                        const char *json) {
  if (!json)
    return valueOrFail(manifest::readImages(file));
  if (manifest::isFatbin(file))
    fail(TIRX_ERROR_ARGUMENT,
         "a fatbin has a manifest for each target, and takes no other");
  if (manifest::isCubin(file))
    if (std::optional<manifest::Error> error = manifest::checkCubin(file))
      fail(TIRX_ERROR_IMAGE, error->message);
  return {{std::string(file), valueOrFail(manifest::fromJson(json))}};
}

/// The GPU whose primary context the launch needs, unless the current one does.
std::optional<cuda::Device> deviceToFollow(const Call &call) {
  cuda::Device current = 0;
  bool hasContext =
      cuda::driver().ctxGetDevice.unchecked(&current) == cuda::success;
  std::optional<cuda::Device> device = call.tensorDevice();
  if (hasContext)
    return device == current ? std::nullopt : device;
  // Every GPU reaches managed memory.
  return device.value_or(0);
}

} // namespace

KernelFile::KernelFile(std::string_view file, const char *manifestJson) {
  std::vector<manifest::Image> images = readImages(file, manifestJson);
  archs = listArchs(images);
  for (manifest::Image &image : images)
    kernels.emplace_back(std::move(image));
}

void KernelFile::launch(const Call &call) {
  std::optional<cuda::PrimaryContextScope> scope;
  if (call.options.flags & TIRX_FOLLOW_TENSORS)
    if (std::optional<cuda::Device> device = deviceToFollow(call))
      scope.emplace(*device);
  chooseKernel().launch(call);
}

Kernel &KernelFile::chooseKernel() {
  cuda::Device device = 0;
  // Any kernel reports the lack of a context.
  if (kernels.size() == 1 ||
      cuda::driver().ctxGetDevice.unchecked(&device) != cuda::success)
    return kernels[0];
  std::scoped_lock lock(mutex);
  if (auto known = chosen.find(device); known != chosen.end())
    return *known->second;
  cuda::Gpu gpu(device);
  for (Kernel &kernel : kernels)
    if (kernel.runsOn(gpu))
      return *(chosen[device] = &kernel);
  fail(TIRX_ERROR_DEVICE, "the kernel was compiled for ", archs, ", which ",
       gpu.description(), " cannot run");
}

} // namespace tirx::runtime
