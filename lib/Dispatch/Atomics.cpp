//===- Atomics.cpp - Atomic updates of global memory ----------------------===//

#include "Atomics.h"

#include "Lowerings.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tirx;

static bool hasWideAtomics(tirx::Builder &builder) {
  return builder.getKernel().getTarget().has("wide_atomics");
}

/// What follows `atom.global.` or `red.global.`; empty if there is no such
/// instruction.
static std::string spell(tirx::Builder &builder, const Atomic &atomic,
                         Type type) {
  unsigned bits = type.getIntOrFloatBitWidth();
  bool adds = atomic.kind == "add";
  if (type.isInteger() && bits >= 32)
    return llvm::formatv("{0}.{1}{2}", atomic.kind,
                         adds || atomic.isUnsigned ? 'u' : 's', bits);
  if (type.isInteger() || !adds || (type.isBF16() && !hasWideAtomics(builder)))
    return "";
  return llvm::formatv("add.{0}{1}f{2}", bits == 16 ? "noftz." : "",
                       type.isBF16() ? "b" : "", bits);
}

static Value combine(tirx::Builder &builder, const Atomic &atomic, Value lhs,
                     Value rhs) {
  using Kind = arith::AtomicRMWKind;
  bool isMax = atomic.kind == "max";
  Kind kind = isMax ? Kind::maxs : Kind::mins;
  if (atomic.kind == "add")
    kind = lhs.getType().isInteger() ? Kind::addi : Kind::addf;
  else if (!lhs.getType().isInteger())
    kind = isMax ? Kind::maximumf : Kind::minimumf;
  else if (atomic.isUnsigned)
    kind = isMax ? Kind::maxu : Kind::minu;
  return arith::getReductionOp(kind, builder, builder.getLoc(), lhs, rhs);
}

/// Compares and swaps until the update holds, or would change nothing.
static Value swapIn(tirx::Builder &builder, const Atomic &atomic, Value pointer,
                    Value value) {
  unsigned bits = value.getType().getIntOrFloatBitWidth();
  Type word = builder.getIntegerType(bits);
  Value first =
      builder
          .ptx(llvm::formatv("ld.relaxed.gpu.global.b{0} $0, [$1];", bits),
               pointer, word)
          .getResult(0);
  auto loop = scf::WhileOp::create(builder, word, first);
  {
    OpBuilder::InsertionGuard guard(builder);
    Value expected =
        builder.createBlock(&loop.getBefore(), {}, word, builder.getLoc())
            ->getArgument(0);
    Value wanted = builder.bitcast(
        combine(builder, atomic, builder.bitcast(expected, value.getType()),
                value),
        word);
    auto branch = scf::IfOp::create(
        builder, word,
        builder.compare(arith::CmpIPredicate::ne, wanted, expected),
        /*withElseRegion=*/true);
    Value found = branch.getResult(0);
    scf::ConditionOp::create(
        builder, builder.compare(arith::CmpIPredicate::ne, found, expected),
        found);
    builder.setInsertionPointToEnd(branch.thenBlock());
    scf::YieldOp::create(
        builder,
        builder
            .ptx(llvm::formatv("atom.global.cas.b{0} $0, [$1], $2, $3;", bits),
                 {pointer, expected, wanted}, word)
            .getResults());
    builder.setInsertionPointToEnd(branch.elseBlock());
    scf::YieldOp::create(builder, expected);
    scf::YieldOp::create(
        builder,
        builder.createBlock(&loop.getAfter(), {}, word, builder.getLoc())
            ->getArguments());
  }
  return builder.bitcast(loop.getResult(0), value.getType());
}

Value Atomic::fetch(tirx::Builder &builder, Value pointer, Value value) const {
  std::string name = spell(builder, *this, value.getType());
  if (name.empty())
    return swapIn(builder, *this, pointer, value);
  return builder
      .ptx("atom.global." + name + " $0, [$1], $2;", {pointer, value},
           value.getType())
      .getResult(0);
}

void Atomic::update(tirx::Builder &builder, Value pointer,
                    ValueRange values) const {
  Type type = values.front().getType();
  unsigned bits = type.getIntOrFloatBitWidth();
  std::string name = spell(builder, *this, type);
  if (values.size() * bits > 32 && bits <= 32 && !hasWideAtomics(builder)) {
    size_t count = 32 / bits;
    for (size_t first = 0; first < values.size(); first += count)
      update(builder,
             builder.advance(
                 pointer, builder.i32(static_cast<int64_t>(first * bits / 8))),
             values.slice(first, count));
    return;
  }
  if (name.empty() || type.isInteger() || bits == 64 || values.size() == 1) {
    for (auto [index, value] : llvm::enumerate(values)) {
      Value at = builder.advance(
          pointer, builder.i32(static_cast<int64_t>(index) * bits / 8));
      if (name.empty())
        swapIn(builder, *this, at, value);
      else
        builder.ptx("red.global." + name + " [$0], $1;", {at, value});
    }
    return;
  }
  SmallVector<Value> operands{pointer};
  for (size_t first = 0; first < values.size(); first += 32 / bits)
    operands.push_back(builder.pack(values.slice(first, 32 / bits)));
  size_t words = operands.size() - 1;
  if (words > 1)
    name.insert(name.rfind('.'), ".v" + std::to_string(words));
  builder.ptx(llvm::formatv("red.global.{0}{1} [$0], {2};", name,
                            bits == 16 ? "x2" : "",
                            words > 1 ? listOperands(1, words) : "$1"),
              operands);
}
