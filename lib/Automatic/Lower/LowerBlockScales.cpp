//===- LowerBlockScales.cpp - Scales for the tensor cores -----------------===//
//
// The issuer copies a product's scales from their slot to TMEM, where they have
// one place. The next copy counts on the product having read them, as in
// CUTLASS.
//
//===----------------------------------------------------------------------===//

#include "Layout/Fragment.h"
#include "Lower/Exchanges.h"
#include "Lower/Lowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tirx::tile {

SmallVector<Value> Lowering::copyScales(TileBuilder &builder, MmaOp op) {
  return llvm::map_to_vector<6>(op.getBlockScales(), [&](Value scales) {
    Value held =
        builder.whole(rings.takeScaleColumns(prologue, getTileType(scales)));
    ScaleCopyOp::create(builder, held, getOperand(builder, scales));
    return held;
  });
}

Value Lowering::viewNibbles(TileBuilder &builder, Value region) {
  auto slice = region.getDefiningOp<SliceOp>();
  auto view = cast<ViewOp>(builder.clone(*getView(slice)));
  SmallVector<int64_t> shape(view.getType().getShape());
  SmallVector<int64_t> box(slice.getType().getShape());
  shape.back() *= 2;
  box.back() *= 2;
  Layout layout = getLayout(view);
  for (Term &term : layout.shard)
    term.stride *= 2;
  layout.shard.push_back({2, 1});
  layout.swizzle.base += layout.swizzle ? 1 : 0;
  view.getResult().setType(BufferType::get(
      builder.getContext(), shape, builder.getType<Float4E2M1FNType>(),
      Space::Shared, LayoutAttr::get(builder.getContext(), layout)));
  return builder.slice(view, box, slice.getStarts());
}

/// The row and the column that the executing thread's registers count from.
static std::array<Value, 2> getOrigin(TileBuilder &builder,
                                      const Fragment &fragment) {
  std::array<Value, 2> origin{builder.i32(0), builder.i32(0)};
  for (auto [axis, index] : llvm::enumerate(origin))
    for (const Fragment::Digit &digit : fragment.getDigits(axis))
      if (digit.isThread)
        index = builder.add(
            index, builder.mul(getOwnDigit(builder, digit), digit.weight));
  return origin;
}

void Lowering::lower(TileBuilder &builder, MoveSignsOp op) {
  using Predicate = Builder::Predicate;
  constexpr int64_t signsOfPair = -0x78;
  builder.on(Actor::Compute, [&] {
    Type byte = builder.getI8Type();
    SmallVector<Value> scales =
        readRegisters(builder, getRegisters(op.getScales()));
    SmallVector<Value> magnitudes;
    Value any = builder.zero(byte);
    for (Value &scale : scales) {
      scale = builder.bitcast(scale, byte);
      any = arith::OrIOp::create(builder, any, scale);
      magnitudes.push_back(
          builder.bitcast(arith::AndIOp::create(
                              builder, scale, builder.constant(byte, INT8_MAX)),
                          op.getType().getElementType()));
    }
    writeRegisters(builder, getRegisters(op), magnitudes);

    Fragment fragment(op.getType());
    Value flips = builder.compare(Predicate::slt, any, 0);
    for (const Fragment::Digit &copy : fragment.getCopies())
      flips = builder.both(
          flips, builder.compare(Predicate::eq, getOwnDigit(builder, copy), 0));
    auto slot =
        rings.getRegion(builder, op.getCodes().getDefiningOp(), Actor::Compute)
            .getDefiningOp<SliceOp>();
    int64_t block =
        op.getCodes().getType().getColumns() / op.getType().getColumns();
    builder.when(flips, [&] {
      std::array<Value, 2> origin = getOrigin(builder, fragment);
      for (int64_t reg = 0; reg < std::ssize(scales); ++reg) {
        Point offset = fragment.getOffset(reg);
        Value first = builder.mul(builder.add(origin[1], offset[1]), block);
        auto flip = [&](Value index) {
          SmallVector<Value> at{slot.getStarts().front(),
                                builder.add(origin[0], offset[0]),
                                builder.add(first, index)};
          Value codes =
              tirx::LoadOp::create(builder, byte, slot.getBuffer(), at);
          tirx::StoreOp::create(
              builder,
              arith::XOrIOp::create(builder, codes,
                                    builder.constant(byte, signsOfPair)),
              slot.getBuffer(), at);
        };
        builder.when(builder.compare(Predicate::slt, scales[reg], 0),
                     [&] { builder.repeatRolled(block, flip); });
      }
    });
  });
}

} // namespace tirx::tile
