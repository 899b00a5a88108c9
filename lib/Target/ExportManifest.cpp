//===- ExportManifest.cpp - Describing the launch of a module's kernels ---===//
//
// Each kernel becomes a variant in the manifest. The ops that compute its grid,
// its requirements and its tensor maps from launch values are translated into
// expressions, which the launcher evaluates. They then leave the kernel:
//
//   tirx.grid (M + 127) // 128   becomes the variant's grid
//   tirx.tensor_map of A         becomes an argument that the launcher encodes
//
//===----------------------------------------------------------------------===//

#include "DebugTable.h"
#include "InPlace.h"
#include "LaunchValues.h"
#include "PointerUses.h"

#include "tirx/Dialect/Builder.h"
#include "tirx/Dialect/IntegerFacts.h"
#include "tirx/Target/CodeGen.h"
#include "tirx/Target/Passes.h"

#include <numeric>

namespace tirx {
#define GEN_PASS_DEF_EXPORTMANIFEST
#include "tirx/Target/Passes.h.inc"
} // namespace tirx

using namespace mlir;
using namespace tirx;
using manifest::DType;
using manifest::Expr;
using manifest::KernelArgument;

namespace {
/// Adds one kernel to a manifest, as its next variant.
class VariantExporter {
public:
  /// `later` are the kernels that follow in the module.
  VariantExporter(manifest::Manifest &manifest, KernelOp kernel,
                  ArrayRef<KernelOp> later)
      : manifest(manifest), kernel(kernel), later(later) {}
  LogicalResult run(RelativePaths &paths);

private:
  /// Whether a later kernel is of the phase that is `distance` after this
  /// one's.
  bool isFollowed(size_t distance) const {
    return llvm::any_of(later, [&](KernelOp other) {
      return other.getPhase().value_or(0) == variant.phase + distance;
    });
  }
  void chainPhase();
  void exportParameters();
  void exportScratch(BufferParamOp op);
  void exportEncodedMap(ScalarParamOp op);
  manifest::Parameter describe(BufferParamOp op);
  void exportOp(SymbolOp op);
  void exportOp(TensorMapOp op);
  void exportOp(GridOp op);
  void exportOp(RequireOp op);
  Expr nameEstimates(Expr guard);
  void refuseEmptyOperands();
  void exportConstraints();
  void prefetchTensorMaps();

  /// Has the launcher pass the value of `op`, once for all equal arguments.
  void pass(Operation *op, const KernelArgument &argument);
  Expr getExpr(Operation *user, Value value, StringRef role);
  std::vector<Expr> getExprs(Operation *user, ValueRange values,
                             StringRef role);
  DType getDType(Operation *op, StringRef name);
  InFlightDiagnostic error(Operation *op) {
    failed = true;
    return emitError(op->getLoc());
  }

