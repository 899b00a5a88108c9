//===- Collective.cpp - What the lanes of a warp compute together ---------===//
//
// The lanes in a member mask may come from different branches, each with
// operands of its own, as long as the opcodes are the same.
//
//===----------------------------------------------------------------------===//

#include "Isa/Arithmetic.h"
#include "Isa/InstructionSet.h"
#include "Isa/Reduction.h"
#include "Machine/Cluster.h"

#include <cmath>

namespace tirx::sim {
namespace {

/// What the lanes of one member mask bring.
struct Meeting {
  LaneMask members;
  /// Those that have not exited.
  LaneMask present;
  Lanes<uint64_t> values;
  /// The lanes whose value is not zero.
  LaneMask nonzero = 0;
};

struct Answer {
  uint64_t value;
  bool flag;
};

struct Collective final : Operation {
  void execute(Warp &warp, LaneMask lanes) const override;
  void meet(Warp &warp, LaneMask lanes, LaneMask mask) const;

  Reg input;
  Reg members;
  std::optional<Reg> result;
  std::optional<Reg> flag;
  /// Whether every lane gets the same answer.
  bool isUniform = false;
  std::function<Answer(Warp &, const Meeting &, unsigned lane)> answer;
};

void Collective::execute(Warp &warp, LaneMask lanes) const {
  while (lanes) {
    LaneMask mask = warp.get(members, firstLane(lanes)), group = 0;
    for (unsigned lane : EachBit{lanes})
      group |= LaneMask(warp.lanesOf<uint32_t>(members)[lane] == mask) << lane;
    if (group & ~mask)
      fail(FindingKind::IllegalInstruction,
           {"runs in lane ", firstLane(group & ~mask),
            ", which its member mask ", hex(mask), " leaves out"});
    lanes &= ~group;
    meet(warp, group, mask);
  }
}

void Collective::meet(Warp &warp, LaneMask lanes, LaneMask mask) const {
  Wait wait{Wait::Kind::WarpBarrier, mask};
  Lanes<const Collective *> own;
  own.fill(this);
  LaneMask come = lanes;
  for (const Strand &strand : warp.getStrands()) {
    if (strand.wait != wait ||
        strand.waitsAt->opcode != warp.getInstruction().opcode)
      continue;
    come |= strand.lanes;
    for (unsigned lane : EachBit{strand.lanes})
      own[lane] =
          static_cast<const Collective *>(strand.waitsAt->operation.get());
  }
  if (mask & warp.getLiveLanes() & ~come)
    return warp.sleep(lanes, wait, Resume::Retry);
  if (come != lanes)
    warp.release(wait);
  if (warp.checker)
    warp.checker->synchronizeLanes(warp);
  if (!answer)
    return;

  Meeting meeting{mask, come};
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    meeting.values[lane] = warp.get(own[lane]->input, lane);
    meeting.nonzero |= LaneMask(meeting.values[lane] != 0) << lane;
  }
  Answer given{};
  for (unsigned lane : EachBit{come}) {
    if (!isUniform || lane == firstLane(come))
      given = own[lane]->answer(warp, meeting, lane);
    if (own[lane]->result)
      warp.set(*own[lane]->result, lane, given.value);
    if (own[lane]->flag)
      warp.setPredicate(*own[lane]->flag, given.flag ? allLanes : 0,
                        1U << lane);
  }
}

/// Takes `d` or `d|p`.
void takeResults(Form &form, Collective &op) {
  bool isPair = form.unpack(ptx::Operand::Kind::Pair);
  op.result = form.result("b32");
  if (isPair)
    op.flag = form.result("pred");
}

void describeShuffle(Form &form, Collective &op) {
  unsigned mode = form.require("up down bfly idx");
  takeResults(form, op);
  op.input = form.source(form.type("b32"));
  Reg b = form.source("b32"), c = form.source("b32");
  op.answer = [=](Warp &warp, const Meeting &meeting, unsigned lane) -> Answer {
    int self = int(lane), operand = int(warp.get(b, lane) & 31);
    int clamp = int(warp.get(c, lane) & 31),
        segment = int(warp.get(c, lane) >> 8 & 31);
    int bound = (self & segment) | (clamp & ~segment);
    int source = std::array{self - operand, self + operand, self ^ operand,
                            (self & segment) | (operand & ~segment)}[mode];
    bool isValid = mode == 0 ? source >= bound : source <= bound;
    if (isValid && warp.checker && !(meeting.members >> source & 1))
      warp.checker->report(
          warp, FindingKind::Uninitialized,
          {"reads from lane ", source, ", which its member mask leaves out"},
          Severity::Warning);
    return {meeting.values[isValid ? source : self], isValid};
  };
}

void describeVote(Form &form, Collective &op) {
  unsigned mode = form.require("all any uni ballot");
  (mode == 3 ? op.result : op.flag) =
      form.result(form.type(mode == 3 ? "b32" : "pred"));
  op.input = form.source("pred");
  op.isUniform = true;
  op.answer = [=](Warp &, const Meeting &meeting, unsigned) -> Answer {
    LaneMask ballot = meeting.nonzero & meeting.present;
    bool all = ballot == meeting.present, any = ballot;
    return {ballot, mode == 0 ? all : mode == 1 ? any : all == any};
  };
}

void describeMatch(Form &form, Collective &op) {
  bool needsAll = form.require("any all");
  takeResults(form, op);
  op.input = form.source(form.type("b32 b64"));
  op.answer = [=](Warp &, const Meeting &meeting, unsigned lane) -> Answer {
    LaneMask peers = 0;
    for (unsigned other : EachBit{meeting.present})
      peers |= LaneMask(meeting.values[other] == meeting.values[lane]) << other;
    bool all = peers == meeting.present;
    return {needsAll && !all ? 0 : peers, all};
  };
}

void describeReduction(Form &form, Collective &op) {
  bool isAbsolute = form.has("abs"), passesNaN = form.has("NaN");
  Reduction reduction = Reduction::decode(form);
  const Type &type = *reduction.type;
  if (type.bits != 32 || type.parts > 1 ||
      ((isAbsolute || passesNaN) && !type.isFloat()))
    form.reject({"there is no such reduction"});
  if (type.isFloat())
    form.requireTarget(100);
  op.result = form.result(type);
  op.input = form.source(type);
  op.isUniform = true;
  op.answer = [=](Warp &, const Meeting &meeting, unsigned first) -> Answer {
    uint32_t kept = ~0U >> isAbsolute, total = meeting.values[first] & kept;
    for (unsigned lane : EachBit{meeting.present}) {
      if (passesNaN && std::isnan(type.toDouble(meeting.values[lane])))
        return {type.format.encode(NAN)};
      if (lane != first)
        reduction.apply(reinterpret_cast<uint8_t *>(&total),
                        meeting.values[lane] & kept);
    }
    return {total};
  };
}

void describeElection(Form &form, Collective &op) {
  takeResults(form, op);
  op.input = form.constant(0);
  op.answer = [](Warp &, const Meeting &meeting, unsigned lane) -> Answer {
    return {firstLane(meeting.present), lane == firstLane(meeting.present)};
  };
}

void describeBarrier(Form &, Collective &) {}

template <void (*describe)(Form &, Collective &)>
void decodeCollective(Form &form) {
  form.require("sync");
  auto op = std::make_unique<Collective>();
  describe(form, *op);
  op->members = form.source("b32");
  form.instruction.operation = std::move(op);
}

void decodeActiveMask(Form &form) {
  form.emit([d = form.result(form.type("b32"))](Warp &warp, LaneMask lanes) {
    for (unsigned lane : EachBit{lanes})
      warp.set(d, lane, lanes);
  });
}

} // namespace

void addCollectiveInstructions(InstructionSet &set) {
  set.add("shfl", decodeCollective<describeShuffle>);
  set.add("vote", decodeCollective<describeVote>);
  set.add("match", decodeCollective<describeMatch>);
  set.add("redux", decodeCollective<describeReduction>);
  set.add("elect", decodeCollective<describeElection>);
  set.add("bar.warp", decodeCollective<describeBarrier>);
  set.add("activemask", decodeActiveMask);
}

} // namespace tirx::sim
