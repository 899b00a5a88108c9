//===- Float.cpp - Floating-point arithmetic ------------------------------===//
//
// Single and double precision use the host's arithmetic. The 16-bit types are
// computed in double precision and rounded once. An approximate instruction
// gives the host's more accurate result, which is within the ISA's bounds.
//
//===----------------------------------------------------------------------===//

#include "Isa/Arithmetic.h"
#include "Isa/InstructionSet.h"
#include "Isa/Lanewise.h"

#include <cmath>

namespace tirx::sim {

double chooseExtremum(double a, double b, bool isMax) {
  if (std::isnan(a) || std::isnan(b))
    return std::isnan(a) ? b : a;
  return (a == b ? std::signbit(b) : a > b) == isMax ? a : b;
}

namespace {

constexpr std::string_view allFloats = "f16 f16x2 bf16 bf16x2 f32 f64";
constexpr std::string_view packableFloats =
    "f16 f16x2 bf16 bf16x2 f32 f32x2 f64";

using Values = std::array<double, 3>;
using Compute = std::function<double(const Values &)>;

/// The operands and modifiers of an instruction that computes a float.
struct FloatForm {
  FloatForm(Form &form, std::string_view types, size_t count);

  void emitInDouble(const Compute &compute) const;
  /// For f32 and f32x2; `compute` takes three floats.
  void emitInSingle(auto compute) const;
  /// For a generic `compute` that the host rounds as the GPU does.
  void emitRounded(auto compute) const;