  manifest::Manifest &manifest;
  KernelOp kernel;
  ArrayRef<KernelOp> later;
  manifest::Variant variant;
  std::vector<manifest::Constraint> constraints;
  llvm::MapVector<size_t, TensorMapOp> prefetched;
  /// That each tensor map which is reached has elements.
  std::vector<manifest::Constraint> mapsAreFilled;
  bool hasOverwritingMma = false;
  bool failed = false;
};

struct ExportManifestPass : tirx::impl::ExportManifestBase<ExportManifestPass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

/// A PTX identifier that is no keyword.
static std::string getEntryName(StringRef name, size_t variant) {
  std::string entry = name.empty() || !llvm::isAlpha(name[0]) ? "k" : "";
  for (char character : name)
    entry += llvm::isAlnum(character) ? character : '_';
  if (!name.ends_with("kernel"))
    entry += "_kernel";
  return variant == 0 ? entry : entry + "_" + std::to_string(variant);
}

static manifest::TensorMapType getTensorMapType(Type element) {
  using manifest::TensorMapType;
  // Reductions tell these apart; for a copy only the width matters.
  if (element.isF16())
    return TensorMapType::Float16;
  if (element.isBF16())
    return TensorMapType::BFloat16;
  if (element.isF32())
    return TensorMapType::Float32;
  if (element.isF64())
    return TensorMapType::Float64;
  switch (getStorageBits(element)) {
  case 4:
    return TensorMapType::Packed16U4Align8B;
  case 8:
    return TensorMapType::UInt8;
  case 16:
    return TensorMapType::UInt16;
  case 32:
    return TensorMapType::Int32;
  default:
    return TensorMapType::Int64;
  }
}

static manifest::TensorMapType getTensorMapType(Type element, StringRef dtype) {
  if (element.isInteger(32) && dtype == "uint32")
    return manifest::TensorMapType::UInt32;
  if (element.isInteger(64) && dtype == "uint64")
    return manifest::TensorMapType::UInt64;
  return getTensorMapType(element);
}

static manifest::Swizzle getSwizzle(unsigned bytes) {
  using manifest::Swizzle;
  return bytes == 128  ? Swizzle::Bytes128
         : bytes == 64 ? Swizzle::Bytes64
         : bytes == 32 ? Swizzle::Bytes32
                       : Swizzle::None;
}

/// Takes the driver's numbers for the type, interleave, swizzle, L2 promotion
/// and fill, of which -1 changes nothing, and then any element strides.
static void overrideFormat(manifest::TensorMap &map, ArrayRef<int64_t> codes) {
  auto take = [&]<typename Enum>(Enum &field) {
    if (int64_t code = codes.empty() ? -1 : codes.consume_front(); code >= 0)
      field = static_cast<Enum>(code);
  };
  take(map.format.type);
  take(map.format.interleave);
  take(map.format.swizzle);
  take(map.format.l2Promotion);
  take(map.format.fill);
  llvm::append_range(map.elementStrides, codes);
}

/// The index of the first item that is `same` as `item`, which is added if none
/// is.
template <typename T, typename Same>
static size_t intern(std::vector<T> &items, const T &item, Same same) {
  size_t index =
      llvm::find_if(items, [&](const T &each) { return same(each, item); }) -
      items.begin();
  if (index == items.size())
    items.push_back(item);
  return index;
}

static constexpr auto haveSameName = [](const auto &lhs, const auto &rhs) {
  return lhs.name == rhs.name;
};

Expr VariantExporter::getExpr(Operation *user, Value value, StringRef role) {
  std::optional<Expr> expr = toLaunchExpr(value);
  if (!expr && !failed)
    error(user) << role
                << " must be known at launch: made of constants, dynamic "
                   "extents, integer parameters and the SM count";
  return expr.value_or(0);
}

std::vector<Expr> VariantExporter::getExprs(Operation *user, ValueRange values,
                                            StringRef role) {
  std::vector<Expr> exprs;
  for (Value value : values)
    exprs.push_back(getExpr(user, value, role));
  return exprs;
}

DType VariantExporter::getDType(Operation *op, StringRef name) {
  std::optional<DType> dtype = manifest::parseDType(name);
  if (!dtype)
    error(op) << "a parameter cannot have dtype `" << name << "`";
  return dtype.value_or(DType::Int32);
}

void VariantExporter::pass(Operation *op, const KernelArgument &argument) {
  size_t index = intern(variant.arguments, argument, [](auto &lhs, auto &rhs) {
    return std::tie(lhs.kind, lhs.name, lhs.value, lhs.dtype, lhs.index) ==
           std::tie(rhs.kind, rhs.name, rhs.value, rhs.dtype, rhs.index);
  });
  op->setAttr(argumentAttrName, OpBuilder(op).getI32IntegerAttr(index));
}

manifest::Parameter VariantExporter::describe(BufferParamOp op) {
  return {.name = op.getName().str(),
          .dtype = getDType(op, op.getDtype()),
          .shape = getExprs(op, op.getShape(), "the shape of a parameter"),
          .strides =
              getExprs(op, op.getStrides(), "the strides of a parameter"),
          .alignment = op.getAlign(),
          .written = mayBeWritten(op),
          .unused = op.use_empty()};
}

void VariantExporter::exportScratch(BufferParamOp op) {
  Expr bits = bitWidth(getDType(op, op.getDtype()));
  for (const Expr &extent :
       getExprs(op, op.getShape(), "the shape of `T.scratch`"))
    bits = Expr::apply(Expr::Op::Mul, {bits, extent});
  manifest::Scratch scratch{op.getName().str(),
                            Expr::apply(Expr::Op::CeilDiv, {bits, 8}),
                            op.getZeroed()};
  manifest::Scratch &merged =
      manifest.scratch[intern(manifest.scratch, scratch, haveSameName)];
  // Variants may differ in their choices.
  if (merged.bytes != scratch.bytes)
    merged.bytes = Expr::apply(Expr::Op::Max, {merged.bytes, scratch.bytes});
  merged.zeroed |= scratch.zeroed;
  pass(op, KernelArgument::pointer(scratch.name));
}

/// A tensor map that the caller encodes is passed as its 64-bit words.
void VariantExporter::exportEncodedMap(ScalarParamOp op) {
  KernelArgument map{.kind = KernelArgument::Kind::Struct,
                     .name = op.getName().str(),
                     .size = manifest::tensorMapBytes};
  for (size_t at = 0; at < map.size; at += sizeof(uint64_t)) {
    manifest::Parameter word{.name = map.name + "_" +
                                     std::to_string(map.fields.size()),
                             .kind = manifest::Parameter::Kind::Scalar,
                             .dtype = DType::UInt64};
    manifest.parameters.push_back(word);
    map.fields.emplace_back(KernelArgument::scalar(word.name)).offset = at;
  }
  pass(op, map);
}

/// A phase is launched while the one before it runs, and waits for that to end
/// before it does anything.
void VariantExporter::chainPhase() {
  if (!kernel.getTarget().has("dependent_launch"))
    return;
  tirx::Builder builder(kernel);
  builder.setInsertionPointToStart(kernel.getBody());
  if (variant.phase != 0)
    builder.ptx("griddepcontrol.wait;");
  // Small CTAs that came early would crowd onto the SMs that these leave idle.
  auto kernels = kernel->getBlock()->getOps<KernelOp>();
  auto next = llvm::find_if(kernels, [&](KernelOp other) {
    return other.getPhase() == variant.phase + 1;
  });
  if (isFollowed(1) && (!kernel.getMinBlocks() || (*next).getMinBlocks()))
    builder.ptx("griddepcontrol.launch_dependents;");
}

void VariantExporter::exportParameters() {
  SmallVector<std::pair<unsigned, Operation *>> ops;
  kernel.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op).Case<BufferParamOp, ScalarParamOp>(
        [&](auto parameter) { ops.emplace_back(parameter.getPosition(), op); });
  });
  llvm::sort(ops, llvm::less_first());
  for (Operation *op : llvm::make_second_range(ops)) {
    if (auto buffer = dyn_cast<BufferParamOp>(op);
        buffer && buffer.getScratch()) {
      exportScratch(buffer);
      continue;
    }
    if (isTensorMap(op)) {
      exportEncodedMap(cast<ScalarParamOp>(op));
      continue;
    }
    manifest::Parameter parameter;
    if (auto scalar = dyn_cast<ScalarParamOp>(op)) {
      parameter = {.name = scalar.getName().str(),
                   .kind = manifest::Parameter::Kind::Scalar,
                   .dtype = getDType(op, scalar.getDtype())};
      pass(op, KernelArgument::scalar(parameter.name));
    } else {
      parameter = describe(cast<BufferParamOp>(op));
      pass(op, KernelArgument::pointer(parameter.name));
    }
    size_t index = intern(manifest.parameters, parameter, haveSameName);
    manifest::Parameter &merged = manifest.parameters[index];
    merged.written |= parameter.written;
    merged.unused &= parameter.unused;
    merged.alignment = std::max(merged.alignment, parameter.alignment);
  }
}

