//===- Arch.cpp - What differs between GPU architectures ------------------===//

#include "tirx/Dialect/Arch.h"

#include "llvm/ADT/STLExtras.h"

#include <array>

using namespace llvm;
using namespace tirx;

/// What every target has from Hopper on, and then `more`.
template <typename... Names> static constexpr auto sinceHopper(Names... more) {
  return std::to_array<StringLiteral>(
      {"tma", "cluster", "setmaxnreg", "fp8", "elect", "stmatrix", "try_wait",
       "wide_atomics", "dependent_launch", more...});
}

static constexpr StringLiteral int8 = "int8";
static constexpr std::array<StringLiteral, 1> ampere = {int8};
static constexpr std::array<StringLiteral, 2> ada = {int8, "fp8"};
static constexpr auto hopper =
    sinceHopper(StringLiteral("wgmma"), StringLiteral("async_mma"), int8);
/// `sm_103a` lacks the last.
static constexpr auto blackwell = sinceHopper(
    StringLiteral("tcgen05"), StringLiteral("async_mma"), StringLiteral("clc"),
    StringLiteral("f32x2"), StringLiteral("fp4"), int8);
static constexpr auto consumer =
    sinceHopper(StringLiteral("fp4"), StringLiteral("scaled_mma"), int8);

static constexpr int64_t consumerSharedBytes = 99 << 10;
static constexpr std::array<Arch, 8> archs = {{
    {"sm_100a", "Blackwell", blackwell, /*tmemColumns=*/512},
    {"sm_103a", "Blackwell", ArrayRef(blackwell.data(), blackwell.size() - 1),
     /*tmemColumns=*/512},
    {"sm_90a", "Hopper", hopper, /*tmemColumns=*/0},
    {"sm_80", "Ampere", ampere, /*tmemColumns=*/0,
     /*sharedBytesPerCta=*/163 << 10},
    {"sm_86", "Ampere", ampere, /*tmemColumns=*/0, consumerSharedBytes},
    {"sm_89", "Ada", ada, /*tmemColumns=*/0, consumerSharedBytes},
    {"sm_120a", "consumer Blackwell", consumer, /*tmemColumns=*/0,
     consumerSharedBytes},
    {"sm_121a", "consumer Blackwell", consumer, /*tmemColumns=*/0,
     consumerSharedBytes},
}};

bool Arch::has(StringRef feature) const {
  return is_contained(features, feature);
}

ArrayRef<Arch> Arch::all() { return archs; }

const Arch *Arch::lookup(StringRef name) {
  for (const Arch &arch : archs)
    if (arch.name == name)
      return &arch;
  return nullptr;
}
