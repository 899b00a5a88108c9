//===- Candidates.cpp - Which names of a file could be its entry ----------===//
//
// A factory is recognized without running it: it returns a kernel that it
// defines, or what another factory or a `@T.jit` function gives.
//
//===----------------------------------------------------------------------===//

#include "KernelBuilder.h"

namespace tirx::eval {

using namespace syntax;
using llvm::dyn_cast;

/// Visits the statements of a function, but not those of functions inside it.
static void forEachStatement(Block block,
                             llvm::function_ref<void(const Stmt *)> visit) {
  for (const Stmt *stmt : block) {
    visit(stmt);
    SmallVector<Block, 2> inner;
    if (const auto *branch = dyn_cast<IfStmt>(stmt))
      inner = {branch->body, branch->elseBody};
    else if (const auto *loop = dyn_cast<ForStmt>(stmt))
      inner = {loop->body, loop->elseBody};
    else if (const auto *with = dyn_cast<WithStmt>(stmt))
      inner = {with->body};
    else if (const auto *attempt = dyn_cast<TryStmt>(stmt))
      inner = {attempt->body, attempt->elseBody};
    for (Block each : inner)
      forEachStatement(each, visit);
  }
}

static bool isKernelDecorator(const Expr *decorator) {
  if (const auto *call = dyn_cast<CallExpr>(decorator))
    decorator = call->callee;
  StringRef name;
  if (const auto *attribute = dyn_cast<AttributeExpr>(decorator))
    name = attribute->name.text;
  else if (const auto *plain = dyn_cast<NameExpr>(decorator))
    name = plain->name;
  return name == "prim_func" || name == "jit" || name == "function" ||
         name == "kernel";
}

namespace {

class FactoryFinder {
public:
  bool isFactory(Value value) {
    auto *function = value.as<Function>();
    if (!function || !function->definition || function->isInline ||
        function->module->isBuiltIn || depth > maxDepth)
      return false;
    auto [known, isNew] = factories.try_emplace(function, false);
    if (!isNew)
      return known->second;
    llvm::SaveAndRestore deeper(depth, depth + 1);
    llvm::StringSet<> kernels;
    bool returnsKernel = false;
    forEachStatement(function->definition->body, [&](const Stmt *stmt) {
      if (const auto *inner = dyn_cast<FunctionDefStmt>(stmt)) {
        if (llvm::any_of(inner->decorators, isKernelDecorator))
          kernels.insert(inner->name.text);
      } else if (const auto *assignment = dyn_cast<AssignStmt>(stmt)) {
        const auto *name = dyn_cast<NameExpr>(assignment->targets.front());
        if (name && givesKernel(*function, kernels, assignment->value))
          kernels.insert(name->name);
      } else if (const auto *exit = dyn_cast<ReturnStmt>(stmt)) {
        returnsKernel |=
            exit->value && givesKernel(*function, kernels, exit->value);
      }
    });
    return factories[function] = returnsKernel;
  }

  /// The kernels that factories return or specialize.
  llvm::DenseSet<Kernel *> wrapped;

private:
  /// The value of a global name or of a module's member; else None.
  static Value resolve(const Function &function, const Expr *expr) {
    Value *value = nullptr;
    if (const auto *name = dyn_cast<NameExpr>(expr))
      value = function.closure->lookup(name->name);
    else if (const auto *member = dyn_cast<AttributeExpr>(expr))
      if (auto *module = resolve(function, member->object).as<eval::Module>())
        value = module->scope->names.find(member->name.text);
    return value ? *value : Value();
  }

  bool givesKernel(const Function &function, const llvm::StringSet<> &kernels,
                   const Expr *expr) {
    if (const auto *choice = dyn_cast<ConditionalExpr>(expr)) {
      bool first = givesKernel(function, kernels, choice->thenValue);
      return givesKernel(function, kernels, choice->elseValue) || first;
    }
    if (const auto *call = dyn_cast<CallExpr>(expr)) {
      const auto *method = dyn_cast<AttributeExpr>(call->callee);
      if (method &&
          llvm::is_contained({"specialize", "with_attr"}, method->name.text))
        return givesKernel(function, kernels, method->object);
      return (method && isKernelDecorator(method)) ||
             isFactory(resolve(function, call->callee));
    }
    if (const auto *name = dyn_cast<NameExpr>(expr))
      if (kernels.contains(name->name))
        return true;
    auto *kernel = resolve(function, expr).as<Kernel>();
    if (kernel)
      wrapped.insert(kernel);
    return kernel != nullptr;
  }

  static constexpr unsigned maxDepth = 100;
  llvm::DenseMap<Function *, bool> factories;
  unsigned depth = 0;
};

} // namespace

SmallVector<StringRef> findEntryCandidates(eval::Module *module) {
  FactoryFinder finder;
  SmallVector<Namespace::Entry> found;
  for (auto [name, value] : module->scope->names.entries()) {
    auto *function = value.as<Function>();
    bool isOwnFactory =
        function && function->module == module && finder.isFactory(value);
    bool isAlias = llvm::any_of(found, [&](const Namespace::Entry &other) {
      return other.second.isSame(value);
    });
    if ((isOwnFactory || value.is(Kind::Kernel)) && !isAlias)
      found.emplace_back(name, value);
  }

  // Parts that the file uses to make a kernel count only if nothing else does.
  SmallVector<StringRef> preferred;
  for (auto [name, value] : found) {
    auto *kernel = value.as<Kernel>();
    bool isPart =
        name.starts_with("_") || (kernel && finder.wrapped.contains(kernel)) ||
        (kernel && kernel->isTemplate && kernel->function->module != module);
    if (!isPart)
      preferred.push_back(name);
  }
  return preferred.empty() ? llvm::to_vector(llvm::make_first_range(found))
                           : preferred;
}

} // namespace tirx::eval
