//===- Machine.h - The units of a GPU, and their rates ----------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_HARDWARE_MACHINE_H
#define TIRX_LIB_AUTOMATIC_HARDWARE_MACHINE_H

#include "tirx/Automatic/Ops.h"

namespace tirx::tile {

/// How a product unit treats operands of one width.
struct OperandFormat {
  unsigned bits;
  /// Multiply-adds in a cycle.
  int64_t rate;
  /// Whether an operand may have M or N, and not K, along its rows.
  bool transposes = false;
  /// Whether A may come from registers.
  bool takesRegisters = false;
  /// Whether A may come from TMEM.
  bool takesTmem = false;
  /// The low bits of an element that the multiplier ignores.
  unsigned droppedBits = 0;
  /// How much of K a running sum can take before its rounding shows; zero for
  /// any amount.
  int64_t accurateDepth = 0;
  bool isInteger = false;
};

inline bool areByteFloats(mlir::Type a, mlir::Type b) {
  auto isByte = llvm::IsaPred<mlir::Float8E4M3FNType, mlir::Float8E5M2Type>;
  return isByte(a) && isByte(b);
}

/// The tensor cores. They add A[M, K] x B[N, K] transposed to 32-bit sums, and
/// read B from shared memory.
struct ProductUnit {
  /// Null if the unit cannot multiply these.
  const OperandFormat *findFormat(mlir::Type a, mlir::Type b) const;
  /// For the operands of a product that the unit can do.
  const OperandFormat &getFormat(TileType operand) const {
    return *findFormat(operand.getElementType(), operand.getElementType());
  }
  /// Whether the compute warps start products and wait for them in order. If
  /// not, an issuer starts them, and they report to barriers.
  bool blocksCompute() const { return issuer == Actor::Compute; }

  /// Whether the compute warps go on while their products run.
  bool runsBesideCompute() const { return blocksCompute() && !isSynchronous; }

  llvm::StringLiteral name;
  Actor issuer;
  /// Where the sums are.
  Space accumulator;
  llvm::ArrayRef<OperandFormat> formats;
  /// From the issue of the shortest instruction until its result can be used.
  int64_t latency;
  /// The most rows of one instruction. It takes as long for fewer.
  int64_t maxRows;
  /// How two CTAs share a product's operand.
  Pairing pairing;
  /// Whether each warp loads the operands into its registers, and has the sums
  /// at once.
  bool isSynchronous = false;
  /// The rows in a block of the scales that it applies itself; 0 if it has no
  /// such instruction.
  int64_t scaledRows = 0;
  /// M and N are multiples of these, and K of `depthBytes`.
  int64_t rowStep = 64;
  int64_t columnStep = 8;
  int64_t depthBytes = 32;
  int64_t maxColumns = 256;
};

/// Moves boxes from tensors to shared memory, while the threads go on.
struct CopyEngine {
  llvm::StringLiteral name;
  /// From the start of a load that misses L2 until its barrier completes.
  int64_t latency;
  /// TMA's `loader`, or the `copier`, whose threads start `cp.async`.
  Actor actor = Actor::Loader;
  /// Rows, their starts and their strides are multiples of this many bytes.
  int64_t unitBytes = 16;
  /// A box starts at a multiple of this many bytes of shared memory.
  int64_t boxAlignment = 128;
  int64_t maxBoxExtent = 256;
  size_t maxRank = 5;
};

/// What the automatic level knows of a target. Rates are for one SM, and times
/// are in its cycles.
struct Machine {
  static const Machine &of(KernelOp kernel);
  static const Machine &around(mlir::Operation *op) {
    return of(op->getParentOfType<KernelOp>());
  }

  /// How many clusters of `size` CTAs run at once, with a CTA on each SM.
  int64_t countClusters(int64_t size) const;

  bool hasTma() const { return copies.actor == Actor::Loader; }

  std::string_view arch;
  ProductUnit products;
  CopyEngine copies;
  /// Whether a CTA can take the task of one that has not started.
  bool stealsTasks;
  /// Of the usual chip. Only estimates use it; a launch asks the GPU.
  int64_t sms;
  /// Bytes in a cycle from memory, and from L2, while all SMs load the
  /// operands of a product.
  double memoryRate;
  double cacheRate;
  /// The same from L2 for rows that straddle its sectors of 32 bytes.
  double unalignedCacheRate;
  /// Exponentials, logarithms, reciprocals and roots in a cycle.
  int64_t specialRate;
  /// Other operations on elements in a cycle.
  int64_t arithmeticRate = 128;
  bool hasClusters = true;
};

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_HARDWARE_MACHINE_H
