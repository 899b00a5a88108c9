//===- Joins.cpp - Where the paths from a branch meet ---------------------===//

#include "Decode/Program.h"

#include <ranges>

namespace tirx::sim {

using Graph = std::vector<std::vector<uint32_t>>;

/// The last node is the kernel's end. A path into a trap reaches nothing, so
/// that an assertion does not keep lanes apart.
static Graph findSuccessors(const std::vector<Instruction> &code) {
  Graph successors(code.size() + 1);
  for (uint32_t pc = 0; pc < code.size(); ++pc) {
    successors[pc] = code[pc].targets;
    if (code[pc].fallsThrough || code[pc].guard)
      successors[pc].push_back(pc + 1);
    else if (code[pc].targets.empty() && code[pc].opcode != "trap")
      successors[pc].push_back(code.size());
  }
  return successors;
}

/// The nodes that reach the end, in the post-order of a backward search.
static std::vector<uint32_t> orderBackwards(const Graph &successors) {
  Graph predecessors(successors.size());
  for (uint32_t node = 0; node < successors.size(); ++node)
    for (uint32_t successor : successors[node])
      predecessors[successor].push_back(node);

  std::vector<uint32_t> order, stack{uint32_t(successors.size() - 1)};
  std::vector<bool> seen(successors.size());
  while (!stack.empty()) {
    std::vector<uint32_t> &unvisited = predecessors[stack.back()];
    if (unvisited.empty()) {
      order.push_back(stack.back());
      stack.pop_back();
      continue;
    }
    uint32_t next = unvisited.back();
    unvisited.pop_back();
    if (!seen[next])
      stack.push_back(next);
    seen[next] = true;
  }
  return order;
}

// The iterative dominator algorithm, on the reversed graph.
void findJoins(std::vector<Instruction> &code) {
  constexpr uint32_t unknown = ~0U;
  Graph successors = findSuccessors(code);
  std::vector<uint32_t> order = orderBackwards(successors);
  std::vector<uint32_t> rank(successors.size());
  for (uint32_t index = 0; index < order.size(); ++index)
    rank[order[index]] = index;

  std::vector<uint32_t> dominator(successors.size(), unknown);
  dominator.back() = code.size();
  auto meet = [&](uint32_t a, uint32_t b) {
    while (a != b) {
      uint32_t &deeper = rank[a] < rank[b] ? a : b;
      deeper = dominator[deeper];
    }
    return a;
  };
  order.pop_back();
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t node : std::views::reverse(order)) {
      uint32_t found = unknown;
      for (uint32_t successor : successors[node])
        if (dominator[successor] != unknown)
          found = found == unknown ? successor : meet(found, successor);
      changed |= found != dominator[node];
      dominator[node] = found;
    }
  }

  for (uint32_t pc = 0; pc < code.size(); ++pc) {
    if (code[pc].targets.empty() || dominator[pc] >= code.size())
      continue;
    code[pc].join = dominator[pc];
    code[dominator[pc]].isJoin = true;
  }
}

} // namespace tirx::sim
