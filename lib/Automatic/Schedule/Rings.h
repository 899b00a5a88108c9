//===- Rings.h - Which buffers a tile program needs -------------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_SCHEDULE_RINGS_H
#define TIRX_LIB_AUTOMATIC_SCHEDULE_RINGS_H

#include "Analysis/Dataflow.h"

#include <list>

namespace tirx::tile {

struct Ring;

/// Tiles that travel together through one slot of a ring.
struct Transfer {
  /// Loads, gathers or conversions into shared memory, or one sum or operand in
  /// TMEM.
  llvm::SmallVector<mlir::Operation *, 2> sources;
  Actor producer;
  Pairing pairing = Pairing::None;
  /// The reads by the issuer, and by the compute warps.
  Span byIssuer;
  Span byCompute;
  /// The pipelined loop that repeats it, if any.
  mlir::scf::ForOp loop;
  Ring *ring = nullptr;

  bool isInTmem() const;
  /// For one in TMEM, the tile as the compute warps hold it.
  TileType getHeldType() const;
  /// Whether each iteration of `loop` makes it exactly once.
  bool isStreamed() const { return sources.front()->getParentOp() == loop; }
  /// In bytes, or in columns of TMEM.
  llvm::SmallVector<int64_t> getSizes() const;
};

/// Slots for one transfer, or for several whose lifetimes do not overlap.
struct Ring {
  llvm::SmallVector<Transfer *> transfers;
  /// For each position in a slot, the room that any transfer needs there.
  llvm::SmallVector<int64_t> sizes;
  int64_t depth = 1;
  /// For operands in TMEM, the ring of sums whose columns they borrow, if any.
  const Ring *host = nullptr;

  const Transfer &getModel() const { return *transfers.front(); }
  int64_t getSlotSize() const { return llvm::sum_of(sizes); }
  std::string getName() const;
  bool hasAsyncCopies() const;
};

/// The most shared memory for the rings of a CTA that shares its SM.
inline constexpr int64_t sharingBytes = 64 << 10;

/// Without products, a CTA has few warps, and needs others beside it to keep
/// the SM busy. That takes rings that are small.
bool sharesSm(KernelOp kernel);

struct RingOptions {
  /// Zero to take what fits.
  int stages = 0;
  bool pipeline = true;
};

/// The memory of a kernel whose layouts are resolved.
struct MemoryPlan {
  /// A plan that cannot fit is still made: planning memory reports it in full.
  MemoryPlan(KernelOp kernel, const RingOptions &options);

  /// The least depth among the rings that `loop` fills. Absent if there is
  /// none, or if a step takes several slots of one.
  std::optional<int64_t> getDepthOfSteps(mlir::scf::ForOp loop) const;

  /// Records the plan's choices for `explain`.
  void report(KernelOp kernel) const;

  bool fits = true;
  bool fitsTmem = true;
  /// The least depth among the rings of loops' loads; zero if there is none.
  int64_t streamDepth = 0;
  std::list<Transfer> transfers;
  std::list<Ring> rings;
  /// For each store that goes through TMA, how many column panels can be on
  /// their way at once.
  llvm::MapVector<mlir::Operation *, int64_t> stagedStores;
  /// The most bytes in a row of a panel.
  unsigned panelRowBytes = 128;
  /// The columns of TMEM for the block scales of all products.
  int64_t scaleColumns = 0;
  /// One buffer serves all exchanges among the compute warps in turn.
  int64_t scratchBytes = 0;
  /// For the reductions across CTAs.
  int64_t inboxBytes = 0;
  /// What a `tile.combine` receives, and the ring whose memory it takes for
  /// that.
  int64_t combinedBytes = 0;
  const Ring *lender = nullptr;
};

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_SCHEDULE_RINGS_H
