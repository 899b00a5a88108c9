//===- LowerWarpProducts.cpp - Products by mma.sync -----------------------===//
//
// The sums are spread as those of wgmma are: each warp has 16 of every 64 rows.
// It loads 32 bytes of K at a time for all of its rows, and then passes along
// B. An instruction adds 16 x 8 of the sums. The registers of each load are in
// the order in which the instruction takes them, so that ptxas moves none.
//
//===----------------------------------------------------------------------===//

#include "Layout/Fragment.h"
#include "Lower/Exchanges.h"
#include "Lower/Lowering.h"
#include "Lower/Shares.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace mlir;

namespace tirx::tile {

/// The rows of a warpgroup's block, and the columns of an instruction.
static constexpr int64_t blockRows = 64;
static constexpr int64_t stepColumns = 8;

namespace {

/// A warp's registers of a matrix, by their rows and columns.
class Elements {
public:
  Elements(TileBuilder &builder, Value buffer);

  Value &at(int64_t row, int64_t column) {
    return values[registers.at({row, column})];
  }

  SmallVector<Value> values;

private:
  std::map<Point, int64_t> registers;
};

class WarpProduct {
public:
  /// `operands` are the regions of A and B, and of any block scales.
  WarpProduct(TileBuilder &builder, MmaOp op, Value sum,
              ArrayRef<Value> operands);

  /// `scale` is the registers of the product's column, if it has one.
  void emit(Value scale);

private:
  /// These give the words for each 32 bytes of K from `first`, block by block.
  SmallVector<Value> loadA(int64_t first, int64_t count);
  SmallVector<Value> loadB(int64_t column, int64_t width, int64_t first,
                           int64_t count);
  SmallVector<Value> loadWords(Value region, bool transposed,
                               ArrayRef<int64_t> shape, const Layout &layout);
  /// The lane's word of scales for the step at `k`, and for the rows of A from
  /// `first`, or the columns of B. Of a quad, two lanes serve A and one B.
  Value loadScales(bool ofB, int64_t first, int64_t k);
  int64_t countScalesInStep() {
    return step * getTileType(op.getBlockScales().front()).getColumns() /
           op.getDepth();
  }
  std::string spellInstruction();
  /// Adds the products of all steps in `left` and `right` to four sums.
  SmallVector<Value> multiply(SmallVector<Value> sums, ArrayRef<Value> left,
                              ArrayRef<Value> right, ArrayRef<Value> factors);

