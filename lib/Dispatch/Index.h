//===- Index.h - Symbolic integers for addressing ---------------*- C++ -*-===//
//
// Dispatch asks questions of addresses: are these neighbours, is this aligned,
// how far is it to the next row? It keeps them as sums of run-time values with
// constant coefficients, so that each answer is a subtraction or a gcd.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_LIB_DISPATCH_INDEX_H
#define TIRX_LIB_DISPATCH_INDEX_H

#include "tirx/Dialect/Builder.h"

namespace tirx {

/// constant + the sum of coefficient * (value / divisor).
struct Index {
  struct Part {
    mlir::Value value;
    int64_t coefficient;
    /// Divides `value` exactly.
    int64_t divisor = 1;
    /// `value / divisor` is between 0 and this; negative if that is unknown.
    int64_t max = -1;

    bool operator==(const Part &) const = default;
  };

  Index(int64_t constant = 0) : constant(constant) {}
  /// Looks through the additions and scalings that define `value`.
  static Index of(mlir::Value value);

  bool isConstant() const { return parts.empty(); }
  Index withoutConstant() const { return *this - constant; }
  /// The largest number known to divide this; zero for zero.
  int64_t getFactor() const;
  bool isMultipleOf(int64_t factor) const { return getFactor() % factor == 0; }
  /// Whether this is known to be at least 0 and less than `limit`.
  bool isBelow(int64_t limit) const;
  /// Whether this comes from 64-bit values, and may not fit in an `i32`.
  bool isWide() const;

  Index operator+(const Index &other) const;
  Index operator-(const Index &other) const { return *this + other * -1; }
  Index operator*(int64_t scale) const;
  /// Requires `isMultipleOf(divisor)`.
  Index operator/(int64_t divisor) const;
  bool operator==(const Index &other) const;

  int64_t constant;
  llvm::SmallVector<Part, 3> parts;
};

using Coordinate = llvm::SmallVector<Index, 2>;

/// A builder for the arithmetic on indices that needs run-time code.
class IndexBuilder : public Builder {
public:
  using Builder::Builder;

  /// Computes `index` as an `i32`, or in the integer type given.
  Value materialize(const Index &index, mlir::Type type = nullptr);
  /// The quotient, rounded down, and the remainder.
  std::pair<Index, Index> divide(const Index &index, int64_t divisor);
  /// A product of two run-time values is taken in 64 bits.
  Index multiply(const Index &lhs, const Index &rhs);
  /// Splits a row-major index into a coordinate of `shape`.
  Coordinate unflatten(Index flat, llvm::ArrayRef<int64_t> shape);

private:
  /// Asking twice must give the same run-time value, or differences of indices
  /// would not cancel.
  struct Memo {
    char operation;
    Index lhs;
    Index rhs;
    Value result;
  };
  Value memoize(char operation, const Index &lhs, const Index &rhs,
                llvm::function_ref<Value()> build);

  llvm::SmallVector<Memo, 0> memos;
};

} // namespace tirx

#endif // TIRX_LIB_DISPATCH_INDEX_H
