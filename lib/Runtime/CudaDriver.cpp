//===- CudaDriver.cpp - The CUDA driver, opened at run time ---------------===//

#include "tirx/Runtime/CudaDriver.h"

#include "tirx/Manifest/Fatbin.h"

#include <dlfcn.h>
#include <map>
#include <mutex>

namespace tirx::runtime::cuda {
namespace {

using manifest::concat;

template <typename... Parameters>
void resolve(void *library, const char *symbol,
             Function<Parameters...> &function) {
  function.name = symbol;
  function.unchecked =
      reinterpret_cast<Result (*)(Parameters...)>(dlsym(library, symbol));
  if (!function.unchecked)
    fail(TIRX_ERROR_NO_DRIVER, "the CUDA driver is too old: it lacks ", symbol,
         "; update it to one for CUDA 12.8 or later (driver 570 or later)");
}

Driver open() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    fail(TIRX_ERROR_NO_DRIVER, "the CUDA driver is not installed: ", dlerror());
  Driver functions;
#define TIRX_CUDA_FUNCTION(member, symbol, ...)                                \
  resolve(library, #symbol, functions.member);
#include "tirx/Runtime/CudaFunctions.def"
  return functions;
}

/// An initializer that throws is tried again by the next call.
const Driver &opened() {
  static const Driver functions = open();
  return functions;
}

const Driver &initialize() {
  if (Result result = opened().init.unchecked(0))
    fail(TIRX_ERROR_NO_DRIVER, describeFailure("cuInit", result));
  return opened();
}

/// It is never released: that could destroy it while a kernel runs.
Handle primaryContext(Device device) {
  static std::mutex mutex;
  static std::map<Device, Handle> contexts;
  std::scoped_lock lock(mutex);
  Handle &context = contexts[device];
  if (!context)
    driver().primaryCtxRetain(&context, device);
  return context;
}

} // namespace

const Driver &driver() {
  static const Driver &functions = initialize();
  return functions;
}

std::string describeFailure(std::string_view function, Result result) {
  const char *name = nullptr;
  const char *text = nullptr;
  if (opened().getErrorName.unchecked(result, &name) != success ||
      opened().getErrorString.unchecked(result, &text) != success)
    return concat(function, " failed with error ", result);
  return concat(function, " failed: ", text, " (", name, ")");
}

Gpu::Gpu(Device device)
    : device(device), major(attribute(deviceMajor)),
      minor(attribute(deviceMinor)), smCount(attribute(deviceSmCount)) {}

int Gpu::attribute(int which) const {
  int value = 0;
  driver().deviceGetAttribute(&value, which, device);
  return value;
}

std::string Gpu::arch() const { return concat("sm_", major, minor); }

std::string Gpu::description() const {
  std::array<char, 256> name{};
  driver().deviceGetName(name.data(), name.size() - 1, device);
  return concat("GPU ", device, " (", name.data(), ", ", arch(), ")");
}

bool Gpu::canRun(std::string_view target, bool isCubin) const {
  return manifest::Capabilities(target, isCubin).contains((major * 10) + minor);
}

PrimaryContextScope::PrimaryContextScope(Device device) {
  functions.ctxPushCurrent(primaryContext(device));
}

PrimaryContextScope::~PrimaryContextScope() {
  Handle context = nullptr;
  functions.ctxPopCurrent.unchecked(&context);
}

} // namespace tirx::runtime::cuda
