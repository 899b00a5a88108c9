//===- StorageNames.cpp - The names that messages give to storage ---------===//

#include "Execute.h"
#include "KernelBuilder.h"

namespace tirx::eval {

/// Names the view, variable or allocation behind a tree, unless it has a name.
static void nameTree(Interpreter &interp, Tree *tree, StringRef name) {
  auto text = mlir::StringAttr::get(&interp.context, name);
  if (tree->name == ViewOp::getOperationName() &&
      !tree->attributes.contains("name")) {
    mlir::NamedAttrList attributes(tree->attributes);
    attributes.set("name", text);
    tree->attributes = attributes.getDictionary(&interp.context);
  }
  if ((tree->name == ViewOp::getOperationName() ||
       tree->name == GetOp::getOperationName()) &&
      !tree->operands.empty())
    tree = tree->operands.front();
  mlir::Operation *op = tree->value ? tree->value.getDefiningOp() : nullptr;
  for (; llvm::isa_and_present<ViewOp, AllocOp, VarOp>(op);
       op = op->getNumOperands() ? op->getOperand(0).getDefiningOp() : nullptr)
    if (!op->getAttr("name"))
      op->setAttr("name", text);

  // A handle goes by the name of the buffer that is matched with it.
  auto parameter = llvm::dyn_cast_if_present<BufferParamOp>(op);
  KernelBuilder &kernel = interp.kernel();
  if (parameter && kernel.namedParameters.insert(parameter).second &&
      !name.contains('.') && kernel.parameterNames.insert(name).second)
    parameter.setName(name);
}

void nameStorage(Interpreter &interp, Value value, const Twine &name) {
  llvm::SmallPtrSet<Instance *, 8> visited;
  // Breadth first, so that storage gets the shortest path that reaches it.
  SmallVector<std::pair<Value, std::string>> queue = {{value, name.str()}};
  for (size_t i = 0; i < queue.size() && i < 256; ++i) {
    auto [current, path] = queue[i];
    if (auto *tree = current.as<Tree>())
      nameTree(interp, tree, path);
    auto *instance = current.as<Instance>();
    if (!instance || !visited.insert(instance).second)
      continue;
    // `__storage__` names the field that stands for the object as a whole.
    Value *whole = instance->type->findMember("__storage__");
    for (auto [field, member] : instance->fields.entries()) {
      if (!whole)
        queue.emplace_back(member, path + "." + field.str());
      else if (textOf(interp, *whole) == field)
        queue.emplace_back(member, path);
    }
  }
}

} // namespace tirx::eval
