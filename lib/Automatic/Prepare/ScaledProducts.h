//===- ScaledProducts.h - Products that are scaled and added ----*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_PREPARE_SCALEDPRODUCTS_H
#define TIRX_LIB_AUTOMATIC_PREPARE_SCALEDPRODUCTS_H

#include "tirx/Automatic/Ops.h"

namespace tirx::tile {

/// A column for some products, by which each is multiplied before it is added.
using ProductScales = llvm::DenseMap<mlir::Operation *, mlir::Value>;

/// Turns each `acc + dot(a, b) * column` into a product that adds to `acc`,
/// where the registers cannot hold both tiles. Promotion then takes it block by
/// block.
ProductScales foldScales(KernelOp kernel);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_PREPARE_SCALEDPRODUCTS_H
