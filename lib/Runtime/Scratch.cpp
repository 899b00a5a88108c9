//===- Scratch.cpp - Scratch memory that follows a stream -----------------===//

#include "Scratch.h"

#include <algorithm>

namespace tirx::runtime {

ScratchPool::ScratchPool(cuda::Device device) {
  cuda::PoolProperties properties{.device = device};
  driver.memPoolCreate(&pool, &properties);
  uint64_t keepAll = UINT64_MAX;
  cuda::Result result = driver.memPoolSetAttribute.unchecked(
      pool, cuda::poolReleaseThreshold, &keepAll);
  if (result != cuda::success)
    driver.memPoolDestroy.unchecked(pool);
  driver.memPoolSetAttribute.check(result);
}

ScratchPool::~ScratchPool() { driver.memPoolDestroy.unchecked(pool); }

ScratchLease::~ScratchLease() {
  for (cuda::Address address : addresses)
    pool.driver.memFreeAsync.unchecked(address, stream);
}

void ScratchLease::allocate(uint64_t bytes) {
  addresses.reserve(addresses.size() + 1);
  cuda::Address address = 0;
  pool.driver.memAllocFromPoolAsync(&address, std::max<uint64_t>(bytes, 1),
                                    pool.pool, stream);
  addresses.push_back(address);
}

} // namespace tirx::runtime
