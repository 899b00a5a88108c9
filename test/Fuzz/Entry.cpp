//===- Entry.cpp - The function that libFuzzer calls ----------------------===//

#include "Fuzz.h"

#include <cstddef>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  tirx::fuzz({data, size});
  return 0;
}
