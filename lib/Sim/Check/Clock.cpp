//===- Clock.cpp - What is known to have happened -------------------------===//

#include "Check/Clock.h"

#include <algorithm>

namespace tirx::sim {

static bool carries(Edge edge, size_t view) {
  return unsigned(edge) >> view & 1;
}

Times::Row &Times::rowOf(Agent agent) {
  if (agent >= rows.size())
    rows.resize(agent + 1);
  return rows[agent];
}

void Times::raise(Agent agent, View view, Time time) {
  Time &known = rowOf(agent)[size_t(view)];
  known = std::max(known, time);
}

void Times::follow(Agent agent, Time time, Edge edge) {
  for (View view : {View::Reached, View::Ordered, View::Scoped})
    if (carries(edge, size_t(view)))
      raise(agent, view, time);
}

void Times::join(const Times &other, Edge edge) {
  if (rows.size() < other.rows.size())
    rows.resize(other.rows.size());
  Row mask;
  for (size_t view = 0; view < mask.size(); ++view)
    mask[view] = carries(edge, view) ? ~Time(0) : 0;
  for (size_t agent = 0; agent < other.rows.size(); ++agent) {
    Row row = rows[agent], given = other.rows[agent];
    for (size_t view = 0; view < row.size(); ++view)
      row[view] = std::max(row[view], given[view] & mask[view]);
    rows[agent] = row;
  }
}

void Times::fence(View view) {
  for (Row &row : rows)
    row[size_t(view)] = std::max(row[size_t(view)], row[size_t(View::Ordered)]);
}

GridTimes::GridTimes(uint32_t cluster, Times times)
    : parts(std::make_shared<std::vector<Part>>(
          1, Part(cluster, std::make_shared<Times>(std::move(times))))) {}

const Times *GridTimes::find(uint32_t cluster) const {
  if (!parts)
    return nullptr;
  auto found = std::ranges::lower_bound(*parts, cluster, {}, &Part::first);
  return found != parts->end() && found->first == cluster ? found->second.get()
                                                          : nullptr;
}

void GridTimes::join(const GridTimes &other) {
  if (!parts)
    parts = other.parts;
  if (!other.parts || parts == other.parts)
    return;
  std::vector<Part> merged;
  auto own = parts->begin();
  for (const Part &part : *other.parts) {
    while (own != parts->end() && own->first < part.first)
      merged.push_back(*own++);
    merged.push_back(part);
    if (own == parts->end() || own->first != part.first)
      continue;
    if (own->second != part.second) {
      auto both = std::make_shared<Times>(*own->second);
      both->join(*part.second);
      merged.back().second = std::move(both);
    }
    ++own;
  }
  merged.insert(merged.end(), own, parts->end());
  if (merged == *other.parts)
    parts = other.parts;
  else
    parts = std::make_shared<std::vector<Part>>(std::move(merged));
}

void Clock::join(const Clock &other, Edge edge) {
  local.join(other.local, edge);
  if (edge == Edge::Relaxed)
    return;
  remote.join(other.remote);
  fencedRemote.join(other.fencedRemote);
}

} // namespace tirx::sim
