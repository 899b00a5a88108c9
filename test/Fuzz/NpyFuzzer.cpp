//===- NpyFuzzer.cpp - Reading .npy files ---------------------------------===//

#include "Fuzz.h"
#include "tirx/Tensor/Npy.h"

#include <cassert>

using namespace tirx::tensor;

void tirx::fuzz(std::string_view input) {
  for (DType opaque : {DType::BFloat16, DType::Float8E4M3}) {
    auto tensor = parseNpy(input, opaque);
    if (!tensor)
      continue;
    std::string saved = toNpy(*tensor);
    auto again = parseNpy(saved, opaque);
    assert(again && toNpy(*again) == saved);
    for (DType dtype : {DType::Float16, DType::Int8})
      (void)convert(*tensor, {dtype, tensor->getType().shape, {}});
  }
}
