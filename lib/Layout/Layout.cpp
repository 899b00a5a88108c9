//===- Layout.cpp - Where each element of a tile lives --------------------===//

#include "tirx/Layout/Layout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;
using namespace tirx;

static constexpr std::array<StringLiteral, numAxes> axisNames = {
    "m",    "TLane", "TCol", "tx", "laneid", "warpid", "wid_in_wg", "tid_in_wg",
    "wgid", "bx",    "by",   "bz", "cbx",    "cby",    "cbz"};

StringRef tirx::getAxisName(Axis axis) {
  return axisNames[static_cast<unsigned>(axis)];
}

std::optional<Axis> tirx::parseAxis(StringRef name) {
  const auto *found = find(axisNames, name);
  if (found == axisNames.end())
    return std::nullopt;
  return static_cast<Axis>(found - axisNames.begin());
}

Terms tirx::coalesce(ArrayRef<Term> terms) {
  Terms merged;
  for (const Term &term : terms) {
    if (term.extent == 1)
      continue;
    if (!merged.empty() && merged.back().axis == term.axis &&
        merged.back().stride == term.extent * term.stride)
      merged.back() = {merged.back().extent * term.extent, term.stride,
                       term.axis};
    else
      merged.push_back(term);
  }
  return merged;
}

Swizzle Swizzle::forRowBytes(unsigned rowBytes, unsigned elementBits) {
  if (rowBytes <= 16)
    return {};
  return {Log2_32(128 / elementBits), Log2_32(rowBytes / 16), 3};
}

Layout Layout::rowMajor(ArrayRef<int64_t> shape) {
  Layout layout;
  int64_t stride = 1;
  for (int64_t extent : reverse(shape)) {
    layout.shard.insert(layout.shard.begin(), {extent, stride});
    stride *= extent;
  }
  return layout;
}

Error Layout::verify() const {
  // Far below 2^63, so that sums over terms and byte counts cannot overflow.
  constexpr int64_t limit = int64_t{1} << 48;
  int64_t count = 1;
  for (const Term &term : concat<const Term>(shard, replica)) {
    if (term.extent < 1)
      return createStringError("a layout's extents must be positive");
    if (term.stride < 0)
      return createStringError("a layout's strides cannot be negative");
    int64_t reach = 0;
    if (MulOverflow(count, term.extent, count) || count > limit ||
        MulOverflow(term.extent, term.stride, reach) || reach > limit)
      return createStringError("a layout can span at most 2^48 elements");
    if (swizzle && term.axis != Axis::Memory)
      return createStringError("only a layout over memory can be swizzled");
  }
  if (any_of(offset.values, [](int64_t v) { return v < 0 || v > limit; }))
    return createStringError("a layout's offset must be between 0 and 2^48");
  if (swizzle.shift < swizzle.bits)
    return createStringError(
        "a swizzle's `atom_len` must be at least its `swizzle_len`");
  if (uint64_t{swizzle.base} + swizzle.shift + swizzle.bits > 30)
    return createStringError("a swizzle can reach at most bit 30");
  return Error::success();
}

int64_t Layout::size() const {
  int64_t count = 1;
  for (const Term &term : shard)
    count *= term.extent;
  return count;
}

int64_t Layout::span(Axis axis) const {
  int64_t highest = offset[axis];
  for (const Term &term : concat<const Term>(shard, replica))
    if (term.axis == axis)
      highest += (term.extent - 1) * term.stride;
  // A swizzle can move an element to the end of the block that it permutes.
  if (swizzle && axis == Axis::Memory)
    highest |= (int64_t{1} << (swizzle.base + swizzle.bits)) - 1;
  return highest + 1;
}

bool Layout::uses(Axis axis) const {
  return offset[axis] != 0 ||
         any_of(concat<const Term>(shard, replica),
                [&](const Term &term) { return term.axis == axis; });
}

bool Layout::isDistributed() const {
  for (unsigned index = 0; index < numAxes; ++index)
    if (auto axis = static_cast<Axis>(index);
        !isStorageAxis(axis) && uses(axis))
      return true;
  return false;
}

