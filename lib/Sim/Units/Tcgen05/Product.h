//===- Product.h - One tcgen05.mma that has been issued ---------*- C++ -*-===//
//
// Each CTA of the group has its own rows of A and D, and supplies its share of
// the columns of B to all. Within a CTA, each quarter of the lanes computes one
// block of D, and takes whatever it needs from tensor memory from its own
// lanes:
//
//   rows in the CTA      block of quarter q             first lane
//   128                  32 rows from 32q               32q
//   64, one CTA          16 rows from 16q               32q, or 16 more
//   64, a pair or .ws    32 rows from 32(q % 2),        32q
//                        half q / 2 of the columns
//   32, .ws              quarter q of the columns       32q
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_LIB_SIM_UNITS_TCGEN05_PRODUCT_H
#define TIRX_LIB_SIM_UNITS_TCGEN05_PRODUCT_H

#include "Units/Matrix/SharedMatrix.h"
#include "Units/Tcgen05/InstructionDescriptor.h"
#include "Units/Tcgen05/Tmem.h"

#include <variant>

namespace tirx::sim {

struct TmemProduct {
  /// Throws a Fault for operands that do not suit each other.
  void verify() const;
  void run(const Ticket &ticket) const;

  MmaVariant variant;
  InstructionDescriptor descriptor;
  std::vector<Cta *> ctas;
  TmemAddress d;
  std::variant<MatrixDescriptor, TmemAddress> a;
  MatrixDescriptor b;
  /// The factor of the old D; 0 ignores it.
  float keep;
  TmemAddress aFactors{0}, bFactors{0};
  /// For each quarter of each CTA, the lanes of D that stay as they are.
  std::array<LaneMask, 2 * tmemQuarters> disabledLanes{};
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_UNITS_TCGEN05_PRODUCT_H
