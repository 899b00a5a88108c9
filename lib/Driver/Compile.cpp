//===- Compile.cpp - The compile pipeline as a library --------------------===//

#include "tirx/Driver/Compile.h"

#include "Choices.h"
#include "DiagnosticPrinter.h"

#include "tirx/Automatic/Ops.h"
#include "tirx/Driver/Hooks.h"
#include "tirx/Driver/LastCompile.h"
#include "tirx/Driver/Stages.h"
#include "tirx/Eval/Evaluate.h"
#include "tirx/Syntax/Parser.h"
#include "tirx/Target/CodeGen.h"
#include "tirx/Target/Passes.h"
#include "tirx/Target/Ptxas.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <filesystem>

using namespace mlir;
using namespace tirx;
using namespace tirx::driver;

namespace {
/// One run of the compiler. A step that fails has printed why.
class Compilation {
public:
  explicit Compilation(CompileResult &result)
      : result(result), printer(context, sources, result.diagnostics) {
    context.printOpOnDiagnostic(false);
  }

  Status compile(const CompileOptions &options, const Hooks &hooks);
  Status assemble(StringRef ptx, StringRef arch);

private:
  Status checkArch(StringRef arch);
  LogicalResult readMainFile(const std::string &path);
  Status dumpSyntaxTree(const std::string &path);
  Status parseMlir(const CompileOptions &options);
  Status buildModule(const CompileOptions &options, const Hooks &hooks);
  LogicalResult runPasses(function_ref<void(PassManager &)> addPasses);
  LogicalResult lower(const CompileOptions &options, const Hooks &hooks);
  Location locate(const PtxasMessage &message);
  InFlightDiagnostic error() { return emitError(UnknownLoc::get(&context)); }

  CompileResult &result;
  MLIRContext context{MLIRContext::Threading::DISABLED};
  llvm::SourceMgr sources;
  DiagnosticPrinter printer;
  OwningOpRef<ModuleOp> module;
  /// What file names in the output are relative to.
  std::string sourceDirectory = ".";
  Location kernelLocation = UnknownLoc::get(&context);
};
} // namespace

std::vector<std::string> driver::supportedArchs() {
  std::vector<std::string> names;
  for (const Arch &arch : Arch::all())
    names.push_back(arch.name.str());
  return names;
}

Status Compilation::checkArch(StringRef arch) {
  if (Arch::lookup(arch))
    return Status::Success;
  error() << "unknown architecture `" << arch << "`; the choices are "
          << llvm::join(supportedArchs(), ", ");
  return Status::WrongUsage;
}

LogicalResult Compilation::readMainFile(const std::string &path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return error() << "cannot read `" << path
                   << "`: " << buffer.getError().message();
  result.dependencies = {path};
  sources.AddNewSourceBuffer(std::move(*buffer), SMLoc());
  return success();
}

/// Reads what `--emit mlir` writes.
Status Compilation::parseMlir(const CompileOptions &options) {
  if (options.entry || !options.defines.empty() ||
      !options.dynamicExtents.empty()) {
    error() << "an MLIR file has no entries or parameters to choose";
    return Status::WrongUsage;
  }
  if (failed(readMainFile(options.path)))
    return Status::WrongUsage;
  module = parseSourceFile<ModuleOp>(sources, &context);
  if (!module)
    return Status::ProgramFault;
  auto isKernel = [&](Operation &op) {
    auto kernel = dyn_cast<KernelOp>(op);
    return kernel && kernel.getArch() == options.arch;
  };
  if (!module->getBody()->empty() && llvm::all_of(*module->getBody(), isKernel))
    return Status::Success;
  error() << "`" << options.path << "` must hold kernels for " << options.arch
          << " and nothing else";
  return Status::WrongUsage;
}

static LoweringOptions getLoweringOptions(const CompileOptions &options,
                                          bool automatic) {
  return {.automatic = automatic,
          .stages = options.stages,
          .cluster = options.cluster,
          .pipeline = options.pipeline,
          .warpSpecialize = options.warpSpecialize};
}

