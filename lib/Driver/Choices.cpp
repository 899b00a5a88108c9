//===- Choices.cpp - Which values of `T.choice` to compile ----------------===//
//
// Each combination goes through the passes up to its layouts, which shows
// whether it fits, and gets an estimate of its time. With static sizes that is
// a number, and the least wins. Otherwise it is an expression: the few
// combinations that do best on a grid of sample sizes are all compiled, and
// their guards compare the expressions at each launch. A combination whose sums
// CTAs can share is also a candidate for each number of CTAs.
//
//===----------------------------------------------------------------------===//

#include "Choices.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Estimate.h"
#include "tirx/Dialect/Builder.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/RegionUtils.h"

#include <cmath>

using namespace mlir;

namespace tirx::driver {

/// Among sample sizes; no parameter can have this name.
static constexpr StringLiteral smCountName = "SM count";

/// The estimate of a launch that a kernel's requirements refuse.
static constexpr int64_t never = int64_t{1} << 62;

namespace {
/// A value for each dynamic extent and integer parameter, by name.
using Sizes = llvm::StringMap<int64_t>;

struct Candidate {
  eval::Evaluation *evaluation;
  /// A copy that has been through some passes, and holds `cycles`.
  OwningOpRef<ModuleOp> trial;
  /// The CTAs that share a tile; 0 to leave that as it is.
  int split = 0;
  /// Whether a second phase adds their sums.
  bool inPhases = false;
  Value cycles;
  unsigned phases = 0;
  /// At each of the sample sizes.
  SmallVector<double> times;
};
} // namespace

static KernelOp getFirstKernel(ModuleOp module) {
  return cast<KernelOp>(module.getBody()->front());
}

static void setSplit(Operation *root, const Candidate &candidate) {
  if (candidate.split != 0)
    root->walk([&](tile::LoopOp loop) {
      loop.setSplit(candidate.split);
      loop.setInPhases(candidate.inPhases);
    });
}

/// Copies a launch value of another kernel to the builder.
static Value transplant(Builder &builder, Value value, IRMapping &mapping) {
  if (mapping.contains(value))
    return mapping.lookup(value);
  Operation *op = value.getDefiningOp();
  if (auto parameter = dyn_cast<ScalarParamOp>(op)) {
    mapping.map(value,
                *llvm::find_if(builder.getKernel().getOps<ScalarParamOp>(),
                               [&](ScalarParamOp own) {
                                 return own.getPosition() ==
                                        parameter.getPosition();
                               }));
    return mapping.lookup(value);
  }
  SetVector<Value> inputs;
  inputs.insert_range(op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  for (Value input : inputs)
    transplant(builder, input, mapping);
  builder.clone(*op, mapping);
  return mapping.lookup(value);
}

/// Sets the candidate's `cycles` and `phases`. Returns whether it fits.
static bool estimate(Candidate &candidate, const LoweringOptions &options) {
  KernelOp kernel = getFirstKernel(*candidate.trial);
  Builder builder(kernel.getLoc(), kernel.getContext());
  builder.setInsertionPointToEnd(kernel.getBody());
  // There is no model of the explicit level: the first that fits is taken.
  candidate.cycles = builder.constant(builder.getI64Type(), 1);
  for (KernelOp phase : candidate.trial->getOps<KernelOp>()) {
    // The first variant of each phase stands for all.
    if (phase.getPhase().value_or(0) != candidate.phases)
      continue;
    ++candidate.phases;
    IRMapping mapping;
    auto take = [&](Value value) {
      return phase == kernel ? value : transplant(builder, value, mapping);
    };
    if (options.automatic) {
      Value cycles = tile::estimateCycles(phase, {options.stages.value_or(0),
                                                  options.cluster.value_or(0),
                                                  options.pipeline});
      if (!cycles)
        return false;
      candidate.cycles = builder.add(candidate.cycles, take(cycles));
    }
    for (RequireOp require : phase.getOps<RequireOp>())
      if (!require.getGuard())
        candidate.cycles =
            builder.select(take(require.getCondition()), candidate.cycles,
                           builder.constant(builder.getI64Type(), never));
  }
  return true;
}

/// Adds the candidates that `evaluation` gives.
static void tryOut(eval::Evaluation &evaluation, LoweringOptions options,
                   std::vector<Candidate> &candidates) {
  if (!evaluation.module)
    return;
  OwningOpRef<ModuleOp> trial = evaluation.module->clone();
  MLIRContext *context = trial->getContext();
  ScopedDiagnosticHandler silence(context, [](Diagnostic &) {});
  options.automatic = tile::isAutomatic(getFirstKernel(*trial));
  PassManager passes(context);
  passes.enableVerifier(false);
  (options.automatic ? addLayouts : addPlanning)(passes, options);
  if (failed(passes.run(*trial)))
    return;

  SmallVector<int> splits{0};
  int parts = 0;
  if (KernelOp kernel = getFirstKernel(*trial);
      options.automatic && !options.cluster && !kernel.getPhase()) {
    splits.append(tile::listSplits(kernel));
    parts = options.mayAddPhases ? tile::findSplitInPhases(kernel) : 0;
  }
  for (int split : splits) {
    Candidate candidate{
        &evaluation, split == splits.back() ? trial.release() : trial->clone(),
        split};
    setSplit(*candidate.trial, candidate);
    if (estimate(candidate, options))
      candidates.push_back(std::move(candidate));
  }
  if (parts == 0)
    return;
  Candidate candidate{&evaluation, evaluation.module->clone(), parts,
                      /*inPhases=*/true};
  setSplit(*candidate.trial, candidate);
  if (succeeded(passes.run(*candidate.trial)) && estimate(candidate, options) &&
      candidate.phases > 1)
    candidates.push_back(std::move(candidate));
}

/// Whether the only evaluation of a program may have several candidates.
static bool maySplit(const eval::Evaluation &evaluation) {
  return evaluation.module &&
         evaluation.module.get()
             .walk([](tile::MatmulOp) { return WalkResult::interrupt(); })
             .wasInterrupted();
}

static std::optional<StringRef> getSizeName(Operation *op) {
  return TypeSwitch<Operation *, std::optional<StringRef>>(op)
      .Case<SymbolOp, ScalarParamOp>([](auto size) { return size.getName(); })
      .Default(std::nullopt);
}

/// Folds a launch value; null if it does not fold.
static Attribute fold(Value value, const Sizes &sizes,
                      DenseMap<Value, Attribute> &known) {
  Operation *op = value.getDefiningOp();
  if (!op || known.contains(value))
    return known.lookup(value);
  if (std::optional<StringRef> name =
          isa<SmCountOp>(op) ? StringRef(smCountName) : getSizeName(op);
      name && value.getType().isInteger()) {
    auto symbol = dyn_cast<SymbolOp>(op);
    uint64_t size =
        llvm::alignTo(sizes.lookup(*name), symbol ? symbol.getMultipleOf() : 1);
    return IntegerAttr::get(
        value.getType(),
        APInt(64, size).trunc(value.getType().getIntOrFloatBitWidth()));
  }
  SmallVector<Attribute> operands =
      llvm::map_to_vector<6>(op->getOperands(), [&](Value operand) {
        return fold(operand, sizes, known);
      });
  Attribute result;
  SmallVector<OpFoldResult> folded;
  if (auto branch = dyn_cast<scf::IfOp>(op); branch && operands.front())
    result =
        fold((cast<BoolAttr>(operands.front()).getValue() ? branch.thenYield()
                                                          : branch.elseYield())
                 .getOperand(cast<OpResult>(value).getResultNumber()),
             sizes, known);
  else if (!llvm::is_contained(operands, Attribute()) &&
           succeeded(op->fold(operands, folded)) && folded.size() == 1)
    result = isa<Attribute>(folded.front())
                 ? cast<Attribute>(folded.front())
                 : fold(cast<Value>(folded.front()), sizes, known);
  return known[value] = result;
}

static std::optional<int64_t> fold(Value value, const Sizes &sizes) {
  DenseMap<Value, Attribute> known;
  auto number = dyn_cast_if_present<IntegerAttr>(fold(value, sizes, known));
  return number ? std::optional(number.getInt()) : std::nullopt;
}

/// Every combination of a few sizes, from a token to a large batch, and last
/// one that nothing divides.
static SmallVector<Sizes, 0> sampleSizes(KernelOp kernel) {
  static constexpr std::array<int64_t, 4> few{16, 128, 1024, 8192};
  static constexpr std::array<int64_t, 12> many{
      16, 64, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096, 16384};
  constexpr int64_t awkward = 1009;
  // Further names vary with the last of these.
  constexpr size_t mostVaried = 3;
  SetVector<StringRef> names;
  kernel.walk([&](Operation *op) {
    if (std::optional<StringRef> name = getSizeName(op))
      names.insert(*name);
  });
  ArrayRef<int64_t> usual = names.size() == 1 ? ArrayRef<int64_t>(many) : few;
  SmallVector<Sizes, 0> samples(1);
  for (auto [position, name] : llvm::enumerate(names)) {
    SmallVector<Sizes, 0> extended;
    for (Sizes &sample : samples)
      for (int64_t size : usual)
        if (position < mostVaried || size == sample[names[mostVaried - 1]])
          extended.emplace_back(sample)[name] = size;
    samples = std::move(extended);
  }
  static constexpr std::array<int64_t, 5> cards{48, 84, 108, 132, 170};
  SmallVector<Sizes, 0> onCards;
  for (const Sizes &sample : samples)
    for (int64_t sms : ArrayRef(cards).take_back(
             tile::dependsOnSmCount(kernel) ? cards.size() : 1))
      onCards.emplace_back(sample)[smCountName] = sms;
  samples = std::move(onCards);
  Sizes &last = samples.emplace_back(Sizes(samples.back()));
  for (StringRef name : names)
    last[name] = awkward;
  return samples;
}

/// Whether both kernels take the same arguments and phases, as variants must.
static bool takeSameArguments(const Candidate &lhs, const Candidate &rhs,
                              const Sizes &sizes) {
  auto list = [](const Candidate &candidate) {
    return llvm::filter_to_vector(
        llvm::make_pointer_range(
            *cast<KernelOp>(candidate.trial.get().getBody()->front())
                 .getBody()),
        [](Operation *op) {
          auto buffer = dyn_cast<BufferParamOp>(op);
          return buffer ? !buffer.getScratch() : isa<ScalarParamOp>(op);
        });
  };
  return lhs.phases == rhs.phases &&
         llvm::equal(
             list(lhs), list(rhs), [&](Operation *first, Operation *second) {
               return first->getAttrDictionary() ==
                          second->getAttrDictionary() &&
                      llvm::equal(first->getOperands(), second->getOperands(),
                                  [&](Value a, Value b) {
                                    return fold(a, sizes) == fold(b, sizes);
                                  });
             });
}

/// The mean logarithm of the best time that `variants` have at each sample.
static double score(ArrayRef<Candidate *> variants) {
  size_t samples = variants.front()->times.size();
  double sum = 0;
  for (size_t sample : llvm::seq(samples)) {
    double best = INFINITY;
    for (const Candidate *variant : variants)
      best = std::min(best, variant->times[sample]);
    sum += std::log(std::max(best, 1.0));
  }
  return sum / static_cast<double>(samples);
}

/// Keeps adding the candidate that most lowers the score. An early one is a
/// compromise for all sizes, so each is then exchanged for the best in its
/// place.
static SmallVector<Candidate *> select(MutableArrayRef<Candidate> candidates,
                                       ArrayRef<Sizes> samples) {
  // Each variant adds its own time to the compile.
  constexpr size_t mostVariants = 8;
  constexpr double leastGain = 1.002;
  SmallVector<Candidate *> kept{&candidates.front()};
  auto improve = [&](Candidate *&place) {
    for (Candidate &candidate : candidates) {
      double before = score(kept);
      Candidate *previous = std::exchange(place, &candidate);
      if (score(kept) >= before ||
          (kept.size() > 1 &&
           !takeSameArguments(*previous, candidate, samples.back())))
        place = previous;
    }
  };
  improve(kept.front());
  while (kept.size() < mostVariants) {
    double before = score(kept);
    kept.push_back(kept.front());
    improve(kept.back());
    if (score(kept) + std::log(leastGain) > before) {
      kept.pop_back();
      break;
    }
  }
  llvm::for_each(kept, improve);
  return kept;
}

/// Lets `candidate` run only where none of `later` is faster.
static void addGuard(KernelOp kernel, const Candidate &candidate,
                     ArrayRef<Candidate *> later) {
  Builder builder(kernel.getLoc(), kernel.getContext());
  builder.setInsertionPointToEnd(kernel.getBody());
  IRMapping mapping;
  Value own = transplant(builder, candidate.cycles, mapping);
  for (const Candidate *other : later)
    RequireOp::create(
        builder,
        builder.compare(Builder::Predicate::sle, own,
                        transplant(builder, other->cycles, mapping)),
        "its choices are the fastest", /*guard=*/true);
}

eval::Evaluation &choose(MutableArrayRef<eval::Evaluation> evaluations,
                         LoweringOptions options) {
  std::vector<Candidate> candidates;
  if (evaluations.size() > 1 || maySplit(evaluations.front()))
    for (eval::Evaluation &evaluation : evaluations)
      tryOut(evaluation, options, candidates);
  if (candidates.empty())
    return evaluations.front();
  SmallVector<Sizes, 0> samples =
      sampleSizes(getFirstKernel(*candidates.front().evaluation->module));
  for (Candidate &candidate : candidates)
    for (const Sizes &sizes : samples)
      candidate.times.push_back(
          static_cast<double>(fold(candidate.cycles, sizes).value_or(never)));

  SmallVector<Candidate *> kept = select(candidates, samples);
  size_t fitting = llvm::count_if(
      candidates, [](const Candidate &each) { return each.split == 0; });
  OwningOpRef<ModuleOp> chosen =
      kept.front()->evaluation->module->cloneWithoutRegions();
  auto builder = OpBuilder::atBlockEnd(&chosen->getBodyRegion().emplaceBlock());
  for (auto [position, candidate] : llvm::enumerate(kept)) {
    auto kernel = cast<KernelOp>(
        builder.clone(*getFirstKernel(*candidate->evaluation->module)));
    setSplit(kernel, *candidate);
    for (const eval::Choice &choice : candidate->evaluation->choices)
      if (evaluations.size() > 1)
        tile::decideAt(
            kernel, choice.location, "choices",
            llvm::formatv(
                "{0}, value {1} of {2}: {3} of the {4} combinations that fit",
                choice.spelling, choice.picked, choice.count,
                kept.size() == 1 ? "the fastest"
                                 : "for some launches the fastest",
                fitting));
    if (position + 1 != kept.size())
      addGuard(kernel, *candidate, ArrayRef(kept).drop_front(position + 1));
  }
  kept.front()->evaluation->module = std::move(chosen);
  return *kept.front()->evaluation;
}

} // namespace tirx::driver
