//===- TileBuilder.cpp - Shorthands for lowering tiles --------------------===//

#include "IR/TileBuilder.h"

using namespace mlir;

namespace tirx::tile {

Value takeRows(TileBuilder &builder, Value region, bool transposed, Value first,
               int64_t count) {
  auto slice = region.getDefiningOp<SliceOp>();
  SmallVector<int64_t> shape(slice.getType().getShape());
  SmallVector<Value> starts(slice.getStarts());
  size_t dimension = shape.size() - 2 + transposed;
  shape[dimension] = count;
  starts[dimension] = first;
  return builder.slice(slice.getBuffer(), shape, starts);
}

void runOnlyIf(Operation *op, Value condition) {
  Builder builder(op);
  builder.when(condition, [&] {
    op->moveBefore(builder.getInsertionBlock(), builder.getInsertionPoint());
  });
}

const Layout &getLayout(Value buffer) {
  return getBufferType(buffer).getLayout().getValue();
}

SmallVector<Value> getExtents(Builder &builder, ViewOp view) {
  auto size = view.getSizes().begin();
  return llvm::map_to_vector<6>(view.getType().getShape(), [&](int64_t extent) {
    if (ShapedType::isDynamic(extent))
      return *size++;
    return builder.constant(
        builder.getIntegerType(llvm::isInt<32>(extent) ? 32 : 64), extent);
  });
}

SmallVector<Value> getStrides(Builder &builder, ViewOp view) {
  if (!view.getStrides().empty())
    return view.getStrides();
  Type wide = builder.getI64Type();
  SmallVector<Value> strides = getExtents(builder, view);
  Value stride = builder.constant(wide, 1);
  for (Value &extent : llvm::reverse(strides))
    extent = std::exchange(stride,
                           builder.mul(builder.resize(extent, wide), stride));
  return strides;
}

ViewOp restride(Builder &builder, ViewOp view, ArrayRef<int64_t> shape,
                ValueRange extents, ValueRange strides) {
  SmallVector<Value> sizes;
  for (auto [known, extent] : llvm::zip_equal(shape, extents))
    if (ShapedType::isDynamic(known))
      sizes.push_back(extent);
  BufferType type = view.getType();
  return ViewOp::create(builder,
                        BufferType::get(builder.getContext(), shape,
                                        type.getElementType(), type.getSpace(),
                                        /*layout=*/nullptr),
                        view.getBase(), view.getOffset(), sizes, strides,
                        view.getNameAttr());
}

OnOp TileBuilder::on(Actor actor, function_ref<void()> body) {
  auto op = OnOp::create(*this, TypeRange(), actor);
  InsertionGuard guard(*this);
  createBlock(&op.getBodyRegion());
  setInsertionPoint(YieldOp::create(*this, ValueRange()));
  body();
  return op;
}

Value TileBuilder::variable(Value initial) {
  Value var = VarOp::create(
      *this, VarType::get(getContext(), initial.getType()), /*name=*/nullptr);
  SetOp::create(*this, var, initial);
  return var;
}

Value TileBuilder::get(Value variable) {
  return GetOp::create(*this, cast<VarType>(variable.getType()).getValueType(),
                       variable);
}

Value TileBuilder::allocate(Space space, int64_t bytes, int64_t alignment) {
  return AllocOp::create(*this, getAddressType(getContext(), space), space,
                         bytes, alignment, /*name=*/nullptr);
}

Value TileBuilder::view(Value base, ArrayRef<int64_t> shape, Type elementType,
                        Space space, const Layout &layout, StringRef name) {
  return ViewOp::create(*this,
                        BufferType::get(getContext(), shape, elementType, space,
                                        LayoutAttr::get(getContext(), layout)),
                        base, name);
}

Value TileBuilder::allocateRegisters(BufferType home) {
  return ViewOp::create(*this, home,
                        allocate(Space::Local, home.getStorageBytes(), 16));
}

Value TileBuilder::reshape(Value buffer, ArrayRef<int64_t> shape,
                           const Layout &layout) {
  BufferType type = getBufferType(buffer);
  Value result = view(getView(buffer).getBase(), shape, type.getElementType(),
                      type.getSpace(), layout);
  if (Value offset = getView(buffer).getOffset())
    getView(result).getOffsetMutable().assign(offset);
  return result;
}

Value TileBuilder::transpose(Value matrix) {
  ArrayRef<int64_t> shape = getBufferType(matrix).getShape();
  return reshape(matrix, {shape[1], shape[0]},
                 *getLayout(matrix).permute(shape, {1, 0}));
}

Value TileBuilder::slice(Value buffer, ArrayRef<int64_t> shape,
                         ValueRange starts) {
  SmallVector<Value> all(starts);
  all.resize(shape.size(), i32(0));
  return SliceOp::create(*this, RegionType::get(getContext(), shape), buffer,
                         all);
}

void TileBuilder::copy(Value dst, Value src, bool masked) {
  CopyOp::create(*this, Scope::Warpgroup, dst, src, /*matrix=*/false, masked);
}

void TileBuilder::map(Value region, ValueRange inputs,
                      function_ref<Value(ValueRange)> element) {
  auto op = tirx::MapOp::create(*this, Scope::Warpgroup, region, inputs);
  InsertionGuard guard(*this);
  Block *body = createBlock(&op.getBodyRegion());
  for (Value input : inputs)
    body->addArgument(getBufferType(input).getElementType(), getLoc());
  YieldOp::create(*this, element(body->getArguments()));
}

void TileBuilder::widenAlike(Value &lhs, Value &rhs) {
  if (lhs.getType() == rhs.getType())
    return;
  lhs = resize(lhs, getI64Type());
  rhs = resize(rhs, getI64Type());
}

Value TileBuilder::addElements(Value lhs, Value rhs) {
  return lhs.getType().isInteger() ? add(lhs, rhs)
                                   : arith::AddFOp::create(*this, lhs, rhs);
}

Value TileBuilder::min(Value lhs, Value rhs) {
  widenAlike(lhs, rhs);
  return createOrFold<arith::MinSIOp>(lhs, rhs);
}

void TileBuilder::repeatRolled(int64_t count, function_ref<void(Value)> body) {
  auto loop = scf::ForOp::create(*this, i32(0), i32(count), i32(1));
  loop->setAttr(TirxDialect::unrollAttrName, getI32IntegerAttr(1));
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  body(loop.getInductionVar());
}

void TileBuilder::endSchedulingBlock() {
  ptx("{ .reg .pred p; .reg .b32 n; spin: mov.u32 n, %nctaid.x; "
      "setp.eq.u32 p, n, 0; @p bra.uni spin; }");
}

void TileBuilder::syncCompute() {
  NamedBarrierOp::create(*this, i32(computeBarrier),
                         i32(getComputeWarps(getKernel()) * warpSize));
}

void TileBuilder::whenFirstOf(int64_t warp, function_ref<void()> body) {
  when(compare(Predicate::eq, id(IdKind::Warp), warp), [&] {
    when(ElectOp::create(*this), body);
    SyncOp::create(*this, Scope::Warp);
  });
}

} // namespace tirx::tile
