//===- Dialect.cpp - The tile dialect and its verifiers -------------------===//

#include "tirx/Automatic/Ops.h"

#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringSwitch.h"

#include "tirx/Automatic/Dialect.cpp.inc"
#include "tirx/Automatic/Enums.cpp.inc"
#include "tirx/Automatic/Interfaces.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "tirx/Automatic/Types.cpp.inc"
#define GET_OP_CLASSES
#include "tirx/Automatic/Ops.cpp.inc"

using namespace mlir;

namespace tirx::tile {

void TileDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "tirx/Automatic/Types.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "tirx/Automatic/Ops.cpp.inc"
      >();
  attachTensorAccesses(*getContext());
}

LogicalResult TileDialect::verifyOperationAttribute(Operation *op,
                                                    NamedAttribute attribute) {
  StringRef name = attribute.getName();
  Attribute value = attribute.getValue();
  auto count = dyn_cast<IntegerAttr>(value);
  auto place = dyn_cast<DenseI32ArrayAttr>(value);
  bool isLoop = isa<scf::ForOp>(op);
  bool isValid =
      llvm::StringSwitch<bool>(name)
          .Case(pipelinedAttrName, isLoop && count && count.getInt() >= 0)
          .Case(leadAttrName, isLoop && count && count.getInt() > 0)
          .Case(sendsAttrName, isLoop)
          .Case(orderedAttrName, isa<TensorAccessOpInterface>(op))
          .Case(placeAttrName, isa_and_present<scf::ForOp>(op->getParentOp()) &&
                                   place && place.size() == 2 &&
                                   (place[0] == 0 || place[0] == 1))
          .Case(decisionsAttrName, isa<KernelOp>(op) && isa<ArrayAttr>(value))
          .Default(false);
  if (!isValid)
    return op->emitOpError() << "cannot have `" << name << "` = " << value;
  return success();
}

MapOp createMap(OpBuilder &builder, Location loc, TileType type,
                ValueRange inputs,
                function_ref<Value(ValueRange, Value, Value)> body) {
  auto map = MapOp::create(builder, loc, type, inputs);
  OpBuilder::InsertionGuard guard(builder);
  Block *block = builder.createBlock(&map.getBodyRegion());
  SmallVector<Value> elements;
  for (Value input : inputs)
    elements.push_back(
        block->addArgument(getTileType(input).getElementType(), loc));
  Value row = block->addArgument(builder.getI32Type(), loc);
  Value column = block->addArgument(builder.getI32Type(), loc);
  YieldOp::create(builder, loc, body(elements, row, column));
  return map;
}

Value inlineBody(OpBuilder &builder, Block &body, ValueRange arguments,
                 Value wanted) {
  IRMapping mapping;
  mapping.map(body.getArguments(), arguments);
  for (Operation &op : body.without_terminator())
    builder.clone(op, mapping);
  return mapping.lookupOrDefault(wanted ? wanted
                                        : body.getTerminator()->getOperand(0));
}

std::optional<Actor> getFetcher(Operation *op) {
  return TypeSwitch<Operation *, std::optional<Actor>>(op)
      .Case<LoadOp, GatherOp>([](auto read) { return read.getActor(); })
      .Default(std::nullopt);
}

bool isAutomatic(KernelOp kernel) {
  return kernel
      .walk([](Operation *op) {
        return isa<TileDialect>(op->getDialect()) ? WalkResult::interrupt()
                                                  : WalkResult::advance();
      })
      .wasInterrupted();
}

TeamOp getTeam(KernelOp kernel) {
  auto teams = kernel.getOps<TeamOp>();
  return teams.empty() ? nullptr : *teams.begin();
}

int64_t getComputeWarps(KernelOp kernel) {
  TeamOp team = getTeam(kernel);
  return team ? team.getWarps() : 0;
}

int64_t getComputeWarpgroups(KernelOp kernel) {
  return llvm::divideCeilSigned(getComputeWarps(kernel) * warpSize,
                                warpgroupSize);
}

int64_t countSubTiles(KernelOp kernel) {
  return getTeam(kernel).getSubTiles() ? getComputeWarpgroups(kernel) : 1;
}

LogicalResult TileType::verify(function_ref<InFlightDiagnostic()> emitError,
                               int64_t rows, int64_t columns, Type elementType,
                               BufferType home) {
  if (rows < 1 || columns < 1 || rows > maxElements / columns)
    return emitError() << "a tile has from 1 to " << maxElements << " elements";
  if (!elementType.isSignlessIntOrFloat() || getStorageBits(elementType) < 8)
    return emitError() << "the elements of a tile are numbers of whole bytes";
  return success();
}

TileType TileType::withHome(Space space, const Layout &layout) const {
  MLIRContext *context = getContext();
  return get(context, getRows(), getColumns(), getElementType(),
             BufferType::get(context, getShape(), getElementType(), space,
                             LayoutAttr::get(context, layout)));
}

} // namespace tirx::tile
