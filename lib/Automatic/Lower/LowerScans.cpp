//===- LowerScans.cpp - Scans by shuffles ---------------------------------===//
//
// The digits of the scanned dimension are taken from the lightest on. Each is
// scanned on its own: in registers, by shuffles among lanes, or through shared
// memory among warps. The totals of its runs go on to the next digit, which
// gives back what precedes each run.
//
//===----------------------------------------------------------------------===//

#include "Layout/Fragment.h"
#include "Lower/Exchanges.h"
#include "Lower/Lowering.h"

using namespace mlir;

namespace tirx::tile {

namespace {
/// The combination of some elements, unless there are none.
struct Prefix {
  /// Null if there never are any.
  Value value;
  /// Null if there always are.
  Value exists;
};

using Digit = Fragment::Digit;

class Scanner {
public:
  Scanner(TileBuilder &builder, Value scratch, ScanOp op)
      : builder(builder), scratch(scratch), op(op) {}

  /// For each of `values`, all that comes before it along `digits`, and with
  /// `inclusive` the value too.
  SmallVector<Prefix> scan(ArrayRef<Digit> digits, ArrayRef<Value> values,
                           bool inclusive);

private:
  /// A scan along one digit, and the total of each of its runs.
  struct Level {
    SmallVector<Prefix> prefixes;
    SmallVector<Value> totals;
  };

  Value combine(Value earlier, Value later) {
    return inlineBody(builder, *op.getBody(), {earlier, later});
  }
  Prefix join(Prefix earlier, Prefix later);
  /// The thread's place in the scan's order, and the threads to the next place.
  std::pair<Value, int64_t> getPlace(const Digit &digit);
  Level scanRegisters(const Digit &digit, ArrayRef<Value> values,
                      bool inclusive);
  Level scanLanes(const Digit &digit, ArrayRef<Value> values, bool inclusive,
                  bool needsTotals);
  Level scanWarps(const Digit &digit, ArrayRef<Value> values, bool inclusive);

  TileBuilder &builder;
  Value scratch;
  ScanOp op;
};
} // namespace

Prefix Scanner::join(Prefix earlier, Prefix later) {
  if (!earlier.value || !later.value)
    return earlier.value ? earlier : later;
  Prefix both{combine(earlier.value, later.value)};
  if (earlier.exists)
    both.value = builder.select(earlier.exists, both.value, later.value);
  if (later.exists)
    both.value = builder.select(later.exists, both.value, earlier.value);
  if (earlier.exists && later.exists)
    both.exists = arith::OrIOp::create(builder, earlier.exists, later.exists);
  return both;
}

std::pair<Value, int64_t> Scanner::getPlace(const Digit &digit) {
  Value place = getOwnDigit(builder, digit);
  if (op.getReverse())
    return {builder.sub(builder.i32(digit.extent - 1), place), -digit.stride};
  return {place, digit.stride};
}

Scanner::Level Scanner::scanRegisters(const Digit &digit,
                                      ArrayRef<Value> values, bool inclusive) {
  Level level;
  for (; !values.empty(); values = values.drop_front(digit.extent)) {
    Prefix running;
    for (Value value : values.take_front(digit.extent)) {
      Prefix before = std::exchange(running, join(running, {value}));
      level.prefixes.push_back(inclusive ? running : before);
    }
    level.totals.push_back(running.value);
  }
  return level;
}

Scanner::Level Scanner::scanLanes(const Digit &digit, ArrayRef<Value> values,
                                  bool inclusive, bool needsTotals) {
  auto [place, step] = getPlace(digit);
  Value lane = builder.id(IdKind::Lane);
  auto reachesBack = [&](int64_t distance) {
    return builder.compare(Builder::Predicate::sge, place, distance);
  };
  auto readBack = [&](Value value, int64_t distance) {
    return builder.shuffle("idx", value, builder.add(lane, -distance * step));
  };
  Value last = builder.add(
      lane,
      builder.mul(builder.sub(builder.i32(digit.extent - 1), place), step));
  Level level;
  for (Value value : values) {
    for (int64_t distance = 1; distance < digit.extent; distance *= 2)
      value = join({readBack(value, distance), reachesBack(distance)}, {value})
                  .value;
    level.prefixes.push_back(
        inclusive ? Prefix{value} : Prefix{readBack(value, 1), reachesBack(1)});
    level.totals.push_back(needsTotals ? builder.shuffle("idx", value, last)
                                       : nullptr);
  }
  return level;
}

Scanner::Level Scanner::scanWarps(const Digit &digit, ArrayRef<Value> values,
                                  bool inclusive) {
  auto [place, step] = getPlace(digit);
  Value first =
      builder.sub(builder.id(IdKind::Thread), builder.mul(place, step));
  SmallVector<Value> threads;
  for (int64_t other = 0; other < digit.extent; ++other)
    threads.push_back(builder.add(first, other * step));
  auto parts = readFromThreads(builder, scratch, values, threads);
  Level level;
  for (size_t index = 0; index < values.size(); ++index) {
    Value running = parts.front()[index];
    Prefix own{running,
               inclusive ? nullptr
                         : builder.compare(Builder::Predicate::sgt, place, 0)};
    for (int64_t other = 1; other < digit.extent; ++other) {
      running = combine(running, parts[other][index]);
      own.value = builder.select(
          builder.compare(Builder::Predicate::eq, place, other + !inclusive),
          running, own.value);
    }
    level.prefixes.push_back(own);
    level.totals.push_back(running);
  }
  return level;
}

SmallVector<Prefix> Scanner::scan(ArrayRef<Digit> digits,
                                  ArrayRef<Value> values, bool inclusive) {
  if (digits.empty())
    return llvm::map_to_vector<3>(values, [&](Value value) {
      return inclusive ? Prefix{value} : Prefix();
    });
  const Digit &digit = digits.front();
  Level level = !digit.isThread ? scanRegisters(digit, values, inclusive)
                : digit.crossesWarps()
                    ? scanWarps(digit, values, inclusive)
                    : scanLanes(digit, values, inclusive, digits.size() > 1);
  SmallVector<Prefix> outer =
      scan(digits.drop_front(), level.totals, /*inclusive=*/false);
  size_t run = values.size() / outer.size();
  for (auto [index, prefix] : llvm::enumerate(level.prefixes))
    prefix = join(outer[index / run], prefix);
  return level.prefixes;
}

void Lowering::lower(TileBuilder &builder, ScanOp op) {
  builder.on(Actor::Compute, [&] {
    Fragment fragment(op.getType());
    SmallVector<int64_t> order = fragment.listAlong(op.getAxis());
    if (op.getReverse())
      std::ranges::reverse(order);
    SmallVector<Value> held =
        readRegisters(builder, getRegisters(op.getSource()));
    SmallVector<Prefix> results =
        Scanner(builder, scratch, op)
            .scan(fragment.getDigits(op.getAxis()),
                  llvm::map_to_vector(order,
                                      [&](int64_t reg) { return held[reg]; }),
                  /*inclusive=*/true);
    for (auto [reg, result] : llvm::zip(order, results))
      held[reg] = result.value;
    writeRegisters(builder, getRegisters(op), held);
  });
}

} // namespace tirx::tile
