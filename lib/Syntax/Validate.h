//===- Validate.h - Rules that the grammar does not express -----*- C++ -*-===//

#ifndef TIRX_LIB_SYNTAX_VALIDATE_H
#define TIRX_LIB_SYNTAX_VALIDATE_H

#include "tirx/Syntax/AST.h"

namespace tirx::syntax {

/// Fails on a tree that is too deep, on a statement or `*` in a place where it
/// means nothing, and on a repeated parameter or keyword argument.
void validate(const Module &module);
void validate(const Expr &expr);

} // namespace tirx::syntax

#endif // TIRX_LIB_SYNTAX_VALIDATE_H
