//===- Layout.h - Where each element of a tile lives ------------*- C++ -*-===//
//
// A layout is an ordered list of (extent, stride, axis) terms. To place an
// element, flatten its coordinate row-major over the buffer's shape, split
// that number into one digit per shard term (the last term fastest), and add
// digit * stride to the term's axis. For a 2 x 4 tile:
//
//   S[(2, 2, 2) : (1@warpid, 1@laneid, 1)]      (1, 2) is flat 6, digits 1 1 0
//                                               -> warp 1, lane 1, m 0
//
// An offset moves every element. Replica terms add copies, which `apply`
// leaves out. A swizzle permutes the memory axis last of all.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_LAYOUT_LAYOUT_H
#define TIRX_LAYOUT_LAYOUT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace tirx {

/// Storage axes count elements: two float16 values share a TMEM column.
enum class Axis : uint8_t {
  Memory,
  TmemLane,
  TmemColumn,
  Thread,
  Lane,
  Warp,
  WarpInWarpgroup,
  ThreadInWarpgroup,
  Warpgroup,
  CtaX,
  CtaY,
  CtaZ,
  ClusterX,
  ClusterY,
  ClusterZ
};
inline constexpr unsigned numAxes = static_cast<unsigned>(Axis::ClusterZ) + 1;

/// The name in source code: `m`, `TLane`, `laneid`, ...
llvm::StringRef getAxisName(Axis axis);
std::optional<Axis> parseAxis(llvm::StringRef name);
inline bool isStorageAxis(Axis axis) { return axis <= Axis::TmemColumn; }

/// One value on every axis.
template <typename T> struct AxisMap {
  std::array<T, numAxes> values{};

  T &operator[](Axis axis) { return values[static_cast<unsigned>(axis)]; }
  const T &operator[](Axis axis) const {
    return values[static_cast<unsigned>(axis)];
  }
  bool operator==(const AxisMap &) const = default;
};
using Position = AxisMap<int64_t>;

struct Term {
  int64_t extent;
  int64_t stride;
  Axis axis = Axis::Memory;

  bool operator==(const Term &) const = default;
};
using Terms = llvm::SmallVector<Term, 4>;

/// Drops terms of extent 1 and merges neighbours that continue each other.
Terms coalesce(llvm::ArrayRef<Term> terms);

/// Xors the `bits` bits of an element offset that start at `base + shift` into
/// those that start at `base`. It is its own inverse, as `shift >= bits`.
struct Swizzle {
  unsigned base = 0;
  unsigned bits = 0;
  unsigned shift = 0;

  /// The swizzle of TMA and the tensor cores for rows of 32, 64 or 128 bytes;
  /// none for 16.
  static Swizzle forRowBytes(unsigned rowBytes, unsigned elementBits);

  explicit operator bool() const { return bits != 0; }
  int64_t mask() const { return ((int64_t{1} << bits) - 1) << base; }
  int64_t apply(int64_t offset) const {
    return offset ^ ((offset >> shift) & mask());
  }
  /// The number of elements after which the pattern repeats.
  int64_t period() const { return int64_t{1} << (base + shift + bits); }
  bool operator==(const Swizzle &) const = default;
};

struct Layout {
  Terms shard;
  Terms replica;
  Position offset;
  Swizzle swizzle;

  static Layout rowMajor(llvm::ArrayRef<int64_t> shape);

  /// Checks what the other methods assume: positive extents, no negative
  /// stride or offset, no overflow, and a swizzle only over memory.
  llvm::Error verify() const;

  /// The number of elements placed.
  int64_t size() const;
  /// One more than the highest value reached on `axis`, copies included.
  int64_t span(Axis axis) const;
  bool uses(Axis axis) const;
  /// Whether different threads or CTAs hold different elements.
  bool isDistributed() const;

  /// Places the element with this row-major index. An index past `size()`
  /// continues along the first term.
  Position apply(int64_t index) const;

  /// Splits the shard terms into one list per dimension of `shape`. Absent
  /// when a boundary between dimensions cannot be drawn through the terms.
  std::optional<llvm::SmallVector<Terms>>
  groupBy(llvm::ArrayRef<int64_t> shape) const;

  /// The layout of the view whose dimension i is dimension `order[i]`.
  std::optional<Layout> permute(llvm::ArrayRef<int64_t> shape,
                                llvm::ArrayRef<int64_t> order) const;

  /// The layout of the same bytes as elements of another width, which rescales
  /// the last dimension. Absent when neighbours there are not contiguous.
  std::optional<Layout> retype(unsigned fromBits, unsigned toBits) const;

  /// An equivalent layout with coalesced terms.
  Layout canonicalize() const;

  /// The spelling in source code, with a swizzle as `swizzle(base, bits,
  /// shift)`.
  std::string str() const;
  bool operator==(const Layout &) const = default;
};

// NOLINTNEXTLINE(readability-identifier-naming): the name that LLVM looks up.
llvm::hash_code hash_value(const Layout &layout);

} // namespace tirx

#endif // TIRX_LAYOUT_LAYOUT_H
