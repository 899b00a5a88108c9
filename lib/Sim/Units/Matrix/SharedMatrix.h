//===- SharedMatrix.h - Descriptors of shared matrices ----------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_UNITS_MATRIX_SHAREDMATRIX_H
#define TIRX_LIB_SIM_UNITS_MATRIX_SHAREDMATRIX_H

#include "Machine/Cta.h"
#include "Units/Matrix/Panel.h"
#include "Units/Tma/Swizzle.h"

namespace tirx::sim {

struct MatrixDescriptor {
  /// These throw a Fault for bits that have no meaning.
  static MatrixDescriptor forWgmma(uint64_t bits);
  static MatrixDescriptor forTcgen05(uint64_t bits);

  uint32_t start;
  uint32_t leadingOffset;
  uint32_t strideOffset;
  Swizzle swizzle;
};

/// Some lines of a matrix in a CTA's shared memory.
struct SharedMatrix {
  /// Appends its bytes, in the order that `major` gives, and returns their
  /// end. It adds what it reads to `touched`, unless that is null.
  uint8_t *read(Cta &cta, uint8_t *bytes, std::vector<Extent> *touched) const;

  MatrixDescriptor descriptor;
  Major major;
  unsigned elementBits;
  unsigned firstLine;
  unsigned lines;
  unsigned lineBytes = Panel::lineBytes;
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_UNITS_MATRIX_SHAREDMATRIX_H