static void addMissing(std::vector<std::string> &list,
                       ArrayRef<std::string> more) {
  for (const std::string &item : more)
    if (!llvm::is_contained(list, item))
      list.push_back(item);
}

Status Compilation::buildModule(const CompileOptions &options,
                                const Hooks &hooks) {
  context.loadDialect<TirxDialect, tile::TileDialect>();
  if (StringRef(options.path).ends_with(".mlir"))
    return parseMlir(options);
  for (const auto &[path, text] : options.files)
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, path),
                               SMLoc());
  std::vector<eval::Evaluation> evaluations =
      eval::evaluateKernels(context, sources, options);
  for (const eval::Evaluation &each : evaluations) {
    addMissing(result.dependencies, each.dependencies);
    if (each.module)
      llvm::append_range(
          result.picks.emplace_back(),
          llvm::map_range(each.choices, [](const eval::Choice &choice) {
            return choice.picked;
          }));
  }
  result.probedPaths = evaluations.back().probedPaths;
  result.variablesRead = evaluations.back().variablesRead;
  LoweringOptions lowering = getLoweringOptions(options, /*automatic=*/true);
  lowering.mayAddPhases = !hooks.needsOneGrid;
  eval::Evaluation &evaluation = choose(evaluations, lowering);
  for (Diagnostic &diagnostic : evaluation.diagnostics)
    context.getDiagEngine().emit(std::move(diagnostic));
  module = std::move(evaluation.module);
  if (module)
    return Status::Success;
  return evaluation.wrongUsage ? Status::WrongUsage : Status::ProgramFault;
}

Status Compilation::dumpSyntaxTree(const std::string &path) {
  if (failed(readMainFile(path)))
    return Status::WrongUsage;
  unsigned id = sources.getMainFileID();
  syntax::ASTContext nodes;
  auto [tree, fault] = syntax::parseModule(sources, id, nodes);
  if (fault) {
    auto [line, column] = sources.getLineAndColumn(fault->range.Start, id);
    auto [endLine, endColumn] = sources.getLineAndColumn(fault->range.End, id);
    emitError(
        FileLineColRange::get(&context, path, line, column, endLine, endColumn))
        << fault->message;
    return Status::ProgramFault;
  }
  llvm::raw_string_ostream stream(result.output);
  syntax::dump(*tree, sources, stream);
  return Status::Success;
}

LogicalResult
Compilation::runPasses(function_ref<void(PassManager &)> addPasses) {
  PassManager passes(&context);
  passes.enableVerifier(
      llvm::sys::Process::GetEnv("TIRX_VERIFY_EACH").has_value());
  addPasses(passes);
  return passes.run(*module);
}

LogicalResult Compilation::lower(const CompileOptions &options,
                                 const Hooks &hooks) {
  bool automatic =
      tile::isAutomatic(cast<KernelOp>(module->getBody()->front()));
  if (!automatic && (options.stages || options.cluster || !options.pipeline ||
                     !options.warpSpecialize))
    return emitError(kernelLocation)
           << "`--stages`, `--cluster`, `--no-pipeline` and "
              "`--no-warp-specialize` are for tile programs, but this kernel "
              "makes those choices itself";
  if (automatic)
    for (Operation &kernel : *module->getBody())
      kernel.setAttr(wasAutomaticAttrName, UnitAttr::get(&context));
  auto plan = [&](PassManager &passes) {
    addPlanning(passes, getLoweringOptions(options, automatic));
  };
  auto finish = [&](PassManager &passes) {
    addDispatch(passes);
    addTargetLowering(passes, sourceDirectory);
  };
  if (failed(runPasses(plan)) ||
      (hooks.afterPlanning && failed(hooks.afterPlanning(*module))))
    return failure();
  return success(succeeded(runPasses(finish)) && succeeded(verify(*module)));
}

