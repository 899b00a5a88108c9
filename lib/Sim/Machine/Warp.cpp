//===- Warp.cpp - Thirty-two threads and their registers ------------------===//

#include "Machine/Warp.h"

#include "Check/Checker.h"
#include "Decode/Type.h"
#include "Machine/Cluster.h"

#include <algorithm>

namespace tirx::sim {

Warp::Warp(Cta &cta, unsigned index, LaneMask lanes)
    : cta(cta), cluster(cta.cluster), program(cluster.grid.program),
      checker(cluster.checker.get()), index(index), id(cluster.warps.size()),
      registerCount(program.registerCount.value_or(0)),
      registers(program.registers),
      local(size_t(program.localBytes) * warpSize, poisonByte),
      strands{{0, lanes}}, instruction(program.code.data()), live(lanes) {
  for (const SpecialRegister &special : program.specialRegisters)
    for (unsigned lane = 0; lane < warpSize; ++lane)
      set(special.reg, lane, special.value(*this, lane, special.argument));
}

bool Warp::isUniform(Reg reg, LaneMask lanes) {
  uint64_t value = get(reg, firstLane(lanes)), differences = 0;
  for (unsigned lane : EachBit{lanes})
    differences |= get(reg, lane) ^ value;
  return !(differences & lowBits(reg.bits));
}

uint64_t Warp::getUniform(Reg reg, LaneMask lanes, std::string_view what) {
  uint64_t value = get(reg, firstLane(lanes));
  for (unsigned lane : EachBit{lanes})
    if ((get(reg, lane) ^ value) & lowBits(reg.bits))
      fail(FindingKind::IllegalInstruction,
           {"gives ", what, " different values in lanes ", firstLane(lanes),
            " and ", lane});
  return value;
}

uint64_t Warp::genericAddress(const Address &address, unsigned lane) {
  uint64_t generic =
      toGeneric(address.space, get(address.base, lane) + address.offset);
  if (address.space == Space::Shared && rankOf(generic) != cta.rank)
    fail(FindingKind::OutOfBounds,
         {"uses ", hex(uint32_t(generic)),
          " as a `shared::cta` address, but "
          "it does not lie in this CTA's shared memory"});
  if (address.space == Space::Global &&
      (isIn(Window::Shared, generic) || isIn(Window::Local, generic)))
    fail(FindingKind::OutOfBounds,
         {"uses an address in shared or local memory as a global one"});
  return generic;
}

uint8_t *Warp::find(uint64_t address, unsigned bytes, unsigned lane,
                    bool writing) {
  if (!isIn(Window::Local, address))
    return cluster.find(address, bytes, writing);
  uint64_t offset = offsetOf(address);
  if (offset > program.localBytes || bytes > program.localBytes - offset)
    fail(FindingKind::OutOfBounds,
         {writing ? "writes " : "reads ", cluster.describe(address),
          ", but a thread has only ", counted(program.localBytes, "byte")});
  return &local[size_t(lane) * program.localBytes + offset];
}

LaneAccess Warp::locate(const Address &address, unsigned bytes, LaneMask lanes,
                        bool writing) {
  LaneAccess access;
  access.lanes = lanes;
  access.bytes = bytes;
  cluster.charge(std::popcount(lanes));
  for (unsigned lane : EachBit{lanes}) {
    uint64_t generic = access.addresses[lane] = genericAddress(address, lane);
    access.pointers[lane] = find(generic, bytes, lane, writing);
    cluster.requireAlignment(generic, bytes);
  }
  return access;
}

/// Gives `lanes`, of the first strand, a strand of their own.
Strand &Warp::split(LaneMask lanes) {
  if (lanes == strands[0].lanes)
    return strands[0];
  strands[0].lanes &= ~lanes;
  return strands.emplace_back(Strand{strands[0].pc, lanes});
}

void Warp::jump(LaneMask lanes, uint32_t target) {
  LaneMask all = strands[0].lanes;
  std::optional<uint32_t> join = instruction->join;
  if (lanes != all && join &&
      std::ranges::none_of(joins, [&](const Join &known) {
        return known.pc == join && !(all & ~known.lanes);
      }))
    joins.push_back({*join, all});
  split(lanes).pc = target;
}

void Warp::exit(LaneMask lanes) {
  live &= ~lanes;
  strands[0].lanes &= ~lanes;
  disturbed = true;
  // Whoever waited for these lanes looks again.
  for (Strand &strand : strands)
    if (strand.wait.kind == Wait::Kind::Members ||
        strand.wait.kind == Wait::Kind::Join ||
        strand.wait.kind == Wait::Kind::WarpBarrier)
      awaken(strand);
  cluster.noteExit(*this);
}

void Warp::sleep(LaneMask lanes, Wait wait, Resume resume) {
  Strand &strand = split(lanes);
  strand.pc -= resume == Resume::Retry;
  strand.wait = wait;
  strand.waitsAt = instruction;
  disturbed = true;
}

LaneMask Warp::sleepers(Wait wait) const {
  LaneMask lanes = 0;
  for (const Strand &strand : strands)
    if (strand.wait == wait)
      lanes |= strand.lanes;
  return lanes;
}

void Warp::awaken(Strand &strand) {
  strand.wait = {};
  runnable = disturbed = true;
}

void Warp::wake(Wait wait) {
  for (Strand &strand : strands)
    if (strand.wait == wait)
      awaken(strand);
}

void Warp::release(Wait wait) {
  for (Strand &strand : strands)
    strand.pc += strand.wait == wait;
  wake(wait);
}

void Warp::timeOut(Wait::Kind kind) {
  for (Strand &strand : strands) {
    if (strand.wait.kind != kind)
      continue;
    if (kind == Wait::Kind::Join)
      std::erase_if(joins, [&](const Join &join) {
        return join.pc == strand.pc && join.lanes & strand.lanes;
      });
    else
      impatient |= strand.lanes;
    awaken(strand);
  }
}

void Warp::poll() {
  cluster.notePoll();
  polled = disturbed = true;
}

/// Puts a runnable strand first, merged with those at the same instruction.
bool Warp::selectStrand() {
  disturbed = false;
  std::erase_if(strands, [](const Strand &strand) { return !strand.lanes; });
  auto found = std::ranges::find(strands, Wait(), &Strand::wait);
  runnable = found != strands.end();
  if (!runnable)
    return false;
  std::rotate(strands.begin(), found, strands.end());
  for (size_t other = strands.size() - 1; other > 0; --other) {
    if (strands[other].pc == strands[0].pc && strands[other].wait == Wait()) {
      strands[0].lanes |= strands[other].lanes;
      strands.erase(strands.begin() + ptrdiff_t(other));
    }
  }
  return true;
}

LaneMask Warp::activeLanes() const {
  return instruction->guard
             ? strands[0].lanes & getPredicate(*instruction->guard)
             : strands[0].lanes;
}

/// Collects the lanes that the first strand should go on with. If some are
/// missing it puts the strand to sleep, and returns false.
bool Warp::gather() {
  uint32_t pc = strands[0].pc;
  for (Strand &strand : strands)
    if (strand.pc == pc && (strand.wait.kind == Wait::Kind::Members ||
                            strand.wait.kind == Wait::Kind::Join))
      strand.wait = {};
  selectStrand();

  Strand &strand = strands[0];
  LaneMask absent = live & ~strand.lanes;
  std::erase_if(joins, [&](const Join &join) {
    return join.pc == pc && !(join.lanes & absent);
  });
  for (const Join &join : joins)
    if (join.pc == pc && join.lanes & strand.lanes)
      strand.wait = {Wait::Kind::Join};
  if (instruction->members && strand.wait == Wait()) {
    LaneMask missing = 0;
    for (unsigned lane : EachBit{activeLanes()})
      missing |= get(*instruction->members, lane) & absent;
    if (missing)
      strand.wait = {Wait::Kind::Members, missing};
  }
  strand.waitsAt = instruction;
  disturbed = strand.wait != Wait();
  return !disturbed;
}

void Warp::run(unsigned quantum) {
  // Strands take turns too, so that one cannot starve the others.
  if (strands.size() > 1) {
    std::rotate(strands.begin(), strands.begin() + 1, strands.end());
    disturbed = true;
  }
  polled = false;
  const Instruction *code = program.code.data();
  for (; quantum; --quantum) {
    if (disturbed && (polled || !selectStrand()))
      break;
    instruction = code + strands[0].pc;
    if ((instruction->isJoin || instruction->members) &&
        (strands.size() > 1 || !joins.empty()) && !gather())
      continue;
    LaneMask lanes = activeLanes();
    ++strands[0].pc;
    cluster.charge(1);
    if (!lanes)
      continue;
    if (checker)
      checker->execute(*this);
    instruction->operation->execute(*this, lanes);
  }
  polled &= selectStrand();
}

} // namespace tirx::sim
