//===- Compare.h - Whether a result is right --------------------*- C++ -*-===//

#ifndef TIRX_TENSOR_COMPARE_H
#define TIRX_TENSOR_COMPARE_H

#include "tirx/Tensor/Tensor.h"

namespace tirx::tensor {

struct Comparison {
  bool agrees;
  /// The size of the difference, and the first element that is too far off.
  std::string summary;
};

/// What two correct kernels with results of this type may differ by.
double defaultTolerance(DType dtype);

/// A result agrees with its reference within a tolerance t if
///   norm(result - reference) <= t * norm(reference),
/// and for every element
///   |result - reference| <= 4t * (|reference| + rms(reference)).
/// A NaN or an infinity agrees only with its like, and results that are NaN
/// throughout prove nothing, so they do not agree. The types must be equal.
Comparison compare(const Tensor &result, const Tensor &reference,
                   double tolerance);

} // namespace tirx::tensor

#endif // TIRX_TENSOR_COMPARE_H