Position Layout::apply(int64_t index) const {
  Position position = offset;
  for (const Term &term : reverse(shard)) {
    int64_t digit = &term == shard.begin() ? index : index % term.extent;
    position[term.axis] += digit * term.stride;
    index /= term.extent;
  }
  position[Axis::Memory] = swizzle.apply(position[Axis::Memory]);
  return position;
}

std::optional<SmallVector<Terms>>
Layout::groupBy(ArrayRef<int64_t> shape) const {
  Terms left = coalesce(shard);
  SmallVector<Terms> groups(shape.size());
  for (auto [extent, group] : reverse(zip(shape, groups))) {
    for (int64_t needed = extent; needed > 1;) {
      if (left.empty())
        return std::nullopt;
      Term &term = left.back();
      int64_t taken = std::min(needed, term.extent);
      if (needed % taken != 0 || term.extent % taken != 0)
        return std::nullopt;
      group.insert(group.begin(), {taken, term.stride, term.axis});
      needed /= taken;
      term = {term.extent / taken, term.stride * taken, term.axis};
      if (term.extent == 1)
        left.pop_back();
    }
  }
  if (!left.empty())
    return std::nullopt;
  return groups;
}

std::optional<Layout> Layout::permute(ArrayRef<int64_t> shape,
                                      ArrayRef<int64_t> order) const {
  std::optional<SmallVector<Terms>> groups = groupBy(shape);
  if (!groups)
    return std::nullopt;
  Layout result = *this;
  result.shard.clear();
  for (int64_t dimension : order)
    result.shard.append((*groups)[dimension]);
  return result;
}

std::optional<Layout> Layout::retype(unsigned fromBits, unsigned toBits) const {
  if (fromBits == toBits)
    return *this;
  Layout result = canonicalize();
  Axis packed = uses(Axis::TmemLane) ? Axis::TmemColumn : Axis::Memory;
  bool exact = true;
  auto rescale = [&](int64_t &count) {
    exact &= count * fromBits % toBits == 0;
    count = count * fromBits / toBits;
  };
  if (result.shard.empty() || result.shard.back().axis != packed ||
      result.shard.back().stride != 1)
    result.shard.push_back({1, 1, packed});
  for (Term &term : concat<Term>(result.shard, result.replica))
    if (term.axis == packed)
      rescale(&term == &result.shard.back() ? term.extent : term.stride);
  rescale(result.offset[packed]);
  if (swizzle) {
    int64_t unit = int64_t{1} << swizzle.base;
    rescale(unit);
    result.swizzle.base = Log2_64(unit);
  }
  if (!exact)
    return std::nullopt;
  return result;
}

Layout Layout::canonicalize() const {
  return {coalesce(shard), coalesce(replica), offset,
          swizzle ? swizzle : Swizzle{}};
}

static void printOnAxis(raw_ostream &os, int64_t value, Axis axis) {
  os << value;
  if (axis != Axis::Memory)
    os << '@' << getAxisName(axis);
}

static void printTerms(raw_ostream &os, ArrayRef<Term> terms) {
  os << "[(";
  interleaveComma(terms, os, [&](const Term &term) { os << term.extent; });
  os << ") : (";
  interleaveComma(terms, os, [&](const Term &term) {
    printOnAxis(os, term.stride, term.axis);
  });
  os << ")]";
}

std::string Layout::str() const {
  std::string text;
  raw_string_ostream os(text);
  printTerms(os << 'S', shard);
  if (!replica.empty())
    printTerms(os << " + R", replica);
  for (auto [axis, value] : enumerate(offset.values))
    if (value != 0)
      printOnAxis(os << " + ", value, static_cast<Axis>(axis));
  if (swizzle)
    os << " swizzle(" << swizzle.base << ", " << swizzle.bits << ", "
       << swizzle.shift << ')';
  return text;
}

hash_code tirx::hash_value(const Layout &layout) {
  hash_code hash = hash_combine_range(layout.offset.values);
  for (const Term &term : concat<const Term>(layout.shard, layout.replica))
    hash = hash_combine(hash, term.extent, term.stride, term.axis);
  return hash_combine(hash, layout.swizzle.bits);
}
