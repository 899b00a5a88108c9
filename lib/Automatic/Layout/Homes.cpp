//===- Homes.cpp - The layouts that tiles may take ------------------------===//

#include "Layout/Homes.h"

#include "tirx/Layout/HardwareLayouts.h"

#include <numeric>

using namespace mlir;

namespace tirx::tile {

Spread Spread::of(TileType type) {
  auto unlessOne = [](int64_t extent) { return extent == 1 ? 0 : extent; };
  bool isMask = type.getElementType().isInteger(1);
  return {Kind::Any,
          unlessOne(type.getRows()),
          unlessOne(type.getColumns()),
          isMask ? 32 : type.getElementBits(),
          type.getRows(),
          type.getColumns()};
}

bool Spread::isPossible(int64_t warpgroups) const {
  if (kind == Kind::MmaByColumns)
    return rows % 64 == 0 && columns % (8 * warpgroups) == 0;
  if (kind == Kind::SubTiles)
    return rows % (warpgroupSize * warpgroups) == 0;
  return kind != Kind::Mma ||
         (rows % (64 * warpgroups) == 0 && columns % 8 == 0);
}

std::optional<Spread> Spread::join(const Spread &other,
                                   int64_t warpgroups) const {
  Spread both{kind == Kind::Any ? other.kind : kind,
              std::gcd(rows, other.rows),
              std::gcd(columns, other.columns),
              std::min(narrowestBits, other.narrowestBits),
              std::max(mostRows, other.mostRows),
              std::max(mostColumns, other.mostColumns)};
  if ((other.kind != Kind::Any && other.kind != both.kind) ||
      !both.isPossible(warpgroups))
    return std::nullopt;
  return both;
}

static Digits getMmaDigits(TileType type, bool byColumns, int64_t warpgroups,
                           const ProductUnit &unit) {
  int64_t rows = type.getRows();
  Digits digits{{{8, 4, Axis::Lane}, {2, 0}}, {{2, 0}, {4, 1, Axis::Lane}}, {}};
  Term warps{4, 1, Axis::WarpInWarpgroup};
  Term groups{warpgroups, 1, Axis::Warpgroup};
  if (byColumns) {
    digits.rows.push_back(warps);
    digits.columns.append(
        {{std::max<int64_t>(type.getColumns() / 8 / warpgroups, 1), 0},
         groups});
    return digits;
  }
  if (unit.accumulator != Space::Tmem || getTmemBlockRows(rows) == 64) {
    digits.rows.append(
        {warps, {std::max<int64_t>(rows / 64 / warpgroups, 1), 0}, groups});
    return digits;
  }
  // A warp reaches 32 lanes of TMEM, of which two warpgroups take half each.
  digits.rows.append({warpgroups == 2 ? groups : Term{2, 0}, warps});
  return digits;
}

static Digits getSubTileDigits(int64_t warpgroups) {
  return {.rows = {{warpSize, 1, Axis::Lane},
                   {4, 1, Axis::WarpInWarpgroup},
                   {warpgroups, 1, Axis::Warpgroup}}};
}

static Digits getCoalescedDigits(const Spread &spread, int64_t warps) {
  int64_t warpgroups = llvm::divideCeilSigned(warps, 4);
  Digits digits;
  int64_t rows = std::max<int64_t>(spread.rows, 1);
  int64_t columns = std::max<int64_t>(spread.columns, 1);
  int64_t vector = std::gcd(columns, 128 / spread.narrowestBits);
  digits.columns.push_back({vector, 0});
  columns /= vector;
  // Lanes go along a row, to coalesce. Warps go across rows, so that reducing
  // a row seldom leaves the warp.
  for (Term level : {Term{warpSize, 1, Axis::Lane},
                     Term{warps / warpgroups, 1, Axis::WarpInWarpgroup},
                     Term{warpgroups, 1, Axis::Warpgroup}}) {
    for (bool first : {true, false}) {
      bool alongRow = first == (level.axis == Axis::Lane);
      int64_t &left = alongRow ? columns : rows;
      int64_t taken = std::gcd(left, level.extent);
      (alongRow ? digits.columns : digits.rows)
          .push_back({taken, level.stride, level.axis});
      left /= taken;
      level = {level.extent / taken, level.stride * taken, level.axis};
    }
    digits.copies.push_back(level);
  }
  return digits;
}

TileType placeInRegisters(TileType type, const Spread &spread, int64_t warps,
                          const ProductUnit &unit) {
  Digits digits =
      spread.kind == Spread::Kind::Derived    ? spread.digits
      : spread.kind == Spread::Kind::SubTiles ? getSubTileDigits(warps / 4)
      : spread.isMma()
          ? getMmaDigits(type, spread.kind == Spread::Kind::MmaByColumns,
                         warps / 4, unit)
          : getCoalescedDigits(spread, warps);
  Layout layout;
  layout.replica = digits.copies;
  int64_t registers = 1;
  for (auto [extent, terms] : {std::pair(type.getColumns(), digits.columns),
                               std::pair(type.getRows(), digits.rows)}) {
    int64_t rest = extent;
    for (const Term &term : terms)
      rest /= term.extent;
    terms.push_back({rest, 0});
    for (Term term : terms) {
      if (extent == 1) {
        if (term.axis != Axis::Memory)
          layout.replica.push_back(term);
        continue;
      }
      if (term.axis == Axis::Memory)
        term.stride = std::exchange(registers, registers * term.extent);
      layout.shard.insert(layout.shard.begin(), term);
    }
  }
  return type.withHome(Space::Local, layout.canonicalize());
}

std::string describeTile(TileType type) {
  return llvm::formatv("{0} x {1} {2}", type.getRows(), type.getColumns(),
                       describeType(type.getElementType()));
}

unsigned getRowBytes(TileType type, unsigned limit) {
  unsigned bytes =
      std::gcd(type.getColumns() * type.getElementBits() / 8, int64_t{limit});
  return bytes < 16 ? 0 : bytes;
}

unsigned getSwizzleBytes(TileType type, unsigned limit) {
  return type.getRows() % 8 == 0 ? getRowBytes(type, limit) : 0;
}

unsigned getPlacedRowBytes(TileType type) {
  return 16 << type.getHome().getLayout().getValue().swizzle.bits;
}

TileType placeInShared(TileType type, unsigned rowBytes) {
  return type.withHome(
      Space::Shared,
      rowBytes == 0 ? Layout::rowMajor(type.getShape())
                    : *getSharedOperandLayout(type.getShape(),
                                              type.getElementBits(), rowBytes));
}

int64_t countColumnShares(TileType type) {
  Terms columns =
      type.getHome().getLayout().getValue().groupBy(type.getShape())->back();
  return !columns.empty() && columns.front().axis == Axis::Warpgroup
             ? columns.front().extent
             : 1;
}

TileType getShareType(TileType type) {
  int64_t shares = countColumnShares(type);
  return TileType::get(type.getContext(), type.getRows() * shares,
                       type.getColumns() / shares, type.getElementType(), {});
}

Layout getTmemLayout(TileType held) {
  int64_t shares = countColumnShares(held);
  int64_t columns = held.getColumns() / shares;
  int64_t block = getTmemBlockRows(held.getRows());
  Layout layout = *getTmemAccumulatorLayout(block, columns, /*ctaGroup=*/1);
  // Blocks of 64 rows leave every other 16 lanes free for a second share.
  if (shares != 1)
    layout.shard.insert(layout.shard.end() - 1, {shares, 16, Axis::TmemLane});
  layout.shard.insert(layout.shard.begin(),
                      {held.getRows() / block, columns, Axis::TmemColumn});
  return layout;
}

int64_t countTmemColumns(TileType type, int64_t warpgroups) {
  int64_t rows = type.getRows();
  return rows / getTmemBlockRows(rows) * type.getColumns() *
         type.getElementBits() / 32 /
         (splitsColumns(rows, warpgroups) ? warpgroups : 1);
}

} // namespace tirx::tile
