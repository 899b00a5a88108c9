//===- Main.cpp - The tirxc program ---------------------------------------===//

#include "Commands.h"

#include <malloc.h>

int main(int argc, char **argv) {
  // A compile makes and frees many small objects. Growing the heap in large
  // steps, and merging free blocks at once, takes a tenth off its time.
  ::mallopt(M_TOP_PAD, 16 << 20);
  ::mallopt(M_MXFAST, 0);
  return static_cast<int>(tirx::tool::runCommandLine({argv + 1, argv + argc}));
}
