//===- Compare.cpp - Whether a result is right ----------------------------===//

#include "tirx/Tensor/Compare.h"

#include "tirx/Manifest/Message.h"

#include <cmath>

namespace tirx::tensor {
namespace {

using manifest::concat;

std::string coordinatesOf(int64_t index, const std::vector<int64_t> &shape) {
  std::vector<int64_t> coordinates(shape.size());
  for (size_t dim = shape.size(); dim-- > 0; index /= shape[dim])
    coordinates[dim] = index % shape[dim];
  return manifest::bracketed(coordinates);
}

/// Long doubles hold the square of any double.
struct Norms {
  long double reference = 0;
  long double difference = 0;
  int64_t finite = 0;
  int64_t nans = 0;
};

Norms sumSquares(const Tensor &result, const Tensor &reference) {
  Norms norms;
  reference.forEach([&](int64_t offset) {
    long double got = result.valueAt(offset);
    long double wanted = reference.valueAt(offset);
    norms.nans += std::isnan(got) && std::isnan(wanted);
    if (!std::isfinite(wanted) || !std::isfinite(got))
      return;
    norms.reference += wanted * wanted;
    norms.difference += (got - wanted) * (got - wanted);
    ++norms.finite;
  });
  return norms;
}

} // namespace

double defaultTolerance(DType dtype) {
  switch (dtype) {
  case DType::Float64:
    return 1e-10;
  case DType::Float32:
    return 1e-4;
  case DType::Float16:
    return 2e-3;
  case DType::BFloat16:
    return 1e-2;
  default:
    return isFloat(dtype) ? 6e-2 : 0;
  }
}

Comparison compare(const Tensor &result, const Tensor &reference,
                   double tolerance) {
  Norms norms = sumSquares(result, reference);
  auto rms = static_cast<double>(
      std::sqrt(norms.reference / std::max<int64_t>(norms.finite, 1)));
  auto isClose = [&](int64_t offset) {
    if (tolerance == 0 && !isFloat(result.dtype()))
      return result.bitsAt(offset) == reference.bitsAt(offset);
    double got = result.valueAt(offset);
    double wanted = reference.valueAt(offset);
    if (!std::isfinite(wanted) || !std::isfinite(got))
      return got == wanted || (std::isnan(got) && std::isnan(wanted));
    return std::fabs(got - wanted) <= 4 * tolerance * (std::fabs(wanted) + rms);
  };

  int64_t count = 0;
  int64_t wrong = 0;
  std::string first;
  reference.forEach([&](int64_t offset) {
    if (!isClose(offset) && wrong++ == 0)
      first = concat(coordinatesOf(count, reference.getType().shape), ": ",
                     toString(result.valueAt(offset)), " against ",
                     toString(reference.valueAt(offset)));
    ++count;
  });

  double error =
      norms.difference == 0
          ? 0
          : static_cast<double>(std::sqrt(norms.difference / norms.reference));
  std::string summary = concat("relative error ", toString(error),
                               ", tolerance ", toString(tolerance));
  if (wrong)
    summary += concat("; ", wrong, " of ", count,
                      " elements are off, the first at ", first);
  if (norms.nans)
    summary += concat("; ", norms.nans, " elements are NaN in both");
  bool allNan = count > 0 && norms.nans == count;
  return {wrong == 0 && error <= tolerance && !allNan, summary};
}

} // namespace tirx::tensor
