//===- Exchanges.h - Moving elements between compute threads ----*- C++ -*-===//
//
// Each function takes buffers, and emits work for all the compute warps. What
// has to cross warps goes through the shared memory at `scratch`.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_LIB_AUTOMATIC_LOWER_EXCHANGES_H
#define TIRX_LIB_AUTOMATIC_LOWER_EXCHANGES_H

#include "IR/TileBuilder.h"
#include "Layout/Fragment.h"

namespace tirx::tile {

/// The scratch memory that lowering `op` needs.
int64_t getScratchBytes(mlir::Operation *op);

/// Runs `write` and then `read`, once all are done with the scratch memory.
void exchange(TileBuilder &builder, llvm::function_ref<void()> write,
              llvm::function_ref<void()> read);

/// Shared memory for a matrix of `shape`, swizzled if that is possible.
mlir::Value viewScratch(TileBuilder &builder, mlir::Value scratch,
                        llvm::ArrayRef<int64_t> shape, mlir::Type element);

/// The executing thread's value of a digit of threads.
inline mlir::Value getOwnDigit(TileBuilder &builder,
                               const Fragment::Digit &digit) {
  return builder.floorMod(
      builder.floorDiv(builder.id(IdKind::Thread), digit.stride), digit.extent);
}

/// The executing thread's registers of a tile.
llvm::SmallVector<mlir::Value> readRegisters(TileBuilder &builder,
                                             mlir::Value buffer);
void writeRegisters(TileBuilder &builder, mlir::Value buffer,
                    mlir::ValueRange values);

/// For each of `threads`, the `values` that it has.
llvm::SmallVector<llvm::SmallVector<mlir::Value>, 1>
readFromThreads(TileBuilder &builder, mlir::Value scratch,
                llvm::ArrayRef<mlir::Value> values, mlir::ValueRange threads);

/// Copies between register tiles with different distributions.
void redistribute(TileBuilder &builder, mlir::Value scratch, mlir::Value dst,
                  mlir::Value src);

/// `combiner` is the body of a `tile.reduce`.
void reduce(TileBuilder &builder, mlir::Value scratch, mlir::Value dst,
            mlir::Value src, unsigned axis, mlir::Region &combiner);

/// Combines the rows of the region `shared` into the vector `dst`.
void reduceParts(TileBuilder &builder, mlir::Value dst, mlir::Value shared,
                 mlir::Region &combiner);

/// Copies between a register tile and a region of a tensor, within its edges.
void accessTensor(TileBuilder &builder, mlir::Value scratch,
                  mlir::Value registers, mlir::Value region, bool stores);

/// The elements of `matrix` as a region with the shape of `model`.
mlir::Value shapeLike(TileBuilder &builder, mlir::Value matrix,
                      mlir::Value model);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_LOWER_EXCHANGES_H
