//===- CudaDriver.h - The CUDA driver, opened at run time -------*- C++ -*-===//

#ifndef TIRX_RUNTIME_CUDADRIVER_H
#define TIRX_RUNTIME_CUDADRIVER_H

#include "tirx/Runtime/Failure.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

/// The part of the driver's binary interface that we use, declared here so that
/// building needs no CUDA toolkit.
namespace tirx::runtime::cuda {

using Result = int;
using Device = int;
using Address = uint64_t;
/// A context, stream, library, function, pool or event.
using Handle = void *;

constexpr Result success = 0;
constexpr Result errorInvalidValue = 1;
constexpr Result errorInvalidContext = 201;
constexpr Result errorUnsupportedPtxVersion = 222;
constexpr Result errorNotFound = 500;

constexpr int deviceSmCount = 16;
constexpr int deviceL2Bytes = 38;
constexpr int deviceMajor = 75;
constexpr int deviceMinor = 76;
constexpr int deviceMaxSharedBytes = 97;
constexpr int functionMaxDynamicShared = 8;
constexpr int functionAllowLargeClusters = 14;
constexpr int jitErrorLog = 5;
constexpr int jitErrorLogSize = 6;
constexpr int launchCooperative = 2;
constexpr int launchClusterDimension = 4;
constexpr int launchProgrammaticSerialization = 6;
constexpr int pointerDeviceAddress = 3;
constexpr int poolReleaseThreshold = 4;
constexpr int captureRelaxed = 2;

struct LaunchAttribute {
  int id;
  alignas(8) std::array<uint32_t, 16> value;
};

struct LaunchConfig {
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t sharedBytes;
  Handle stream;
  const LaunchAttribute *attributes;
  unsigned attributeCount;
};

struct PoolProperties {
  int isPinned = 1;
  int exportTypes = 0;
  int isOnDevice = 1;
  Device device = 0;
  std::array<uint64_t, 9> reserved{};
};

template <typename... Parameters> struct Function {
  /// Throws a Failure if the call fails.
  void operator()(Parameters... arguments) const {
    check(unchecked(arguments...));
  }
  void check(Result result) const;

  Result (*unchecked)(Parameters...) = nullptr;
  const char *name = nullptr;
};

struct Driver {
#define TIRX_CUDA_FUNCTION(member, symbol, ...) Function<__VA_ARGS__> member;
#include "tirx/Runtime/CudaFunctions.def"
};

/// Opens and initializes the driver on the first call, or throws a Failure.
const Driver &driver();

/// As in "cuInit failed: no device is detected (CUDA_ERROR_NO_DEVICE)".
std::string describeFailure(std::string_view function, Result result);

template <typename... Parameters>
void Function<Parameters...>::check(Result result) const {
  if (result != success)
    fail(TIRX_ERROR_DRIVER, describeFailure(name, result));
}

/// What a launch needs to know about a GPU.
struct Gpu {
  explicit Gpu(Device device);

  int attribute(int which) const;
  /// As in "sm_90".
  std::string arch() const;
  /// As in "GPU 0 (NVIDIA H100, sm_90)".
  std::string description() const;
  /// Whether it runs code made for `target`, such as "sm_90a".
  bool canRun(std::string_view target, bool isCubin) const;

  Device device;
  int major;
  int minor;
  int smCount;
};

/// Makes a GPU's primary context current while it lives.
class PrimaryContextScope {
public:
  explicit PrimaryContextScope(Device device);
  PrimaryContextScope(const PrimaryContextScope &) = delete;
  ~PrimaryContextScope();

private:
  const Driver &functions = driver();
};

} // namespace tirx::runtime::cuda

#endif // TIRX_RUNTIME_CUDADRIVER_H