void VariantExporter::exportOp(SymbolOp op) {
  manifest::Symbol symbol{op.getName().str(),
                          static_cast<int64_t>(op.getMultipleOf())};
  size_t index = intern(manifest.symbols, symbol, haveSameName);
  int64_t &multipleOf = manifest.symbols[index].multipleOf;
  multipleOf = std::lcm(multipleOf, symbol.multipleOf);
  DType dtype = op.getType().isInteger(64) ? DType::Int64 : DType::Int32;
  pass(op, KernelArgument::integer(dtype, Expr::symbol(symbol.name)));
}

void VariantExporter::exportOp(TensorMapOp op) {
  auto base = op.getBase().getDefiningOp<BufferParamOp>();
  if (!base) {
    error(op) << "a tensor map must describe a parameter";
    return;
  }
  constexpr StringLiteral role =
      "the place and shape of a tensor that TMA copies";
  manifest::TensorMap map{
      .base = base.getName().str(),
      .byteOffset = getExpr(op, op.getOffset(), role),
      .format = {.type = getTensorMapType(op.getElementType(), base.getDtype()),
                 .swizzle = getSwizzle(op.getSwizzleBytes()),
                 .l2Promotion = manifest::L2Promotion::Bytes128},
      .dims = getExprs(op, op.getSizes(), role),
      .strides = getExprs(op, op.getStrides(), role),
      .box = {op.getBox().begin(), op.getBox().end()}};
  if (auto format = op->getAttrOfType<DenseI64ArrayAttr>("tirx.format"))
    overrideFormat(map, format);
  size_t index = intern(variant.tensorMaps, map, [](auto &lhs, auto &rhs) {
    auto fields = [](auto &each) {
      return std::tie(each.base, each.byteOffset, each.format, each.dims,
                      each.strides, each.box, each.elementStrides);
    };
    return fields(lhs) == fields(rhs);
  });
  pass(op, KernelArgument::tensorMap(index));
  Expr isFilled =
      std::accumulate(map.dims.begin(), map.dims.end(), Expr(1), conjoin);
  if (!isFilled.isConstant())
    mapsAreFilled.push_back(
        {imply(getLaunchCondition(op), isFilled),
         "`" + map.base +
             "` is empty, which a kernel with its own MMAs must handle in a "
             "branch, such as `if K > 0:`"});
  if (op.getPrefetch())
    prefetched.try_emplace(index, op);
}

