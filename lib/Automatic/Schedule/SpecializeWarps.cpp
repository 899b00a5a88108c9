//===- SpecializeWarps.cpp - Threads for the actors -----------------------===//
//
// A *role* is a set of warps that runs its own copy of the kernel, with only
// its actors' work left in. Scalars are recomputed by each role that needs
// them. The compute warpgroups come first, and one more warpgroup has the other
// roles.
//
//   for k:                      loader's warp:  for k:  fetch
//     on loader:   fetch        compute warps:  for k:  multiply
//     on compute:  multiply
//
//===----------------------------------------------------------------------===//

#include "Analysis/Dataflow.h"
#include "IR/TileBuilder.h"
#include "Schedule/Prefetch.h"

#include "tirx/Automatic/Decisions.h"
#include "tirx/Automatic/Passes.h"

using namespace mlir;

namespace tirx::tile {
#define GEN_PASS_DEF_SPECIALIZEWARPS
#include "tirx/Automatic/Passes.h.inc"

namespace {
enum class Role : uint8_t { Producer, Issuer, Compute, Nobody };

class Specializer {
public:
  Specializer(KernelOp kernel, bool specialize);
  void run();

private:
  Role getRole(Actor actor) const;
  bool has(Role role) const;
  /// The warps of the producer role.
  int64_t countProducerWarps() const;
  /// Leaves the work of `role` under `root`, and removes all other.
  void project(Operation *root, Role role);
  void emitRole(TileBuilder &builder, Role role);
  void emitHelpers(TileBuilder &builder);
  void report(int64_t computeRegisters, int64_t helperRegisters);

