//===- Tcgen05Mma.cpp - Blackwell's matrix product into TMEM --------------===//

#include "Lowerings.h"
#include "MatrixDescriptor.h"
#include "ScaleFactors.h"

#include "tirx/Layout/HardwareLayouts.h"

using namespace mlir;
using namespace tirx;

namespace {
/// An input type as the instruction names it.
struct InputFormat {
  StringRef kind;
  uint32_t code;
};

class MmaEmitter {
public:
  MmaEmitter(IndexBuilder &builder, Tcgen05MmaOp op)
      : builder(builder), op(op), c(builder, op.getC()), a(builder, op.getA()),
        b(builder, op.getB()), ctaGroup(op.getCtaGroup()) {}

  LogicalResult emit();

private:
  LogicalResult encodeTypes();
  LogicalResult readScales();
  LogicalResult encodeScaledTypes();
  LogicalResult checkPlacement(const Tile &tile, StringRef role);
  LogicalResult readOperands();
  LogicalResult checkTransposes();
  LogicalResult emitInstruction(int64_t column, int64_t width, int64_t depth);

  IndexBuilder &builder;
  Tcgen05MmaOp op;
  Tile c;
  Tile a;
  Tile b;
  unsigned ctaGroup;
  /// Whether the instruction has `.ws`.
  bool isWeightStationary = false;
  /// Absent when A is in TMEM.
  std::optional<SharedOperand> sharedA;
  std::optional<SharedOperand> sharedB;
  /// Those of A and of B, or none.
  SmallVector<ScaleFactors, 0> scales;
  /// The elements of K that share a scale factor.
  int64_t blockSize = 0;
  StringRef kind;
  /// The bits of the instruction descriptor that give the types.
  uint32_t types = 0;
};
} // namespace

static std::optional<InputFormat> getInputFormat(Type type,
                                                 bool isUnsigned = false) {
  if (type.isInteger(8))
    return InputFormat{"i8", isUnsigned ? 0U : 1U};
  return TypeSwitch<Type, std::optional<InputFormat>>(type)
      .Case([](Float16Type) { return InputFormat{"f16", 0}; })
      .Case([](BFloat16Type) { return InputFormat{"f16", 1}; })
      .Case([](Float32Type) { return InputFormat{"tf32", 2}; })
      .Case([](Float8E4M3FNType) { return InputFormat{"f8f6f4", 0}; })
      .Case([](Float8E5M2Type) { return InputFormat{"f8f6f4", 1}; })
      .Default(std::nullopt);
}

static Value getAddress(const Tile &tile, const Coordinate &at) {
  return tile.getTmemAddress(tile.locate(at, Axis::TmemLane),
                             tile.locate(at, Axis::TmemColumn));
}

LogicalResult MmaEmitter::encodeTypes() {
  Type typeA = a.getType().getElementType();
  Type typeB = b.getType().getElementType();
  Type typeC = c.getType().getElementType();
  std::optional<InputFormat> formatA = getInputFormat(typeA, op.getUnsignedA());
  std::optional<InputFormat> formatB = getInputFormat(typeB, op.getUnsignedB());
  if (!formatA || !formatB || formatA->kind != formatB->kind ||
      (typeA != typeB && a.getElementBits() != 8) ||
      !(typeA.isInteger()
            ? typeC.isInteger(32) && builder.getKernel().getTarget().has("int8")
            : typeC.isF32()))
    return builder.emitError()
           << "tcgen05.mma cannot multiply " << describeType(typeA) << " by "
           << describeType(typeB) << " into " << describeType(typeC);
  kind = formatA->kind;
  types =
      (typeC.isF32() ? 1 : 2) << 4 | formatA->code << 7 | formatB->code << 10;
  return success();
}

LogicalResult MmaEmitter::readScales() {
  for (Value region : op.getScales()) {
    FailureOr<ScaleFactors> matrix =
        ScaleFactors::get(op.getLoc(), Tile(builder, region));
    if (failed(matrix))
      return failure();
    scales.push_back(*matrix);
  }
  int64_t depth = a.getShape()[!op.getTransA()];
  ArrayRef<int64_t> forA = scales[0].getTile().getShape();
  ArrayRef<int64_t> forB = scales[1].getTile().getShape();
  if (c.getShape()[0] != 128 || c.getShape()[1] > 256)
    return builder.emitError() << "a block-scaled product has 128 rows in each "
                                  "CTA and at most 256 columns, not "
                               << describeShape(c.getShape());
  if (forA[0] != c.getShape()[0] || forB[0] < c.getShape()[1] ||
      forA[1] != forB[1] || depth % forA[1] != 0)
    return builder.emitError()
           << "the scale factors have shapes " << describeShape(forA) << " and "
           << describeShape(forB)
           << ", but this product needs (M, K / block) and (N, K / block)";
  blockSize = depth / forA[1];
  return success();
}