Location Compilation::locate(const PtxasMessage &message) {
  if (message.line == 0)
    return kernelLocation;
  auto normalize = [](const std::filesystem::path &path) {
    return path.lexically_normal().string();
  };
  std::string file =
      normalize(std::filesystem::path(sourceDirectory) / message.file);
  for (const std::string &known : result.dependencies)
    if (normalize(known) == file)
      file = known;
  return FileLineColLoc::get(&context, file, message.line, message.column);
}

Status Compilation::assemble(StringRef ptx, StringRef arch) {
  llvm::Expected<Assembly> assembly = runPtxas(ptx, arch);
  if (!assembly) {
    error() << toString(assembly.takeError());
    return Status::MissingTool;
  }
  for (const PtxasMessage &message : assembly->messages)
    (message.isError ? emitError(locate(message))
                     : emitWarning(locate(message)))
        << message.text;
  if (!assembly->cubin)
    return Status::ProgramFault;
  result.output = std::move(*assembly->cubin);
  result.resources = std::move(assembly->entries);
  return Status::Success;
}

/// A C header takes the symbols by position, so they follow the user's order.
static void orderSymbols(ModuleOp module,
                         ArrayRef<eval::DynamicExtent> extents) {
  manifest::Manifest manifest = getManifest(module);
  auto next = manifest.symbols.begin();
  for (const eval::DynamicExtent &extent : extents)
    if (auto found = std::ranges::find(next, manifest.symbols.end(),
                                       extent.name, &manifest::Symbol::name);
        found != manifest.symbols.end())
      std::rotate(next++, found, found + 1);
  setManifest(module, manifest);
}

Status Compilation::compile(const CompileOptions &options, const Hooks &hooks) {
  if (Status status = checkArch(options.arch); status != Status::Success)
    return status;
  if (options.emit == Emit::Ast)
    return dumpSyntaxTree(options.path);
  if (llvm::sys::path::has_parent_path(options.path))
    sourceDirectory = llvm::sys::path::parent_path(options.path);

  if (Status status = buildModule(options, hooks); status != Status::Success)
    return status;
  if (auto results =
          module->getBody()->front().getAttrOfType<StringAttr>("tirx.results"))
    result.results = results.str();
  if (hooks.afterEvaluation && failed(hooks.afterEvaluation(*module)))
    return Status::ProgramFault;
  if (options.emit == Emit::Mlir) {
    llvm::raw_string_ostream stream(result.output);
    module->print(stream, OpPrintingFlags().assumeVerified());
    return Status::Success;
  }

  kernelLocation = module->getBody()->front().getLoc();
  if (failed(lower(options, hooks)))
    return Status::ProgramFault;
  if (!options.dynamicExtents.empty())
    orderSymbols(*module, options.dynamicExtents);
  if (options.emit == Emit::Manifest) {
    result.output = toJson(getManifest(*module)) + "\n";
    return Status::Success;
  }
  if (failed(checkForClang(*module)))
    return Status::MissingTool;
  FailureOr<std::string> code = generateCode(
      *module,
      options.emit == Emit::Llvm ? CodeFormat::OptimizedLlvm : CodeFormat::Ptx);
  if (failed(code))
    return Status::ProgramFault;
  if (options.emit == Emit::Cubin)
    return assemble(*code, options.arch);
  result.output = std::move(*code);
  return Status::Success;
}

CompileResult driver::compile(const CompileOptions &options,
                              const Hooks &hooks) {
  CompileResult result;
  result.status = Compilation(result).compile(options, hooks);
  return result;
}

CompileResult driver::compile(const CompileOptions &options) {
  return compile(options, {});
}

CompileResult driver::compileAndLeak(const CompileOptions &options) {
  CompileResult result;
  auto compilation = std::make_unique<Compilation>(result);
  result.status = compilation->compile(options, {});
  llvm::BuryPointer(std::move(compilation));
  return result;
}

CompileResult driver::assemble(std::string_view ptx, const std::string &arch) {
  CompileResult result;
  result.status = Compilation(result).assemble(ptx, arch);
  return result;
}
