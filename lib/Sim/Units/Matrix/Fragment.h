//===- Fragment.h - Matrices in the registers of a warp ---------*- C++ -*-===//
//
// A register holds 8 lines of 16 bytes, and four lanes share a line. Of a
// matrix with 16 lines, a second register holds the other 8; further registers
// continue the lines. In D a lane has two adjacent columns of every eight, in
// one register or in two.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_LIB_SIM_UNITS_MATRIX_FRAGMENT_H
#define TIRX_LIB_SIM_UNITS_MATRIX_FRAGMENT_H

#include "Decode/Form.h"
#include "Machine/Warp.h"
#include "Units/Matrix/Panel.h"

namespace tirx::sim {

constexpr unsigned fragmentRows = 16;

/// Reads `lines` lines of A or B, and adds zeros up to `paddedLines`.
void readOperand(Warp &warp, std::span<const Reg> registers, Element element,
                 unsigned lines, unsigned paddedLines, Panel &panel);

/// The registers for this many rows and columns of D.
constexpr unsigned countRegisters(Accumulator type, unsigned rows,
                                  unsigned columns) {
  return rows * columns / warpSize / (type == Accumulator::F16 ? 2 : 1);
}

struct Shape {
  /// Takes a modifier such as `.m16n8k16`.
  static Shape decode(Form &form);

  unsigned m, n, k;
};

/// The types of D, A and B in `mma` and `wgmma`.
struct ProductTypes {
  /// Takes the three types, and `.satfinite`.
  static ProductTypes decode(Form &form);

  Accumulator d;
  Element a, b;
};

/// These move D between registers and columns of `fragmentRows` words.
void readSums(Warp &warp, std::span<const Reg> registers, Accumulator type,
              uint32_t *words);
void writeSums(Warp &warp, std::span<const Reg> registers, Accumulator type,
               const uint32_t *words);

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_UNITS_MATRIX_FRAGMENT_H