LogicalResult MmaEmitter::encodeScaledTypes() {
  Type typeA = a.getType().getElementType();
  Type typeB = b.getType().getElementType();
  Type scale = scales[0].getTile().getType().getElementType();
  bool isPowerOfTwo = isa<Float8E8M0FNUType>(scale);
  bool isFp4 = isa<Float4E2M1FNType>(typeA) && typeA == typeB;
  bool isFp8 = llvm::all_of(std::array{typeA, typeB},
                            llvm::IsaPred<Float8E4M3FNType, Float8E5M2Type>);
  if (isFp4 && blockSize == 16 &&
      (isPowerOfTwo || isa<Float8E4M3FNType>(scale)))
    kind = "mxf4nvf4.block_scale.block16";
  else if ((isFp4 || isFp8) && blockSize == 32 && isPowerOfTwo)
    kind = isFp4 ? "mxf4.block_scale.block32" : "mxf8f6f4.block_scale.block32";
  if (kind.empty() || !c.getType().getElementType().isF32() ||
      scale != scales[1].getTile().getType().getElementType())
    return builder.emitError()
           << "tcgen05.mma cannot multiply " << describeType(typeA) << " by "
           << describeType(typeB) << " with a " << describeType(scale)
           << " scale for every " << blockSize
           << " elements; it sums in float32, and scales every 32 of float8 or "
              "float4 by float8_e8m0fnu, or every 16 of float4 by that or "
              "float8_e4m3fn";
  auto getCode = [&](Type type) {
    return isFp4 ? 1 : getInputFormat(type)->code;
  };
  types =
      getCode(typeA) << 7 | getCode(typeB) << 10 | uint32_t{isPowerOfTwo} << 23;
  return success();
}

LogicalResult MmaEmitter::checkPlacement(const Tile &tile, StringRef role) {
  int64_t rows = tile.getShape()[0];
  int64_t columns = tile.getShape()[1];
  // With `.ws`, 64 rows are folded as a pair's are. A then has all of K in
  // each half of the lanes.
  bool isFolded = rows == 64 && (ctaGroup == 2 || isWeightStationary);
  std::optional<Layout> expected = getTmemAccumulatorLayout(
      isFolded && &tile == &a ? 128 : rows, columns, isFolded ? 2 : 1);
  if (!expected)
    return builder.emitError() << "tcgen05.mma takes 64 or 128 rows from each "
                                  "CTA, but this region of "
                               << tile.describe() << " has " << rows;
  // Half-filled lanes may hold a second tile in their other half.
  Index firstLane = tile.locate({}, Axis::TmemLane);
  bool matches =
      firstLane == 0 || (rows == 64 && !isFolded &&
                         firstLane.isMultipleOf(16) && firstLane.constant < 32);
  for (unsigned dimension : {0, 1})
    for (Axis axis : {Axis::TmemLane, Axis::TmemColumn}) {
      std::optional<SmallVector<int64_t>> offsets =
          tile.getOffsets(dimension, axis);
      for (int64_t index = 0; matches && index < tile.getShape()[dimension];
           ++index)
        matches = offsets && (*offsets)[index] ==
                                 expected->apply(
                                     dimension ? index : index * columns)[axis];
    }
  if (matches)
    return success();
  return builder.emitError()
         << "with " << rows << " rows and `cta_group=" << ctaGroup << "`, "
         << role << " must have the layout " << expected->str()
         << ", which this region of " << tile.describe() << " has not";
}

LogicalResult MmaEmitter::readOperands() {
  sharedB = SharedOperand::get(builder, b, !op.getTransB());
  if (!sharedB)
    return failure();
  if (a.getSpace() == Space::Shared) {
    sharedA = SharedOperand::get(builder, a, !op.getTransA());
    return success(sharedA.has_value());
  }
  if (a.getElementBits() < 8)
    return builder.emitError() << "float4 operands must be in shared memory";
  if (op.getTransA())
    return builder.emitError() << "A in TMEM cannot be transposed";
  if (c.getShape()[0] == 64 && (ctaGroup == 2 || isWeightStationary) &&
      !op->hasAttr("tirx.a_in_both_halves"))
    return builder.emitError()
           << "for this accumulator of 64 rows, A must be in both halves of "
              "the lanes of TMEM; allocate it with `alloc_tcgen05_mma_A`";
  if (failed(checkPlacement(a, "A in TMEM")))
    return failure();
  Index apart = a.locate({}, Axis::TmemLane) - c.locate({}, Axis::TmemLane);
  if (apart.isConstant() && apart != 0)
    return builder.emitError()
           << "A in TMEM must start in the same lane as the accumulator";
  if (a.locate({}, Axis::TmemColumn).constant * a.getElementBits() % 32 != 0)
    return builder.emitError()
           << "A in TMEM must start at a whole 32-bit column, which this "
              "region of "
           << a.describe() << " does not";
  return success();
}

/// The layout decides what the instruction transposes, not the flags. 32-bit
/// elements would need a swizzle with 32-byte atoms, which no layout has.
LogicalResult MmaEmitter::checkTransposes() {
  bool transposes =
      sharedB->isTransposed() || (sharedA && sharedA->isTransposed());
  if (!transposes || a.getElementBits() == 8 || a.getElementBits() == 16)
    return success();
  const Tile &tile = sharedB->isTransposed() ? b : a;
  return builder.emitError()
         << tile.describe()
         << " cannot be transposed: tcgen05.mma needs K to be contiguous in "
         << describeType(tile.getType().getElementType()) << " operands";
}

