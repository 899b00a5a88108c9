//===- Copy.cpp - Asynchronous copies by single threads -------------------===//

#include "Isa/InstructionSet.h"
#include "Isa/Reduction.h"
#include "Isa/Transfer.h"

namespace tirx::sim {
namespace {

/// Each target is filled from its source, and then with zeros.
void completeCopy(Cluster &cluster, const Ticket &ticket,
                  std::span<const Extent> targets,
                  std::span<const Extent> sources) {
  for (size_t index = 0; index < targets.size(); ++index) {
    auto [address, bytes] = sources[index];
    uint8_t *target = cluster.find(targets[index].address, targets[index].bytes,
                                   /*writing=*/true);
    std::memset(target, 0, targets[index].bytes);
    if (bytes)
      std::memcpy(target, cluster.find(address, bytes, /*writing=*/false),
                  bytes);
  }
  if (ticket) {
    cluster.checker->access(*ticket, AccessKind::Read, sources);
    cluster.checker->access(*ticket, AccessKind::Write, targets);
  }
}

void decodeCopy(Form &form) {
  form.ignoreCacheHints();
  form.require("shared shared::cta");
  form.require("global");
  Address to = form.address(Space::Shared), from = form.address(Space::Global);
  int64_t size = form.immediate();
  if (size != 4 && size != 8 && size != 16)
    form.reject({"the size must be 4, 8 or 16"});
  // Either the bytes to read, or whether to read none.
  Reg limit = !form.hasOperand()
                  ? form.constant(size)
                  : form.source(form.atPredicate() ? "pred" : "u32");
  form.emit([=](Warp &warp, LaneMask lanes) {
    LaneAccess access = warp.locate(to, size, lanes, /*writing=*/true);
    std::vector<Extent> targets, sources;
    targets.reserve(warpSize);
    sources.reserve(warpSize);
    for (unsigned lane : EachBit{lanes}) {
      uint32_t bytes = warp.get(limit, lane);
      if (limit.bits == 1)
        bytes = bytes ? 0 : size;
      if (bytes > size)
        fail(FindingKind::IllegalInstruction,
             {"reads ", bytes, " bytes for a copy of ", size});
      targets.push_back({access.addresses[lane], uint32_t(size)});
      sources.push_back({bytes ? warp.genericAddress(from, lane) : 0, bytes});
      warp.cluster.requireAlignment(sources.back().address, size);
    }
    warp.issue(Engine::Copy, lanes,
               [&cluster = warp.cluster, targets = std::move(targets),
                sources = std::move(sources)](const Ticket &ticket) {
                 completeCopy(cluster, ticket, targets, sources);
               });
  });
}

void decodeArriveAfterCopies(Form &form) {
  bool isCounted = form.has("noinc");
  form.type("b64");
  Address address = form.address(form.space());
  form.emit([=](Warp &warp, LaneMask lanes) {
    std::vector<uint64_t> barriers;
    for (unsigned lane : EachBit{lanes})
      warp.cluster
          .findMBarrier(
              barriers.emplace_back(warp.genericAddress(address, lane)))
          .pending += !isCounted;
    warp.issue(Engine::Copy, lanes,
               [&cluster = warp.cluster, barriers](const Ticket &ticket) {
                 for (uint64_t barrier : barriers)
                   cluster.arriveLater(ticket, barrier);
               });
  });
}

/// `st.async` and `red.async`, to the shared memory of the cluster.
void decodeRemoteUpdate(Form &form) {
  form.ignore("weak relaxed cluster");
  form.require("mbarrier::complete_tx::bytes");
  Space space = form.space();
  std::optional<Reduction> reduction;
  if (form.getOpcode() == "red")
    reduction = Reduction::decode(form);
  const Type &type = reduction
                         ? *reduction->type
                         : form.type("b32 b64 b128 u32 u64 s32 s64 f32 f64");
  Address address = form.address(space);
  Payload payload =
      Payload::takeSources(form, type, reduction ? 1 : form.vectorLength());
  Address barrierAddress = form.address(space);
  form.emit([=](Warp &warp, LaneMask lanes) {
    LaneAccess access =
        warp.locate(address, payload.bytes(), lanes, /*writing=*/true);
    for (unsigned lane : EachBit{lanes}) {
      Payload::Bytes data = payload.read(warp, lane);
      Extent extent{access.addresses[lane], access.bytes};
      uint64_t barrier = warp.genericAddress(barrierAddress, lane);
      if (!isIn(Window::Shared, extent.address) ||
          rankOf(barrier) != rankOf(extent.address))
        fail(FindingKind::BarrierMisuse,
             {"writes ", warp.cluster.describe(extent.address),
              ", but its mbarrier is not in the same CTA's shared memory"});
      warp.issue(Engine::Transaction, 1U << lane,
                 [=, &cluster = warp.cluster,
                  target = access.pointers[lane]](const Ticket &ticket) {
                   if (reduction)
                     reduction->apply(target, loadAs<uint64_t>(data.data()));
                   else
                     std::memcpy(target, data.data(), extent.bytes);
                   cluster.completeTransaction(
                       ticket, barrier, {&extent, 1}, extent.bytes,
                       reduction ? AccessKind::Update : AccessKind::Write);
                 });
    }
  });
}

} // namespace

void addCopyInstructions(InstructionSet &set) {
  set.add("cp.async.ca cp.async.cg", decodeCopy);
  set.add("cp.async.mbarrier.arrive", decodeArriveAfterCopies);
  set.add("st.async red.async", decodeRemoteUpdate);
  set.add("cp.async.commit_group", [](Form &form) {
    form.emit([](Warp &warp, LaneMask lanes) {
      warp.commitGroup(Engine::Copy, lanes);
    });
  });
  set.add("cp.async.wait_group", [](Form &form) {
    form.emit([allowed = form.immediate()](Warp &warp, LaneMask lanes) {
      warp.waitForGroups(Engine::Copy, lanes, allowed);
    });
  });
  set.add("cp.async.wait_all", [](Form &form) {
    form.emit([](Warp &warp, LaneMask lanes) {
      warp.commitGroup(Engine::Copy, lanes);
      warp.waitForGroups(Engine::Copy, lanes, 0);
    });
  });
}

} // namespace tirx::sim
