//===- RingBarriers.h - An mbarrier for each slot of a ring -----*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_LOWER_RINGBARRIERS_H
#define TIRX_LIB_AUTOMATIC_LOWER_RINGBARRIERS_H

#include "IR/TileBuilder.h"

namespace tirx::tile {

/// One actor's place in a ring, as variables. It is advanced before each wait.
struct Cursor {
  static Cursor declare(TileBuilder &builder, int64_t depth, bool produces);
  mlir::Value getSlot(TileBuilder &builder) const { return builder.get(slot); }
  /// Returns the parity.
  mlir::Value advance(TileBuilder &builder, int64_t depth) const;

  mlir::Value slot;
  mlir::Value previous;
  mlir::Value parity;
};

mlir::Value declareBarriers(TileBuilder &builder, const llvm::Twine &name,
                            int64_t depth);
void initializeBarriers(TileBuilder &builder, mlir::Value barriers,
                        int64_t arrivals);
mlir::Value getBarrier(TileBuilder &builder, mlir::Value barriers,
                       mlir::Value slot);
/// The same barrier in the cluster's CTA number `rank`.
mlir::Value inCta(TileBuilder &builder, mlir::Value barrier, mlir::Value rank);
void arrive(TileBuilder &builder, mlir::Value barrier,
            mlir::Value bytes = nullptr);
/// Orders reads of shared memory before a later `arriveInCta`. A full release
/// at cluster scope would wait for every global access in flight.
void fenceReads(TileBuilder &builder);
/// Hands a slot back to CTA `rank`, by a relaxed arrival.
void arriveInCta(TileBuilder &builder, mlir::Value barrier, mlir::Value rank);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_LOWER_RINGBARRIERS_H