LogicalResult MmaEmitter::emitInstruction(int64_t column, int64_t width,
                                          int64_t depth) {
  int64_t rows = c.getShape()[0];
  auto descriptor = static_cast<uint32_t>(types | (width / 8) << 17 |
                                          (rows * ctaGroup / 16) << 24);
  SmallVector<Value> operands{getAddress(c, {0, column})};
  std::string setup;
  auto addShared = [&](const SharedOperand &operand, StringRef name,
                       int64_t first, int64_t count, unsigned transposeBit) {
    FailureOr<MatrixDescriptor> matrix = operand.describe(first, count, depth);
    if (failed(matrix))
      return false;
    setup += matrix->define(name, operands.size());
    operands.push_back(matrix->low);
    descriptor |= uint32_t{matrix->transposed} << transposeBit;
    return true;
  };
  if (!sharedA)
    operands.push_back(getAddress(a, {0, depth}));
  else if (!addShared(*sharedA, "a", 0, rows, /*transposeBit=*/15))
    return failure();
  if (!addShared(*sharedB, "b", column / ctaGroup, width / ctaGroup,
                 /*transposeBit=*/16))
    return failure();
  // The descriptor names the first scale within its cell.
  SmallVector<Value> cells;
  for (auto [matrix, bit] : llvm::zip(scales, std::array{29, 4})) {
    int64_t first = depth / blockSize;
    if (!matrix.isPacked(first, 256 / a.getElementBits() / blockSize))
      return builder.emitError()
             << "the scales of one instruction are not together in "
             << matrix.getTile().describe() << "; check its `sf_per_mma`";
    descriptor |= matrix.getByte(first) % ScaleFactors::perCell << bit;
    cells.push_back(matrix.getAddress(0, first));
  }
  operands.push_back(builder.i32(descriptor));
  operands.push_back(depth == 0 ? op.getAccumulate() : builder.boolean(true));
  operands.append(cells);
  builder.ptx(
      llvm::formatv("{{ {0}tcgen05.mma{5}.cta_group::{1}.kind::{2} [$0], "
                    "{3}, b, $3, {4}$4; }",
                    setup, ctaGroup, kind, sharedA ? "a" : "[$1]",
                    cells.empty() ? "" : "[$5], [$6], ",
                    isWeightStationary ? ".ws" : ""),
      operands);
  return success();
}

LogicalResult MmaEmitter::emit() {
  // Only `.ws` folds the 64 rows of one CTA.
  Index middle = c.locate({0, c.getShape()[1] / 2}, Axis::TmemLane);
  bool isFolded = c.getShape()[0] == 64 && middle == 64;
  auto asked = op->getAttrOfType<IntegerAttr>("tirx.weight_stationary");
  isWeightStationary = asked ? asked.getInt() != 0 : isFolded && ctaGroup == 1;
  bool isEncoded = op.getScales().empty() ? succeeded(encodeTypes())
                                          : succeeded(readScales()) &&
                                                succeeded(encodeScaledTypes());
  if (!isEncoded || failed(checkPlacement(c, "the accumulator")))
    return failure();
  Type input = a.getType().getElementType();
  int64_t depth = a.getShape()[!op.getTransA()];
  int64_t columns = c.getShape()[1];
  FailureOr<int64_t> width = chooseInstructionWidth(
      op.getLoc(), columns, int64_t{8} * ctaGroup, depth, input);
  if (failed(width))
    return failure();
  if (ctaGroup == 2 && *width != columns)
    return builder.emitError() << "N is " << columns
                               << ", but with `cta_group=2` it is at most 256";
  if (failed(readOperands()) || failed(checkTransposes()))
    return failure();
  if (sharedB->isTransposed() && b.getElementBits() == 8) {
    int64_t unit = int64_t{16} * ctaGroup;
    if (columns % unit != 0)
      return builder.emitError()
             << "N is " << columns << ", but it must be a multiple of " << unit
             << " unless K is contiguous in a B of 8-bit elements";
    width = chooseInstructionWidth(op.getLoc(), columns, unit, depth, input);
  }
  if (auto chosen = op->getAttrOfType<IntegerAttr>("tirx.width"))
    width = chosen.getInt();
  if (isWeightStationary &&
      (!llvm::is_contained({64, 128, 256}, *width) || !scales.empty() ||
       (isFolded && *width != columns)))
    return builder.emitError()
           << "a weight-stationary product has no scale factors, and "
              "instructions with an N of 64, 128 or 256; with 64 rows, one "
              "covers all of N";

  bool emitted = true;
  builder.when(op.getElect() ? Value(ElectOp::create(builder)) : nullptr, [&] {
    for (int64_t column = 0; column < columns; column += *width)
      for (int64_t k = 0; emitted && k < depth; k += getInstructionDepth(input))
        emitted = succeeded(emitInstruction(column, *width, k));
  });
  return success(emitted);
}

LogicalResult tirx::lower(IndexBuilder &builder, Tcgen05MmaOp op) {
  return MmaEmitter(builder, op).emit();
}
