//===- Ops.h - The operations of the tile dialect ---------------*- C++ -*-===//

#ifndef TIRX_AUTOMATIC_OPS_H
#define TIRX_AUTOMATIC_OPS_H

#include "tirx/Automatic/TensorAccess.h"
#include "tirx/Dialect/Ops.h"

#include "tirx/Automatic/Dialect.h.inc"
#include "tirx/Automatic/Enums.h.inc"
#include "tirx/Automatic/Interfaces.h.inc"

#define GET_TYPEDEF_CLASSES
#include "tirx/Automatic/Types.h.inc"
#define GET_OP_CLASSES
#include "tirx/Automatic/Ops.h.inc"

namespace tirx::tile {

inline bool isTile(mlir::Value value) {
  return llvm::isa<TileType>(value.getType());
}

inline TileType getTileType(mlir::Value tile) {
  return llvm::cast<TileType>(tile.getType());
}

/// Builds a map. `body` builds with `builder`, and returns the element.
MapOp createMap(
    mlir::OpBuilder &builder, mlir::Location loc, TileType type,
    mlir::ValueRange inputs,
    llvm::function_ref<mlir::Value(mlir::ValueRange elements, mlir::Value row,
                                   mlir::Value column)>
        body);

/// Clones the body of a map, a reduction or a scan, and returns what it yields,
/// or else the copy of `wanted`.
mlir::Value inlineBody(mlir::OpBuilder &builder, mlir::Block &body,
                       mlir::ValueRange arguments,
                       mlir::Value wanted = nullptr);

/// Whether the body of `op` is a function of elements.
inline bool worksOnElements(mlir::Operation *op) {
  return llvm::isa<MapOp, ReduceOp, ScanOp, UpdateOp>(op);
}

/// Who fills shared memory with the tile of a load or a gather; absent if it
/// goes to registers, and for any other op.
std::optional<Actor> getFetcher(mlir::Operation *op);

/// For each dimension of a region of shape `box`, the offset of the element in
/// row `d0` and column `d1` of its tile.
llvm::SmallVector<mlir::AffineExpr> getBoxOffsets(llvm::ArrayRef<int64_t> box,
                                                  TileType type);

/// Whether `kernel` is written at the automatic level.
bool isAutomatic(KernelOp kernel);

/// Null before the team is chosen, and at the explicit level.
TeamOp getTeam(KernelOp kernel);

/// The number that the kernel's `tile.team` declares; zero without one.
int64_t getComputeWarps(KernelOp kernel);

/// The warpgroups that those warps are in.
int64_t getComputeWarpgroups(KernelOp kernel);

/// The blocks of rows that the issuer serves apart; 1 without sub-tiles.
int64_t countSubTiles(KernelOp kernel);

} // namespace tirx::tile

#endif // TIRX_AUTOMATIC_OPS_H
