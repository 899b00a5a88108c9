//===- LaunchValues.h - Values as manifest expressions ----------*- C++ -*-===//

#ifndef TIRX_LIB_TARGET_LAUNCHVALUES_H
#define TIRX_LIB_TARGET_LAUNCHVALUES_H

#include "tirx/Dialect/Ops.h"
#include "tirx/Manifest/Expr.h"

namespace tirx {

/// The expression for an integer, or nothing if the launcher cannot compute it.
std::optional<manifest::Expr> toLaunchExpr(mlir::Value value);

/// The condition under which `op` is reached. Loops are taken to run, and so
/// are branches that the launcher cannot decide.
manifest::Expr getLaunchCondition(mlir::Operation *op);

/// Whether `op` gives the address of a tensor map that is passed by value.
bool isTensorMap(mlir::Operation *op);

/// Logical operators that fold constants.
manifest::Expr conjoin(manifest::Expr lhs, manifest::Expr rhs);
manifest::Expr negate(manifest::Expr condition);
manifest::Expr imply(manifest::Expr premise, manifest::Expr conclusion);

} // namespace tirx

#endif // TIRX_LIB_TARGET_LAUNCHVALUES_H
