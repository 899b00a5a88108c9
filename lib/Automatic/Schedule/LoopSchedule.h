//===- LoopSchedule.h - An order of a loop's ops, and its cost --*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_SCHEDULE_LOOPSCHEDULE_H
#define TIRX_LIB_AUTOMATIC_SCHEDULE_LOOPSCHEDULE_H

#include "Analysis/DependenceGraph.h"

#include "llvm/ADT/BitVector.h"

namespace tirx::tile {

/// The body of a loop in its steady state.
struct LoopSchedule {
  /// As the author wrote it.
  explicit LoopSchedule(const DependenceGraph &graph);

  /// The cycles from one iteration to the next, with loads taken as free.
  double estimateInterval(const DependenceGraph &graph) const;
  /// The most registers of a thread that tiles take at once.
  int64_t estimateRegisters(const DependenceGraph &graph) const;
  /// The same for the columns of TMEM, with computed operands there too.
  int64_t estimateTmemColumns(const DependenceGraph &graph) const;

  /// The nodes, in the order in which they start.
  llvm::SmallVector<unsigned> order;
  /// The nodes that work for the iteration before.
  llvm::BitVector isLate;
};

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_SCHEDULE_LOOPSCHEDULE_H
