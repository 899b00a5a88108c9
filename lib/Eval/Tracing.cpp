//===- Tracing.cpp - Kernels that plain Python traces ---------------------===//
//
// The body of a traced kernel is host code, which opens and closes run-time
// blocks by calls. Its names and objects follow Python alone: a block leaves
// them as its code changed them, and a tree is read anew at each use.
//
//===----------------------------------------------------------------------===//

#include "Arithmetic.h"
#include "Execute.h"
#include "Jumps.h"
#include "Natives.h"

#include "llvm/ADT/ScopeExit.h"

namespace tirx::eval {

namespace scf = mlir::scf;
using Args = ArrayRef<Value>;

/// A branch or a loop that the program has yet to close.
struct TracedBlock {
  explicit TracedBlock(KernelBuilder &kernel) : watch(kernel) {}

  JumpWatch watch;
  scf::IfOp branch;
  /// Where `break` leads.
  std::optional<JumpTarget> exit;
  std::optional<OpenLoop> loop;
  /// Where `continue` leads.
  std::optional<JumpTarget> next;
};

struct Trace {
  std::deque<TracedBlock> blocks;
};

static std::deque<TracedBlock> &openBlocks(Interpreter &interp) {
  if (!interp.kernel().trace)
    interp.fail("this block needs a traced kernel; write a Python statement");
  return interp.kernel().trace->blocks;
}

static TracedBlock &innermostBlock(Interpreter &interp) {
  if (openBlocks(interp).empty())
    interp.fail("no block is open here");
  return openBlocks(interp).back();
}

static Value trace(Interpreter &interp, Args args) {
  return buildKernel(interp, demandDefinition(interp, args[0]), [&] {
    KernelBuilder &kernel = interp.kernel();
    Trace trace;
    llvm::SaveAndRestore tracing(kernel.trace, &trace);
    llvm::SaveAndRestore live(kernel.readings.isLive, true);
    callWith(interp, args[1], {});
    if (!trace.blocks.empty())
      interp.fail("the kernel ends in a block that is still open");
  });
}

static Value listParameters(Interpreter &interp, Args args) {
  Function *function = demandDefinition(interp, args[0]);
  ActiveFrame frame(interp, function->module, function, function->closure);
  Values pairs;
  for (const syntax::Parameter &parameter : function->parameters)
    pairs.push_back(
        interp.makeTuple({interp.makeString(parameter.name.text),
                          parameter.annotation && isTrue(interp, args[1])
                              ? evaluate(interp, *parameter.annotation)
                              : Value()}));
  return interp.makeList(pairs);
}

static Value openBranch(Interpreter &interp, Args args) {
  KernelBuilder &kernel = interp.kernel();
  mlir::Value condition = kernel.emit(toCondition(interp, args[0]));
  TracedBlock &block = openBlocks(interp).emplace_back(kernel);
  block.branch =
      scf::IfOp::create(kernel.builder, interp.location(), condition);
  kernel.enter(block.branch.thenBlock());
  return {};
}

static Value openElse(Interpreter &interp, Args) {
  scf::IfOp branch = innermostBlock(interp).branch;
  if (!branch || branch.elseBlock())
    interp.fail("no branch is waiting for its other arm here");
  KernelBuilder &kernel = interp.kernel();
  scf::IfOp::ensureTerminator(branch.getElseRegion(), kernel.builder,
                              interp.location());
  kernel.enter(branch.elseBlock());
  return {};
}

template <typename... Header>
static Value openLoop(Interpreter &interp, Header &&...header) {
  KernelBuilder &kernel = interp.kernel();
  TracedBlock &block = openBlocks(interp).emplace_back(kernel);
  block.exit.emplace(kernel);
  block.loop.emplace(kernel, std::forward<Header>(header)...);
  block.next.emplace(kernel);
  return block.loop->index ? block.loop->index : Value();
}

static Value closeBlock(Interpreter &interp, Args) {
  TracedBlock &block = innermostBlock(interp);
  // Guards after a jump open blocks of `Changes`, whose rules do not apply.
  size_t depth = interp.changes.depth();
  llvm::scope_exit end([&] {
    interp.changes.closeTo(depth);
    openBlocks(interp).pop_back();
  });
  if (block.branch) {
    interp.kernel().builder.setInsertionPointAfter(block.branch);
    block.watch.guardRest();
    return {};
  }
  block.next->land();
  block.next.reset();
  block.loop->close();
  block.exit->land();
  return {};
}

/// The argument is true for `break`, and false for `continue`.
static Value jump(Interpreter &interp, Args args) {
  for (TracedBlock &block : llvm::reverse(openBlocks(interp))) {
    if (!block.next)
      continue;
    // The rest of the current block is skipped too, so the jump has a branch.
    JumpTarget &target = isTrue(interp, args[0]) ? *block.exit : *block.next;
    openBranch(interp, Value::ofBool(true));
    target.jump();
    return closeBlock(interp, {});
  }
  interp.fail("no loop is open here");
}

ArrayRef<NativeFunction> tracingNatives() {
  static const std::vector<NativeFunction> table = {
      {"trace", 2, 2, trace},
      {"parameters", 2, 2, listParameters},
      {"open_branch", 1, 1, openBranch},
      {"open_else", 0, 0, openElse},
      {"close_block", 0, 0, closeBlock},
      {"jump", 1, 1, jump},
      {"open_while", 1, 1,
       [](Interpreter &interp, Args args) {
         return openLoop(interp, [&] { return toCondition(interp, args[0]); });
       }},
      {"open_for", 4, 4, [](Interpreter &interp, Args args) {
         return openLoop(interp, args[0], args[1], args[2],
                         toAttributes(interp, args[3]));
       }}};
  return table;
}

} // namespace tirx::eval
