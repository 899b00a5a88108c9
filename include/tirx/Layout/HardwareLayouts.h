//===- HardwareLayouts.h - Layouts that instructions dictate ----*- C++ -*-===//

#ifndef TIRX_LAYOUT_HARDWARELAYOUTS_H
#define TIRX_LAYOUT_HARDWARELAYOUTS_H

#include "tirx/Layout/Layout.h"

namespace tirx {

/// A tile that TMA and the tensor cores can address: the last dimension is cut
/// into panels of `rowBytes` (16, 32, 64 or 128), each swizzled. Absent when
/// there is no such cut.
std::optional<Layout> getSharedOperandLayout(llvm::ArrayRef<int64_t> shape,
                                             unsigned elementBits,
                                             unsigned rowBytes);

/// The registers of a wgmma accumulator, and of a 16-bit A operand. Rows are
/// split evenly over `warpgroups`, in blocks of 64. Absent unless the rows
/// allow that and the columns are a multiple of 8.
std::optional<Layout> getWgmmaLayout(int64_t rows, int64_t columns,
                                     int64_t warpgroups = 1);

/// Where tcgen05.mma puts one CTA's part of its accumulator, which has 64 or
/// 128 rows; absent for any other number.
std::optional<Layout> getTmemAccumulatorLayout(int64_t rows, int64_t columns,
                                               unsigned ctaGroup);

} // namespace tirx

#endif // TIRX_LAYOUT_HARDWARELAYOUTS_H
