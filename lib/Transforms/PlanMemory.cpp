//===- PlanMemory.cpp - Shared memory and TMEM against their capacity -----===//
//
// Pools place their buffers at the start of the arena. Each shared allocation
// goes after those, the most aligned first, which leaves the fewest gaps:
//
//   a pool of 100 bytes               0
//   a tile with a 128-byte swizzle    1024, as its pattern repeats at that
//   an mbarrier                       after the tile
//
// The totals of shared memory and TMEM are then checked against the target.
//
//===----------------------------------------------------------------------===//

#include "tirx/Dialect/Builder.h"
#include "tirx/Dialect/IntegerFacts.h"
#include "tirx/Dialect/Simplify.h"
#include "tirx/Transforms/Passes.h"

namespace tirx {
#define GEN_PASS_DEF_PLANMEMORY
#include "tirx/Transforms/Passes.h.inc"
} // namespace tirx

using namespace mlir;
using namespace tirx;

namespace {
struct Placed {
  ViewOp view;
  int64_t start;
  int64_t size;
};
} // namespace

/// Cuts down a number of bytes that fits no GPU to one that sums cannot
/// overflow.
static int64_t bounded(int64_t bytes) {
  constexpr int64_t limit = int64_t{1} << 56;
  return std::clamp(bytes, -limit, limit);
}

/// The value that `address` is a constant number of bytes after, and that
/// number.
static std::pair<Value, int64_t> getOrigin(Value address) {
  int64_t offset = 0;
  while (true) {
    if (auto cast = address.getDefiningOp<LLVM::AddrSpaceCastOp>()) {
      address = cast.getArg();
      continue;
    }
    auto step = address.getDefiningOp<LLVM::GEPOp>();
    if (!step || !step.getElemType().isInteger(8) ||
        step.getIndices().size() != 1 || !step.getDynamicIndices().empty())
      return {address, offset};
    offset += step.getRawConstantIndices().front();
    address = step.getBase();
  }
}

/// Where a view starts, in bytes after its origin; absent if that varies.
static std::optional<std::pair<Value, int64_t>> getStart(ViewOp view) {
  auto [origin, start] = getOrigin(view.getBase());
  std::optional<int64_t> offset =
      view.getOffset() ? getConstant(view.getOffset()) : 0;
  if (!offset || !view.getType().hasStaticShape() || !view.getStrides().empty())
    return std::nullopt;
  return std::pair(origin, start + bounded(*offset));
}

static int64_t getAlignment(AllocOp alloc, ArrayRef<ViewOp> views) {
  // What TMA needs, and no waste on the many small buffers.
  int64_t alignment =
      std::max<int64_t>(alloc.getAlign(), alloc.getBytes() >= 128 ? 128 : 16);
  for (ViewOp view : views) {
    LayoutAttr layout = view.getType().getLayout();
    if (layout && layout.getValue().swizzle &&
        getOrigin(view.getBase()).first == alloc)
      alignment = std::clamp<int64_t>(layout.getValue().swizzle.period() *
                                          view.getType().getElementBits() / 8,
                                      alignment, 1024);
  }
  return alignment;
}

static std::optional<Placed> findInArena(ViewOp view) {
  auto start = getStart(view);
  if (!start || !start->first.getDefiningOp<ArenaOp>())
    return std::nullopt;
  return Placed{view, start->second, view.getType().getStorageBytes()};
}

static std::optional<Placed> findInTmem(ViewOp view) {
  auto start = getStart(view);
  BufferType type = view.getType();
  if (!start || !type.getLayout())
    return std::nullopt;
  const Layout &layout = type.getLayout().getValue();
  int64_t bits = type.getElementBits();
  int64_t first = layout.offset[Axis::TmemColumn] * bits / 32;
  int64_t end =
      llvm::divideCeilSigned(layout.span(Axis::TmemColumn) * bits, 32);
  int64_t base = getConstant(start->first).value_or(0) & 0xFFFF;
  return Placed{view, base + start->second / 4 + first, end - first};
}

/// Keeps the first name given to each range.
static void dropAliases(SmallVector<Placed> &buffers) {
  DenseSet<std::pair<int64_t, int64_t>> seen;
  llvm::erase_if(buffers, [&](Placed buffer) {
    return !buffer.view.getName() ||
           !seen.insert({buffer.start, buffer.size}).second;
  });
}

