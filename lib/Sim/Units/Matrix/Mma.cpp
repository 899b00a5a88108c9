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

namespace {

/// The scale factors of A or B. A quad of lanes holds those of its lines: two
/// lanes for A, and one for B.
struct Factors {
  static Factors decode(Form &form, unsigned count, unsigned lines);
  std::vector<float> read(Warp &warp, Element element) const;

  Reg data;
  /// The first byte, and which of the quad's lanes or pairs.
  std::vector<Reg> selectors;
  unsigned count;
  unsigned lines;
};

} // namespace

Factors Factors::decode(Form &form, unsigned count, unsigned lines) {
  Reg data = form.source("b32");
  return {data, form.sources(typeNamed("u16"), 2), count, lines};
}

std::vector<float> Factors::read(Warp &warp, Element element) const {
  uint64_t first = warp.get(selectors[0], 0),
           holder = warp.get(selectors[1], 0) * (lines / 8);
  if (first % count != 0 || first >= 4 || holder >= 4)
    fail(FindingKind::IllegalInstruction,
         {"the selectors of the scale factors are out of range"});
  std::vector<float> factors;
  for (unsigned line = 0; line < lines; ++line)
    for (unsigned index = 0; index < count; ++index)
      factors.push_back(decodeByte(
          element,
          uint8_t(warp.get(data, line % 8 * 4 + unsigned(holder) + line / 8) >>
                  8 * (first + index))));
  return factors;
}

static void decodeScaled(Form &form, Shape shape) {
  form.requireTarget(120, 129);
  unsigned kind = form.require("kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4");
  unsigned count = 1 << form.choose("scale_vec::1X scale_vec::2X scale_vec::4X")
                            .value_or(kind);
  bool isPacked = kind != 0;
  if (shape.m != fragmentRows || shape.k != (isPacked ? 64 : 32))
    rejectShape(form, shape);
  auto takeElement = [&] {
    constexpr std::array bytes{Element::E4M3, Element::E5M2, Element::E2M3,
                               Element::E3M2, Element::E2M1};
    unsigned index =
        form.require(isPacked ? "e2m1" : "e4m3 e5m2 e2m3 e3m2 e2m1");
    return isPacked ? Element::PackedE2M1 : bytes[index];
  };
  form.require("f32");
  Element left = takeElement(), right = takeElement();
  form.require("f32");
  Element scale =
      form.require("ue8m0 ue4m3") == 0 ? Element::UE8M0 : Element::UE4M3;
  if ((count != 1U << kind && (kind != 2 || count != 2)) ||
      (scale == Element::UE4M3 && count != 4))
    form.reject({"these types cannot be combined"});

  const Type &word = typeNamed("b32");
  std::vector<Reg> d = form.results(word, 4), a = form.sources(word, 4),
                   b = form.sources(word, 2);
  size_t multiplicands = form.instruction.reads.size();
  std::vector<Reg> c = form.sources(word, 4);
  form.instruction.reads.resize(multiplicands);
  Factors forA = Factors::decode(form, count, fragmentRows),
          forB = Factors::decode(form, count, columns);
  form.instruction.reads.insert(form.instruction.reads.end(), c.begin(),
                                c.end());
  form.emit([=](Warp &warp, LaneMask lanes) {
    requireWholeWarp(lanes);
    Panel rows, lines;
    readOperand(warp, a, left, fragmentRows, fragmentRows, rows);
    readOperand(warp, b, right, columns, columns, lines);
    std::array<uint32_t, fragmentRows * columns> words{};
    readSums(warp, c, Accumulator::F32, words.data());
    multiplyScaled({Accumulator::F32, words.data(), fragmentRows, fragmentRows,
                    columns, 1},
                   rows, 0, forA.read(warp, scale), lines, 0,
                   forB.read(warp, scale));
    writeSums(warp, d, Accumulator::F32, words.data());
    warp.cluster.charge(costOfProduct(fragmentRows, columns));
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
  if (form.has("block_scale"))
    return decodeScaled(form, shape);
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
