//===- Work.cpp - What an op asks of an SM's units ------------------------===//

#include "Hardware/Work.h"

using namespace mlir;

namespace tirx::tile {

Work &Work::operator+=(const Work &other) {
  tensor += other.tensor;
  special += other.special;
  arithmetic += other.arithmetic;
  return *this;
}

Work Work::operator*(double scale) const {
  return {tensor * scale, special * scale, arithmetic * scale};
}

/// The instructions that `body` takes for one element.
static Work countInstructions(Region &body) {
  Work count;
  body.walk([&](Operation *op) {
    count +=
        TypeSwitch<Operation *, Work>(op)
            .Case<arith::ConstantOp, arith::BitcastOp, YieldOp, scf::YieldOp>(
                [](auto) { return Work(); })
            .Case<math::Exp2Op, math::Log2Op, math::RsqrtOp>(
                [](auto) { return Work{0, 1, 1}; })
            .Case<math::ExpOp, math::LogOp, math::SqrtOp, math::SinOp,
                  math::CosOp>([](auto) { return Work{0, 1, 4}; })
            .Case<arith::DivFOp, math::TanhOp, math::ErfOp, math::PowFOp>(
                [](auto) { return Work{0, 2, 12}; })
            .Default(Work{0, 0, 1});
  });
  return count;
}

static Work ofElements(Operation *op, TileType type) {
  const Machine &machine = Machine::around(op);
  Work count = countInstructions(op->getRegion(0)) *
               static_cast<double>(type.getRows() * type.getColumns());
  return {0, count.special / static_cast<double>(machine.specialRate),
          count.arithmetic / static_cast<double>(machine.arithmeticRate)};
}

template <typename Product> static Work ofProduct(Product op) {
  const ProductUnit &unit = Machine::around(op).products;
  TileType a = op.getA().getType();
  uint64_t rows = llvm::alignTo(a.getShape()[op.getTransA()], unit.maxRows);
  int64_t columns = op.getB().getType().getShape()[op.getTransB()];
  double cycles = static_cast<double>(rows) *
                  static_cast<double>(columns * op.getDepth()) /
                  static_cast<double>(unit.getFormat(a).rate);
  if (!unit.isSynchronous)
    return {cycles};
  // Each warp reads all of its warpgroup's B, and about half of that time is
  // hidden.
  constexpr double bytesPerCycle = 2 * 128;
  int64_t warps = getComputeWarps(op->template getParentOfType<KernelOp>());
  return {cycles + static_cast<double>(a.getBytes() +
                                       warps * op.getB().getType().getBytes()) /
                       bytesPerCycle};
}

static Work ofSort(SortOp sort) {
  constexpr double instructionsPerStep = 3;
  TileType type = getTileType(sort.getKeys().front());
  double stages = std::log2(sort.getKept()) + 1;
  return {0, 0,
          instructionsPerStep * stages * stages / 2 *
              static_cast<double>(type.getBytes()) / 4 /
              static_cast<double>(Machine::around(sort).arithmeticRate)};
}

Work Work::of(Operation *op) {
  return TypeSwitch<Operation *, Work>(op)
      .Case<MatmulOp, MmaOp>([](auto product) { return ofProduct(product); })
      .Case([](MapOp map) { return ofElements(map, map.getType()); })
      .Case([](ReduceOp reduction) {
        return ofElements(reduction, reduction.getSource().getType());
      })
      .Case([](UpdateOp update) {
        return update.getChanges()
                   ? Work()
                   : ofElements(update,
                                update.getAccumulator().getRead().getType());
      })
      .Case([](ScanOp scan) { return ofElements(scan, scan.getType()) * 3; })
      .Case([](SortOp sort) { return ofSort(sort); })
      .Default([](Operation *other) {
        Work total;
        for (Region &region : other->getRegions())
          for (Operation &nested : region.getOps())
            total += of(&nested);
        return total * (isa<scf::IfOp>(other) ? 0.5 : 1);
      });
}

int64_t countRegisters(TileType type, int64_t warpgroups) {
  // As the tensor cores hold a tile, 4 lanes share a row and 4 columns.
  constexpr int64_t lanesAlongRow = 4;
  int64_t threads = warpgroups * warpgroupSize;
  return llvm::divideCeilSigned(
      llvm::divideCeilSigned(type.getRows(), threads / lanesAlongRow) *
          llvm::divideCeilSigned(type.getColumns(), lanesAlongRow) *
          type.getElementBits(),
      32);
}

int64_t getTileRegisters(int64_t warpgroups) {
  // What the helpers leave of an SM's, up to the most that a thread can name.
  constexpr std::array<int64_t, 4> perThread{255, 232, 160, 120};
  // Counters, addresses and descriptors.
  constexpr int64_t others = 18;
  return perThread[std::min<size_t>(warpgroups, perThread.size()) - 1] - others;
}

} // namespace tirx::tile
