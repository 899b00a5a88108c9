//===- Lowering.h - From tile values to buffers -----------------*- C++ -*-===//
//
// Each tile in registers gets a buffer of its own, and loops copy what they
// carry. LLVM makes values of them again, so the copies cost nothing.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_LIB_AUTOMATIC_LOWER_LOWERING_H
#define TIRX_LIB_AUTOMATIC_LOWER_LOWERING_H

#include "Hardware/Machine.h"
#include "Lower/AwaitProducts.h"
#include "Lower/RingBuffers.h"
#include "Lower/StagedStore.h"
#include "Lower/SubTiles.h"

namespace tirx::tile {

/// A `tirx.indexed` whose body `pick` fills, given its arguments.
IndexedOp createIndexed(
    TileBuilder &builder, llvm::StringRef kind, mlir::Value tile,
    mlir::Value buffer, llvm::ArrayRef<mlir::AffineExpr> place,
    mlir::ValueRange scalars, mlir::ValueRange inputs = {},
    llvm::function_ref<llvm::SmallVector<mlir::Value>(mlir::ValueRange)> pick =
        nullptr);

class Lowering {
public:
  /// Declares the plan's buffers at the builder.
  Lowering(TileBuilder &builder, const MemoryPlan &plan);
  void run();

private:
  // LowerTransfers.cpp
  void addChannelOps(const Transfer &transfer);
  void addProducerOps(const Transfer &transfer, SumOp sum);
  void addRelease(const Transfer &transfer, Actor reader,
                  mlir::Operation *last);
  /// Gives `actor` the work on a slot of `transfer`: for each of its parts, if
  /// that is the issuer.
  void onParts(TileBuilder &builder, Actor actor, const Transfer &transfer,
               llvm::function_ref<void(int64_t)> body);
  void fill(TileBuilder &builder, const Transfer &transfer);
  void fetch(TileBuilder &builder, LoadOp load, mlir::Value channel);

  // LowerProducts.cpp
  void lower(TileBuilder &builder, SumOp op);
  void lower(TileBuilder &builder, MmaOp op);
  void lower(TileBuilder &builder, UpdateOp op);
  void lower(TileBuilder &builder, ReadOp op);
  /// `tile` as an operand: in its slot, or in registers.
  mlir::Value getOperand(TileBuilder &builder, mlir::Value tile);
  void multiplyInTmem(TileBuilder &builder, MmaOp op, mlir::Value adds,
                      int64_t firstRow, int64_t rows);
  void multiplyInRegisters(TileBuilder &builder, MmaOp op, mlir::Value adds);
  void multiplyPromoted(TileBuilder &builder, MmaOp op);
  /// Whether `sum` has had no product when control reaches `at`.
  mlir::Value isEmpty(TileBuilder &builder, SumOp sum, mlir::Operation *at);
  void markFilled(TileBuilder &builder, SumOp sum);

  // LowerWarpProducts.cpp
  void multiplyByWarps(TileBuilder &builder, MmaOp op);

  // LowerBlockScales.cpp
  void lower(TileBuilder &builder, MoveSignsOp op);
  /// Starts the copies of the block scales into TMEM, and returns their regions
  /// there.
  llvm::SmallVector<mlir::Value> copyScales(TileBuilder &builder, MmaOp op);
  /// The same bytes of a ring as float4_e2m1fn.
  static mlir::Value viewNibbles(TileBuilder &builder, mlir::Value region);

  // LowerCombines.cpp
  void lower(TileBuilder &builder, CombineOp op);

  // LowerIndexed.cpp
  void lower(TileBuilder &builder, GatherOp op);
  void lower(TileBuilder &builder, ScatterOp op);
  void lower(TileBuilder &builder, RearrangeOp op);
  /// Emits `access` on the region `tile`, as a `tirx.indexed` of that kind.
  IndexedOp emitIndexed(TileBuilder &builder, IndexedAccessOpInterface access,
                        llvm::StringRef kind, mlir::Value tile);

  /// The same for an access without indices.
  static void accessRegion(TileBuilder &builder, llvm::StringRef kind,
                           RegionAccessOpInterface access, mlir::Value tile);

  // LowerScans.cpp, LowerSorts.cpp and LowerPrints.cpp
  void lower(TileBuilder &builder, ScanOp op);
  void lower(TileBuilder &builder, SortOp op);
  void lower(TileBuilder &builder, PrintOp op);

  // LowerRotatedRows.cpp
  void accessRotated(TileBuilder &builder, RegionAccessOpInterface access,
                     int64_t vector);

  // LowerRegisters.cpp
  void lower(TileBuilder &builder, LoadOp op);
  void lower(TileBuilder &builder, StoreOp op);
  void lower(TileBuilder &builder, MapOp op);
  void lower(TileBuilder &builder, ReduceOp op);
  void lower(TileBuilder &builder, TransposeOp op);
  void lower(TileBuilder &builder, ConvertOp op);
  void lower(TileBuilder &builder, ItemOp op);
  void lowerScalarEffect(TileBuilder &builder, mlir::Operation *op);
  void copyToReceivers(TileBuilder &builder, mlir::Operation *op);
  /// The buffer of a tile in registers.
  mlir::Value getRegisters(mlir::Value tile);

  KernelOp kernel;
  const MemoryPlan &plan;
  const ProductUnit &unit;
  RingBuffers rings;
  SubTiles subTiles;
  /// Builds declarations, at the start of the kernel.
  TileBuilder &prologue;
  mlir::Value scratch;
  llvm::MapVector<mlir::Operation *, StagedStore> stagedStores;
  llvm::DenseMap<mlir::Value, mlir::Value> registers;
  /// For a sum whose first product is not known, a variable: has there been
  /// none?
  llvm::DenseMap<mlir::Operation *, mlir::Value> emptyFlags;
  TransferOps fills;
  TransferOps releases;
};

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_LOWER_LOWERING_H
