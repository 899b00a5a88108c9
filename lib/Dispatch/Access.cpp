//===- Access.cpp - Loads and stores of a tile's elements -----------------===//

#include "Access.h"

#include "Lowerings.h"

using namespace mlir;
using namespace tirx;

/// LLVM has no 8-bit floats and packs no booleans; both travel as bytes.
static Type getMemoryType(Type type) {
  if (getStorageBits(getElementTypeOrSelf(type)) != 8)
    return type;
  Type byte = IntegerType::get(type.getContext(), 8);
  auto vector = dyn_cast<VectorType>(type);
  return vector ? Type(vector.clone(byte)) : byte;
}

static Value toMemory(tirx::Builder &builder, Value value) {
  Type type = getMemoryType(value.getType());
  if (getElementTypeOrSelf(value).isInteger(1))
    return arith::ExtUIOp::create(builder, type, value);
  return builder.createOrFold<arith::BitcastOp>(type, value);
}

static Value fromMemory(tirx::Builder &builder, Value value, Type type) {
  if (getElementTypeOrSelf(type).isInteger(1))
    return builder.compare(arith::CmpIPredicate::ne, value,
                           builder.zero(value.getType()));
  if (value.getType() == type)
    return value;
  return arith::BitcastOp::create(builder, type, value);
}

static unsigned getNaturalAlignment(Type type) {
  unsigned bytes = getStorageBits(type) / 8;
  return std::min(bytes & -bytes, 16U);
}

Value tirx::loadValue(tirx::Builder &builder, Type type, Value pointer,
                      unsigned alignment) {
  Value value =
      LLVM::LoadOp::create(builder, getMemoryType(type), pointer,
                           std::max(alignment, getNaturalAlignment(type)));
  return fromMemory(builder, value, type);
}

void tirx::storeValue(tirx::Builder &builder, Value value, Value pointer) {
  LLVM::StoreOp::create(builder, toMemory(builder, value), pointer,
                        getNaturalAlignment(value.getType()));
}

SmallVector<Coordinate> tirx::getRun(const Coordinate &first,
                                     unsigned dimension, int64_t count) {
  SmallVector<Coordinate> run(count, first);
  for (int64_t index = 1; index < count; ++index)
    run[index][dimension] = first[dimension] + index;
  return run;
}

bool Access::isVector(ArrayRef<Coordinate> elements) const {
  int64_t count = std::ssize(elements);
  Index first = tile.locate(elements.front());
  if (tile.getAlignment(first) * 8 < count * tile.getElementBits())
    return false;
  Swizzle swizzle = tile.getLayout().swizzle;
  if (swizzle && (count > (1 << swizzle.base) || !first.isMultipleOf(count)))
    return false;
  for (int64_t index = 1; index < count; ++index)
    if (tile.locate(elements[index]) != first + index)
      return false;
  if (!masked)
    return true;
  // The edge of the buffer must not pass between the elements.
  Coordinate start = tile.toBuffer(elements.front());
  Coordinate end = tile.toBuffer(elements.back());
  for (unsigned dimension = 0; dimension < start.size(); ++dimension)
    if (start[dimension] != end[dimension] &&
        !(end[dimension] == start[dimension] + (count - 1) &&
          start[dimension].isMultipleOf(count) &&
          tile.getBufferExtent(dimension).isMultipleOf(count)))
      return false;
  return true;
}

size_t Access::getWidth(ArrayRef<Coordinate> elements) const {
  // Local accesses become registers, for which one word is the natural unit.
  unsigned maxBits = tile.getSpace() == Space::Local ? 32 : 128;
  if (isa<VectorType>(tile.getType().getElementType()))
    return 1;
  size_t width = llvm::bit_floor(
      std::clamp<size_t>(maxBits / tile.getElementBits(), 1, elements.size()));
  while (width > 1 && !isVector(elements.take_front(width)))
    width /= 2;
  return width;
}

