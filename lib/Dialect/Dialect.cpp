//===- Dialect.cpp - Registration and generated definitions ---------------===//

#include "tirx/Dialect/Ops.h"

using namespace mlir;
using namespace tirx;

#include "tirx/Dialect/Dialect.cpp.inc"
#define GET_OP_CLASSES
#include "tirx/Dialect/Ops.cpp.inc"

void TirxDialect::initialize() {
  registerTypesAndAttributes();
  addOperations<
#define GET_OP_LIST
#include "tirx/Dialect/Ops.cpp.inc"
      >();
}

Operation *TirxDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}
