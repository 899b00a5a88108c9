//===- FuseMaps.cpp - Fewer tiles to hold ---------------------------------===//
//
// A map with one reader is computed inside that reader. Fills and index tiles
// are recomputed by each reader, so they never need a layout of their own.
// Transposes move into products and the accesses of vectors, where they are
// free, and through maps if they then cancel.
//
//   y = map(x: x * s);  z = map(y: exp2(y))   becomes   z = map(x: exp2(x * s))
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "Hardware/Machine.h"
#include "Prepare/Selects.h"

#include "tirx/Automatic/Passes.h"
#include "tirx/Dialect/Builder.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_FUSEMAPS
#include "tirx/Automatic/Passes.h.inc"

/// The tiles that `map` reads and that are as large as its result.
static int64_t countFullInputs(MapOp map) {
  return llvm::count_if(map.getInputs(), [&](Value input) {
    return getTileType(input).getShape() == map.getType().getShape();
  });
}

static bool shouldInline(MapOp producer, MapOp consumer) {
  // Recomputing in several readers must not double the code at each step.
  constexpr size_t maxRecomputed = 24;
  // Each step copies the producer, so a long chain is fused in pieces.
  constexpr size_t maxFused = 128;
  size_t size = producer.getBody()->getOperations().size();
  if (size > maxFused || !isMemoryEffectFree(producer))
    return false;
  if (producer.getInputs().empty() && size <= maxRecomputed)
    return true;
  // The producer's inputs then live until the consumer, in its place.
  constexpr int64_t maxHeld = 4;
  if (int64_t held = countFullInputs(producer);
      held > 1 && held + countFullInputs(consumer) - 1 > maxHeld)
    return false;
  return llvm::all_equal(producer->getUsers()) &&
         producer->getBlock() == consumer->getBlock() &&
         producer.getType().getShape() == consumer.getType().getShape();
}

static LogicalResult fuseProducer(MapOp consumer, PatternRewriter &rewriter) {
  MapOp producer;
  for (Value input : consumer.getInputs())
    if (auto map = input.getDefiningOp<MapOp>();
        map && shouldInline(map, consumer))
      producer = map;
  if (!producer)
    return failure();
  SetVector<Value> inputs;
  inputs.insert_range(consumer.getInputs());
  inputs.remove(producer);
  inputs.insert_range(producer.getInputs());

  auto body = [&](ValueRange elements, Value row, Value column) {
    IRMapping elementOf;
    elementOf.map(inputs, elements);
    for (MapOp map : {producer, consumer}) {
      SmallVector<Value> arguments;
      for (Value input : map.getInputs())
        arguments.push_back(elementOf.lookup(input));
      Value zero = arith::ConstantIntOp::create(rewriter, map.getLoc(), 0, 32);
      arguments.push_back(map.getType().getRows() == 1 ? zero : row);
      arguments.push_back(map.getType().getColumns() == 1 ? zero : column);
      elementOf.map(map.getResult(),
                    inlineBody(rewriter, *map.getBody(), arguments));
    }
    return elementOf.lookup(consumer.getResult());
  };
  rewriter.replaceOp(consumer,
                     createMap(rewriter, consumer.getLoc(), consumer.getType(),
                               inputs.getArrayRef(), body));
  return success();
}

static Value transpose(OpBuilder &builder, Location loc, Value tile) {
  return builder.createOrFold<TransposeOp>(loc, getTileType(tile).transpose(),
                                           tile);
}

static bool transposesForFree(MatmulOp matmul) {
  return Machine::around(matmul)
      .products.getFormat(matmul.getA().getType())
      .transposes;
}

static LogicalResult foldIntoMatmul(MatmulOp matmul,
                                    PatternRewriter &rewriter) {
  bool isFree = transposesForFree(matmul);
  for (OpOperand *operand : {&matmul.getAMutable(), &matmul.getBMutable()}) {
    bool isA = operand == &matmul.getAMutable();
    bool transposed = isA ? matmul.getTransA() : matmul.getTransB();
    auto source = operand->get().getDefiningOp<TransposeOp>();
    if (isFree ? !source : !transposed)
      continue;
    Value tile = source ? source.getSource()
                        : transpose(rewriter, matmul.getLoc(), operand->get());
    rewriter.modifyOpInPlace(matmul, [&] {
      operand->set(tile);
      isA ? matmul.setTransA(!transposed) : matmul.setTransB(!transposed);
    });
    return success();
  }
  return failure();
}

