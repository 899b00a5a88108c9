//===- LayoutTest.cpp - The layout algebra against enumeration ------------===//

#include "tirx/Layout/HardwareLayouts.h"

#include "llvm/ADT/STLExtras.h"

#include <catch2/catch.hpp>

#include <random>
#include <set>

using namespace tirx;
using Shape = llvm::SmallVector<int64_t>;

namespace {
/// Small seeded layouts, in which terms often continue each other.
class Layouts {
public:
  explicit Layouts(unsigned seed) : random(seed) {}

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  }

  Terms terms(int64_t most) {
    constexpr std::array axes{Axis::Memory, Axis::Memory, Axis::Lane,
                              Axis::Warp};
    Terms all;
    for (int64_t count = between(0, most); count > 0; --count) {
      Term term{between(1, 4), between(0, 9), axes[between(0, 3)]};
      if (!all.empty() && between(0, 1))
        term = {term.extent, all[0].stride * all[0].extent, all[0].axis};
      all.insert(all.begin(), term);
    }
    return all;
  }

  Layout layout() {
    Layout made{terms(5), terms(2)};
    made.offset[Axis::Memory] = between(0, 1) * 8;
    made.offset[Axis::Warp] = between(0, 2);
    return made;
  }

  /// Three extents whose product is `size`.
  Shape shape(int64_t size) {
    Shape extents(3, 1);
    for (int64_t prime : {2, 3})
      for (; size % prime == 0; size /= prime)
        extents[between(0, 2)] *= prime;
    return extents;
  }

private:
  std::mt19937 random;
};
} // namespace

/// Every combination of digits, the last term fastest, by counting.
static std::vector<Position> listPositions(const Terms &terms,
                                           Position origin = {}) {
  std::vector<Position> positions{origin};
  for (const Term &term : terms) {
    std::vector<Position> longer;
    for (Position position : positions)
      for (int64_t digit = 0; digit < term.extent; ++digit) {
        longer.push_back(position);
        position[term.axis] += term.stride;
      }
    positions = longer;
  }
  return positions;
}

/// The positions of each element, copies included.
static auto enumerateCopies(const Layout &layout) {
  std::vector<std::set<std::array<int64_t, numAxes>>> elements;
  for (const Position &first : listPositions(layout.shard, layout.offset)) {
    elements.emplace_back();
    for (const Position &copy : listPositions(layout.replica, first))
      elements.back().insert(copy.values);
  }
  return elements;
}

static constexpr unsigned seeds = 300;

TEST_CASE("apply, size and span agree with enumeration") {
  Layout layout = Layouts(GENERATE(range(0U, seeds))).layout();
  INFO(layout.str());
  std::vector<Position> positions = listPositions(layout.shard, layout.offset);
  REQUIRE(layout.size() == std::ssize(positions));
  for (auto [index, position] : llvm::enumerate(positions))
    REQUIRE(layout.apply(index) == position);
  for (Axis axis : {Axis::Memory, Axis::Lane, Axis::Warp}) {
    int64_t highest = 0;
    for (const auto &copies : enumerateCopies(layout))
      for (const auto &copy : copies)
        highest = std::max(highest, copy[static_cast<unsigned>(axis)]);
    REQUIRE(layout.span(axis) == highest + 1);
  }
}

TEST_CASE("canonicalize keeps every copy, and is idempotent") {
  Layout layout = Layouts(GENERATE(range(0U, seeds))).layout();
  INFO(layout.str());
  Layout canonical = layout.canonicalize();
  REQUIRE(enumerateCopies(canonical) == enumerateCopies(layout));
  REQUIRE(canonical.canonicalize() == canonical);
}

TEST_CASE("groupBy and permute keep each element's position") {
  unsigned grouped = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    Layouts layouts(seed);
    Layout layout = layouts.layout();
    Shape shape = layouts.shape(layout.size());
    INFO(layout.str());
    auto groups = layout.groupBy(shape);
    std::optional<Layout> permuted = layout.permute(shape, {2, 0, 1});
    REQUIRE(groups.has_value() == permuted.has_value());
    if (!groups)
      continue;
    ++grouped;
    Terms joined;
    for (auto [terms, extent] : llvm::zip_equal(*groups, shape)) {
      REQUIRE(std::ssize(listPositions(terms)) == extent);
      joined.append(terms);
    }
    REQUIRE(listPositions(joined) == listPositions(layout.shard));
    for (int64_t index = 0; index < layout.size(); ++index)
      REQUIRE(permuted->apply(index % shape[2] * shape[0] * shape[1] +
                              index / shape[2]) == layout.apply(index));
  }
  REQUIRE(grouped > seeds / 2);
}

