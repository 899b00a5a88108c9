//===- TestKernel.h - A few lines of PTX as a whole launch ------*- C++ -*-===//

#ifndef TIRX_TEST_UNIT_SIM_TESTKERNEL_H
#define TIRX_TEST_UNIT_SIM_TESTKERNEL_H

#include "tirx/Sim/Simulator.h"

namespace tirx::sim {

/// The body finds these registers set:
///   %thread, %warp, %cta   its indices
///   %first                 true in thread 0
///   %low                   true in warp 0
///   %lead                  true in CTA 0
///   %smem, %slot           dynamic shared memory, and its own word from byte
///                          1024 on; the first bytes are for barriers
///   %data, %word           the buffer, and its own word of it
/// and may use %p0-3, %r0-7 and %d0-3. In the body, `WAIT(offset, parity)`
/// waits for an mbarrier.
struct TestKernel {
  Outcome run();
  Outcome check();
  /// The kinds that `check` reports, once each, sorted and joined by spaces. A
  /// warning has a `?` after it.
  std::string kinds();

  std::string body;
  uint32_t threads = 64;
  uint32_t ctas = 1;
  uint32_t cluster = 1;
  std::string target = "sm_90a";
  std::string declarations;
  std::string directives;
  std::vector<uint32_t> data = std::vector<uint32_t>(1024);
  Contents contents = Contents::Defined;
  Options options;
};

/// Removes `part`, which must occur.
std::string without(std::string text, std::string_view part);
std::string replaced(std::string text, std::string_view part,
                     std::string_view replacement);

} // namespace tirx::sim

#endif // TIRX_TEST_UNIT_SIM_TESTKERNEL_H
