//===- Decoder.cpp - From a syntax tree to a program ----------------------===//

#include "Decode/Decoder.h"

#include "Decode/Form.h"
#include "Isa/InstructionSet.h"
#include "Machine/Grid.h"

#include <algorithm>
#include <charconv>
#include <ranges>

namespace tirx::sim {

using StatementKind = ptx::Statement::Kind;

unsigned Decoder::getArchitecture() const {
  unsigned number = 0;
  if (module.target.starts_with("sm_"))
    std::from_chars(module.target.data() + 3,
                    module.target.data() + module.target.size(), number);
  return number;
}

void Decoder::fixRegisterCount(unsigned asked, bool grows) {
  constexpr uint64_t most = 256, granule = 8, threadGranule = 4 * warpSize;
  auto directive = [&](std::string_view name) -> uint64_t {
    auto found = callers[0]->directives.find(name);
    if (found == callers[0]->directives.end())
      return 0;
    uint64_t product = 1;
    for (uint32_t number : found->second)
      product = std::min(product * number, registersPerSm);
    return product;
  };
  uint64_t threads = std::max(directive("maxntid"), directive("reqntid"));
  uint64_t count = (directive("maxnreg") + granule - 1) / granule * granule;
  if (!count && threads) {
    threads += -threads % threadGranule;
    count = registersPerSm / threads /
            std::max<uint64_t>(directive("minnctapersm"), 1) / granule *
            granule;
    // Given an increase, ptxas starts with no more than the largest count.
    largestAsked = std::max(largestAsked, asked);
    hasIncrease |= grows;
    if (hasIncrease)
      count = std::min<uint64_t>(count, largestAsked);
  }
  if (count)
    program.registerCount = std::min(count, most);
}

uint32_t Decoder::createLabel() {
  labels.push_back(0);
  return labels.size() - 1;
}

uint32_t Decoder::findLabel(const ptx::Operand &operand) {
  for (const Scope &scope : std::views::reverse(scopes))
    if (auto found = scope.labels.find(operand.name);
        found != scope.labels.end())
      return found->second;
  failAt(operand.line, operand.column,
         {"there is no label `", operand.name, "`"});
}

std::vector<uint32_t> Decoder::findTargets(const ptx::Operand &operand) {
  for (const Scope &scope : std::views::reverse(scopes)) {
    auto list = scope.targetLists.find(operand.name);
    if (list == scope.targetLists.end() || list->second->operands.empty())
      continue;
    std::vector<uint32_t> targets;
    for (const ptx::Operand &target : list->second->operands)
      targets.push_back(findLabel(target));
    return targets;
  }
  return {findLabel(operand)};
}

/// Inlining multiplies all of these, so they are checked as they grow.
void Decoder::checkLimits(const ptx::Statement &statement) const {
  constexpr size_t maxInstructions = 4 << 20;
  constexpr uint64_t maxClusterBytes = 512 << 20;
  if (std::max(program.code.size(), labels.size()) >= maxInstructions)
    failAt(statement.line, statement.column,
           {"the kernel reaches the limit of ", maxInstructions,
            " instructions or labels"});
  uint64_t warps = (volumeOf(launch.plan.block) / warpSize + 1) *
                   volumeOf(launch.plan.cluster);
  if (program.bytesPerWarp() * warps > maxClusterBytes)
    failAt(statement.line, statement.column,
           {"the registers and local memory of one cluster take more than the ",
            maxClusterBytes >> 20, " MB that the simulator allows"});
}

void Decoder::decodeInstruction(const ptx::Statement &statement) {
  Form form(*this, statement);
  decodeForm(form);
  program.code.push_back(form.finish());
  program.code.back().site = findSite(statement);
  checkLimits(statement);
}

void Decoder::bindArguments(Scope &scope,
                            const std::vector<ptx::Variable> &formals,
                            const ptx::Operand *actuals,
                            const ptx::Statement &call) {
  if (formals.size() != (actuals ? actuals->elements.size() : 0))
    failAt(call.line, call.column,
           {"the call does not match the function's parameters"});
  scope.declare(formals);
  for (size_t index = 0; index < formals.size(); ++index) {
    const ptx::Operand &actual = actuals->elements[index];
    std::optional<Placement> placement = findVariable(actual.name);
    if (!placement || formals[index].space != "param")
      failAt(actual.line, actual.column,
             {"the simulator passes arguments only in `.param` variables"});
    scope.variables[formals[index].name] = *placement;
  }
}

/// Returns false if the callee has no body.
bool Decoder::inlineCall(const ptx::Statement &call) {
  constexpr size_t maxCallDepth = 32;
  auto [results, name, arguments] = splitCall(call);
  auto found = module.functions.find(name);
  if (found == module.functions.end())
    return false;
  const ptx::Function &callee = found->second;
  if (!callee.body)
    return false;
  if (std::ranges::count(callers, &callee))
    failAt(call.line, call.column,
           {"the simulator does not model the recursive call of `", name, "`"});
  if (callers.size() > maxCallDepth)
    failAt(call.line, call.column,
           {"the simulator does not model calls that nest more than ",
            std::to_string(maxCallDepth), " deep"});
  checkLimits(call);

  Scope scope;
  bindArguments(scope, callee.results, results, call);
  bindArguments(scope, callee.parameters, arguments, call);
  scopes.push_back(std::move(scope));
  callers.push_back(&callee);
  uint32_t end = createLabel();
  std::optional<uint32_t> outer = std::exchange(returnLabel, end);
  if (call.guard) {
    ptx::Statement skip = call;
    skip.name = "ret";
    skip.operands.clear();
    skip.guard->negated = !call.guard->negated;
    decodeInstruction(skip);
  }
  decodeBlock(*callee.body);
  labels[end] = program.code.size();
  returnLabel = outer;
  callers.pop_back();
  scopes.pop_back();
  return true;
}

void Decoder::decodeBlock(const ptx::Statement &block) {
  Scope &scope = scopes.emplace_back();
  scope.declare(block.variables);
  for (const ptx::Statement &statement : block.body) {
    if (statement.kind == StatementKind::BranchTargets)
      scope.targetLists[statement.name] = &statement;
    if (statement.kind == StatementKind::Label &&
        !scope.labels.emplace(statement.name, createLabel()).second)
      failAt(statement.line, statement.column,
             {"the label `", statement.name, "` is defined twice"});
  }
  for (const ptx::Statement &statement : block.body) {
    if (statement.kind == StatementKind::Block)
      decodeBlock(statement);
    else if (statement.kind == StatementKind::Label)
      labels[scope.labels[statement.name]] = program.code.size();
    else if (statement.kind == StatementKind::Instruction &&
             !(isAmong(statement.name, "call call.uni") &&
               inlineCall(statement)))
      decodeInstruction(statement);
  }
  scopes.pop_back();
}

Program Decoder::decodeEntry(const ptx::Function &entry) {
  // Word 0 stays unused, so that no register lies there.
  allocate(32);
  scopes.emplace_back().declare(module.variables);
  placeParameters(entry);
  callers.push_back(&entry);
  if (entry.body)
    decodeBlock(*entry.body);
  decodeInstruction({.name = "ret", .line = entry.line});

  for (Instruction &instruction : program.code)
    for (uint32_t &target : instruction.targets)
      target = labels[target];
  findJoins(program.code);
  program.dynamicSharedAddress +=
      -program.dynamicSharedAddress & (std::bit_ceil(dynamicAlignment) - 1);
  program.localBytes += -program.localBytes & 15;
  return std::move(program);
}

} // namespace tirx::sim
