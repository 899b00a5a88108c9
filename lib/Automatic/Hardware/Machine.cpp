//===- Machine.cpp - The units of a GPU, and their rates ------------------===//
//
// docs/architecture.md gives the source of each figure.
//
//===----------------------------------------------------------------------===//

#include "Hardware/Machine.h"

#include "tirx/Manifest/Chip.h"

#include <numeric>

using namespace mlir;

namespace tirx::tile {

using manifest::b200, manifest::Chip, manifest::h100;

static constexpr int64_t hopperRate = h100.productRate;
static constexpr int64_t blackwellRate = b200.productRate;

static constexpr std::array<OperandFormat, 4> hopperFormats{{
    {.bits = 8, .rate = 2 * hopperRate, .accurateDepth = 128},
    {.bits = 8, .rate = 2 * hopperRate, .isInteger = true},
    {.bits = 16,
     .rate = hopperRate,
     .transposes = true,
     .takesRegisters = true},
    {.bits = 32, .rate = hopperRate / 2, .droppedBits = 13},
}};

static constexpr std::array<OperandFormat, 4> blackwellFormats{{
    {.bits = 8, .rate = 2 * blackwellRate},
    {.bits = 8, .rate = 2 * blackwellRate, .isInteger = true},
    {.bits = 16, .rate = blackwellRate, .transposes = true, .takesTmem = true},
    {.bits = 32, .rate = blackwellRate / 2, .droppedBits = 13},
}};

/// At a clock between those of an idle and a loaded chip.
static constexpr double getMemoryRate(const Chip &chip) {
  return chip.memoryBandwidth / chip.sms /
         std::midpoint(chip.clock, chip.loadedClock);
}

static constexpr Machine hopper{.arch = h100.arch,
                                .products = {.name = "wgmma",
                                             .issuer = Actor::Compute,
                                             .accumulator = Space::Local,
                                             .formats = hopperFormats,
                                             .latency = h100.productLatency,
                                             .maxRows = 64,
                                             .pairing = Pairing::Multicast},
                                .copies = {.name = "TMA", .latency = 1000},
                                .stealsTasks = false,
                                .sms = h100.sms,
                                .memoryRate = getMemoryRate(h100),
                                .cacheRate = 64,
                                .unalignedCacheRate = 25.6,
                                .specialRate = h100.specialRate};

static constexpr Machine describeBlackwell(const Chip &chip) {
  return {.arch = chip.arch,
          .products = {.name = "tcgen05.mma",
                       .issuer = Actor::Issuer,
                       .accumulator = Space::Tmem,
                       .formats = blackwellFormats,
                       .latency = chip.productLatency,
                       .maxRows = 128,
                       .pairing = Pairing::Joint,
                       .scaledRows = 128},
          .copies = {.name = "TMA", .latency = 1400},
          .stealsTasks = true,
          .sms = chip.sms,
          .memoryRate = getMemoryRate(chip),
          .cacheRate = chip.cacheRate,
          .unalignedCacheRate = 51,
          .specialRate = chip.specialRate};
}

static constexpr std::array machines{hopper, describeBlackwell(b200),
                                     describeBlackwell(manifest::b300)};

const Machine &Machine::of(KernelOp kernel) {
  return *llvm::find_if(machines, [&](const Machine &machine) {
    return StringRef(machine.arch) == kernel.getArch();
  });
}

int64_t Machine::countClusters(int64_t size) const {
  // A cluster lies within a GPC. Those differ in size, from chip to chip too.
  constexpr double usableShare = 0.91;
  return size <= 2
             ? sms / size
             : static_cast<int64_t>(static_cast<double>(sms) * usableShare) /
                   size;
}

const OperandFormat *ProductUnit::findFormat(Type a, Type b) const {
  auto isByte = llvm::IsaPred<Float8E4M3FNType, Float8E5M2Type>;
  bool needsTwin =
      isa<Float16Type, BFloat16Type, Float32Type>(a) || a.isInteger(8);
  if (!(needsTwin ? a == b : isByte(a) && isByte(b)))
    return nullptr;
  const auto *found = llvm::find_if(formats, [&](const OperandFormat &format) {
    return format.bits == getStorageBits(a) &&
           format.isInteger == a.isInteger();
  });
  return found == formats.end() ? nullptr : found;
}

} // namespace tirx::tile
