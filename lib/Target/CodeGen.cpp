//===- CodeGen.cpp - From the LLVM dialect to PTX -------------------------===//

#include "tirx/Target/CodeGen.h"

#include "DeviceCalls.h"
#include "Nvptx.h"

#include "tirx/Manifest/Embed.h"
#include "tirx/Target/Passes.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace tirx;

static constexpr StringLiteral manifestAttrName = "tirx.manifest";

void tirx::setManifest(ModuleOp module, const manifest::Manifest &manifest) {
  module->setAttr(
      manifestAttrName,
      StringAttr::get(module.getContext(),
                      toJson(manifest, manifest::JsonStyle::Compact)));
}

manifest::Manifest tirx::getManifest(ModuleOp module) {
  return *manifest::fromJson(
      module->getAttrOfType<StringAttr>(manifestAttrName).strref());
}

FailureOr<std::string> tirx::generateCode(ModuleOp module, CodeFormat format) {
  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());
  manifest::Manifest manifest = getManifest(module);
  auto context = std::make_unique<llvm::LLVMContext>();
  context->setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(module, *context, "tirx");
  if (!translated ||
      failed(linkCudaFunctions(module, *translated, manifest.arch)))
    return failure();

  bool emitsPtx = format == CodeFormat::Ptx;
  llvm::Expected<std::string> code = compileForNvptx(
      std::move(context), std::move(translated), manifest.arch, emitsPtx);
  if (!code)
    return emitError((*module.getOps<LLVM::LLVMFuncOp>().begin()).getLoc())
           << "LLVM cannot compile `" << manifest.name << "` for "
           << manifest.arch << ": " << toString(code.takeError());
  if (emitsPtx)
    *code += manifest::embeddingFor(manifest);
  return std::move(*code);
}
