//===- Clang.cpp - From CUDA C++ to LLVM IR -------------------------------===//

#include "Clang.h"

#include "tirx/Target/Tools.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"

using namespace llvm;

Expected<std::string> tirx::findClang() {
  Expected<std::string> clang =
      findTool("TIRX_CLANG", {"clang-22", "clang"}, {});
  if (clang)
    return clang;
  return createStringError(
      "`T.cuda.func_call` needs clang, but " + toString(clang.takeError()) +
      "; install clang-22 and put it on the PATH or in $TIRX_CLANG, or write "
      "the function with `T.ptx.inline`");
}

static Expected<std::unique_ptr<Module>>
compile(StringRef source, StringRef arch, LLVMContext &context) {
  Expected<std::string> clang = tirx::findClang();
  if (!clang)
    return clang.takeError();
  std::string target = ("--cuda-gpu-arch=" + arch).str();
  Expected<tirx::ToolRun> run = tirx::runTool(
      *clang,
      {"-x", "cuda", "--cuda-device-only", "-nocudainc", "-nocudalib", target,
       "--cuda-feature=+ptx88", "-Wno-unknown-cuda-version", "-std=c++17",
       "-O2", "-c", "-emit-llvm", "-fno-temp-file"},
      source, /*hidesFiles=*/true);
  if (!run)
    return run.takeError();
  if (!run->succeeded)
    return createStringError("clang cannot compile this call:\n" +
                             StringRef(run->log).rtrim());
  return parseBitcodeFile(MemoryBufferRef(run->output, *clang), context);
}

/// The kernel's launch has no place for variables, nor for other libraries.
static Error checkSelfContained(const Module &module) {
  for (const Function &function : module)
    if (function.isDeclaration() && !function.isIntrinsic() &&
        function.getName() != "vprintf")
      return createStringError("`source_code` uses `" +
                               demangle(function.getName()) +
                               "` but does not define it");
  for (const GlobalVariable &variable : module.globals())
    if (!variable.isConstant() && !variable.getName().starts_with("llvm."))
      return createStringError("`source_code` has the variable `" +
                               demangle(variable.getName()) +
                               "`; pass a pointer to a buffer instead");
  return Error::success();
}

Error tirx::linkCuda(Module &module, StringRef name, StringRef source,
                     StringRef arch) {
  Expected<std::unique_ptr<Module>> compiled =
      compile(source, arch, module.getContext());
  if (!compiled)
    return compiled.takeError();
  Module &definitions = **compiled;
  if (Error error = checkSelfContained(definitions))
    return error;
  definitions.setDataLayout(module.getDataLayout());
  for (Function &function : definitions) {
    if (function.isDeclaration())
      continue;
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
    if (!function.hasFnAttribute(Attribute::NoInline))
      function.addFnAttr(Attribute::AlwaysInline);
    function.setComdat(nullptr);
    if (function.getName() != name)
      function.setLinkage(GlobalValue::InternalLinkage);
  }
  if (Linker::linkModules(module, std::move(*compiled)))
    return createStringError("cannot link what clang made of `source_code`");
  module.getFunction(name)->setLinkage(GlobalValue::InternalLinkage);
  return Error::success();
}
