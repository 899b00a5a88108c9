//===- BulkCopy.cpp - Bulk copies of contiguous bytes ---------------------===//

#include "Units/Tma/Bulk.h"
#include "Units/Tma/Swizzle.h"
#include "Units/Units.h"

namespace tirx::sim {

static Extent readSource(Warp &warp, const Address &source, Reg size,
                         unsigned lane) {
  Extent extent{warp.genericAddress(source, lane),
                uint32_t(warp.get(size, lane))};
  if (extent.bytes % chunkBytes)
    fail(FindingKind::Misaligned,
         {"copies ", counted(extent.bytes, "byte"),
          ", which is not a multiple of ", chunkBytes});
  warp.cluster.requireAlignment(extent.address, chunkBytes);
  return extent;
}

/// Returns what it wrote.
static Extent copy(Cluster &cluster, const std::optional<Reduction> &reduction,
                   uint64_t target, Extent source) {
  cluster.requireAlignment(target, chunkBytes);
  if (source.bytes) {
    const uint8_t *from =
        cluster.find(source.address, source.bytes, /*writing=*/false);
    deposit(cluster, reduction,
            cluster.find(target, source.bytes, /*writing=*/true), from,
            source.bytes);
  }
  cluster.charge(costOfCopy(source.bytes));
  return {target, source.bytes};
}

static void decodeToGlobal(Form &form, std::optional<Reduction> reduction) {
  Address target = form.address(Space::Global);
  Address source = form.address(Space::Shared);
  Reg size = form.source("b32");
  form.emit([=](Warp &warp, LaneMask lanes) {
    Cluster &cluster = warp.cluster;
    for (unsigned lane : EachBit{lanes}) {
      Extent read = readSource(warp, source, size, lane);
      uint64_t to = warp.genericAddress(target, lane);
      warp.issue(
          Engine::BulkWrite, 1U << lane, [=, &cluster](const Ticket &ticket) {
            Extent written = copy(cluster, reduction, to, read);
            if (ticket && read.bytes) {
              cluster.checker->access(*ticket, AccessKind::Read, {&read, 1});
              cluster.checker->access(*ticket, kindOfDeposit(reduction),
                                      {&written, 1});
            }
          });
    }
  });
}

static void decodeToShared(Form &form, Direction direction,
                           std::optional<Reduction> reduction) {
  DeliveryOperands operands{form.address(direction.to)};
  Address source = form.address(direction.from);
  Reg size = form.source("b32");
  operands.decodeRest(form);
  if (operands.mask && direction.from != Space::Global)
    form.reject({"`.multicast::cluster` needs a source in global memory"});
  form.emit([=](Warp &warp, LaneMask lanes) {
    Cluster &cluster = warp.cluster;
    for (unsigned lane : EachBit{lanes}) {
      Extent read = readSource(warp, source, size, lane);
      Delivery delivery = operands.read(warp, lane);
      size_t extents = read.bytes != 0;
      warp.issue(
          Engine::Transaction, 1U << lane, [=, &cluster](const Ticket &ticket) {
            if (read.bytes)
              cluster.find(read.address, read.bytes, /*writing=*/false);
            delivery.noteReads(cluster, ticket, {&read, extents});
            for (unsigned rank : EachBit{delivery.ranks}) {
              Extent written =
                  copy(cluster, reduction, delivery.targetIn(rank), read);
              cluster.completeTransaction(ticket, delivery.barrierFor(rank),
                                          {&written, extents}, read.bytes,
                                          kindOfDeposit(reduction));
            }
          });
    }
  });
}

static void decodeCopy(Form &form) {
  form.ignoreCachePolicy();
  Direction direction = Direction::decode(form);
  if (direction.to == Space::Global)
    decodeToGlobal(form, std::nullopt);
  else
    decodeToShared(form, direction, std::nullopt);
}

static void decodeReduce(Form &form) {
  form.ignoreCachePolicy();
  Direction direction = Direction::decode(form);
  if (direction.from != Space::Shared)
    form.reject({"its source must be in `.shared::cta`"});
  bool isGlobal = direction.to == Space::Global;
  Reduction::Op op = Reduction::decodeOp(form);
  const Type &type =
      form.type(isGlobal ? "b32 u32 s32 b64 u64 s64 f16 bf16 f32 f64"
                         : "b32 u32 s32 u64");
  if (op == Reduction::Op::Add && type.bits == 16)
    form.require("noftz");
  std::optional<Reduction> reduction = findGlobalReduction(op, type);
  if (!reduction)
    form.reject({"this operation cannot be used with `.", type.name, "`"});
  if (isGlobal)
    decodeToGlobal(form, reduction);
  else
    decodeToShared(form, direction, reduction);
}

static void decodePrefetch(Form &form) {
  form.ignoreCachePolicy();
  form.require("L2");
  form.require("global");
  form.address(Space::Global);
  form.source("b32");
  form.emitNothing();
}

static void decodeCommit(Form &form) {
  form.emit([](Warp &warp, LaneMask lanes) {
    warp.commitGroup(Engine::BulkWrite, lanes);
  });
}

static void decodeWait(Form &form) {
  Engine engine = form.has("read") ? Engine::BulkRead : Engine::BulkWrite;
  form.emit([engine, allowed = form.immediate()](Warp &warp, LaneMask lanes) {
    warp.waitForGroups(engine, lanes, allowed);
  });
}

void addBulkCopyInstructions(InstructionSet &set) {
  set.add("cp.async.bulk", decodeCopy);
  set.add("cp.reduce.async.bulk", decodeReduce);
  set.add("cp.async.bulk.prefetch", decodePrefetch);
  set.add("cp.async.bulk.commit_group", decodeCommit);
  set.add("cp.async.bulk.wait_group", decodeWait);
}

} // namespace tirx::sim