Value Access::isInside(const Coordinate &at) {
  Value inside;
  if (!masked)
    return inside;
  for (auto [dimension, index] : llvm::enumerate(tile.toBuffer(at))) {
    Index extent = tile.getBufferExtent(dimension);
    if (extent.isConstant() && index.isBelow(extent.constant))
      continue;
    Type type =
        builder.getIntegerType(index.isWide() || extent.isWide() ? 64 : 32);
    inside = builder.both(inside,
                          builder.compare(arith::CmpIPredicate::ult,
                                          builder.materialize(index, type),
                                          builder.materialize(extent, type)));
  }
  return inside;
}

SmallVector<Value> Access::load(ArrayRef<Coordinate> elements, Value wanted) {
  Type element = tile.getType().getElementType();
  SmallVector<Value> values;
  while (!elements.empty()) {
    int64_t width = static_cast<int64_t>(getWidth(elements));
    Type type =
        getMemoryType(width == 1 ? element : VectorType::get(width, element));
    Value pointer = tile.getPointer(tile.locate(elements.front()));
    Value loaded;
    if (Value inside = builder.both(wanted, isInside(elements.front()))) {
      auto branch = scf::IfOp::create(builder, type, inside,
                                      /*withElseRegion=*/true);
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPointToEnd(branch.thenBlock());
      scf::YieldOp::create(builder, loadValue(builder, type, pointer));
      builder.setInsertionPointToEnd(branch.elseBlock());
      scf::YieldOp::create(builder, builder.zero(type));
      loaded = branch.getResult(0);
    } else {
      loaded = loadValue(builder, type, pointer);
    }
    for (Value value :
         width == 1 ? SmallVector{loaded} : builder.unpack(loaded))
      values.push_back(fromMemory(builder, value, element));
    elements = elements.drop_front(width);
  }
  return values;
}

void Access::store(ArrayRef<Coordinate> elements, ValueRange values) {
  while (!elements.empty()) {
    size_t width = getWidth(elements);
    Value packed = builder.pack(
        llvm::map_to_vector(values.take_front(width), [&](Value value) {
          return toMemory(builder, value);
        }));
    Value pointer = tile.getPointer(tile.locate(elements.front()));
    builder.when(isInside(elements.front()),
                 [&] { storeValue(builder, packed, pointer); });
    elements = elements.drop_front(width);
    values = values.drop_front(width);
  }
}

Value Access::loadWord(const Coordinate &at, unsigned dimension) {
  SmallVector<Value> values =
      load(getRun(at, dimension, 32 / tile.getElementBits()));
  for (Value &value : values)
    value = toMemory(builder, value);
  return builder.bitcast(builder.pack(values), builder.getI32Type());
}

void Access::storeWord(const Coordinate &at, unsigned dimension, Value word) {
  Type element = tile.getType().getElementType();
  int64_t count = 32 / tile.getElementBits();
  Type type =
      getMemoryType(count == 1 ? element : VectorType::get(count, element));
  SmallVector<Value> values = builder.unpack(builder.bitcast(word, type));
  for (Value &value : values)
    value = fromMemory(builder, value, element);
  store(getRun(at, dimension, count), values);
}

static Value getAddress(IndexBuilder &builder, Value buffer,
                        ValueRange indices) {
  Tile element(builder, buffer, indices);
  if (element.getSpace() != Space::Tmem)
    return element.getPointer(element.locate({}));
  return element.getTmemAddress(element.locate({}, Axis::TmemLane),
                                element.locate({}, Axis::TmemColumn));
}

void tirx::lower(IndexBuilder &builder, AddressOfOp op) {
  op.replaceAllUsesWith(getAddress(builder, op.getBuffer(), op.getIndices()));
}

void tirx::lower(IndexBuilder &builder, LoadOp op) {
  Tile element(builder, op.getBuffer(), op.getIndices());
  Index offset = element.locate({});
  // LLVM merges neighbouring loads, as those of a gather, where the first is
  // known to be aligned.
  int64_t alignment = element.getSpace() == Space::Global
                          ? std::min<int64_t>(element.getAlignment(offset), 16)
                          : 1;
  op.replaceAllUsesWith(
      loadValue(builder, op.getType(), element.getPointer(offset), alignment));
}

void tirx::lower(IndexBuilder &builder, StoreOp op) {
  storeValue(builder, op.getValue(),
             getAddress(builder, op.getBuffer(), op.getIndices()));
}
