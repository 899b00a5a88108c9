//===- Main.cpp - The tirxc program ---------------------------------------===//

#include "Commands.h"

#include <cstdlib>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/// A compile makes and frees many small objects. It gains from a heap that
/// grows in large steps, has huge pages, and merges free blocks at once.
static void prepareHeap() {
  // Addresses that are reserved but unused would count against a limit.
  if (rlimit limit{};
      ::getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    return;
  constexpr int stepBytes = 128 << 20;
  ::mallopt(M_TOP_PAD, stepBytes);
  ::mallopt(M_MXFAST, 0);
  // Only pages that exist take advice, so this makes the heap take a step.
  auto *start = static_cast<char *>(::sbrk(0));
  constexpr int smallBytes = 120 << 10;
  void *volatile first = std::malloc(smallBytes);
  void *volatile second = std::malloc(smallBytes);
  std::free(first);
  std::free(second);
  ::madvise(start, static_cast<char *>(::sbrk(0)) - start, MADV_HUGEPAGE);
}

int main(int argc, char **argv) {
  prepareHeap();
  return static_cast<int>(tirx::tool::runCommandLine({argv + 1, argv + argc}));
}
