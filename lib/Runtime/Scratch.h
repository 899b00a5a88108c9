//===- Scratch.h - Scratch memory that follows a stream ---------*- C++ -*-===//

#ifndef TIRX_LIB_RUNTIME_SCRATCH_H
#define TIRX_LIB_RUNTIME_SCRATCH_H

#include "tirx/Runtime/CudaDriver.h"

#include <vector>

namespace tirx::runtime {

/// A pool that keeps its memory between launches. The GPU's default pool gives
/// it back at every synchronization, and its settings are not ours to change.
class ScratchPool {
public:
  explicit ScratchPool(cuda::Device device);
  ScratchPool(const ScratchPool &) = delete;
  ~ScratchPool();

private:
  friend class ScratchLease;

  const cuda::Driver &driver = cuda::driver();
  cuda::Handle pool = nullptr;
};

/// The scratch buffers of one launch. They are allocated and freed in stream
/// order, so concurrent launches never share one, and a graph can capture both.
class ScratchLease {
public:
  ScratchLease(const ScratchPool &pool, cuda::Handle stream)
      : pool(pool), stream(stream) {}
  ScratchLease(const ScratchLease &) = delete;
  ~ScratchLease();

  void allocate(uint64_t bytes);
  const std::vector<cuda::Address> &getAddresses() const { return addresses; }

private:
  const ScratchPool &pool;
  cuda::Handle stream;
  std::vector<cuda::Address> addresses;
};

} // namespace tirx::runtime

#endif // TIRX_LIB_RUNTIME_SCRATCH_H
