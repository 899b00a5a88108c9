//===- RingBuffers.h - Tiles in shared memory and TMEM ----------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_LOWER_RINGBUFFERS_H
#define TIRX_LIB_AUTOMATIC_LOWER_RINGBUFFERS_H

#include "IR/TileBuilder.h"
#include "Schedule/Rings.h"

namespace tirx::tile {

/// The channel and the storage of each ring of a plan.
class RingBuffers {
public:
  /// Declares them all at the builder.
  RingBuffers(TileBuilder &builder, const MemoryPlan &plan);

  mlir::Value getChannel(const Transfer &transfer) const {
    return channels.lookup(transfer.ring);
  }

  /// The start of the memory of the plan's lender.
  mlir::Value getLentMemory() const { return lent; }

  /// Where the result of `source` is, in the slot that `reader` waited for, or
  /// that the producer acquired. A tile with the rows of several dimensions of
  /// the region `model` gets those dimensions.
  mlir::Value getRegion(TileBuilder &builder, mlir::Operation *source,
                        std::optional<Actor> reader,
                        mlir::Value model = nullptr) const;

  /// Room in TMEM for a product's block scales, apart from all others.
  mlir::Value takeScaleColumns(TileBuilder &builder, TileType scales);

private:
  /// `start` counts from `base`, in bytes or in columns of TMEM.
  void addViews(TileBuilder &builder, const Ring &ring, size_t position,
                mlir::Value base, int64_t start);

  mlir::Value lent;
  mlir::Value tmem;
  /// The first column of TMEM that is not taken.
  int64_t columns = 0;
  llvm::DenseMap<const Ring *, mlir::Value> channels;
  /// For each source, its channel and a buffer with a leading dimension of
  /// slots.
  llvm::DenseMap<mlir::Operation *, std::pair<mlir::Value, mlir::Value>>
      buffers;
};

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_LOWER_RINGBUFFERS_H
