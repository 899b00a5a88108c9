//===- TmemMma.cpp - Decoding and issuing tcgen05.mma ---------------------===//

#include "Units/Tcgen05/Product.h"
#include "Units/Units.h"

#include <cmath>

namespace tirx::sim {
namespace {

struct TmemMma {
  TmemProduct read(Warp &warp, unsigned lane) const;
  void operator()(Warp &warp, LaneMask lanes) const;

  MmaVariant variant;
  TmemOperand d;
  std::variant<Reg, TmemOperand> a;
  Reg b;
  Reg descriptor;
  TmemOperand aFactors, bFactors;
  std::vector<Reg> disabledLanes;
  Reg accumulates;
  /// The descriptor of a zero-column mask.
  std::optional<Reg> columnMask;
  float keep = 1;
};

} // namespace

TmemProduct TmemMma::read(Warp &warp, unsigned lane) const {
  auto readMatrix = [&](Reg reg) {
    return MatrixDescriptor::forTcgen05(warp.get(reg, lane));
  };
  // Bit 39 turns the mask on, and bits 56 to 61 shift the columns.
  if (columnMask && warp.get(*columnMask, lane) & (1ULL << 39 | 63ULL << 56))
    fail(FindingKind::IllegalInstruction,
         {"masks or shifts columns, which the simulator does not model"});
  TmemProduct product{
      .variant = variant,
      .descriptor =
          InstructionDescriptor::decode(warp.get(descriptor, lane), variant),
      .ctas = findActiveCtaGroup(warp, variant.ctaGroup),
      .d = d.read(warp, lane),
      .b = readMatrix(b),
      .keep = warp.getPredicate(accumulates) >> lane & 1 ? keep : 0};
  if (const auto *inTmem = std::get_if<TmemOperand>(&a))
    product.a = inTmem->read(warp, lane);
  else
    product.a = readMatrix(std::get<Reg>(a));
  if (variant.isScaled()) {
    product.aFactors = aFactors.read(warp, lane);
    product.bFactors = bFactors.read(warp, lane);
  }
  for (size_t index = 0; index < disabledLanes.size(); ++index)
    product.disabledLanes[index] = warp.get(disabledLanes[index], lane);
  product.verify();
  return product;
}

void TmemMma::operator()(Warp &warp, LaneMask lanes) const {
  for (unsigned lane : EachBit{lanes})
    warp.issue(Engine::TensorCore, 1U << lane,
               [product = read(warp, lane)](const Ticket &ticket) {
                 product.run(ticket);
               });
}

/// Takes the modifier that says how many scale factors a line has.
static unsigned takeFactorCount(Form &form, MmaKind kind) {
  form.require("block_scale");
  if (kind == MmaKind::MxF4NvF4)
    return form.require("scale_vec::2X block32 scale_vec::4X block16") < 2 ? 2
                                                                           : 4;
  form.choose(kind == MmaKind::MxF4 ? "scale_vec::2X block32"
                                    : "scale_vec::1X block32");
  return kind == MmaKind::MxF4 ? 2 : 1;
}

/// The collector is a cache, and the hardware may reload it at any time.
static void ignoreCollector(Form &form, std::string_view buffer) {
  for (std::string_view use : {"fill", "use", "lastuse", "discard"})
    form.choose(concat({"collector::", buffer, "::", use}));
}

static MmaVariant takeVariant(Form &form) {
  if (form.has("sp"))
    form.reject({"the simulator does not model the modifier `.sp`"});
  MmaVariant variant{
      MmaKind(form.require("kind::f16 kind::tf32 kind::f8f6f4 kind::i8 "
                           "kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4")),
      takeCtaGroup(form)};
  if (variant.isScaled())
    variant.factors = takeFactorCount(form, variant.kind);
  else if (variant.ctaGroup == 1)
    variant.isWeightStationary = form.has("ws");
  if (variant.isWeightStationary)
    for (std::string_view buffer : {"b0", "b1", "b2", "b3"})
      ignoreCollector(form, buffer);
  else
    ignoreCollector(form, "a");
  return variant;
}

static void decodeMma(Form &form) {
  TmemMma mma{takeVariant(form), TmemOperand::decode(form)};
  const MmaVariant &variant = mma.variant;
  if (form.peek().kind == ptx::Operand::Kind::Address)
    mma.a = TmemOperand::decode(form);
  else
    mma.a = form.source("b64");
  mma.b = form.source("b64");
  mma.descriptor = form.source("b32");
  if (variant.isScaled()) {
    mma.aFactors = TmemOperand::decode(form);
    mma.bFactors = TmemOperand::decode(form);
  } else if (!variant.isWeightStationary &&
             form.peek().kind == ptx::Operand::Kind::Vector) {
    mma.disabledLanes =
        form.sources(typeNamed("b32"), tmemQuarters * variant.ctaGroup);
  }
  mma.accumulates = form.source("pred");

  if (form.hasOperand() && variant.isWeightStationary) {
    mma.columnMask = form.source("b64");
  } else if (form.hasOperand() && variant.kind <= MmaKind::TF32) {
    uint64_t shift = form.immediate();
    if (shift > 15)
      form.reject({"`scale-input-d` is ", shift, ", but must be 0 to 15"});
    mma.keep = std::ldexp(1.0F, -int(shift));
  }
  form.emit(std::move(mma));
}

void addTmemMmaInstructions(InstructionSet &set) {
  set.add("tcgen05.mma", decodeMma);
}

} // namespace tirx::sim