  KernelOp kernel;
  bool specialize;
  int64_t warpgroups;
  llvm::SmallSetVector<Actor, 4> actors;
  bool issuerIsFree = true;
  bool isJoint = false;
  /// Whether the issuer has several products. All lanes of its warp then run
  /// its loops, which lets ptxas keep the descriptors in uniform registers.
  bool issuesMany = false;
  /// The kernel's ops from the first with work in it.
  SmallVector<Operation *> body;
  /// The variables from before `body`, with their values where it starts. Each
  /// role starts from these, whatever the original `body` goes on to assign.
  SmallVector<std::pair<Value, Value>> variables;
};
} // namespace

Specializer::Specializer(KernelOp kernel, bool specialize)
    : kernel(kernel), specialize(specialize),
      warpgroups(getComputeWarpgroups(kernel)) {
  SmallVector<OnOp> work = collect<OnOp>(kernel);
  SmallVector<Value> results;
  for (OnOp on : work) {
    actors.insert(on.getActor());
    llvm::append_range(results, on.getResults());
  }
  Dependents computed(kernel, results);
  for (OnOp on : work) {
    if (!specialize || on.getActor() != Actor::Issuer || !computed.controls(on))
      continue;
    if (std::exchange(issuerIsFree, false))
      decline(
          on, "roles",
          "products get no warp of their own: whether this one runs depends on "
          "a value that the kernel computes");
  }
  for (ChannelOp channel : kernel.getOps<ChannelOp>())
    isJoint |= channel.getPairing() == Pairing::Joint;
  issuesMany = has(Role::Issuer) && collect<Tcgen05MmaOp>(kernel).size() > 1;
}

Role Specializer::getRole(Actor actor) const {
  if (!specialize || actor == Actor::Compute)
    return Role::Compute;
  if (actor == Actor::Issuer)
    return issuerIsFree ? Role::Issuer : Role::Compute;
  return Role::Producer;
}

bool Specializer::has(Role role) const {
  return llvm::any_of(actors,
                      [&](Actor actor) { return getRole(actor) == role; });
}

int64_t Specializer::countProducerWarps() const {
  if (!actors.contains(Actor::Copier))
    return 1;
  return has(Role::Issuer) ? 3 : 4;
}

void Specializer::project(Operation *root, Role role) {
  for (OnOp on : collect<OnOp>(root)) {
    TileBuilder builder(on);
    Actor actor = on.getActor();
    if (getRole(actor) != role) {
      for (Value result : on.getResults())
        result.replaceAllUsesWith(builder.undefined(result.getType()));
      on.erase();
      continue;
    }
    Operation *yield = on.getBody()->getTerminator();
    on.replaceAllUsesWith(yield->getOperands());
    yield->erase();
    auto inlineWork = [&] {
      builder.getInsertionBlock()->getOperations().splice(
          builder.getInsertionPoint(), on.getBody()->getOperations());
    };
    if (role == Role::Compute && actor == Actor::Issuer && isJoint)
      builder.when(builder.compare(Builder::Predicate::eq,
                                   builder.id(IdKind::ClusterRank), 0),
                   [&] { builder.whenFirstOf(/*warp=*/0, inlineWork); });
    else if (role == Role::Compute &&
             (actor == Actor::Issuer || actor == Actor::Loader))
      builder.whenFirstOf(/*warp=*/0, inlineWork);
    else if (actor == Actor::Loader && countProducerWarps() > 1)
      builder.whenFirstOf(warpgroups * 4, inlineWork);
    else if (role == Role::Issuer && issuesMany &&
             !contains<AcquireOp, WaitOp, DrainOp>(on))
      builder.when(ElectOp::create(builder), inlineWork);
    else
      inlineWork();
    on.erase();
  }
}

/// Only the compute role keeps the requirements under control flow. The others
/// lack the values that end some loops, so nothing may keep those loops alive.
static void dropNestedRequirements(Operation *root) {
  for (RequireOp require : collect<RequireOp>(root))
    if (require != root)
      require.erase();
}

void Specializer::emitRole(TileBuilder &builder, Role role) {
  IRMapping mapping;
  for (auto [variable, value] : variables)
    mapping.map(variable, builder.variable(value));
  for (Operation *op : body)
    if (!isa<GridOp, RequireOp>(op))
      builder.clone(*op, mapping);
  Operation *root = builder.getInsertionBlock()->getParentOp();
  if (role != Role::Compute)
    dropNestedRequirements(root);
  project(root, role);
  if (role == Role::Issuer && isJoint)
    root->walk([](NextTaskOp next) { next.setFirstCtaOnly(true); });
}

void Specializer::emitHelpers(TileBuilder &builder) {
  using Predicate = Builder::Predicate;
  Value warp = builder.id(IdKind::WarpInWarpgroup);
  int64_t producers = countProducerWarps();
  auto branch = scf::IfOp::create(
      builder, builder.compare(Predicate::slt, warp, producers),
      /*withElseRegion=*/true);
  builder.setInsertionPoint(branch.thenYield());
  if (has(Role::Producer))
    builder.when(producers == 1 ? Value(ElectOp::create(builder)) : nullptr,
                 [&] { emitRole(builder, Role::Producer); });
  if (!has(Role::Issuer))
    return;
  builder.setInsertionPoint(branch.elseYield());
  Value issues = builder.compare(Predicate::eq, warp, 3);
  if (isJoint)
    issues = builder.both(
        issues,
        builder.compare(Predicate::eq, builder.id(IdKind::ClusterRank), 0));
  builder.when(issues, [&] {
    builder.when(issuesMany ? nullptr : Value(ElectOp::create(builder)),
                 [&] { emitRole(builder, Role::Issuer); });
  });
}

void Specializer::report(int64_t computeRegisters, int64_t helperRegisters) {
  auto describe = [&](StringRef name, int64_t first, int64_t count,
                      int64_t registers) {
    std::string text = count == 1
                           ? llvm::formatv("{0}: warp {1}", name, first).str()
                           : llvm::formatv("{0}: warps {1} to {2}", name, first,
                                           first + count - 1)
                                 .str();
    if (registers != 0)
      text += llvm::formatv(", {0} registers", registers);
    decide(kernel, "roles", text);
  };
  describe("compute", 0, getComputeWarps(kernel), computeRegisters);
  if (has(Role::Producer))
    describe("loads", warpgroups * 4, countProducerWarps(), helperRegisters);
  if (has(Role::Issuer))
    describe("products", warpgroups * 4 + 3, 1, helperRegisters);
}

/// A CTA that waits for its cluster leaves the SM to others, if registers
/// allow. Without a bound, ptxas spends them on hoisting. One for two CTAs
/// would gain little, and makes it spill.
static void boundRegisters(KernelOp kernel) {
  constexpr int64_t spareRegisters = 12;
  constexpr int64_t mostCtas = 4;
  int64_t registers =
      getTeam(kernel).getTileRegisters().value_or(0) + spareRegisters;
  int64_t ctas = kernel.getTarget().registersPerCta /
                 (registers * getComputeWarps(kernel) * warpSize);
  if (ctas > 2)
    kernel.setMinBlocks(std::min(ctas, mostCtas));
}

void Specializer::run() {
  bool hasHelpers = has(Role::Producer) || has(Role::Issuer);
  // Only whole warpgroups can trade registers.
  bool sharesSm = getTeam(kernel).getSharesSm();
  int64_t helperThreads = !hasHelpers ? 0
                          : sharesSm  ? countProducerWarps() * warpSize
                                      : warpgroupSize;
  kernel.setBlock({getComputeWarps(kernel) * warpSize + helperThreads, 1, 1});
  for (ChannelOp channel : kernel.getOps<ChannelOp>())
    if (Actor producer = channel.getProducer();
        producer == Actor::Copier || producer == Actor::Compute)
      channel.setProducerWarps(getRole(producer) == Role::Compute
                                   ? getComputeWarps(kernel) /
                                         channel.getParts()
                                   : countProducerWarps());
  if (getTeam(kernel).getCtas() > 1)
    boundRegisters(kernel);
  if (!hasHelpers) {
    if (!sharesSm)
      kernel.setMinBlocks(1);
    prefetchLoads(kernel);
    project(kernel, Role::Compute);
    return report(0, 0);
  }

  // Two warpgroups have all the registers that a thread can name.
  int64_t helperRegisters = 0;
  int64_t computeRegisters = 0;
  if (warpgroups > 1 && !sharesSm) {
    int64_t atEntry =
        kernel.getTarget().registersPerCta / kernel.getNumThreads() / 8 * 8;
    // The descriptors of several products overflow the uniform registers, and a
    // copier has many loads in flight, so those also get what the tiles leave.
    bool needsMore = issuesMany || actors.contains(Actor::Copier);
    helperRegisters = needsMore ? 56 : warpgroups == 2 ? 40 : 32;
    if (std::optional<int64_t> tiles = getTeam(kernel).getTileRegisters();
        tiles && needsMore) {
      // A result and its cast are both live for a while.
      int64_t besideTiles = issuesMany ? 64 : 88;
      int64_t needed = std::max(*tiles + besideTiles, atEntry + 8);
      helperRegisters =
          std::max(helperRegisters,
                   (atEntry * (warpgroups + 1) - needed * warpgroups) / 8 * 8);
    }
    computeRegisters =
        (atEntry * (warpgroups + 1) - helperRegisters) / warpgroups / 8 * 8;
  }
  if (!sharesSm)
    kernel.setMinBlocks(1);
  report(computeRegisters, helperRegisters);

  for (Operation &op : *kernel.getBody())
    if (!body.empty() || contains<OnOp>(&op))
      body.push_back(&op);
  TileBuilder builder(kernel.getLoc(), kernel.getContext());
  builder.setInsertionPoint(body.front());
  for (VarOp variable : kernel.getOps<VarOp>())
    if (variable->isBeforeInBlock(body.front()))
      variables.emplace_back(variable, builder.get(variable));
  builder.setInsertionPointToEnd(kernel.getBody());
  auto branch = scf::IfOp::create(builder,
                                  builder.compare(Builder::Predicate::slt,
                                                  builder.id(IdKind::Warpgroup),
                                                  warpgroups),
                                  /*withElseRegion=*/true);
  for (bool computes : {true, false}) {
    builder.setInsertionPoint(computes ? branch.thenYield()
                                       : branch.elseYield());
    if (computeRegisters != 0)
      SetMaxRegistersOp::create(
          builder, builder.i32(computes ? computeRegisters : helperRegisters),
          /*increase=*/computes);
    if (computes)
      emitRole(builder, Role::Compute);
    else
      emitHelpers(builder);
  }
  // Only what the launcher needs is left of the original, once it is folded.
  llvm::erase_if(body, llvm::IsaPred<OnOp>);
  project(kernel, Role::Nobody);
  for (Operation *op : body) {
    dropNestedRequirements(op);
    op->walk([](NextTaskOp next) {
      next.replaceAllUsesWith(Builder(next).i32(-1));
      next.erase();
    });
  }
}

namespace {
/// Where warps cannot trade registers, helpers take as many as the others.
bool hasRoomForHelpers(KernelOp kernel) {
  return kernel.getTarget().has("setmaxnreg") ||
         (getComputeWarpgroups(kernel) == 1 && !getTeam(kernel).getSharesSm());
}

struct SpecializeWarpsPass : impl::SpecializeWarpsBase<SpecializeWarpsPass> {
  using Base::Base;

  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (getComputeWarpgroups(kernel) != 0)
      Specializer(kernel, specialize && hasRoomForHelpers(kernel)).run();
  }
};
} // namespace

} // namespace tirx::tile
