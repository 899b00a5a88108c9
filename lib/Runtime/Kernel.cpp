//===- Kernel.cpp - A loaded image and its launches -----------------------===//

#include "Kernel.h"

#include "tirx/Manifest/Cubin.h"
#include "tirx/Manifest/DriverVersion.h"
#include "tirx/Manifest/Embed.h"

#include <bit>

namespace tirx::runtime {
namespace {

constexpr size_t maxCachedLaunches = 1024;
constexpr uint32_t portableClusterSize = 8;
/// Stands in for scratch memory until the arguments have passed their checks.
constexpr cuda::Address scratchPlaceholder = 1 << 16;

/// Permits loading code while the thread captures a graph.
class RelaxedCapture {
public:
  RelaxedCapture() { driver.exchangeCaptureMode(&mode); }
  RelaxedCapture(const RelaxedCapture &) = delete;
  ~RelaxedCapture() { driver.exchangeCaptureMode.unchecked(&mode); }

private:
  const cuda::Driver &driver = cuda::driver();
  int mode = cuda::captureRelaxed;
};

manifest::Manifest readManifest(std::string_view image, const char *json) {
  if (!json)
    return valueOrFail(manifest::extract(image));
  if (manifest::isCubin(image))
    if (std::optional<manifest::Error> error = manifest::checkCubin(image))
      fail(TIRX_ERROR_IMAGE, error->message);
  return valueOrFail(manifest::fromJson(json));
}

std::vector<size_t> parameterSizes(cuda::Handle function) {
  const auto &query = cuda::driver().funcGetParamInfo;
  std::vector<size_t> sizes;
  while (true) {
    size_t offset = 0;
    size_t size = 0;
    cuda::Result result =
        query.unchecked(function, sizes.size(), &offset, &size);
    if (result == cuda::errorInvalidValue)
      return sizes;
    query.check(result);
    sizes.push_back(size);
  }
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

Kernel::Kernel(std::string bytes, const char *manifestJson)
    : image(std::move(bytes)), manifest(readManifest(image, manifestJson)) {}

size_t Kernel::KeyHash::operator()(const LaunchKey &key) const {
  // The products do not wait for each other.
  uint64_t hash = 0;
  for (int64_t word : key)
    hash = std::rotl(hash, 5) + (word * 0x9e3779b97f4a7c15);
  return hash ^ (hash >> 32);
}

void Kernel::launch(const Call &call) {
  std::optional<cuda::PrimaryContextScope> scope;
  if (call.options.flags & TIRX_FOLLOW_TENSORS)
    if (std::optional<cuda::Device> device = deviceToFollow(call))
      scope.emplace(*device);
  launchInCurrentContext(call);
}

void Kernel::launchInCurrentContext(const Call &call) {
  std::unique_lock lock(mutex);
  Context &context = currentContext();
  std::shared_ptr<const Phases> prepared = prepare(context, call, {});
  std::optional<ScratchLease> lease;
  for (const PreparedLaunch &phase : *prepared)
    for (const manifest::PlannedScratch &scratch : phase.scratch()) {
      if (!context.pool) {
        RelaxedCapture relaxed;
        context.pool = std::make_unique<ScratchPool>(context.gpu.device);
      }
      if (!lease)
        lease.emplace(*context.pool, call.options.stream);
      lease->allocate(scratch.bytes);
    }
  if (lease)
    prepared = prepare(context, call, lease->getAddresses());

  // A launch blocks when its stream's queue is full.
  lock.unlock();
  for (const PreparedLaunch &phase : *prepared)
    phase.enqueue(call.options.stream);
}

Kernel::Context &Kernel::currentContext() {
  const cuda::Driver &driver = cuda::driver();
  unsigned long long id = 0;
  cuda::Result result = driver.ctxGetId.unchecked(nullptr, &id);
  if (result == cuda::errorInvalidContext || result == cuda::errorInvalidValue)
    fail(TIRX_ERROR_DEVICE, "no CUDA context is current in this thread");
  driver.ctxGetId.check(result);
  if (auto known = contexts.find(id); known != contexts.end())
    return known->second;

  cuda::Device device = 0;
  driver.ctxGetDevice(&device);
  cuda::Gpu gpu(device);
  if (!gpu.canRun(manifest.arch, manifest::isCubin(image)))
    fail(TIRX_ERROR_DEVICE, "the kernel was compiled for ", manifest.arch,
         ", which ", gpu.description(), " cannot run");
  return contexts
      .emplace(id, Context{gpu, std::vector<Entry>(manifest.variants.size())})
      .first->second;
}

std::shared_ptr<const Kernel::Phases>
Kernel::prepare(Context &context, const Call &call,
                const std::vector<cuda::Address> &scratch) {
  key.clear();
  call.appendKey(key);
  key.insert(key.end(), scratch.begin(), scratch.end());
  if (auto known = context.launches.find(key); known != context.launches.end())
    return known->second;

  manifest::LaunchRequest request = call.toRequest(manifest, context.gpu);
  auto next = scratch.begin();
  request.allocateScratch = [&](const manifest::Scratch &, uint64_t) {
    return scratch.empty() ? scratchPlaceholder : *next++;
  };
  auto prepared = std::make_shared<Phases>();
  for (manifest::LaunchPlan &plan :
       valueOrFail(planLaunch(manifest, request))) {
    cuda::Handle function =
        plan.isEmpty() ? nullptr : functionFor(context, plan);
    prepared->emplace_back(std::move(plan), function);
  }
  if (context.launches.size() == maxCachedLaunches)
    context.launches.erase(context.launches.begin());
  context.launches.emplace(key, prepared);
  return prepared;
}

cuda::Handle Kernel::functionFor(Context &context,
                                 const manifest::LaunchPlan &plan) {
  const cuda::Driver &driver = cuda::driver();
  Entry &entry = context.entries[plan.variant];
  if (!entry.function)
    entry.function = loadFunction(manifest.variants[plan.variant]);
  if (plan.sharedBytes > entry.sharedBytes) {
    driver.funcSetAttribute(entry.function, cuda::functionMaxDynamicShared,
                            static_cast<int>(plan.sharedBytes));
    entry.sharedBytes = plan.sharedBytes;
  }
  auto [x, y, z] = plan.cluster;
  if (x * y * z > portableClusterSize && !entry.allowsLargeClusters) {
    driver.funcSetAttribute(entry.function, cuda::functionAllowLargeClusters,
                            1);
    entry.allowsLargeClusters = true;
  }
  return entry.function;
}

cuda::Handle Kernel::loadFunction(const manifest::Variant &variant) {
  const cuda::Driver &driver = cuda::driver();
  RelaxedCapture relaxed;
  if (!library) {
    int version = 0;
    driver.driverGetVersion(&version);
    if (version < manifest::neededDriverVersion(image))
      fail(TIRX_ERROR_NO_DRIVER, manifest::describeOldDriver(image),
           "; this one is for CUDA ", version / 1000, ".", version % 1000 / 10);
    std::array options{cuda::jitErrorLog, cuda::jitErrorLogSize};
    std::array<void *, 2> values{jitLog.data(),
                                 reinterpret_cast<void *>(jitLog.size() - 1)};
    cuda::Handle loaded = nullptr;
    checkLoad(driver.libraryLoadData.name,
              driver.libraryLoadData.unchecked(
                  &loaded, image.c_str(), options.data(), values.data(),
                  options.size(), nullptr, nullptr, 0));
    library = {loaded, driver.libraryUnload.unchecked};
  }
  cuda::Handle kernel = nullptr;
  cuda::Result found = driver.libraryGetKernel.unchecked(&kernel, library.get(),
                                                         variant.entry.c_str());
  if (found == cuda::errorNotFound)
    fail(TIRX_ERROR_IMAGE, "the image lacks the entry `", variant.entry,
         "` that its manifest names");
  checkLoad(driver.libraryGetKernel.name, found);
  cuda::Handle function = nullptr;
  checkLoad(driver.kernelGetFunction.name,
            driver.kernelGetFunction.unchecked(&function, kernel));

  std::vector<size_t> passed;
  passed.reserve(variant.arguments.size());
  for (const manifest::KernelArgument &argument : variant.arguments)
    passed.push_back(sizeOf(argument, manifest));
  if (std::vector<size_t> taken = parameterSizes(function); taken != passed)
    fail(TIRX_ERROR_IMAGE, "`", variant.entry, "` takes arguments of ",
         manifest::bracketed(taken), " bytes, but the manifest passes ",
         manifest::bracketed(passed));
  return function;
}

void Kernel::checkLoad(const char *function, cuda::Result result) const {
  if (result == cuda::errorUnsupportedPtxVersion)
    fail(TIRX_ERROR_NO_DRIVER, manifest::describeOldDriver(image));
  if (result != cuda::success)
    fail(TIRX_ERROR_DRIVER, cuda::describeFailure(function, result),
         jitLog[0] ? "\n" : "", jitLog.data());
}

} // namespace tirx::runtime