/// A matrix is transposed in shared memory, so that its accesses stay wide,
/// unless it would take too much of that.
static bool foldsIntoAccess(TileType type) {
  constexpr int64_t mostExchangedBytes = 64 << 10;
  return llvm::is_contained(type.getShape(), 1) ||
         type.getBytes() > mostExchangedBytes;
}

/// Whether the transpose of `tile` needs no exchange of its own.
static bool absorbsTranspose(Value tile) {
  Operation *op = tile.getDefiningOp();
  return isa_and_present<TransposeOp>(op) ||
         (isa_and_present<LoadOp>(op) && op->hasOneUse() &&
          foldsIntoAccess(getTileType(tile)));
}

static LogicalResult foldIntoStore(StoreOp store, PatternRewriter &rewriter) {
  auto source = store.getValue().getDefiningOp<TransposeOp>();
  if (!source || store.getDispatch() == "tma" ||
      !foldsIntoAccess(source.getType()))
    return failure();
  rewriter.modifyOpInPlace(store, [&] {
    store.getValueMutable().set(source.getSource());
    store.setTransposed(!store.getTransposed());
  });
  return success();
}

static LogicalResult foldIntoSource(TransposeOp op, PatternRewriter &rewriter) {
  Operation *source = op.getSource().getDefiningOp();
  if (auto inner = dyn_cast_if_present<TransposeOp>(source)) {
    rewriter.replaceOp(op, inner.getSource());
    return success();
  }
  if (llvm::any_of(op->getUses(), [](OpOperand &use) {
        auto matmul = dyn_cast<MatmulOp>(use.getOwner());
        return matmul && use.getOperandNumber() != 0 &&
               transposesForFree(matmul);
      }))
    return failure();

  auto load = dyn_cast_if_present<LoadOp>(source);
  if (load && absorbsTranspose(load) && load.getDispatch() != "tma") {
    rewriter.modifyOpInPlace(load, [&] {
      load.setTransposed(!load.getTransposed());
      load.getResult().setType(op.getType());
    });
    rewriter.replaceOp(op, load);
    return success();
  }
  auto map = dyn_cast_if_present<MapOp>(source);
  if (!map || !isMemoryEffectFree(map) ||
      (!map.getInputs().empty() && !map->hasOneUse()))
    return failure();
  // One exchange may move up, to narrower elements.
  auto exchanged =
      llvm::filter_to_vector(map.getInputs(), std::not_fn(absorbsTranspose));
  if (exchanged.size() > 1 ||
      (exchanged.size() == 1 &&
       getTileType(exchanged.front()).getBytes() > map.getType().getBytes()))
    return failure();
  SmallVector<Value> inputs;
  for (Value input : map.getInputs())
    inputs.push_back(transpose(rewriter, op.getLoc(), input));
  auto body = [&](ValueRange elements, Value row, Value column) {
    SmallVector<Value> arguments(elements);
    arguments.append({column, row});
    return inlineBody(rewriter, *map.getBody(), arguments);
  };
  rewriter.replaceOp(
      op, createMap(rewriter, map.getLoc(), op.getType(), inputs, body));
  return success();
}

namespace {
struct FuseMapsPass : impl::FuseMapsBase<FuseMapsPass> {
  void runOnOperation() override {
    if (!isAutomatic(getOperation()))
      return;
    mapSelects(getOperation());
    RewritePatternSet patterns(&getContext());
    patterns.add(fuseProducer);
    patterns.add(foldIntoMatmul);
    patterns.add(foldIntoStore);
    patterns.add(foldIntoSource);
    if (failed(applyPatternsGreedily(
            getOperation(), std::move(patterns),
            GreedyRewriteConfig().setUseTopDownTraversal().setMaxIterations(
                GreedyRewriteConfig::kNoLimit))))
      signalPassFailure();
  }
};
} // namespace

} // namespace tirx::tile