TEST_CASE("retype keeps each byte's position") {
  Layouts layouts(GENERATE(range(0U, seeds)));
  Layout words{layouts.terms(3)};
  words.shard.push_back({layouts.between(2, 4), 1});
  INFO(words.str());
  std::optional<Layout> bytes = words.retype(32, 8);
  REQUIRE(bytes);
  REQUIRE(bytes->size() == 4 * words.size());
  for (int64_t index = 0; index < bytes->size(); ++index) {
    Position expected = words.apply(index / 4);
    expected[Axis::Memory] = expected[Axis::Memory] * 4 + index % 4;
    REQUIRE(bytes->apply(index) == expected);
  }
  std::optional<Layout> back = bytes->retype(8, 32);
  REQUIRE(back);
  REQUIRE(listPositions(back->shard) == listPositions(words.shard));
}

TEST_CASE("an operand layout is dense, and spreads a column over the banks") {
  unsigned bits = GENERATE(8U, 16U, 32U);
  unsigned rowBytes = GENERATE(16U, 32U, 64U, 128U);
  int64_t columns = 2 * rowBytes * 8 / bits;
  Layout layout = *getSharedOperandLayout({3, 16, columns}, bits, rowBytes);
  std::set<int64_t> offsets;
  for (int64_t index = 0; index < layout.size(); ++index)
    offsets.insert(layout.apply(index)[Axis::Memory]);
  REQUIRE(std::ssize(offsets) == 3 * 16 * columns);
  REQUIRE(*offsets.rbegin() == 3 * 16 * columns - 1);
  std::set<int64_t> chunks;
  for (int64_t row = 0; row < 8; ++row)
    chunks.insert(layout.apply(row * columns)[Axis::Memory] * bits / 128 % 8);
  REQUIRE(chunks.size() == 8);
}

TEST_CASE("operand layouts place known elements") {
  auto offset = [](const Shape &shape, unsigned bits, unsigned rowBytes,
                   int64_t index) {
    return getSharedOperandLayout(shape, bits, rowBytes)
        ->apply(index)[Axis::Memory];
  };
  CHECK(offset({128, 64}, 16, 128, 3 * 64 + 21) == 205);
  CHECK(offset({128, 128}, 16, 128, 9 * 128 + 70) == 8782);
  CHECK(offset({128, 32}, 16, 64, 6 * 32 + 9) == 209);
  CHECK(offset({128, 16}, 16, 32, 5 * 16 + 3) == 91);
  CHECK(offset({128, 128}, 8, 128, 2 * 128 + 40) == 264);
  CHECK(offset({64, 32}, 32, 128, 7 * 32 + 5) == 249);
  CHECK_FALSE(getSharedOperandLayout({64, 24}, 16, 128));
}

TEST_CASE("the wgmma layout gives each thread its fragment") {
  constexpr int64_t columns = 24;
  Layout layout = *getWgmmaLayout(128, columns, 2);
  for (int64_t index = 0; index < layout.size(); ++index) {
    int64_t row = index / columns;
    int64_t column = index % columns;
    Position expected;
    expected[Axis::Warpgroup] = row / 64;
    expected[Axis::WarpInWarpgroup] = row / 16 % 4;
    expected[Axis::Lane] = row % 8 * 4 + column / 2 % 4;
    expected[Axis::Memory] = column / 8 * 4 + row / 8 % 2 * 2 + column % 2;
    REQUIRE(layout.apply(index) == expected);
  }
}

TEST_CASE("verify refuses malformed layouts") {
  auto isRefused = [](const Layout &layout) {
    return llvm::errorToBool(layout.verify());
  };
  CHECK_FALSE(isRefused(Layout::rowMajor({4, 8})));
  CHECK(isRefused({{{0, 1}}}));
  CHECK(isRefused({{{2, -1}}}));
  CHECK(isRefused({{{INT64_MAX, 2}, {4, 1}}}));
}
