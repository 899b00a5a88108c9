//===- ActiveThreads.h - Which threads reach an operation -------*- C++ -*-===//

#ifndef TIRX_DIALECT_ACTIVETHREADS_H
#define TIRX_DIALECT_ACTIVETHREADS_H

#include "tirx/Dialect/Ops.h"

#include "llvm/ADT/BitVector.h"

namespace tirx {

/// Whether the threads of one warp can have different ids of this kind.
bool differsAmongLanes(IdKind kind);

/// What an integer is in one thread, if that follows from the thread's index.
std::optional<int64_t> evaluateInThread(mlir::Value value, int64_t thread);

/// A bit for each thread of the CTA, clear when an enclosing condition on
/// thread ids keeps that thread from `op`. An election counts as won by lane 0.
llvm::BitVector getActiveThreads(mlir::Operation *op);

/// The threads in one group of `scope`; a cluster counts as its CTA.
int64_t getScopeSize(KernelOp kernel, Scope scope);

} // namespace tirx

#endif // TIRX_DIALECT_ACTIVETHREADS_H
