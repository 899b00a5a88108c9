//===- Nvptx.cpp - LLVM's optimizer and its NVPTX back end ----------------===//

#include "Nvptx.h"

#include "HoistInvariants.h"
#include "LineDirectives.h"
#include "PackedPairs.h"

#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace llvm;

/// A kernel is one function whose tile operations are already unrolled and
/// vectorized, so most of -O3 would find nothing to do.
static constexpr StringLiteral optimizations =
    "always-inline,globaldce,function("
    "sroa<modify-cfg>,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop(loop-rotate),loop(indvars,loop-deletion,loop-unroll-full),"
    "sroa<modify-cfg>,infer-address-spaces,correlated-propagation,sccp,"
    "early-cse<memssa>,simplifycfg,reassociate,loop-unroll<O3>,sccp,"
    "sroa<modify-cfg>,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm<no-allowspeculation>),hoist-invariants,adce,div-rem-pairs,"
    "infer-alignment,simplifycfg)";

static void initializeNvptx() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // These have no other interface.
  auto set = [](StringRef name, StringRef value) {
    cl::getRegisteredOptions().lookup(name)->addOccurrence(0, name, value);
  };
  set("nvptx-short-ptr", "true");
}

static std::unique_ptr<TargetMachine> createMachine(StringRef arch) {
  Triple triple("nvptx64-nvidia-cuda");
  std::string ignored;
  TargetOptions options;
  options.AllowFPOpFusion = FPOpFusion::Fast;
  return std::unique_ptr<TargetMachine>(
      TargetRegistry::lookupTarget(triple, ignored)
          ->createTargetMachine(triple, arch, "+ptx88", options, std::nullopt,
                                std::nullopt, CodeGenOptLevel::Aggressive));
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

static void optimize(Module &module, TargetMachine &machine) {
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
        if (name != "hoist-invariants")
          return false;
        passes.addPass(tirx::HoistInvariantsPass());
        return true;
      });
  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, optimizations));
  passes.run(module, modules);
}

static std::string compile(Module &module, StringRef arch, bool emitsPtx) {
  std::unique_ptr<TargetMachine> machine = createMachine(arch);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  for_each(module, addAttributes);
  for_each(module, tirx::pinRoundedPairs);
  optimize(module, *machine);
  for_each(module, tirx::rejoinPairs);

  SmallString<0> text;
  raw_svector_ostream stream(text);
  if (!emitsPtx) {
    module.print(stream, nullptr);
    return text.str().str();
  }
  tirx::LineDirectives lines(module);
  legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr,
                                   CodeGenFileType::AssemblyFile))
    report_fatal_error("the back end prints no assembly");
  passes.run(module);
  return lines.restore(text);
}

static void noteError(const DiagnosticInfo *info, void *message) {
  auto &text = *static_cast<std::string *>(message);
  if (info->getSeverity() != DS_Error || !text.empty())
    return;
  raw_string_ostream stream(text);
  DiagnosticPrinterRawOStream printer(stream);
  info->print(printer);
}

static void leaveLlvm(void *message, const char *reason, bool) {
  *static_cast<std::string *>(message) = StringRef(reason).split('\n').first;
  CrashRecoveryContext::GetCurrent()->HandleExit(1);
}

Expected<std::string>
tirx::compileForNvptx(std::unique_ptr<LLVMContext> context,
                      std::unique_ptr<Module> module, StringRef arch,
                      bool emitsPtx) {
  // The handlers below belong to the whole process.
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  static std::once_flag initialized;
  std::call_once(initialized, initializeNvptx);

  std::string text;
  std::string error;
  context->setDiagnosticHandlerCallBack(noteError, &error);
  ScopedFatalErrorHandler handler(leaveLlvm, &error);
  CrashRecoveryContext::Enable();
  bool finished = CrashRecoveryContext().RunSafely(
      [&] { text = compile(*module, arch, emitsPtx); });
  CrashRecoveryContext::Disable();
  if (finished) {
    module.reset();
  } else {
    BuryPointer(std::move(module));
    BuryPointer(std::move(context));
  }
  if (finished && error.empty())
    return text;
  return createStringError(error.empty() ? "it crashed" : error);
}