static LogicalResult checkCapacity(KernelOp kernel, ArrayRef<Placed> buffers,
                                   int64_t needed, int64_t capacity,
                                   StringRef unit, StringRef memory) {
  if (needed <= capacity)
    return success();
  const auto *culprit = llvm::find_if(buffers, [&](const Placed &buffer) {
    return buffer.start + buffer.size > capacity;
  });
  InFlightDiagnostic error = emitError(
      culprit == buffers.end() ? kernel.getLoc() : culprit->view->getLoc());
  error << "the kernel needs " << needed << " " << unit << " of " << memory
        << ", but " << kernel.getArch() << " has " << capacity;
  SmallVector<Placed> largestFirst(buffers);
  llvm::stable_sort(largestFirst, [](const Placed &lhs, const Placed &rhs) {
    return lhs.size > rhs.size;
  });
  for (Placed buffer : largestFirst)
    error.attachNote(buffer.view.getLoc())
        << describeBuffer(buffer.view) << " takes " << buffer.size << " "
        << unit << " from " << buffer.start;
  error.attachNote(kernel.getLoc()) << "use smaller tiles, or fewer stages";
  return error;
}

/// The starts and sizes of the buffers that hold mbarriers. The view through
/// which one is initialized may not be the one that has its name.
static DenseSet<std::pair<int64_t, int64_t>> findBarriers(KernelOp kernel) {
  DenseSet<std::pair<int64_t, int64_t>> barriers;
  kernel.walk([&](MbarrierInitOp init) {
    Value origin = getOrigin(init.getBarrier()).first;
    if (auto address = origin.getDefiningOp<AddressOfOp>())
      if (auto placed = findInArena(getView(address.getBuffer())))
        barriers.insert({placed->start, placed->size});
  });
  return barriers;
}

static int64_t getEnd(ArrayRef<Placed> buffers) {
  int64_t end = 0;
  for (const Placed &buffer : buffers)
    end = std::max(end, buffer.start + buffer.size);
  return end;
}

namespace {
struct PlanMemoryPass : tirx::impl::PlanMemoryBase<PlanMemoryPass> {
  SmallVector<ViewOp> getViews(Space space) {
    SmallVector<ViewOp> views;
    getOperation().walk([&](ViewOp view) {
      if (view.getType().getSpace() == space)
        views.push_back(view);
    });
    return views;
  }

  SmallVector<Placed> find(Space space) {
    SmallVector<Placed> buffers;
    for (ViewOp view : getViews(space))
      if (auto placed =
              space == Space::Tmem ? findInTmem(view) : findInArena(view))
        buffers.push_back(*placed);
    return buffers;
  }

  /// Returns the bytes that the arena then has.
  int64_t placeAllocations() {
    KernelOp kernel = getOperation();
    int64_t end = getEnd(find(Space::Shared));
    kernel.walk([&](ReserveArenaOp reserve) {
      end = std::max(end, bounded(reserve.getBytes()));
      reserve.erase();
    });
    SmallVector<ViewOp> views = getViews(Space::Shared);
    // The most aligned go first, which leaves the fewest gaps.
    std::multimap<int64_t, AllocOp, std::greater<>> allocations;
    kernel.walk([&](AllocOp alloc) {
      if (alloc.getSpace() == Space::Shared)
        allocations.emplace(getAlignment(alloc, views), alloc);
    });
    for (auto [alignment, alloc] : allocations) {
      int64_t start = llvm::alignTo(end, alignment);
      end = bounded(start + bounded(alloc.getBytes()));
      tirx::Builder builder(alloc);
      Value arena = ArenaOp::create(builder, alloc.getType());
      alloc.replaceAllUsesWith(
          LLVM::GEPOp::create(builder, alloc.getType(), builder.getI8Type(),
                              arena, LLVM::GEPArg(static_cast<int32_t>(start)))
              .getResult());
      alloc.erase();
    }
    return end;
  }

  void runOnOperation() override {
    KernelOp kernel = getOperation();
    const Arch &arch = kernel.getTarget();
    simplify(kernel);
    int64_t bytes = placeAllocations();
    SmallVector<Placed> shared = find(Space::Shared);
    SmallVector<Placed> tmem = find(Space::Tmem);
    int64_t columns = arch.tmemColumns ? getEnd(tmem) : 0;
    dropAliases(shared);
    dropAliases(tmem);
    if (failed(checkCapacity(kernel, shared, bytes, arch.sharedBytesPerCta,
                             "bytes", "shared memory")) ||
        failed(checkCapacity(kernel, tmem, columns, arch.tmemColumns, "columns",
                             "TMEM")))
      return signalPassFailure();

    auto barriers = findBarriers(kernel);
    SmallVector<Attribute> placements;
    for (Placed buffer : llvm::concat<Placed>(shared, tmem))
      placements.push_back(PlacementAttr::get(
          &getContext(), buffer.view.getNameAttr(), buffer.view.getType(),
          buffer.start, buffer.size,
          buffer.view.getType().getSpace() == Space::Shared &&
              barriers.contains({buffer.start, buffer.size})));
    kernel.setSharedBytes(bytes);
    kernel.setPlacementsAttr(ArrayAttr::get(&getContext(), placements));
  }
};
} // namespace