void VariantExporter::exportOp(GridOp op) {
  llvm::copy(getExprs(op, op.getOperands(), "the grid"), variant.grid.begin());
  op.erase();
}

/// Guards compare the same few long estimates, each variant's with all later
/// ones, and constraints repeat the guards. So those are computed only once.
Expr VariantExporter::nameEstimates(Expr guard) {
  if (!llvm::is_contained({Expr::Op::Le, Expr::Op::Ge}, guard.op))
    return guard;
  std::vector<manifest::Definition> &all = manifest.definitions;
  for (Expr &side : guard.operands) {
    if (side.operands.empty())
      continue;
    size_t index =
        intern(all, {"estimate " + std::to_string(all.size()), side},
               [](auto &lhs, auto &rhs) { return lhs.value == rhs.value; });
    side = Expr::symbol(all[index].name);
  }
  return guard;
}

void VariantExporter::exportOp(RequireOp op) {
  Expr condition =
      imply(getLaunchCondition(op),
            getExpr(op, op.getCondition(), "the condition of a requirement"));
  if (op.getGuard() && isFollowed(0))
    variant.guard = conjoin(variant.guard, nameEstimates(condition));
  else if (!condition.isConstant())
    constraints.push_back({condition, op.getMessage().str()});
  else if (!condition.value && !failed)
    error(op) << op.getMessage();
  op.erase();
}

/// Whether `op` is an MMA that may be what initializes its accumulator.
static bool mayOverwriteAccumulator(InlinePtxOp op) {
  return op.getText().contains("tcgen05.mma") ||
         (op.getText().contains("wgmma.mma_async") &&
          llvm::any_of(op.getInputs(), [](Value input) {
            return input.getType().isInteger(1) && getConstant(input) != 1;
          }));
}

/// With K = 0, a loop whose first MMA initializes the accumulator leaves it
/// unwritten, and its consumer may wait for ever. Passes take care of that in a
/// tile program; an explicit kernel must branch around its tensor maps.
void VariantExporter::refuseEmptyOperands() {
  if (!hasOverwritingMma || kernel->hasAttr(wasAutomaticAttrName))
    return;
  Expr runs = std::accumulate(variant.grid.begin(), variant.grid.end(), Expr(1),
                              conjoin);
  for (const auto &[condition, message] : mapsAreFilled)
    constraints.push_back({imply(runs, condition), message});
}

