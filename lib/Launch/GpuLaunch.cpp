//===- GpuLaunch.cpp - A launch on a GPU ----------------------------------===//

#include "tirx/Launch/GpuLaunch.h"

#include "tirx/Manifest/Embed.h"

#include <algorithm>

namespace tirx::launch {
namespace {

void check(tirx_status status) {
  if (status != TIRX_OK)
    runtime::fail(status, tirx_last_error());
}

std::vector<cuda::Gpu> listGpus() {
  int count = 0;
  cuda::driver().deviceGetCount(&count);
  std::vector<cuda::Gpu> gpus;
  gpus.reserve(count);
  for (int device = 0; device < count; ++device)
    gpus.emplace_back(device);
  return gpus;
}

struct Code {
  std::string arch;
  bool isCubin;
};

/// Returns the first GPU that runs one of `codes`, and that one's position.
std::pair<cuda::Gpu, size_t> findGpu(const std::vector<Code> &codes) {
  std::vector<cuda::Gpu> gpus = listGpus();
  for (const cuda::Gpu &gpu : gpus)
    for (size_t i = 0; i < codes.size(); ++i)
      if (gpu.canRun(codes[i].arch, codes[i].isCubin))
        return {gpu, i};
  std::vector<std::string> archs;
  for (const Code &code : codes)
    if (std::ranges::count(archs, code.arch) == 0)
      archs.push_back(code.arch);
  runtime::fail(TIRX_ERROR_DEVICE, "no GPU here runs ",
                manifest::commaSeparated(archs, std::identity()), "; there is ",
                gpus.empty() ? "none"
                             : manifest::commaSeparated(
                                   gpus, std::mem_fn(&cuda::Gpu::description)));
}

/// A target that the user names may be older than the GPU, which then takes
/// its PTX.
std::pair<cuda::Gpu, Code> findGpuForSource(const KernelOptions &kernel,
                                            bool mayBePtx) {
  std::vector<Code> codes;
  for (const std::string &arch :
       kernel.arch ? std::vector{*kernel.arch} : driver::supportedArchs())
    codes.push_back({arch, /*isCubin=*/true});
  if (kernel.arch && mayBePtx)
    codes.push_back({*kernel.arch, /*isCubin=*/false});
  auto [gpu, index] = findGpu(codes);
  return {gpu, codes[index]};
}

} // namespace

std::pair<cuda::Gpu, std::string> findGpuFor(const KernelOptions &kernel) {
  auto [gpu, code] = findGpuForSource(kernel, /*mayBePtx=*/false);
  return {gpu, code.arch};
}

GpuProgram loadForGpu(const KernelOptions &kernel) {
  if (isCompiled(kernel)) {
    std::vector<Program> programs = readPrograms(kernel);
    std::vector<Code> codes;
    codes.reserve(programs.size());
    for (const Program &program : programs)
      codes.push_back(
          {program.manifest.arch, manifest::isCubin(program.image)});
    auto [gpu, index] = findGpu(codes);
    return {gpu, std::move(programs[index])};
  }
  auto [gpu, code] = findGpuForSource(kernel, /*mayBePtx=*/true);
  KernelOptions targeted = kernel;
  targeted.arch = code.arch;
  return {gpu, loadProgram(targeted, code.isCubin ? driver::Emit::Cubin
                                                  : driver::Emit::Ptx)};
}

DeviceMemory::DeviceMemory(size_t bytes) {
  driver.memAlloc(&address, std::max<size_t>(bytes, 1));
}

DeviceMemory::~DeviceMemory() { driver.memFree.unchecked(address); }

GpuLaunch::GpuLaunch(const GpuProgram &target, Workload &workload,
                     std::optional<int> sms)
    : context(target.gpu.device), workload(workload) {
  const Program &program = target.program;
  tirx_kernel *loaded = nullptr;
  check(tirx_load(program.image.data(), program.image.size(),
                  toJson(program.manifest).c_str(), &loaded));
  kernel.reset(loaded);

  for (const Value &value : workload.values) {
    if (!value.tensor) {
      const auto *real = std::get_if<double>(&value.scalar);
      args.push_back(real ? tirx_float(*real)
                          : tirx_int(std::get<int64_t>(value.scalar)));
      continue;
    }
    const std::vector<uint8_t> &bytes = value.tensor->getBytes();
    buffers.push_back(std::make_unique<DeviceMemory>(bytes.size()));
    args.push_back(tirx_pointer(buffers.back()->getAddress()));
    cuda::driver().memcpyHtoD(buffers.back()->getAddress(), bytes.data(),
                              bytes.size());
  }
  for (const manifest::SymbolValue &symbol : workload.symbols)
    extents.push_back({symbol.name.c_str(), symbol.value});
  options = {.extents = extents.data(),
             .extent_count = extents.size(),
             .sm_count = static_cast<uint32_t>(sms.value_or(0))};
}

void GpuLaunch::enqueue() const {
  check(tirx_launch_with(kernel.get(), args.data(), args.size(), &options));
}

void GpuLaunch::wait() const {
  if (cuda::Result result =
          cuda::driver().streamSynchronize.unchecked(options.stream))
    stop(Status::ProgramFault, cuda::describeFailure("the kernel", result),
         "\n`tirxc check` may find the cause.");
}

void GpuLaunch::download() const {
  wait();
  auto buffer = buffers.begin();
  for (Value &value : workload.values)
    if (value.tensor) {
      std::vector<uint8_t> &bytes = value.tensor->getBytes();
      cuda::driver().memcpyDtoH(bytes.data(), (*buffer++)->getAddress(),
                                bytes.size());
    }
}

} // namespace tirx::launch
