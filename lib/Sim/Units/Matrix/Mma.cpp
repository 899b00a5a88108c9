//===- Mma.cpp - The matrix product of one warp ---------------------------===//

#include "Units/Matrix/Fragment.h"
#include "Units/Operands.h"
#include "Units/Units.h"

#include <cmath>

namespace tirx::sim {

constexpr unsigned columns = 8;

[[noreturn]] static void rejectShape(Form &form, Shape shape) {
  form.reject({"the simulator does not model the shape `.m", shape.m, "n",
               shape.n, "k", shape.k, "` with these types"});
}

/// A register holds 8 lines of 4 elements.
static void decodeDoubles(Form &form, Shape shape) {
  if (shape.k != 4 && (shape.m != 16 || (shape.k != 8 && shape.k != 16)))
    rejectShape(form, shape);
  form.ignore("rn");
  unsigned groups = shape.m / 8;
  std::vector<Reg> d = form.results(form.type("f64"), 2 * groups);
  std::vector<Reg> a = form.sources(form.type("f64"), groups * shape.k / 4);
  std::vector<Reg> b = form.sources(form.type("f64"), shape.k / 4);
  std::vector<Reg> c = form.sources(form.type("f64"), 2 * groups);
  form.emit([=](Warp &warp, LaneMask lanes) {
    requireWholeWarp(lanes);
    auto get = [&](Reg reg, unsigned lane) {
      return std::bit_cast<double>(warp.get(reg, lane));
    };
    std::array<Lanes<uint64_t>, 4> sums;
    for (unsigned index = 0; index < d.size(); ++index) {
      for (unsigned lane = 0; lane < warpSize; ++lane) {
        unsigned row = lane / 4, column = lane % 4 * 2 + index % 2;
        double sum = get(c[index], lane);
        for (unsigned k = 0; k < shape.k; ++k)
          sum = std::fma(get(a[k / 4 * groups + index / 2], 4 * row + k % 4),
                         get(b[k / 4], 4 * column + k % 4), sum);
        sums[index][lane] = std::bit_cast<uint64_t>(sum);
      }
    }
    for (unsigned index = 0; index < d.size(); ++index)
      warp.write(d[index], sums[index], lanes);
  });
}

static void decodeMma(Form &form) {
  if (form.choose("sp sp::ordered_metadata"))
    form.reject({"the simulator does not model the modifier `.sp`"});
  form.wholeWarp();
  Shape shape = Shape::decode(form);
  if (shape.n != columns || (shape.m != 8 && shape.m != 16))
    rejectShape(form, shape);
  if (form.require("row col") != 0 || form.require("row col") != 1)
    form.reject({"the simulator models only the layouts `.row.col`"});
  if (const Type *last = form.peekType(); last && last->name == "f64")
    return decodeDoubles(form, shape);

  ProductTypes types = ProductTypes::decode(form);
  form.require(isInteger(types.a)            ? "s32"
               : types.d == Accumulator::F32 ? "f32"
                                             : "f16");
  unsigned lineBits = shape.k * bitsOf(types.a);
  if (lineBits != 128 && lineBits != 256)
    rejectShape(form, shape);
  if (shape.m == 8 && (lineBits != 128 || !isInteger(types.a)))
    rejectShape(form, shape);

  const Type &word = typeNamed("b32");
  unsigned count = countRegisters(types.d, shape.m, columns);
  std::vector<Reg> d = form.results(word, count);
  std::vector<Reg> a = form.sources(word, shape.m / 8 * lineBits / 128);
  std::vector<Reg> b = form.sources(word, lineBits / 128);
  size_t multiplicands = form.instruction.reads.size();
  std::vector<Reg> c = form.sources(word, count);
  // The checker looks for all of `c` at the end, even if it has literals.
  form.instruction.reads.resize(multiplicands);
  form.instruction.reads.insert(form.instruction.reads.end(), c.begin(),
                                c.end());
  form.emit([=](Warp &warp, LaneMask lanes) {
    requireWholeWarp(lanes);
    Panel left, right;
    readOperand(warp, a, types.a, shape.m, fragmentRows, left);
    readOperand(warp, b, types.b, columns, columns, right);
    std::array<uint32_t, fragmentRows * columns> words{};
    readSums(warp, c, types.d, words.data());
    multiply({types.d, words.data(), fragmentRows, fragmentRows, columns, 1},
             left, 0, right, 0);
    writeSums(warp, d, types.d, words.data());
    warp.cluster.charge(costOfProduct(fragmentRows, columns));
  });
}

void addMmaInstructions(InstructionSet &set) { set.add("mma", decodeMma); }

} // namespace tirx::sim
