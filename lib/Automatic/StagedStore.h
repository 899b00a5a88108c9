//===- StagedStore.h - Results that leave through TMA -----------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_STAGEDSTORE_H
#define TIRX_LIB_AUTOMATIC_STAGEDSTORE_H

#include "TileBuilder.h"

namespace tirx::tile {

/// Shared memory for `slots` column panels of the tile that `store` writes.
mlir::Value allocateStaging(TileBuilder &builder, StoreOp store, int64_t slots);

/// Stores `registers`, in the tensor cores' distribution, to `region`. Each
/// warp sends its own rows, so no warp waits for another.
void storeStaged(TileBuilder &builder, mlir::Value staging,
                 mlir::Value registers, mlir::Value region);

/// Waits until TMA has read all staged tiles, which must precede the CTA's end.
void finishStagedStores(TileBuilder &builder);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_STAGEDSTORE_H
