//===- Exchanges.cpp - Moving elements between compute threads ------------===//

#include "Lower/Exchanges.h"

#include "Layout/Fragment.h"
#include "Layout/Homes.h"

using namespace mlir;

namespace tirx::tile {

static SmallVector<int64_t> getBox(Value region) {
  return squeeze(cast<RegionType>(region.getType()).getShape());
}

static bool crossesWarps(const Term &term) {
  return term.axis == Axis::WarpInWarpgroup || term.axis == Axis::Warpgroup;
}

/// The number of warps over which a dimension of a register tile is split.
static int64_t countWarpsAlong(BufferType home, unsigned axis) {
  SmallVector<Terms> groups =
      *home.getLayout().getValue().groupBy(home.getShape());
  int64_t warps = 1;
  for (const Term &term : groups[axis])
    warps *= crossesWarps(term) ? term.extent : 1;
  return warps;
}

/// How many values of `bytes` each thread hands over in one exchange.
static int64_t countSlots(int64_t values, int64_t bytes, int64_t threads) {
  constexpr int64_t mostBytes = 32 << 10;
  return std::min(values, mostBytes / (bytes * threads));
}

/// What `readFromThreads` may need for the lines of `tile` along `axis`.
static int64_t getLineBytes(Value tile, unsigned axis) {
  Fragment fragment(getTileType(tile));
  if (llvm::none_of(fragment.getDigits(axis),
                    std::mem_fn(&Fragment::Digit::crossesWarps)))
    return 0;
  int64_t bytes = getTileType(tile).getElementBits() / 8;
  int64_t threads =
      warpSize *
      getComputeWarps(tile.getDefiningOp()->getParentOfType<KernelOp>());
  int64_t values = fragment.countRegisters();
  // A scan hands over only the totals of its runs.
  if (const Fragment::Digit &first = fragment.getDigits(axis).front();
      tile.getDefiningOp<ScanOp>() && !first.isThread)
    values /= first.extent;
  return countSlots(values, bytes, threads) * bytes * threads;
}

int64_t getScratchBytes(Operation *op) {
  if (auto scan = dyn_cast<ScanOp>(op))
    return getLineBytes(scan, scan.getAxis());
  if (auto sort = dyn_cast<SortOp>(op))
    return getLineBytes(sort.getResult(0), sort.getAxis());
  if (auto print = dyn_cast<PrintOp>(op))
    return print.getSource().getType().getBytes();
  if (auto rearrangement = dyn_cast<RearrangeOp>(op)) {
    std::optional<ArrayRef<int64_t>> window = rearrangement.getWindow();
    return window ? llvm::product_of(window->drop_front(2)) *
                        rearrangement.getType().getElementBits() / 8
                  : 0;
  }
  if (auto atomic = dyn_cast<ScatterOp>(op); atomic && atomic.getOld()) {
    TileType type = atomic.getOld().getType();
    return Fragment(type).getCopies().empty() ? 0 : type.getBytes();
  }
  if (auto reduction = dyn_cast<ReduceOp>(op)) {
    int64_t warps = countWarpsAlong(reduction.getSource().getType().getHome(),
                                    reduction.getAxis());
    return warps == 1 ? 0 : warps * reduction.getType().getBytes();
  }
  if (isa<ConvertOp, TransposeOp>(op)) {
    TileType type = getTileType(op->getResult(0));
    bool inRegisters = type.isIn(Space::Local) &&
                       getTileType(op->getOperand(0)).isIn(Space::Local);
    return inRegisters ? type.getBytes() : 0;
  }
  auto access = dyn_cast<RegionAccessOpInterface>(op);
  if (!access || !getTileType(access.getTile()).isIn(Space::Local))
    return 0;
  TileType type = getTileType(access.getTile());
  Layout layout = type.getHome().getLayout().getValue();
  if (access.getTransposed())
    layout = *layout.permute(type.getShape(), {1, 0});
  return layout.groupBy(squeeze(access.getBox())) ? 0 : type.getBytes();
}

/// The length of the runs down its columns that a thread holds of a matrix.
static int64_t getColumnRun(Value registers) {
  Terms rows = getLayout(registers)
                   .groupBy(getBufferType(registers).getShape())
                   ->front();
  return !rows.empty() && rows.back().axis == Axis::Memory &&
                 rows.back().stride == 1
             ? rows.back().extent
             : 1;
}

Value viewScratch(TileBuilder &builder, Value scratch, ArrayRef<int64_t> shape,
                  Type element) {
  auto type =
      TileType::get(builder.getContext(), shape[0], shape[1], element, {});
  return ViewOp::create(builder,
                        placeInShared(type, getSwizzleBytes(type)).getHome(),
                        scratch, "scratch");
}

/// The same for the matrix `registers`, in a swizzle that suits its layout.
static Value viewScratch(TileBuilder &builder, Value scratch, Value registers) {
  BufferType like = getBufferType(registers);
  int64_t columns = like.getShape()[1];
  // The lanes of a transposed tile write rows that are 16 bytes' worth apart,
  // so it is those rows that must start in different banks.
  int64_t vector = 128 / like.getElementBits();
  if (vector <= 2 || getColumnRun(registers) < vector ||
      !llvm::isPowerOf2_64(columns) || columns < 8 * vector)
    return viewScratch(builder, scratch, like.getShape(),
                       like.getElementType());
  Layout layout = Layout::rowMajor(like.getShape());
  layout.swizzle = {llvm::Log2_64(vector), 3, llvm::Log2_64(columns)};
  return builder.view(scratch, like.getShape(), like.getElementType(),
                      Space::Shared, layout, "scratch");
}

void exchange(TileBuilder &builder, function_ref<void()> write,
              function_ref<void()> read) {
  builder.syncCompute();
  write();
  builder.syncCompute();
  read();
}

static Value flatten(TileBuilder &builder, Value buffer) {
  int64_t count = getLayout(buffer).span(Axis::Memory);
  return builder.reshape(buffer, count, Layout::rowMajor(count));
}

SmallVector<Value> readRegisters(TileBuilder &builder, Value buffer) {
  Value flat = flatten(builder, buffer);
  BufferType type = getBufferType(flat);
  return llvm::map_to_vector<6>(
      llvm::seq(type.getShape()[0]), [&](int64_t reg) -> Value {
        return tirx::LoadOp::create(builder, type.getElementType(), flat,
                                    builder.i32(reg));
      });
}

void writeRegisters(TileBuilder &builder, Value buffer, ValueRange values) {
  Value flat = flatten(builder, buffer);
  for (int64_t reg = 0; reg < std::ssize(values); ++reg)
    tirx::StoreOp::create(builder, values[reg], flat, builder.i32(reg));
}

SmallVector<SmallVector<Value>, 1> readFromThreads(TileBuilder &builder,
                                                   Value scratch,
                                                   ArrayRef<Value> values,
                                                   ValueRange threads) {
  Type type = values.front().getType();
  int64_t count = getComputeWarps(builder.getKernel()) * warpSize;
  int64_t slots =
      countSlots(std::ssize(values), getStorageBits(type) / 8, count);
  Value shared = builder.view(scratch, {slots, count}, type, Space::Shared,
                              Layout::rowMajor({slots, count}), "scratch");
  Value own = builder.id(IdKind::Thread);
  SmallVector<SmallVector<Value>, 1> results(threads.size());
  for (; !values.empty(); values = values.drop_front(slots)) {
    slots = std::min(slots, std::ssize(values));
    exchange(
        builder,
        [&] {
          for (int64_t slot = 0; slot < slots; ++slot)
            tirx::StoreOp::create(builder, values[slot], shared,
                                  ValueRange{builder.i32(slot), own});
        },
        [&] {
          for (auto [thread, result] : llvm::zip(threads, results))
            for (int64_t slot = 0; slot < slots; ++slot)
              result.push_back(
                  tirx::LoadOp::create(builder, type, shared,
                                       ValueRange{builder.i32(slot), thread}));
        });
  }
  return results;
}

void redistribute(TileBuilder &builder, Value scratch, Value dst, Value src) {
  Value shared = builder.whole(viewScratch(builder, scratch, src));
  exchange(
      builder, [&] { builder.copy(shared, builder.whole(src)); },
      [&] { builder.copy(builder.whole(dst), shared); });
}

Value shapeLike(TileBuilder &builder, Value matrix, Value model) {
  SmallVector<int64_t> box = getBox(model);
  return builder.whole(box == squeeze(getBufferType(matrix).getShape())
                           ? matrix
                           : builder.reshape(matrix, box, getLayout(matrix)));
}

void accessTensor(TileBuilder &builder, Value scratch, Value registers,
                  Value region, bool stores) {
  if (getLayout(registers).groupBy(getBox(region))) {
    Value held = shapeLike(builder, registers, region);
    return builder.copy(stores ? region : held, stores ? held : region,
                        /*masked=*/true);
  }
  // The threads' rows do not line up with the tensor's dimensions.
  Value shared = viewScratch(builder, scratch, registers);
  auto moveTensor = [&] {
    Value box = shapeLike(builder, shared, region);
    CopyOp::create(builder, Scope::Cta, stores ? region : box,
                   stores ? box : region,
                   /*matrix=*/false, /*masked=*/true);
  };
  auto moveRegisters = [&] {
    builder.copy(builder.whole(stores ? shared : registers),
                 builder.whole(stores ? registers : shared));
  };
  if (stores)
    exchange(builder, moveRegisters, moveTensor);
  else
    exchange(builder, moveTensor, moveRegisters);
}

static void emitReduce(TileBuilder &builder, Value dst, Value src,
                       ArrayRef<int64_t> axes, Region &combiner) {
  auto op = tirx::ReduceOp::create(
      builder, Scope::Warpgroup, builder.whole(dst), builder.whole(src), axes);
  IRMapping mapping;
  combiner.cloneInto(&op.getBodyRegion(), mapping);
}

void reduceParts(TileBuilder &builder, Value dst, Value shared,
                 Region &combiner) {
  ArrayRef<int64_t> shape =
      cast<RegionType>(shared.getType()).getShape().take_back(2);
  Layout gathered = getLayout(dst);
  gathered.shard.insert(gathered.shard.begin(),
                        {shape[0], gathered.span(Axis::Memory)});
  Value parts = builder.allocateRegisters(BufferType::get(
      builder.getContext(), shape, getBufferType(dst).getElementType(),
      Space::Local, LayoutAttr::get(builder.getContext(), gathered)));
  builder.copy(builder.whole(parts), shared);
  emitReduce(builder, dst, parts, {0}, combiner);
}

void reduce(TileBuilder &builder, Value scratch, Value dst, Value src,
            unsigned axis, Region &combiner) {
  BufferType type = getBufferType(src);
  int64_t warps = countWarpsAlong(type, axis);
  if (warps == 1)
    return emitReduce(builder, dst, src, {axis}, combiner);

  // Seen as (warp, rest of the reduced dimension, kept dimension), each warp
  // reduces its own part. Then every thread combines all the parts.
  Layout layout = getLayout(src);
  SmallVector<Terms> groups = *layout.groupBy(type.getShape());
  int64_t kept = type.getShape()[1 - axis];
  layout.shard.clear();
  llvm::copy_if(groups[axis], std::back_inserter(layout.shard), crossesWarps);
  llvm::copy_if(groups[axis], std::back_inserter(layout.shard),
                std::not_fn(crossesWarps));
  layout.shard.append(groups[1 - axis]);
  Value byWarp = builder.reshape(
      src, {warps, type.getShape()[axis] / warps, kept}, layout);

  Type element = type.getElementType();
  Value shared = builder.view(scratch, {warps, kept}, element, Space::Shared,
                              Layout::rowMajor({warps, kept}), "scratch");
  exchange(
      builder, [&] { emitReduce(builder, shared, byWarp, {1}, combiner); },
      [&] { reduceParts(builder, dst, builder.whole(shared), combiner); });
}

} // namespace tirx::tile