/// A variant's constraints bind only the launches that choose it.
void VariantExporter::exportConstraints() {
  Expr chosen = 1;
  for (const manifest::Variant &earlier : manifest.variants)
    if (earlier.phase == variant.phase)
      chosen = conjoin(chosen, negate(earlier.guard));
  chosen = conjoin(chosen, variant.guard);
  for (const manifest::Constraint &constraint : constraints)
    intern(manifest.constraints,
           {imply(chosen, constraint.condition), constraint.message},
           [](auto &lhs, auto &rhs) { return lhs.condition == rhs.condition; });
}

/// The launcher has the operands of the maps by now, so these copies need none.
void VariantExporter::prefetchTensorMaps() {
  if (prefetched.empty())
    return;
  tirx::Builder builder(kernel);
  builder.setInsertionPointToStart(kernel.getBody());
  Value isFirst =
      builder.compare(arith::CmpIPredicate::eq, builder.id(IdKind::Thread), 0);
  builder.when(isFirst, [&] {
    for (TensorMapOp map : llvm::make_second_range(prefetched)) {
      builder.setLoc(map.getLoc());
      auto copy = TensorMapOp::create(
          builder, map.getType(), builder.undefined(map.getBase().getType()),
          builder.undefined(builder.getI64Type()), ValueRange(), ValueRange(),
          map.getElementType(), map.getBox(), map.getSwizzleBytes());
      copy->setAttr(argumentAttrName, map->getAttr(argumentAttrName));
      builder.ptx("prefetch.tensormap [$0];", copy.getResult());
    }
  });
}

LogicalResult VariantExporter::run(RelativePaths &paths) {
  variant.entry = getEntryName(manifest.name, manifest.variants.size());
  kernel.setName(variant.entry);
  llvm::copy(kernel.getBlock(), variant.block.begin());
  llvm::copy(kernel.getCluster(), variant.cluster.begin());
  variant.grid = variant.cluster;
  variant.sharedBytes = kernel.getSharedBytes().value_or(0);
  variant.attributes = {kernel->hasAttr("tirx.dependent_launch"),
                        kernel->hasAttr("tirx.cooperative")};

  for (auto [first, second] : findInPlacePairs(kernel))
    if (!kernel.getPhase() && !first.getScratch() && !second.getScratch())
      variant.inPlace.push_back(
          {first.getName().str(), second.getName().str()});
  variant.phase = kernel.getPhase().value_or(0);
  chainPhase();
  exportParameters();
  kernel.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<SymbolOp, TensorMapOp, GridOp, RequireOp>(
            [&](auto typed) { exportOp(typed); })
        .Case([&](InlinePtxOp text) {
          // A kernel that waits for its predecessor may start before that ends.
          variant.attributes.programmaticDependentLaunch |=
              text.getText().contains("griddepcontrol.wait");
          hasOverwritingMma |= mayOverwriteAccumulator(text);
        })
        .Case([&](SmCountOp) {
          pass(op, KernelArgument::integer(DType::Int32, Expr::smCount()));
        });
  });
  refuseEmptyOperands();
  exportConstraints();
  variant.debug = buildDebugTable(kernel, paths);
  prefetchTensorMaps();
  manifest.variants.push_back(std::move(variant));
  return failure(failed);
}

void ExportManifestPass::runOnOperation() {
  ModuleOp module = getOperation();
  auto kernels = llvm::to_vector(module.getOps<KernelOp>());
  if (kernels.empty()) {
    emitError(module.getLoc()) << "the module has no kernel";
    return signalPassFailure();
  }
  manifest::Manifest manifest{.name = kernels.front().getName().str(),
                              .arch = kernels.front().getArch().str()};
  RelativePaths paths(sourceDirectory);
  for (auto [index, kernel] : llvm::enumerate(kernels))
    if (failed(VariantExporter(manifest, kernel,
                               ArrayRef(kernels).drop_front(index + 1))
                   .run(paths)))
      return signalPassFailure();
  if (std::optional<manifest::Error> error = manifest::verify(manifest)) {
    emitError(kernels.front().getLoc()) << error->message;
    return signalPassFailure();
  }
  setManifest(module, manifest);
}
