//===- Coordinates.cpp - What is known of positions in tensors ------------===//

#include "Analysis/Coordinates.h"

#include "tirx/Dialect/IntegerFacts.h"

using namespace mlir;

namespace tirx::tile {

/// Whether `holds` for `value` and for all that it is computed from, short of
/// the values for which `stops`.
static bool holdsThroughout(Value value, function_ref<bool(Value)> stops,
                            function_ref<bool(Operation *)> holds) {
  SetVector<Value> reached;
  reached.insert(value);
  for (size_t next = 0; next < reached.size(); ++next) {
    if (stops(reached[next]))
      continue;
    Operation *op = reached[next].getDefiningOp();
    if (!op || !holds(op))
      return false;
    reached.insert_range(op->getOperands());
  }
  return true;
}

bool isLaunchOp(Operation *op) {
  return (isa<arith::ArithDialect>(op->getDialect()) ||
          isa<FloorModOp, SymbolOp, ScalarParamOp, SmCountOp>(op)) &&
         op->getResult(0).getType().isInteger();
}

bool isLaunchValue(Value value) {
  return holdsThroughout(value, [](Value) { return false; }, isLaunchOp);
}

Value getTileExtent(Value value) {
  auto index = dyn_cast<BlockArgument>(value);
  auto loop =
      index ? dyn_cast<LoopOp>(index.getOwner()->getParentOp()) : nullptr;
  return loop ? loop.getExtents()[index.getArgNumber()] : nullptr;
}

int64_t countTiles(LoopOp loop, int64_t dynamic) {
  int64_t tiles = 1;
  for (Value extent : loop.getExtents())
    tiles = std::clamp<int64_t>(tiles * getConstant(extent).value_or(dynamic),
                                1, INT32_MAX);
  return tiles;
}

/// Whether `value` is `extent - 1 - index`.
static bool isReversedTileIndex(Value value) {
  auto difference = value.getDefiningOp<arith::SubIOp>();
  Value extent = difference ? getTileExtent(difference.getRhs()) : nullptr;
  if (!extent)
    return false;
  Value last = difference.getLhs();
  return getIntegerFacts(last).min >= getIntegerFacts(extent).max - 1 ||
         matchPattern(last,
                      m_Op<arith::SubIOp>(matchers::m_Val(extent), m_One()));
}

bool isNonNegative(Value coordinate) {
  return holdsThroughout(
      coordinate,
      [](Value value) {
        return getTileExtent(value) || isReversedTileIndex(value) ||
               getIntegerFacts(value).isNonNegative();
      },
      llvm::IsaPred<arith::AddIOp, arith::MulIOp, arith::MinSIOp,
                    arith::FloorDivSIOp, FloorModOp, arith::ExtSIOp>);
}

} // namespace tirx::tile