  TileBuilder &builder;
  MmaOp op;
  Share share;
  int64_t rows;
  int64_t columns;
  Value a;
  Value b;
  ArrayRef<Value> scales;
  int64_t perWord;
  /// The elements of K in an instruction.
  int64_t step;
};

} // namespace

Elements::Elements(TileBuilder &builder, Value buffer)
    : values(readRegisters(builder, buffer)) {
  BufferType home = getBufferType(buffer);
  Fragment fragment(TileType::get(builder.getContext(), home.getShape()[0],
                                  home.getShape()[1], home.getElementType(),
                                  home));
  for (int64_t reg : llvm::seq(fragment.countRegisters()))
    registers[fragment.getOffset(reg)] = reg;
}

static StringRef spell(Type element, bool isUnsigned) {
  if (element.isInteger())
    return isUnsigned ? "u8" : "s8";
  if (element.getIntOrFloatBitWidth() == 8)
    return isa<Float8E5M2Type>(element) ? "e5m2" : "e4m3";
  if (element.isF32())
    return "tf32";
  return element.isBF16() ? "bf16" : "f16";
}

static Value packWord(TileBuilder &builder, ArrayRef<Value> elements) {
  Type bits = builder.getIntegerType(
      elements.front().getType().getIntOrFloatBitWidth());
  // LLVM keeps pairs of halves together, but has no 8-bit floats.
  SmallVector<Value> parts =
      llvm::map_to_vector<6>(elements, [&](Value element) {
        return bits.isInteger(8) ? builder.bitcast(element, bits) : element;
      });
  return builder.bitcast(builder.pack(parts), builder.getI32Type());
}

WarpProduct::WarpProduct(TileBuilder &builder, MmaOp op, Value sum,
                         ArrayRef<Value> operands)
    : builder(builder), op(op), share(Share::of(builder, sum)),
      rows(getBufferType(share.registers).getShape()[0]),
      columns(getBufferType(share.registers).getShape()[1]), a(operands[0]),
      b(operands[1]), scales(operands.drop_front(2)),
      perWord(32 / op.getA().getType().getElementBits()), step(8 * perWord) {}

SmallVector<Value> WarpProduct::loadWords(Value region, bool transposed,
                                          ArrayRef<int64_t> shape,
                                          const Layout &layout) {
  Value held = builder.allocateRegisters(BufferType::get(
      builder.getContext(), shape, getBufferType(region).getElementType(),
      Space::Local,
      LayoutAttr::get(builder.getContext(), layout.canonicalize())));
  builder.copy(builder.whole(transposed ? builder.transpose(held) : held),
               region);
  SmallVector<Value> elements = readRegisters(builder, held);
  SmallVector<Value> words;
  for (size_t first = 0; first < elements.size(); first += perWord)
    words.push_back(
        packWord(builder, ArrayRef(elements).slice(first, perWord)));
  return words;
}

SmallVector<Value> WarpProduct::loadA(int64_t first, int64_t count) {
  if (op.getA().getType().isIn(Space::Local)) {
    Elements held(builder, a.getDefiningOp<SliceOp>().getBuffer());
    SmallVector<Value> words;
    for (int64_t row = 0; row < rows; row += blockRows)
      for (int64_t k = first; k < first + count; k += step / 2)
        for (int64_t below : {0, 8})
          words.push_back(packWord(
              builder, {held.at(row + below, k), held.at(row + below, k + 1)}));
    return words;
  }
  Layout layout;
  layout.shard = {{rows / blockRows, count / 2},
                  {4, 1, Axis::WarpInWarpgroup},
                  {2, perWord},
                  {8, 4, Axis::Lane},
                  {2 * count / step, 2 * perWord},
                  {4, 1, Axis::Lane},
                  {perWord, 1}};
  bool transposed = op.getTransA();
  return loadWords(
      takeRows(builder, takeRows(builder, a, transposed, share.firstRow, rows),
               !transposed, builder.i32(first), count),
      transposed, {rows, count}, layout);
}

SmallVector<Value> WarpProduct::loadB(int64_t column, int64_t width,
                                      int64_t first, int64_t count) {
  Layout layout;
  layout.shard = {{width / stepColumns, count / 4},
                  {8, 4, Axis::Lane},
                  {2 * count / step, perWord},
                  {4, 1, Axis::Lane},
                  {perWord, 1}};
  layout.replica = {{4, 1, Axis::WarpInWarpgroup}};
  bool transposed = op.getTransB();
  return loadWords(
      takeRows(builder,
               takeRows(builder, b, transposed,
                        builder.add(share.firstColumn, column), width),
               !transposed, builder.i32(first), count),
      transposed, {width, count}, layout);
}

Value WarpProduct::loadScales(bool ofB, int64_t first, int64_t k) {
  Value lane = builder.id(IdKind::Lane);
  Value line =
      builder.add(builder.floorDiv(lane, 4),
                  builder.add(ofB ? share.firstColumn : share.firstRow, first));
  if (!ofB)
    line = builder.add(
        line, builder.add(builder.mul(builder.id(IdKind::WarpInWarpgroup), 16),
                          builder.mul(builder.floorMod(lane, 2), 8)));
  auto slot = scales[ofB].getDefiningOp<SliceOp>();
  int64_t count = countScalesInStep();
  Value address = AddressOfOp::create(
      builder, getAddressType(builder.getContext(), Space::Shared),
      slot.getBuffer(),
      ValueRange{slot.getStarts().front(), line,
                 builder.i32(k / step * count)});
  return builder
      .ptx(llvm::formatv("ld.shared.u{0} $0, [$1];", 8 * count), address,
           builder.getI32Type())
      .getResult(0);
}

std::string WarpProduct::spellInstruction() {
  constexpr StringLiteral operands =
      "{$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9}, {$10, $11, $12, $13}";
  Type left = op.getA().getType().getElementType();
  std::string types =
      (spell(left, op.getUnsignedA()) + "." +
       spell(op.getB().getType().getElementType(), op.getUnsignedB()))
          .str();
  if (scales.empty())
    return llvm::formatv("mma.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{1} {3};",
                         step, left.isInteger() ? "s32" : "f32", types,
                         operands);
  bool isPacked = left.isInteger();
  return llvm::formatv(
      "mma.sync.aligned.m16n8k{0}.row.col.kind::{1}.block_scale.scale_vec::{2}"
      "X.f32.{3}.f32.{4} {5}, $14, {{0, 0}, $15, {{0, 0};",
      isPacked ? 2 * step : step, isPacked ? "mxf4nvf4" : "mxf8f6f4",
      countScalesInStep(), isPacked ? "e2m1.e2m1" : types,
      isa<Float8E8M0FNUType>(getBufferType(scales.front()).getElementType())
          ? "ue8m0"
          : "ue4m3",
      operands);
}

SmallVector<Value> WarpProduct::multiply(SmallVector<Value> sums,
                                         ArrayRef<Value> left,
                                         ArrayRef<Value> right,
                                         ArrayRef<Value> factors) {
  Type type = sums.front().getType();
  std::string text = spellInstruction();
  for (; !left.empty();
       left = left.drop_front(4), right = right.drop_front(2)) {
    SmallVector<Value> inputs(left.take_front(4));
    llvm::append_range(inputs, right.take_front(2));
    inputs.append(sums);
    llvm::append_range(inputs, factors);
    sums = builder.ptx(text, inputs, SmallVector<Type>(4, type)).getResults();
  }
  return sums;
}

void WarpProduct::emit(Value scale) {
  Elements totals(builder, share.registers);
  std::optional<Elements> factors;
  if (scale)
    factors.emplace(builder, scale);
  auto depth = static_cast<int64_t>(op.getPromoted().value_or(step));
  auto add = [&](int64_t row, int64_t column, ArrayRef<Value> left,
                 ArrayRef<Value> right, ArrayRef<Value> blockScales) {
    auto getTotal = [&](int64_t index) -> Value & {
      return totals.at(row + index / 2 * 8, column + index % 2);
    };
    SmallVector<Value> sums =
        multiply(llvm::map_to_vector<6>(
                     llvm::seq(4),
                     [&](int index) {
                       return op.getPromoted()
                                  ? builder.zero(getTotal(index).getType())
                                  : getTotal(index);
                     }),
                 left, right, blockScales);
    for (int64_t index : llvm::seq(4)) {
      Value &total = getTotal(index);
      if (factors)
        total = math::FmaOp::create(builder, sums[index],
                                    factors->at(row + index / 2 * 8, 0), total);
      else
        total = op.getPromoted() ? builder.addElements(total, sums[index])
                                 : sums[index];
    }
  };
  for (int64_t k = 0; k < op.getDepth(); k += depth) {
    int64_t count = std::min(depth, op.getDepth() - k);
    int64_t steps = count / step;
    SmallVector<Value> left = loadA(k, count);
    SmallVector<Value> forRows;
    for (int64_t row = 0; row < rows && !scales.empty(); row += blockRows)
      forRows.push_back(loadScales(/*ofB=*/false, row, k));
    // One ldmatrix brings the B of two instructions.
    SmallVector<Value> right;
    for (int64_t column = 0; column < columns; column += stepColumns) {
      int64_t part = column / stepColumns % 2;
      if (part == 0)
        right = loadB(column, std::min(2 * stepColumns, columns - column), k,
                      count);
      Value forColumn =
          scales.empty() ? nullptr : loadScales(/*ofB=*/true, column, k);
      for (int64_t block : llvm::seq(rows / blockRows))
        add(block * blockRows, column,
            ArrayRef(left).slice(4 * steps * block, 4 * steps),
            ArrayRef(right).slice(2 * steps * part, 2 * steps),
            forColumn ? SmallVector{forRows[block], forColumn}
                      : SmallVector<Value>());
    }
  }
  writeRegisters(builder, share.registers, totals.values);
}

void Lowering::multiplyByWarps(TileBuilder &builder, MmaOp op) {
  SmallVector<Value> operands{op.getA(), op.getB()};
  llvm::append_range(operands, op.getBlockScales());
  for (Value &operand : operands)
    operand = getOperand(builder, operand);
  WarpProduct(builder, op, getRegisters(op.getAccumulator().getRead()),
              operands)
      .emit(op.getScale() ? getRegisters(op.getScale()) : nullptr);
}

} // namespace tirx::tile
