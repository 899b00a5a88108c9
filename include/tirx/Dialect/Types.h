//===- Types.h - The tirx dialect, its types and attributes -----*- C++ -*-===//

#ifndef TIRX_DIALECT_TYPES_H
#define TIRX_DIALECT_TYPES_H

#include "tirx/Layout/Layout.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"

#include "tirx/Dialect/Dialect.h.inc"
#include "tirx/Dialect/Enums.h.inc"

namespace tirx {

/// The bits that a scalar or vector takes in memory.
unsigned getStorageBits(mlir::Type type);

/// The type of an address in `space`: a pointer, or `i32` for TMEM.
mlir::Type getAddressType(mlir::MLIRContext *context, Space space);

} // namespace tirx

#define GET_ATTRDEF_CLASSES
#include "tirx/Dialect/Attributes.h.inc"
#define GET_TYPEDEF_CLASSES
#include "tirx/Dialect/Types.h.inc"

#endif // TIRX_DIALECT_TYPES_H
