//===- Optimizer.cpp - The LLVM passes before the back end ----------------===//

#include "Optimizer.h"

#include "HoistInvariants.h"
#include "KeepUnwritten.h"
#include "LongBlocks.h"
#include "NibblePairs.h"
#include "PackedPairs.h"
#include "PredicateAccesses.h"
#include "RareSelects.h"
#include "ShortNegations.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

/// Each loop that LLVM rotates or unrolls in part adds a branch that it then
/// examines for all later loops. Past this many, both are left to ptxas.
static constexpr int64_t maxReshapedLoops = 100;

static bool hasManyLoops(Function &function) {
  if (function.isDeclaration())
    return false;
  LoopInfo loops{DominatorTree(function)};
  return count_if(loops.getLoopsInPreorder(), [](Loop *loop) {
           return !getBooleanLoopAttribute(loop, "llvm.loop.unroll.full");
         }) > maxReshapedLoops;
}

/// A kernel is one function whose tile operations are already unrolled and
/// vectorized, so most of -O3 would find nothing to do.
static std::string spellPipeline(Module &module) {
  bool reshapesLoops = none_of(module, hasManyLoops);
  return formatv(
      "always-inline,globaldce,function("
      "{2},early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
      "{0}loop(indvars,loop-deletion,loop-unroll-full),"
      "{2},infer-address-spaces,correlated-propagation,sccp,"
      "early-cse<memssa>,simplifycfg,reassociate,loop-unroll<O3{1}>,sccp,"
      "{2},group-rare-selects,instcombine<no-verify-fixpoint>,"
      "loop-mssa(licm<no-allowspeculation>),hoist-invariants,adce,"
      "div-rem-pairs,infer-alignment,simplifycfg)",
      reshapesLoops ? "loop(loop-rotate)," : "",
      reshapesLoops ? "" : ";no-runtime;no-partial",
      "sroa<modify-cfg>,keep-unwritten");
}

/// Adds the attributes that MLIR's LLVM dialect cannot spell.
static void addAttributes(Function &function) {
  for (Argument &argument : function.args())
    if (argument.hasByValAttr() &&
        function.getCallingConv() == CallingConv::PTX_Kernel) {
      argument.addAttr(
          Attribute::get(function.getContext(), "nvvm.grid_constant"));
      argument.addAttr(Attribute::ReadOnly);
    }
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (!call || !call->isInlineAsm())
      continue;
    call->setDoesNotThrow();
    if (cast<InlineAsm>(call->getCalledOperand())->hasSideEffects()) {
      // Two copies in two branches would be two instructions to a warp, and one
      // copy for both would lose its line.
      call->setConvergent();
      call->addFnAttr(Attribute::NoMerge);
    } else if (!call->isConvergent()) {
      call->setDoesNotAccessMemory();
      call->addFnAttr(Attribute::WillReturn);
    }
  }
}

static void runPipeline(Module &module, TargetMachine &machine) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  builder.registerPipelineParsingCallback(
      [](StringRef name, FunctionPassManager &passes,
         ArrayRef<PassBuilder::PipelineElement>) {
        if (name == "hoist-invariants")
          passes.addPass(tirx::HoistInvariantsPass());
        else if (name == "keep-unwritten")
          passes.addPass(tirx::KeepUnwrittenPass());
        else if (name == "group-rare-selects")
          passes.addPass(tirx::GroupRareSelectsPass());
        else
          return false;
        return true;
      });
  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, spellPipeline(module)));
  passes.run(module, modules);
}

void tirx::optimize(Module &module, TargetMachine &machine) {
  for_each(module, addAttributes);
  for_each(module, pinRoundedPairs);
  for_each(module, predicateAccesses);
  runPipeline(module, machine);
  for_each(module, joinNibbles);
  for_each(module, rejoinPairs);
  for_each(module, widenShortNegations);
  for_each(module, cutLongBlocks);
}
