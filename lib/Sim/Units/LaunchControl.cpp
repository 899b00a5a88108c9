//===- LaunchControl.cpp - Taking over clusters that have not started -----===//

#include "Units/Operands.h"
#include "Units/Units.h"

namespace tirx::sim {
namespace {

/// Opaque to the kernel.
struct Response {
  manifest::Dim3 firstCta;
  uint32_t isCanceled;
};

struct CancelState {
  bool hasSeenFailure = false;
};

} // namespace

static Response cancel(Cluster &cluster) {
  std::optional<uint64_t> canceled = cluster.grid.cancelCluster();
  if (!canceled)
    return {{~0U, ~0U, ~0U}, false};
  cluster.renewStepLimit();
  return {cluster.grid.getFirstCta(*canceled), true};
}

static void decodeTryCancel(Form &form) {
  form.requireTarget(100);
  form.require("async");
  form.require("mbarrier::complete_tx::bytes");
  form.type("b128");
  Space space = takeCtaSpace(form);
  bool toAll = form.has("multicast::cluster::all");
  Address target = form.address(space), barrier = form.address(space);
  form.emit([=](Warp &warp, LaneMask lanes) {
    Cluster &cluster = warp.cluster;
    if (warp.cta.getState<CancelState>().hasSeenFailure)
      complain(warp, FindingKind::IllegalInstruction,
               {"tries again after its CTA has seen a request fail"});
    uint32_t ranks = toAll ? lowBits(cluster.ctas.size()) : 1U << warp.cta.rank;
    for (unsigned rank : EachBit{ranks})
      if (cluster.ctas[rank].hasExited())
        complain(warp, FindingKind::IllegalInstruction,
                 {"sends its response to ", cluster.ctas[rank].describe(),
                  ", which has exited"});
    for (unsigned lane : EachBit{lanes}) {
      uint64_t to = ctaAddressOf(warp, target, lane);
      uint64_t signal = ctaAddressOf(warp, barrier, lane);
      cluster.requireAlignment(to, sizeof(Response));
      warp.issue(Engine::Transaction, 1U << lane,
                 [=, &cluster](const Ticket &ticket) {
                   Response response = cancel(cluster);
                   for (unsigned rank : EachBit{ranks}) {
                     Extent written{withRank(to, rank), sizeof(response)};
                     std::memcpy(cluster.find(written.address, written.bytes,
                                              /*writing=*/true),
                                 &response, written.bytes);
                     cluster.completeTransaction(ticket, withRank(signal, rank),
                                                 {&written, 1}, written.bytes);
                   }
                 });
    }
  });
}

static Response readResponse(Warp &warp, Reg reg, unsigned lane) {
  return std::bit_cast<Response>(
      std::array{warp.get(reg.half(0), lane), warp.get(reg.half(1), lane)});
}

static void decodeIsCanceled(Form &form) {
  Reg result = form.result(form.type("pred"));
  Reg response = form.source(form.type("b128"));
  form.emit([=](Warp &warp, LaneMask lanes) {
    LaneMask canceled = 0;
    for (unsigned lane : EachBit{lanes})
      canceled |= LaneMask(readResponse(warp, response, lane).isCanceled == 1)
                  << lane;
    if (canceled != lanes)
      warp.cta.getState<CancelState>().hasSeenFailure = true;
    warp.setPredicate(result, canceled, lanes);
  });
}

static void decodeQueryCancel(Form &form) {
  form.requireTarget(100);
  constexpr unsigned allAxes = 3;
  unsigned query =
      form.require("get_first_ctaid::x get_first_ctaid::y "
                   "get_first_ctaid::z get_first_ctaid is_canceled");
  if (query > allAxes)
    return decodeIsCanceled(form);
  if (query == allAxes)
    form.require("v4");
  std::vector<Reg> results =
      form.results(form.type("b32"), query == allAxes ? 4 : 1);
  Reg response = form.source(form.type("b128"));
  form.emit([=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : EachBit{lanes}) {
      auto words = std::bit_cast<std::array<uint32_t, 4>>(
          readResponse(warp, response, lane));
      for (size_t index = 0; index < results.size(); ++index)
        warp.set(results[index], lane, words[query % allAxes + index]);
    }
  });
}

void addLaunchControlInstructions(InstructionSet &set) {
  set.add("clusterlaunchcontrol.try_cancel", decodeTryCancel);
  set.add("clusterlaunchcontrol.query_cancel", decodeQueryCancel);
}

} // namespace tirx::sim
