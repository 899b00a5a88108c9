//===- Tcgen05Mma.cpp - Blackwell's matrix product into TMEM --------------===//

#include "Lowerings.h"
#include "MatrixDescriptor.h"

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
  LogicalResult checkPlacement(const Tile &tile, StringRef role);
  LogicalResult emitInstruction(int64_t column, int64_t width, int64_t depth);

  IndexBuilder &builder;
  Tcgen05MmaOp op;
  Tile c;
  Tile a;
  Tile b;
  unsigned ctaGroup;
  /// Absent when A is in TMEM.
  std::optional<SharedOperand> sharedA;
  std::optional<SharedOperand> sharedB;
  StringRef kind;
  /// The bits of the instruction descriptor that give the types.
  uint32_t types = 0;
};
} // namespace

static std::optional<InputFormat> getInputFormat(Type type) {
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
  std::optional<InputFormat> formatA = getInputFormat(typeA);
  std::optional<InputFormat> formatB = getInputFormat(typeB);
  if (!formatA || !formatB || formatA->kind != formatB->kind ||
      (typeA != typeB && a.getElementBits() != 8) || !typeC.isF32())
    return builder.emitError()
           << "tcgen05.mma cannot multiply " << describeType(typeA) << " by "
           << describeType(typeB) << " into " << describeType(typeC);
  kind = formatA->kind;
  types = 1 << 4 | formatA->code << 7 | formatB->code << 10;
  return success();
}

LogicalResult MmaEmitter::checkPlacement(const Tile &tile, StringRef role) {
  int64_t rows = tile.getShape()[0];
  int64_t columns = tile.getShape()[1];
  std::optional<Layout> expected =
      getTmemAccumulatorLayout(rows, columns, ctaGroup);
  if (!expected)
    return builder.emitError() << "tcgen05.mma takes 64 or 128 rows from each "
                                  "CTA, but this region of "
                               << tile.describe() << " has " << rows;
  // Half-filled lanes may hold a second tile in their other half.
  Index firstLane = tile.locate({}, Axis::TmemLane);
  bool matches = firstLane == 0 ||
                 (rows == 64 && ctaGroup == 1 && firstLane.isMultipleOf(16));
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
  operands.push_back(builder.i32(descriptor));
  operands.push_back(depth == 0 ? op.getAccumulate() : builder.boolean(true));
  builder.ptx(llvm::formatv("{{ {0}tcgen05.mma.cta_group::{1}.kind::{2} [$0], "
                            "{3}, b, $3, $4; }",
                            setup, ctaGroup, kind, sharedA ? "a" : "[$1]"),
              operands);
  return success();
}

LogicalResult MmaEmitter::emit() {
  if (failed(encodeTypes()) || failed(checkPlacement(c, "the accumulator")))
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

  if (a.getSpace() == Space::Shared) {
    sharedA = SharedOperand::get(builder, a, !op.getTransA());
    if (!sharedA)
      return failure();
  } else if (op.getTransA() || (ctaGroup == 2 && c.getShape()[0] == 64)) {
    return builder.emitError() << "A in TMEM cannot be transposed, and with "
                                  "`cta_group=2` needs 128 "
                                  "rows in each CTA";
  } else if (failed(checkPlacement(a, "A in TMEM"))) {
    return failure();
  }
  sharedB = SharedOperand::get(builder, b, !op.getTransB());
  if (!sharedB)
    return failure();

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
