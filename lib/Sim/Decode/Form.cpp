//===- Form.cpp - One instruction while it is decoded ---------------------===//

#include "Decode/Form.h"

#include "Decode/Decoder.h"

#include <algorithm>
#include <ranges>

namespace tirx::sim {

using OperandKind = ptx::Operand::Kind;

CallOperands splitCall(const ptx::Statement &call) {
  CallOperands parts;
  for (const ptx::Operand &operand : call.operands) {
    if (operand.kind == OperandKind::List)
      (parts.callee.empty() ? parts.results : parts.arguments) = &operand;
    else if (parts.callee.empty())
      parts.callee = operand.name;
  }
  return parts;
}

Form::Form(Decoder &decoder, const ptx::Statement &statement)
    : decoder(decoder), statement(statement) {
  std::string_view rest = statement.name;
  for (size_t dot; (dot = rest.rfind('.')) != std::string_view::npos;
       rest = rest.substr(0, dot))
    modifiers.insert(modifiers.begin(), rest.substr(dot + 1));
  opcode = rest;
  for (const ptx::Operand &operand : statement.operands)
    operands.push_back(&operand);
  instruction.opcode = statement.name;
  if (statement.guard)
    instruction.guard =
        findRegister(*statement.guard, typeNamed("pred"), Fit::Exact);
}

void Form::dropModifiers(size_t count) {
  modifiers.erase(modifiers.begin(), modifiers.begin() + ptrdiff_t(count));
}

void Form::reject(Phrases reason) const {
  failAt(statement.line, statement.column,
         {"`", statement.name, "`: ", concat(reason)});
}

void Form::rejectOperand(const ptx::Operand &operand, Phrases reason) const {
  failAt(operand.line, operand.column,
         {"`", statement.name, "`: ", concat(reason)});
}

void Form::requireTarget(unsigned oldest, unsigned newest) const {
  unsigned target = decoder.getArchitecture();
  if (oldest <= target && target <= newest)
    return;
  std::string others =
      newest == ~0U ? " or later"
                    : (newest == oldest ? "" : concat({" to sm_", newest}));
  throw Fault(
      {.kind = FindingKind::InvalidPtx,
       .message = concat({"`", statement.name, "`: sm_", target,
                          " does not have this instruction; it needs sm_",
                          oldest, others}),
       .location = decoder.locate(statement)});
}

std::optional<unsigned> Form::choose(std::string_view names) {
  for (auto modifier = modifiers.begin(); modifier != modifiers.end();
       ++modifier) {
    if (std::optional<unsigned> index = indexAmong(*modifier, names)) {
      modifiers.erase(modifier);
      return index;
    }
  }
  return std::nullopt;
}

unsigned Form::require(std::string_view names) {
  if (std::optional<unsigned> index = choose(names))
    return *index;
  reject({"the simulator models this instruction only with ",
          names.find(' ') == std::string_view::npos ? "" : "one of ", "`",
          names, "`"});
}

std::string_view Form::requireNumbered(char prefix) {
  for (std::string_view modifier : modifiers) {
    if (modifier.size() > 1 && modifier[0] == prefix && modifier[1] >= '0' &&
        modifier[1] <= '9') {
      choose(modifier);
      return modifier;
    }
  }
  reject({"its shape is missing"});
}

void Form::ignore(std::string_view names) {
  while (choose(names)) {
  }
}

void Form::ignoreCacheHints() {
  ignore("ca cg cs lu cv wb wt nc L1::evict_normal L1::evict_unchanged "
         "L1::evict_first L1::evict_last L1::no_allocate L2::evict_normal "
         "L2::evict_first L2::evict_last L2::64B L2::128B L2::256B");
  ignoreCachePolicy();
}

void Form::ignoreCachePolicy() {
  if (has("L2::cache_hint") && hasOperand())
    operands.pop_back();
}

const Type *Form::optionalType(std::string_view names) {
  for (std::string_view modifier : modifiers) {
    if (const Type *type = findType(modifier)) {
      if (!isAmong(modifier, names))
        reject(
            {"the simulator does not model the type `.", modifier, "` here"});
      choose(modifier);
      return type;
    }
  }
  return nullptr;
}

const Type &Form::type(std::string_view names) {
  if (const Type *type = optionalType(names))
    return *type;
  reject({"expected a type among `", names, "`"});
}

const Type *Form::peekType() const {
  for (std::string_view modifier : std::views::reverse(modifiers))
    if (const Type *type = findType(modifier))
      return type;
  return nullptr;
}

Space Form::space() {
  using enum Space;
  constexpr std::array spaces{Global, Shared, Shared, SharedCluster, Local,
                              Const,  Param,  Param,  Param};
  std::optional<unsigned> index =
      choose("global shared shared::cta shared::cluster local const param "
             "param::entry param::func");
  return index ? spaces[*index] : Generic;
}

Ordering Form::ordering(Ordering usual) {
  if (std::optional<unsigned> index =
          choose("relaxed acquire release acq_rel")) {
    usual.acquires = *index & 1;
    usual.releases = *index & 2;
  }
  if (std::optional<unsigned> index = choose("cta cluster gpu sys"))
    usual.scope = Scope(std::min(*index, unsigned(Scope::Gpu)));
  return usual;
}

unsigned Form::vectorLength() {
  std::optional<unsigned> index = choose("v2 v4 v8");
  return index ? 2 << *index : 1;
}

const ptx::Operand &Form::peek() const {
  if (!hasOperand())
    reject({"too few operands"});
  return *operands[next];
}

const ptx::Operand &Form::take() {
  const ptx::Operand &operand = peek();
  ++next;
  return operand;
}

bool Form::unpack(OperandKind kind) {
  if (peek().kind != kind)
    return false;
  const ptx::Operand &group = take();
  auto position = operands.begin() + ptrdiff_t(next);
  for (const ptx::Operand &element : group.elements)
    position = operands.insert(position, &element) + 1;
  return true;
}

void Form::unpackVector(size_t count) {
  const ptx::Operand &operand = peek();
  if ((unpack(OperandKind::Vector) ? operand.elements.size() : 1) != count)
    rejectOperand(operand, {"expected ", counted(int64_t(count), "element")});
}

Reg Form::findRegister(const ptx::Operand &operand, const Type &type, Fit fit) {
  if (operand.kind != OperandKind::Name || operand.bits)
    rejectOperand(operand, {"expected a register"});
  std::optional<Reg> reg = decoder.findRegister(operand.name);
  if (!reg)
    rejectOperand(operand, {"`", operand.name,
                            "` is neither a declared "
                            "register nor a special one that is modelled"});
  if (reg->bits != type.bits &&
      (fit == Fit::Exact || reg->bits < type.bits || reg->bits > 64))
    rejectOperand(operand, {"`", operand.name, "` has ",
                            counted(reg->bits, "bit"), ", not ", type.bits});
  if (operand.negated && reg->bits != 1)
    rejectOperand(operand, {"only a predicate can be negated"});
  reg->negated = operand.negated;
  return *reg;
}

Reg Form::source(const Type &type, Fit fit) {
  const ptx::Operand &operand = take();
  if (std::optional<uint64_t> value = encodeLiteral(operand, type))
    return constant(type.bits == 1 ? *value != 0 : *value, type.bits);
  if (std::optional<Placement> placement = decoder.findVariable(operand.name)) {
    if (type.bits != 32 && type.bits != 64)
      rejectOperand(operand, {"an address needs 32 or 64 bits"});
    return decoder.addressOf(*placement, operand.bits, type.bits);
  }
  return instruction.reads.emplace_back(findRegister(operand, type, fit));
}

Reg Form::result(const Type &type, Fit fit) {
  const ptx::Operand &operand = take();
  if (operand.name == "_")
    return decoder.allocate(type.bits);
  return instruction.writes.emplace_back(findRegister(operand, type, fit));
}

std::vector<Reg> Form::sources(const Type &type, size_t count, Fit fit) {
  unpackVector(count);
  std::vector<Reg> regs(count);
  for (Reg &reg : regs)
    reg = source(type, fit);
  return regs;
}

std::vector<Reg> Form::results(const Type &type, size_t count, Fit fit) {
  unpackVector(count);
  std::vector<Reg> regs(count);
  for (Reg &reg : regs)
    reg = result(type, fit);
  return regs;
}

bool Form::atPredicate() {
  std::optional<Reg> reg = decoder.findRegister(peek().name);
  return reg && reg->bits == 1;
}

int64_t Form::immediate() {
  const ptx::Operand &operand = take();
  if (operand.kind != OperandKind::Integer)
    rejectOperand(operand, {"expected an integer constant"});
  return int64_t(operand.bits);
}

Address Form::address(Space space) {
  const ptx::Operand &operand = peek();
  if (operand.elements.size() != 1 || !unpack(OperandKind::Address))
    rejectOperand(operand, {"expected an address in brackets"});
  return bareAddress(space);
}

Address Form::bareAddress(Space space) {
  const ptx::Operand &operand = take();
  if (operand.kind == OperandKind::Integer)
    return {constant(0, 64), operand.bits, space};
  if (std::optional<Placement> placement = decoder.findVariable(operand.name))
    return {decoder.addressOf(*placement, 0, 64), operand.bits,
            placement->space};
  ptx::Operand base = operand;
  base.bits = 0;
  Reg reg = findRegister(base, typeNamed("b32"), Fit::OrWider);
  return {instruction.reads.emplace_back(reg), operand.bits, space};
}

Reg Form::constant(uint64_t value, unsigned bits) {
  return decoder.constant(value, bits);
}

Reg Form::members() { return instruction.members.emplace(source("b32")); }

void Form::wholeWarp() {
  require("sync");
  require("aligned");
  instruction.members = constant(allLanes);
}

void Form::adopt(const Operation *operation) {
  instruction.operation.reset(operation);
}

void Form::emitNothing() {
  emit([](Warp &, LaneMask) {});
}

Instruction Form::finish() {
  if (!modifiers.empty())
    reject({"the simulator does not model the modifier `.", modifiers[0],
            "` here"});
  if (hasOperand())
    rejectOperand(peek(), {"too many operands"});
  return std::move(instruction);
}

} // namespace tirx::sim
