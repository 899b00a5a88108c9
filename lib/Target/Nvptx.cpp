//===- Nvptx.cpp - Running LLVM's NVPTX back end --------------------------===//

#include "Nvptx.h"

#include "LineDirectives.h"
#include "Optimizer.h"

#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace llvm;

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
  // How many blocks GVN searches for each load; the default is 200.
  set("memdep-block-number-limit", "32");
}

namespace {
/// Leaves out a pass that takes quadratic time in long integer arithmetic.
struct NoStrengthReduction : OptPassGate {
  bool isEnabled() const override { return true; }
  bool shouldRunPass(StringRef name, StringRef) const override {
    return name != "slsr";
  }
};
} // namespace

static std::unique_ptr<TargetMachine> createMachine(StringRef arch) {
  Triple triple("nvptx64-nvidia-cuda");
  std::string ignored;
  // A driver compiles the PTX of these for newer GPUs, so it asks for less.
  StringRef version = arch.starts_with("sm_8") ? "+ptx87" : "+ptx88";
  TargetOptions options;
  options.AllowFPOpFusion = FPOpFusion::Fast;
  return std::unique_ptr<TargetMachine>(
      TargetRegistry::lookupTarget(triple, ignored)
          ->createTargetMachine(triple, arch, version, options, std::nullopt,
                                std::nullopt, CodeGenOptLevel::Aggressive));
}

static std::string compile(Module &module, StringRef arch, bool emitsPtx) {
  std::unique_ptr<TargetMachine> machine = createMachine(arch);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  tirx::optimize(module, *machine);

  SmallString<0> text;
  raw_svector_ostream stream(text);
  if (!emitsPtx) {
    module.print(stream, nullptr);
    return text.str().str();
  }
  tirx::LineDirectives lines(module);
  static NoStrengthReduction gate;
  module.getContext().setOptPassGate(gate);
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
