//===- ClusterReductions.h - Reductions across CTAs -------------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_LOWER_CLUSTERREDUCTIONS_H
#define TIRX_LIB_AUTOMATIC_LOWER_CLUSTERREDUCTIONS_H

#include "IR/TileBuilder.h"

namespace tirx::tile {

/// The shared memory that a reduction across CTAs takes for itself.
int64_t getInboxBytes(ReduceOp op);

/// Replaces each CTA's part of the result, in `registers`, with the whole.
/// `prologue` builds declarations.
void reduceAcrossCtas(TileBuilder &builder, TileBuilder &prologue, ReduceOp op,
                      mlir::Value registers);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_LOWER_CLUSTERREDUCTIONS_H
