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

/// For `rate` multiply-adds of 16-bit operands. Ampere lacks the last format.
static constexpr std::array<OperandFormat, 4> listWarpFormats(int64_t rate) {
  return {
      {{.bits = 8, .rate = 2 * rate, .isInteger = true},
       {.bits = 16, .rate = rate, .transposes = true, .takesRegisters = true},
       {.bits = 32, .rate = rate / 2, .droppedBits = 13},
       {.bits = 8, .rate = 2 * rate, .accurateDepth = 128}}};
}

static constexpr auto serverFormats = listWarpFormats(1024);
static constexpr auto consumerFormats = listWarpFormats(256);

/// A target that multiplies by `mma.sync`. Those with TMA are consumer
/// Blackwell.
static constexpr Machine describeByWarps(std::string_view arch,
                                         ArrayRef<OperandFormat> formats,
                                         int64_t sms, double memoryRate,
                                         bool hasTma) {
  return {.arch = arch,
          .products = {.name = "mma.sync",
                       .issuer = Actor::Compute,
                       .accumulator = Space::Local,
                       .formats = formats,
                       .latency = 32,
                       .maxRows = 64,
                       .pairing = Pairing::None,
                       .isSynchronous = true,
                       .scaledRows = hasTma ? 128 : 0},
          .copies = hasTma ? hopper.copies
                           : CopyEngine{.name = "cp.async",
                                        .latency = 1000,
                                        .actor = Actor::Copier},
          .stealsTasks = false,
          .sms = sms,
          .memoryRate = memoryRate,
          .cacheRate = 32,
          .unalignedCacheRate = 16,
          .specialRate = h100.specialRate,
          .hasClusters = hasTma};
}

static constexpr std::array machines{
    hopper,
    describeBlackwell(b200),
    describeBlackwell(manifest::b300),
    describeByWarps("sm_80", {serverFormats.data(), 3}, 108, 13,
                    /*hasTma=*/false),
    describeByWarps("sm_86", {consumerFormats.data(), 3}, 82, 6.5,
                    /*hasTma=*/false),
    describeByWarps("sm_89", consumerFormats, 128, 3, /*hasTma=*/false),
    describeByWarps("sm_120a", consumerFormats, 170, 4, /*hasTma=*/true),
    describeByWarps("sm_121a", consumerFormats, 48, 2, /*hasTma=*/true)};

const Machine &Machine::of(KernelOp kernel) {
  return *llvm::find_if(machines, [&](const Machine &machine) {
    return StringRef(machine.arch) == kernel.getArch();
  });
}

int64_t Machine::countClusters(int64_t size) const {
  if (size != 1 && !hasClusters)
    return 0;
  // A cluster lies within a GPC. Those differ in size, from chip to chip too.
  constexpr double usableShare = 0.91;
  return size <= 2
             ? sms / size
             : static_cast<int64_t>(static_cast<double>(sms) * usableShare) /
                   size;
}

const OperandFormat *ProductUnit::findFormat(Type a, Type b) const {
  bool needsTwin =
      isa<Float16Type, BFloat16Type, Float32Type>(a) || a.isInteger(8);
  if (!(needsTwin ? a == b : areByteFloats(a, b)))
    return nullptr;
  const auto *found = llvm::find_if(formats, [&](const OperandFormat &format) {
    return format.bits == getStorageBits(a) &&
           format.isInteger == a.isInteger();
  });
  return found == formats.end() ? nullptr : found;
}

} // namespace tirx::tile
