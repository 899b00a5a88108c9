//===- DeviceCalls.cpp - Calls of CUDA C++ and of the driver --------------===//

#include "DeviceCalls.h"

#include "Clang.h"

#include "tirx/Dialect/Builder.h"
#include "tirx/Target/CodeGen.h"

using namespace mlir;
using namespace tirx;

/// On the declaration of a function, the text that defines it.
static constexpr StringLiteral sourceAttrName = "tirx.cuda_source";

static LLVM::LLVMFuncOp declare(Operation *call, StringRef name, Type result,
                                TypeRange inputs) {
  auto module = call->getParentOfType<ModuleOp>();
  if (auto function = module.lookupSymbol<LLVM::LLVMFuncOp>(name))
    return function;
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  return LLVM::LLVMFuncOp::create(
      builder, call->getLoc(), name,
      LLVM::LLVMFunctionType::get(result, llvm::to_vector(inputs)));
}

LogicalResult tirx::convertToCall(CudaCallOp op) {
  Builder builder(op);
  Type result = op.getResult() ? op.getResult().getType()
                               : builder.getType<LLVM::LLVMVoidType>();
  LLVM::LLVMFuncOp callee =
      declare(op, op.getCallee(), result, op.getOperandTypes());
  callee->setAttr(sourceAttrName, op.getSourceAttr());
  op->replaceAllUsesWith(LLVM::CallOp::create(builder, callee, op.getInputs()));
  op.erase();
  return success();
}

static LLVM::GlobalOp addString(ModuleOp module, StringRef text) {
  auto builder = OpBuilder::atBlockBegin(module.getBody());
  std::string bytes = text.str() + '\0';
  auto earlier = llvm::range_size(module.getOps<LLVM::GlobalOp>());
  return LLVM::GlobalOp::create(
      builder, builder.getUnknownLoc(),
      LLVM::LLVMArrayType::get(builder.getI8Type(), bytes.size()),
      /*isConstant=*/true, LLVM::Linkage::Internal,
      "tirx_format_" + std::to_string(earlier), builder.getStringAttr(bytes),
      /*alignment=*/1, static_cast<unsigned>(Space::Global));
}

LogicalResult tirx::convertToCall(PrintfOp op) {
  Builder builder(op);
  Value format = LLVM::AddressOfOp::create(
      builder, addString(op->getParentOfType<ModuleOp>(), op.getFormat()));
  SmallVector<Value> inputs{builder.castPointer(format, Space::Generic),
                            op.getValues()};
  LLVM::CallOp::create(builder,
                       declare(op, "vprintf", builder.getI32Type(),
                               ValueRange(inputs).getTypes()),
                       inputs);
  op.erase();
  return success();
}

static auto getCudaFunctions(ModuleOp module) {
  return llvm::filter_to_vector(module.getOps<LLVM::LLVMFuncOp>(),
                                [](LLVM::LLVMFuncOp function) {
                                  return function->hasAttr(sourceAttrName);
                                });
}

LogicalResult tirx::checkForClang(ModuleOp module) {
  auto functions = getCudaFunctions(module);
  if (functions.empty())
    return success();
  if (llvm::Error error = findClang().takeError())
    return emitError(functions.front().getLoc()) << toString(std::move(error));
  return success();
}

LogicalResult tirx::linkCudaFunctions(ModuleOp module, llvm::Module &translated,
                                      StringRef arch) {
  for (LLVM::LLVMFuncOp function : getCudaFunctions(module)) {
    StringRef source = function->getAttrOfType<StringAttr>(sourceAttrName);
    if (llvm::Error error =
            linkCuda(translated, function.getName(), source, arch))
      return emitError(function.getLoc()) << toString(std::move(error));
  }
  return success();
}
