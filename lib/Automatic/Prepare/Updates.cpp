//===- Updates.cpp - Maps as updates of an accumulator --------------------===//

#include "Prepare/Updates.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Dialect/Builder.h"

#include "mlir/Analysis/SliceAnalysis.h"

using namespace mlir;

namespace tirx::tile {

/// Builds an update whose body gives `element(old, inputs' elements)`.
static void createUpdate(ImplicitLocOpBuilder &builder, Value sum, Type type,
                         ValueRange inputs, Value changes,
                         function_ref<Value(Value, ValueRange)> element) {
  auto update = UpdateOp::create(builder, sum, inputs, changes);
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&update.getBodyRegion());
  Value old = body->addArgument(type, builder.getLoc());
  for (Value input : inputs)
    body->addArgument(getTileType(input).getElementType(), builder.getLoc());
  YieldOp::create(builder, element(old, body->getArguments().drop_front()));
}

void overwriteSum(ImplicitLocOpBuilder &builder, Value sum, Value tile) {
  createUpdate(builder, sum, getTileType(tile).getElementType(), tile,
               /*changes=*/nullptr,
               [](Value, ValueRange elements) { return elements[0]; });
}

namespace {
/// The body returns the old element where `value` is `neutral`.
struct Exemption {
  Value value;
  TypedAttr neutral;
};
} // namespace

/// Finds it in `old * factor` or `where(mask, new, old)`.
static std::optional<Exemption> findExemption(Block &body, Value old) {
  Operation *last = body.getTerminator()->getOperand(0).getDefiningOp();
  if (!last || !llvm::is_contained(last->getOperands(), old))
    return std::nullopt;
  mlir::Builder builder(old.getContext());
  Exemption found;
  if (isa<arith::MulFOp, arith::MulIOp>(last))
    found = {last->getOperand(last->getOperand(0) == old),
             builder.getOneAttr(old.getType())};
  else if (auto select = dyn_cast<arith::SelectOp>(last))
    found = {select.getCondition(),
             builder.getBoolAttr(select.getTrueValue() == old)};
  else
    return std::nullopt;
  SetVector<Operation *> readers;
  getForwardSlice(old, &readers);
  if (found.value == old || llvm::any_of(readers, [&](Operation *reader) {
        Operation *outer = body.findAncestorOpInBlock(*reader);
        return outer != reader || outer == found.value.getDefiningOp();
      }))
    return std::nullopt;
  return found;
}

/// A column that is false in the rows that `map` leaves alone; null if that
/// cannot be known without the sum.
static Value findChanges(Builder &builder, MapOp map, unsigned position,
                         ValueRange others) {
  Block &body = *map.getBody();
  std::optional<Exemption> exemption =
      findExemption(body, body.getArgument(position));
  if (!exemption || llvm::any_of(others, [](Value other) {
        return getTileType(other).getColumns() != 1;
      }))
    return nullptr;
  auto type = TileType::get(map.getContext(), map.getType().getRows(), 1,
                            builder.getI1Type(), {});
  return createMap(
      builder, map.getLoc(), type, others,
      [&](ValueRange elements, Value, Value) -> Value {
        SmallVector<Value> arguments(elements);
        arguments.insert(arguments.begin() + position,
                         builder.zero(map.getType().getElementType()));
        Value value = inlineBody(builder, body, arguments, exemption->value);
        Value neutral = arith::ConstantOp::create(builder, exemption->neutral);
        if (value.getType().isInteger())
          return builder.compare(Builder::Predicate::ne, value, neutral);
        return arith::CmpFOp::create(builder, arith::CmpFPredicate::UNE, value,
                                     neutral);
      });
}

void replaceByUpdate(OpOperand &old, Value sum) {
  auto map = cast<MapOp>(old.getOwner());
  unsigned position = old.getOperandNumber();
  SmallVector<Value> others(map.getInputs());
  others.erase(others.begin() + position);
  Builder builder(map);
  Value changes = findChanges(builder, map, position, others);
  createUpdate(builder, sum, map.getType().getElementType(), others, changes,
               [&](Value element, ValueRange elements) {
                 SmallVector<Value> arguments(elements);
                 arguments.insert(arguments.begin() + position, element);
                 return inlineBody(builder, *map.getBody(), arguments);
               });
  decide(map, "schedule",
         Twine("the sum is changed inside TMEM") +
             (changes ? ", but not by a warp whose rows all stay as they are"
                      : ""));
  map.replaceAllUsesWith(old.get());
  map.erase();
}

} // namespace tirx::tile
