//===- Gelu.h - GELU as one formula -----------------------------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_PREPARE_GELU_H
#define TIRX_LIB_AUTOMATIC_PREPARE_GELU_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace tirx::tile {

/// A product that has the factors x and 1 + erf(x / sqrt(2)), in any order.
class Gelu {
public:
  /// Of `approximate`, relative to the product. Where the sum cancels, the
  /// error is larger, but stays below the rounding of that sum in float32.
  static constexpr double error = 0x1p-14;

  static std::optional<Gelu> find(mlir::math::ErfOp erf);

  /// Replaces the product by a formula of about half as many operations.
  void approximate();

  mlir::arith::MulFOp product;

private:
  mlir::Value x;
  llvm::SmallVector<mlir::Value> otherFactors;
};

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_PREPARE_GELU_H