  Form &form;
  const Type &type;
  /// Of all operands but the last; it differs in mixed precision.
  const Type *inputType;
  bool flushes;
  bool saturates = false;
  bool rectifies = false;
  Reg result;
  std::vector<Reg> sources;
};

FloatForm::FloatForm(Form &form, std::string_view types, size_t count)
    : form(form), type(form.type(types)), inputType(&type),
      flushes(form.has("ftz")), result(form.result(type)) {
  if (type.name == "f32" && isAmong(form.getOpcode(), "add sub fma"))
    if (const Type *narrow = form.optionalType("f16 bf16"))
      inputType = narrow;
  if (type.name == "f32x2" || inputType != &type)
    form.requireTarget(100);
  sources = takeSources(form, *inputType, count - 1);
  sources.push_back(form.source(type));
}

void FloatForm::emitInDouble(const Compute &compute) const {
  emitEachLane(
      form, result, sources,
      [compute, &type = type, &inputType = *inputType, count = sources.size(),
       flushes = flushes, saturates = saturates,
       rectifies = rectifies](const Operands &x) {
        uint64_t result = 0;
        for (unsigned part = 0; part < type.parts; ++part) {
          Values values{};
          for (size_t index = 0; index < count; ++index) {
            const Type &given = index + 1 < count ? inputType : type;
            uint64_t bits = given.part(x[index], part);
            values[index] =
                given.format.decode(flushes ? given.format.flush(bits) : bits);
          }
          double value = compute(values);
          if (saturates)
            value = value > 0 ? std::min(value, 1.0) : 0;
          if (rectifies && value <= 0)
            value = 0;
          result |= (flushes ? type.format.encodeFlushed(value)
                             : type.format.encode(value))
                    << part * type.partBits();
        }
        return result;
      });
}

void FloatForm::emitInSingle(auto compute) const {
  Reg d = result, a = sources[0], b = sources[1 % sources.size()],
      c = sources.back();
  // What is kept of a number whose exponent is zero.
  uint32_t kept = flushes ? 0x80000000 : ~0U;
  auto single = [=](uint32_t x, uint32_t y, uint32_t z) {
    auto flush = [=](uint32_t bits) {
      return bits & 0x7F800000 ? bits : bits & kept;
    };
    auto read = [=](uint32_t bits) {
      return std::bit_cast<float>(flush(bits));
    };
    float value = compute(read(x), read(y), read(z));
    return std::isnan(value) ? 0x7FFFFFFF
                             : flush(std::bit_cast<uint32_t>(value));
  };
  if (type.parts == 1)
    return emitAllLanes<uint32_t, uint32_t, uint32_t, uint32_t>(form, single, d,
                                                                a, b, c);
  emitVectorized(form, [=](Warp &warp, LaneMask lanes) {
    std::array<uint32_t, 2 * warpSize> words;
    for (unsigned index = 0; index < words.size(); ++index)
      words[index] = single(warp.lanesOf<uint32_t>(a)[index],
                            warp.lanesOf<uint32_t>(b)[index],
                            warp.lanesOf<uint32_t>(c)[index]);
    warp.write(d, std::bit_cast<Lanes<uint64_t>>(words), lanes);
  });
}

void FloatForm::emitRounded(auto compute) const {
  if (type.partBits() != 32)
    emitInDouble([=](const Values &x) { return compute(x[0], x[1], x[2]); });
  else if (saturates || inputType != &type)
    emitInDouble([=](const Values &x) {
      return compute(float(x[0]), float(x[1]), float(x[2]));
    });
  else if (flushes)
    // See FloatFormat::encodeFlushed.
    emitInSingle([=](float a, float b, float c) {
      float value = compute(a, b, c);
      auto doubled = float(2 * compute(double(a), double(b), double(c)));
      return std::abs(doubled) < 0x1p-125F ? std::copysign(0.0F, value) : value;
    });
  else
    emitInSingle(compute);
}

/// `a * b + c` for an exact product, with a last bit that is set if the sum is
/// inexact. Rounding that again is as good as rounding once.
double fuseToOdd(const Values &x) {
  double product = x[0] * x[1], sum = product + x[2];
  double part = sum - product;
  double error = (product - (sum - part)) + (x[2] - part);
  if (!std::isfinite(sum) || error == 0 || std::bit_cast<uint64_t>(sum) & 1)
    return sum;
  return std::nextafter(sum, error > 0 ? INFINITY : -INFINITY);
}

void decodeSumOrProduct(Form &form) {
  std::string_view opcode = form.getOpcode();
  bool isFused = isAmong(opcode, "fma mad");
  FloatForm op(form, packableFloats, isFused ? 3 : 2);
  bool isHalf = op.type.partBits() == 16;
  op.saturates = form.has("sat");
  op.rectifies = isFused && isHalf && form.has("relu");
  Rounding rounding = Rounding::Nearest;
  if (isHalf)
    form.ignore("rn");
  else
    rounding = takeRounding(form).value_or(rounding);

  if (opcode == "add")
    op.emitRounded([](auto a, auto b, auto) { return a + b; });
  else if (opcode == "sub")
    op.emitRounded([](auto a, auto b, auto) { return a - b; });
  else if (opcode == "mul")
    op.emitRounded([](auto a, auto b, auto) { return a * b; });
  else if (isHalf)
    op.emitInDouble(fuseToOdd);
  else
    op.emitRounded([](auto a, auto b, auto c) { return std::fma(a, b, c); });
  applyRounding(form, rounding);
}

void decodeQuotientOrRoot(Form &form) {
  std::string_view opcode = form.getOpcode();
  FloatForm op(form, "f32 f64", opcode == "div" ? 2 : 1);
  bool isFast = form.has("approx");
  Rounding rounding = Rounding::Nearest;
  if (!isFast && !(opcode == "div" && form.has("full")))
    rounding = Rounding(form.require("rn rz rm rp"));

  if (opcode == "sqrt")
    op.emitRounded([](auto a, auto, auto) { return std::sqrt(a); });
  else if (opcode == "rcp")
    op.emitRounded([](auto a, auto, auto) { return 1 / a; });
  else if (isFast)
    // It multiplies by a reciprocal, which vanishes for the largest divisors.
    op.emitRounded([](auto a, auto b, auto) {
      return std::abs(b) > 0x1p126F ? a * std::copysign(decltype(b)(0), b)
                                    : a / b;
    });
  else
    op.emitRounded([](auto a, auto b, auto) { return a / b; });
  applyRounding(form, rounding);
}

void decodeExtremum(Form &form) {
  bool isMax = form.getOpcode() == "max", passesNaN = form.has("NaN");
  bool xorsSigns = form.has("xorsign"), isAbsolute = form.has("abs");
  size_t count = form.operandsLeft() > 3 ? 3 : 2;
  if (count == 3)
    form.requireTarget(100);
  FloatForm op(form, count == 3 ? "f32" : allFloats, count);
  if (op.type.name == "f32" && !passesNaN && !xorsSigns && !isAbsolute)
    return op.emitInSingle([=](float a, float b, float c) {
      auto choose = [=](float x, float y) {
        bool isGreater = x == y ? std::signbit(y) : x > y;
        return std::isnan(y) || (isGreater == isMax && !std::isnan(x)) ? x : y;
      };
      return choose(choose(a, b), c);
    });
  op.emitInDouble([=](const Values &x) -> double {
    double chosen = NAN;
    for (size_t index = 0; index < count; ++index) {
      if (passesNaN && std::isnan(x[index]))
        return NAN;
      chosen = chooseExtremum(
          chosen, isAbsolute ? std::abs(x[index]) : x[index], isMax);
    }
    if (xorsSigns)
      return std::copysign(chosen,
                           std::signbit(x[0]) != std::signbit(x[1]) ? -1 : 1);
    return chosen;
  });
}

void decodeSign(Form &form) {
  if (form.getOpcode() == "neg")
    FloatForm(form, allFloats, 1).emitRounded([](auto a, auto, auto) {
      return -a;
    });
  else
    FloatForm(form, allFloats, 1).emitRounded([](auto a, auto, auto) {
      return std::abs(a);
    });
}

void emitApproximation(Form &form, std::string_view types,
                       double (*compute)(double)) {
  form.require("approx");
  FloatForm op(form, types, 1);
  if (op.type.name == "f32")
    op.emitInSingle([=](float a, float, float) { return float(compute(a)); });
  else
    op.emitInDouble([=](const Values &x) { return compute(x[0]); });
}

void decodeFunction(Form &form) {
  constexpr std::string_view upToSingle = "f16 f16x2 bf16 bf16x2 f32";
  std::string_view opcode = form.getOpcode();
  if (opcode == "rsqrt")
    emitApproximation(form, "f32 f64",
                      [](double a) { return 1 / std::sqrt(a); });
  else if (opcode == "ex2")
    emitApproximation(form, upToSingle, std::exp2);
  else if (opcode == "tanh")
    emitApproximation(form, upToSingle, std::tanh);
  else if (opcode == "lg2")
    emitApproximation(form, "f32", std::log2);
  else if (opcode == "sin")
    emitApproximation(form, "f32", std::sin);
  else
    emitApproximation(form, "f32", std::cos);
}

void decodeCopySign(Form &form) {
  const Type &type = form.type("f32 f64");
  emitBinary(form, type, []<typename T>(T a, T b) {
    constexpr T magnitude = ~T(0) >> 1;
    return (a & ~magnitude) | (b & magnitude);
  });
}

} // namespace

void decodeFloatArithmetic(Form &form) {
  if (isAmong(form.getOpcode(), "min max"))
    decodeExtremum(form);
  else if (isAmong(form.getOpcode(), "abs neg"))
    decodeSign(form);
  else if (form.getOpcode() == "div")
    decodeQuotientOrRoot(form);
  else
    decodeSumOrProduct(form);
}

void addFloatInstructions(InstructionSet &set) {
  set.add("fma", decodeSumOrProduct);
  set.add("rcp sqrt", decodeQuotientOrRoot);
  set.add("rsqrt ex2 lg2 sin cos tanh", decodeFunction);
  set.add("copysign", decodeCopySign);
}

} // namespace tirx::sim
