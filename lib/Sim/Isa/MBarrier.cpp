//===- MBarrier.cpp - The `mbarrier` instructions -------------------------===//

#include "Isa/InstructionSet.h"
#include "Machine/Cluster.h"

namespace tirx::sim {
namespace {

constexpr uint32_t maxCount = (1 << 20) - 1;

Address takeBarrier(Form &form) {
  form.type("b64");
  return form.address(form.space());
}

MBarrier &useBarrier(Warp &warp, const Address &address, unsigned lane,
                     bool mayBeRemote) {
  MBarrier &barrier =
      warp.cluster.findMBarrier(warp.genericAddress(address, lane));
  if (!mayBeRemote && rankOf(barrier.address) != warp.cta.rank)
    fail(FindingKind::BarrierMisuse,
         {"uses ", warp.cluster.describe(barrier.address),
          ", but it works only on the mbarriers of its own CTA"});
  if (warp.checker)
    warp.checker->use(warp, barrier);
  return barrier;
}

uint32_t readCount(Warp &warp, Reg reg, unsigned lane) {
  uint32_t count = warp.get(reg, lane);
  if (!count || count > maxCount)
    fail(FindingKind::BarrierMisuse,
         {"has a count of ", count, ", but it must be from 1 to ", maxCount});
  return count;
}

void decodeInit(Form &form) {
  Address address = takeBarrier(form);
  Reg count = form.source("u32");
  form.emit([=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : EachBit{lanes}) {
      MBarrier &barrier = warp.cluster.findMBarrier(
          warp.genericAddress(address, lane), /*mustExist=*/false);
      auto expected = int32_t(readCount(warp, count, lane));
      barrier = {barrier.address, /*isValid=*/true, expected, expected};
      if (warp.checker)
        warp.checker->initialize(warp, barrier);
    }
  });
}

void decodeInvalidate(Form &form) {
  form.emit([address = takeBarrier(form)](Warp &warp, LaneMask lanes) {
    for (unsigned lane : EachBit{lanes})
      warp.cluster
          .findMBarrier(warp.genericAddress(address, lane), /*mustExist=*/false)
          .isValid = false;
  });
}

/// Its state has the phase in the low word, and the pending count above.
void decodeArrive(Form &form) {
  bool drops = form.statement.name.starts_with("mbarrier.arrive_drop");
  bool expects = form.has("expect_tx"),
       mustNotComplete = form.has("noComplete");
  Ordering ordering = form.ordering({.releases = true, .scope = Scope::Cta});
  Reg state = form.result("b64");
  Address address = takeBarrier(form);
  Reg bytes = expects ? form.source("u32") : form.constant(0);
  Reg count =
      !expects && form.hasOperand() ? form.source("u32") : form.constant(1);
  form.emit([=](Warp &warp, LaneMask lanes) {
    const MBarrier *last = nullptr;
    for (unsigned lane : EachBit{lanes}) {
      MBarrier &barrier = useBarrier(warp, address, lane, /*mayBeRemote=*/true);
      uint32_t arrivals = readCount(warp, count, lane), phase = barrier.phase;
      uint64_t token = uint64_t(barrier.pending) << 32 | phase;
      if (warp.checker && last != &barrier)
        warp.checker->arrive(warp, barrier, ordering);
      if (drops)
        barrier.expected -= int32_t(arrivals);
      warp.cluster.update(barrier, arrivals, int64_t(warp.get(bytes, lane)));
      if (mustNotComplete && barrier.phase != phase)
        fail(FindingKind::BarrierMisuse,
             {"has `.noComplete`, but completes a phase of ",
              warp.cluster.describe(barrier.address)});
      warp.set(state, lane, token);
      last = barrier.phase == phase ? &barrier : nullptr;
    }
  });
}

void decodeTransactionCount(Form &form) {
  int64_t sign = form.statement.name.starts_with("mbarrier.expect_tx") ? 1 : -1;
  form.ordering({});
  Address address = takeBarrier(form);
  Reg bytes = form.source("u32");
  form.emit([=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : EachBit{lanes}) {
      MBarrier &barrier = useBarrier(warp, address, lane, /*mayBeRemote=*/true);
      if (warp.checker)
        warp.checker->arrive(warp, barrier, {});
      warp.cluster.update(barrier, 0, sign * int64_t(warp.get(bytes, lane)));
    }
  });
}

/// Whether a false `result` leads back to the test through nothing but
/// branches.
bool isRetriedAtOnce(const Program &program, const Instruction &test,
                     Reg result) {
  constexpr unsigned longestLoop = 4;
  const Instruction *next = &test + 1;
  for (unsigned length = 0; length < longestLoop && next != &test; ++length) {
    if (next->targets.size() != 1 ||
        (next->guard && next->guard->word != result.word))
      return false;
    next = !next->guard || next->guard->negated
               ? &program.code[next->targets[0]]
               : next + 1;
  }
  return next == &test;
}

/// A thread may always be slow. So a test that would fail sleeps instead, until
/// the phase changes or nothing else can go on.
void decodeWait(Form &form) {
  bool byParity = form.has("parity");
  Ordering ordering = form.ordering({.acquires = true, .scope = Scope::Cta});
  Reg result = form.result("pred");
  Address address = takeBarrier(form);
  Reg phase = form.source(byParity ? "u32" : "b64");
  if (form.hasOperand() && form.statement.name.starts_with("mbarrier.try_wait"))
    form.source("u32");
  form.emit([=](Warp &warp, LaneMask lanes) {
    bool isUniform =
        warp.isUniform(address.base, lanes) && warp.isUniform(phase, lanes);
    LaneMask tested = isUniform ? 1U << firstLane(lanes) : lanes, passed = 0;
    Lanes<const MBarrier *> barriers;
    for (unsigned lane : EachBit{tested}) {
      barriers[lane] = &useBarrier(warp, address, lane, /*mayBeRemote=*/false);
      passed |= LaneMask((barriers[lane]->phase ^ warp.get(phase, lane)) & 1)
                << lane;
    }
    LaneMask failed = tested & ~passed, impatient = warp.impatient & lanes;
    warp.impatient &= ~lanes;
    if (failed && !impatient) {
      bool isLoop = isUniform && isRetriedAtOnce(warp.program,
                                                 warp.getInstruction(), result);
      return warp.sleep(
          lanes,
          {isLoop ? Wait::Kind::MBarrier : Wait::Kind::MBarrierPoll,
           uint32_t(barriers[firstLane(failed)]->address)},
          Resume::Retry);
    }
    if (failed)
      warp.cluster.notePoll();
    if (warp.checker)
      for (unsigned lane : EachBit{passed})
        warp.checker->pass(warp, *barriers[lane], ordering);
    warp.setPredicate(result, failed ? passed : allLanes, lanes);
  });
}

void decodePendingCount(Form &form) {
  Reg d = form.result("u32"), state = form.source(form.type("b64"));
  form.emit([=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : EachBit{lanes})
      warp.set(d, lane, warp.get(state, lane) >> 32);
  });
}

} // namespace

void addMBarrierInstructions(InstructionSet &set) {
  set.add("mbarrier.init", decodeInit);
  set.add("mbarrier.inval", decodeInvalidate);
  set.add("mbarrier.arrive mbarrier.arrive_drop", decodeArrive);
  set.add("mbarrier.expect_tx mbarrier.complete_tx", decodeTransactionCount);
  set.add("mbarrier.test_wait mbarrier.try_wait", decodeWait);
  set.add("mbarrier.pending_count", decodePendingCount);
}

} // namespace tirx::sim
