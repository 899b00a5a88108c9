//===- Homes.h - The layouts that tiles may take ----------------*- C++ -*-===//

#ifndef TIRX_LIB_AUTOMATIC_LAYOUT_HOMES_H
#define TIRX_LIB_AUTOMATIC_LAYOUT_HOMES_H

#include "Hardware/Machine.h"

namespace tirx::tile {

/// The lightest digits of each dimension, lightest first. What is left of a
/// dimension goes to registers.
struct Digits {
  Terms rows;
  Terms columns;
  Terms copies;
};

/// How a set of register tiles is spread over the compute threads. Tiles that
/// meet in elementwise operations share one, whatever their shapes; a tile of
/// one row or one column is copied along the other dimension.
struct Spread {
  static Spread of(TileType type);
  /// What suits the tiles of both, if anything does.
  std::optional<Spread> join(const Spread &other, int64_t warpgroups) const;
  bool isPossible(int64_t warpgroups) const;
  bool isMma() const {
    return kind == Kind::Mma || kind == Kind::MmaByColumns ||
           kind == Kind::SubTiles;
  }

  /// `mma` is how the tensor cores hold an accumulator, of which warpgroups
  /// share the rows or else the columns. In `sub-tiles`, a thread has a row of
  /// one. `coalesced` gives neighbouring lanes neighbouring 16 bytes of a row.
  /// `derived` follows from another set's, so that a rearrangement between the
  /// two moves nothing.
  enum class Kind : uint8_t {
    Any,
    Mma,
    MmaByColumns,
    SubTiles,
    Coalesced,
    Derived
  } kind = Kind::Any;
  /// What divides every extent but those of 1; zero if there is no other.
  int64_t rows = 0;
  int64_t columns = 0;
  unsigned narrowestBits = 32;
  /// The greatest extents.
  int64_t mostRows = 1;
  int64_t mostColumns = 1;
  /// Those of a derived spread.
  Digits digits;
};

/// Whether the kernel's warpgroups share an accumulator of `rows` by columns.
inline bool splitsColumns(int64_t rows, int64_t warpgroups) {
  return rows % (64 * warpgroups) != 0;
}

TileType placeInRegisters(TileType type, const Spread &spread, int64_t warps,
                          const ProductUnit &unit);

/// The number of warpgroups that share the columns of a tile in registers.
int64_t countColumnShares(TileType type);

/// The same elements with those shares one below the other. It has no home.
TileType getShareType(TileType type);

/// "128 x 64 float16", for a message.
std::string describeTile(TileType type);

/// The widest swizzle, up to `limit`, that divides a row; zero if none does.
unsigned getRowBytes(TileType type, unsigned limit = 128);

/// The same for a tile that TMA moves, and zero unless its rows make whole
/// periods of a swizzle.
unsigned getSwizzleBytes(TileType type, unsigned limit = 128);

/// The same for a tile that is in shared memory.
unsigned getPlacedRowBytes(TileType type);

/// In the layout that TMA and the tensor cores address.
TileType placeInShared(TileType type, unsigned rowBytes);

/// Accumulators are made of blocks of this many rows, side by side in TMEM.
inline int64_t getTmemBlockRows(int64_t rows) {
  return rows % 128 == 0 ? 128 : 64;
}
/// For a tile that the compute warps hold as `held`. Columns are in elements.
Layout getTmemLayout(TileType held);

/// The 32-bit columns that such a tile would take, before it has a home.
int64_t countTmemColumns(TileType type, int64_t warpgroups);

} // namespace tirx::tile

#endif // TIRX_LIB_AUTOMATIC_LAYOUT_HOMES_H
