//===- Ops.h - The operations of the tirx dialect ---------------*- C++ -*-===//

#ifndef TIRX_DIALECT_OPS_H
#define TIRX_DIALECT_OPS_H

#include "tirx/Dialect/Arch.h"
#include "tirx/Dialect/Types.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace tirx {

// MLIR's traits need an accessible constructor.
// NOLINTBEGIN(bugprone-crtp-constructor-accessibility)
template <typename Op>
class NeedsTcgen05 : public mlir::OpTrait::TraitBase<Op, NeedsTcgen05> {};
template <typename Op>
class NeedsWgmma : public mlir::OpTrait::TraitBase<Op, NeedsWgmma> {};
// NOLINTEND(bugprone-crtp-constructor-accessibility)

} // namespace tirx

#define GET_OP_CLASSES
#include "tirx/Dialect/Ops.h.inc"

namespace tirx {

/// The view that a buffer or a region looks through.
ViewOp getView(mlir::Value bufferOrRegion);
BufferType getBufferType(mlir::Value bufferOrRegion);

/// "`name`" for a message, or a description when the buffer has no name.
std::string describeBuffer(mlir::Value bufferOrRegion);

/// "(128, 64)" for a message.
std::string describeShape(llvm::ArrayRef<int64_t> shape);

/// The name of a scalar type in source code, taking integers as signed.
std::string describeType(mlir::Type type);

/// `shape` without its extents of 1.
llvm::SmallVector<int64_t> squeeze(llvm::ArrayRef<int64_t> shape);

} // namespace tirx

#endif // TIRX_DIALECT_OPS_H
