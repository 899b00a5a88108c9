//===- FakeDriver.h - A CUDA driver that runs nothing -----------*- C++ -*-===//
//
// It has two H100s. A kernel takes a millisecond for each thread of its block.
// Other programs than the unit tests steer it through the environment:
//
//   FAKE_DRIVER_PRINTS   Print every launch, and at the end what has leaked.
//   FAKE_DRIVER_VERSION  What cuDriverGetVersion gives.
//   FAKE_DRIVER_ARCH     Another compute capability, as in 86.
//   FAKE_DRIVER_FAILS    The name of a function that always fails.
//   FAKE_DRIVER_HANGS    The block size of kernels that never end,
//   FAKE_DRIVER_FAULTS   of those that fault,
//   FAKE_DRIVER_SPOILS   and of those that set all memory to zero.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_TEST_FAKEDRIVER_H
#define TIRX_TEST_FAKEDRIVER_H

#include <string>
#include <vector>

namespace tirx::test {

struct FakeDriver {
  /// The call with this index in `calls` fails for lack of memory.
  size_t failingCall = -1;
  int major = 9;
  bool isInitialized = false;

  /// Those that can fail; giving something back cannot.
  std::vector<std::string> calls;
  /// As in "gpu 0 stream 0 grid 8,1,1 block 32,1,1 shared 0 arguments
  /// 0000803f".
  std::vector<std::string> launches;
  /// Libraries, pools and allocations that have not been given back.
  int resources = 0;
};

FakeDriver &fakeDriver();

/// The GPUs of this thread's contexts; the last is current.
std::vector<int> &fakeContextStack();

/// Pointers below this are not the GPU's.
constexpr unsigned long long firstFakeAddress = 1 << 20;

} // namespace tirx::test

#endif // TIRX_TEST_FAKEDRIVER_H
