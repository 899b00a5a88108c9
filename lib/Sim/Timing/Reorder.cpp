//===- Reorder.cpp - The order that the assembler would choose ------------===//
//
// PTX has one chain of dependent instructions after another, and the assembler
// interleaves them. So each straight run of arithmetic is list-scheduled: of
// the next instructions, the one that can start first goes first.
//
//===----------------------------------------------------------------------===//

#include "Timing/Reorder.h"

#include <algorithm>
#include <numeric>

namespace tirx::sim {

static bool isArithmetic(const Cost &cost) {
  return cost.issues == 0 || cost.unit == Unit::Float ||
         cost.unit == Unit::Integer || cost.unit == Unit::Special ||
         cost.unit == Unit::Double;
}

namespace {
class ListScheduler {
public:
  ListScheduler(std::span<const Operands> operands, size_t registerCount)
      : operands(operands), ready(registerCount), read(registerCount),
        written(registerCount) {}

  void schedule(std::span<uint32_t> run) {
    for (; !run.empty(); run = run.subspan(1)) {
      auto next = run.begin() + pick(run);
      std::rotate(run.begin(), next, next + 1);
      issue(operands[run.front()]);
    }
  }

private:
  double findStart(const Operands &instruction) const;
  std::ptrdiff_t pick(std::span<const uint32_t> run);
  void issue(const Operands &instruction);

  std::span<const Operands> operands;
  double now = 0;
  std::array<double, unitCount> free{};
  std::vector<double> ready;
  /// For each register, the last round in which a skipped instruction used it.
  std::vector<size_t> read, written;
  size_t round = 0;
};
} // namespace

double ListScheduler::findStart(const Operands &instruction) const {
  if (instruction.cost.issues == 0)
    return now;
  double start = std::max(now, free[size_t(instruction.cost.unit)]);
  for (uint32_t reg : instruction.reads)
    start = std::max(start, ready[reg]);
  return start;
}

std::ptrdiff_t ListScheduler::pick(std::span<const uint32_t> run) {
  // Registers limit how far the assembler moves an instruction.
  constexpr std::ptrdiff_t window = 48;
  ++round;
  auto isWritten = [&](uint32_t reg) { return written[reg] == round; };
  auto isUsed = [&](uint32_t reg) {
    return isWritten(reg) || read[reg] == round;
  };
  std::ptrdiff_t best = 0;
  double earliest = findStart(operands[run.front()]);
  for (std::ptrdiff_t index = 0;
       index < std::min(window, std::ssize(run)) && earliest > now; ++index) {
    const Operands &candidate = operands[run[index]];
    if (double start = findStart(candidate);
        start < earliest && std::ranges::none_of(candidate.reads, isWritten) &&
        std::ranges::none_of(candidate.writes, isUsed)) {
      best = index;
      earliest = start;
    }
    for (uint32_t reg : candidate.reads)
      read[reg] = round;
    for (uint32_t reg : candidate.writes)
      written[reg] = round;
  }
  return best;
}

void ListScheduler::issue(const Operands &instruction) {
  const Cost &cost = instruction.cost;
  double start = findStart(instruction);
  now = start + cost.issues;
  free[size_t(cost.unit)] = start + cost.cycles;
  for (uint32_t reg : instruction.reads)
    start = std::max(start, ready[reg]);
  for (uint32_t reg : instruction.writes)
    ready[reg] = start + cost.latency;
}

std::vector<uint32_t> reorder(const Program &program,
                              std::span<const Operands> operands,
                              size_t registerCount) {
  std::vector<bool> isTarget(operands.size() + 1);
  for (const Instruction &instruction : program.code)
    for (uint32_t target : instruction.targets)
      isTarget[target] = true;
  std::vector<uint32_t> order(operands.size());
  std::iota(order.begin(), order.end(), 0);
  ListScheduler scheduler(operands, registerCount);
  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    end = first + 1;
    if (!isArithmetic(operands[first].cost))
      continue;
    while (end < order.size() && isArithmetic(operands[end].cost) &&
           !isTarget[end])
      ++end;
    scheduler.schedule(std::span(order).subspan(first, end - first));
  }
  return order;
}

} // namespace tirx::sim
