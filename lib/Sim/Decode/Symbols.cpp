//===- Symbols.cpp - The registers and variables of an entry --------------===//

#include "Decode/Decoder.h"
#include "Fault.h"
#include "Machine/Cluster.h"

#include <charconv>
#include <cstring>
#include <ranges>

namespace tirx::sim {

static uint64_t alignUp(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

static const Type &typeOf(const ptx::Variable &variable) {
  const Type *type = findType(variable.type);
  if (!type || (type->bits == 1 && variable.space != "reg"))
    failAt(
        variable.line, variable.column,
        {"`", variable.name, "` cannot have the type `.", variable.type, "`"});
  return *type;
}

static uint64_t alignmentOf(const ptx::Variable &variable) {
  return std::max(variable.alignment, typeOf(variable).bytes());
}

void Decoder::Scope::declare(const std::vector<ptx::Variable> &declarations) {
  for (const ptx::Variable &variable : declarations)
    (variable.family ? families : declared)[variable.name] = &variable;
}

const ptx::Variable *
Decoder::Scope::findDeclaration(std::string_view name) const {
  if (auto found = declared.find(name); found != declared.end())
    return found->second;
  size_t digits = name.find_last_not_of("0123456789") + 1;
  auto family = families.find(name.substr(0, digits));
  uint32_t index = ~0U;
  std::from_chars(name.data() + digits, name.data() + name.size(), index);
  return family != families.end() && index < family->second->family
             ? family->second
             : nullptr;
}

Decoder::Scope *Decoder::findScope(std::string_view name) {
  for (Scope &scope : std::views::reverse(scopes))
    if (scope.findDeclaration(name))
      return &scope;
  return nullptr;
}

Reg Decoder::allocate(unsigned bits) {
  Reg reg{uint32_t(program.registers.size()), uint8_t(bits)};
  if (bits == 1) {
    if (nextPredicate % warpSize)
      return {nextPredicate++, 1};
    nextPredicate = reg.word + 1;
  }
  program.registers.resize(reg.word + std::max(bits / 32, 1U) * warpSize);
  return reg;
}

Reg Decoder::constant(uint64_t value, unsigned bits) {
  value &= lowBits(bits);
  auto [known, isNew] = constants.try_emplace({value, bits});
  if (!isNew)
    return known->second;
  Reg reg = known->second = allocate(bits);
  uint32_t *words = &program.registers[reg.word];
  if (bits == 1)
    *words = value ? allLanes : 0;
  else if (bits <= 32)
    std::fill_n(words, warpSize, value);
  else
    std::fill_n(reinterpret_cast<uint64_t *>(words), warpSize, value);
  return reg;
}

std::optional<Reg> Decoder::findRegister(std::string_view name) {
  Scope *scope = findScope(name);
  if (!scope)
    return findSpecialRegister(name);
  const ptx::Variable &variable = *scope->findDeclaration(name);
  if (variable.space != "reg")
    return std::nullopt;
  auto [known, isNew] = scope->registers.try_emplace(name);
  if (isNew) {
    Reg reg = known->second = allocate(typeOf(variable).bits);
    size_t words = reg.bits == 1 ? 1 : program.registers.size() - reg.word;
    std::memset(&program.registers[reg.word], poisonByte,
                words * sizeof(uint32_t));
  }
  return known->second;
}

std::optional<Placement> Decoder::findVariable(std::string_view name) {
  Scope *scope = findScope(name);
  if (!scope)
    return std::nullopt;
  if (auto known = scope->variables.find(name); known != scope->variables.end())
    return known->second;
  const ptx::Variable &variable = *scope->findDeclaration(name);
  if (variable.space == "reg")
    return std::nullopt;
  if (variable.space == "local" || variable.space == "param")
    return scope->variables[name] = place(variable);

  // The rest exists once, however often its function is inlined.
  if (auto known = statics.find(&variable); known != statics.end())
    return known->second;
  Placement placement = statics[&variable] = place(variable);
  // Initializers may name each other in a chain too long for recursion.
  uninitialized.push_back(&variable);
  if (uninitialized.size() == 1)
    for (; !uninitialized.empty(); uninitialized.pop_front())
      initialize(*uninitialized.front(), statics[uninitialized.front()]);
  return placement;
}

Placement Decoder::place(const ptx::Variable &variable) {
  constexpr uint64_t maxStaticBytes = 512 << 10, maxGlobalBytes = 512 << 20;
  uint64_t bytes = variable.elements * typeOf(variable).bytes();
  auto requireRoom = [&](uint64_t end, uint64_t limit) {
    if (end > limit)
      failAt(variable.line, variable.column,
             {"`", variable.name, "` does not fit in ", variable.space,
              " memory, of which the simulator allows ", limit, " bytes"});
  };
  auto append = [&](uint32_t &end) {
    uint64_t address = alignUp(end, alignmentOf(variable));
    requireRoom(address + bytes, maxStaticBytes);
    end = address + bytes;
    return uint32_t(address);
  };

  if (variable.space == "global") {
    globalBytes += bytes;
    requireRoom(globalBytes, maxGlobalBytes);
    return {Space::Global, memory.allocate(variable.name, bytes), bytes};
  }
  if (variable.space == "const") {
    uint32_t end = memory.sizeOf(Window::Const);
    uint32_t address = append(end);
    memory.resize(Window::Const, end);
    return {Space::Const, address, bytes};
  }
  // The parameters of calls live in local memory too.
  if (variable.space != "shared")
    return {Space::Local, append(program.localBytes), bytes};
  if (!variable.elements) {
    requireRoom(alignmentOf(variable), maxStaticBytes);
    dynamicAlignment =
        std::max<uint32_t>(dynamicAlignment, alignmentOf(variable));
    return {Space::Shared, 0, 0, /*isDynamic=*/true};
  }
  uint32_t address = append(program.dynamicSharedAddress);
  program.sharedVariables.push_back({variable.name, address, uint32_t(bytes)});
  return {Space::Shared, address, bytes};
}

void Decoder::initialize(const ptx::Variable &variable,
                         const Placement &placement) {
  if (variable.initializer.empty())
    return;
  if (variable.initializer.size() > variable.elements ||
      placement.space == Space::Shared)
    failAt(variable.line, variable.column,
           {"the initializer does not fit `", variable.name, "`"});
  const Type &type = typeOf(variable);
  uint64_t address = toGeneric(placement.space, placement.address);
  for (const ptx::Operand &operand : variable.initializer) {
    std::optional<uint64_t> value = encodeLiteral(operand, type);
    if (std::optional<Placement> pointee = findVariable(operand.name))
      value = operand.bits + (operand.generic
                                  ? toGeneric(pointee->space, pointee->address)
                                  : pointee->address);
    if (!value)
      failAt(operand.line, operand.column,
             {"expected a number or the address of a variable"});
    std::memcpy(memory.find(address, type.bytes(), /*writing=*/false), &*value,
                std::min<size_t>(type.bytes(), sizeof(*value)));
    address += type.bytes();
  }
}

void Decoder::placeParameters(const ptx::Function &entry) {
  constexpr uint64_t maxParameterBytes = 32764;
  Scope &scope = scopes.emplace_back();
  scope.declare(entry.parameters);
  uint64_t end = 0;
  for (const ptx::Variable &parameter : entry.parameters) {
    uint64_t offset = alignUp(end, alignmentOf(parameter));
    uint64_t bytes = parameter.elements * typeOf(parameter).bytes();
    end = offset + bytes;
    if (end > maxParameterBytes)
      failAt(parameter.line, parameter.column,
             {"the parameters take more than ", maxParameterBytes, " bytes"});
    scope.variables[parameter.name] = {Space::Param, offset, bytes};
    program.parameters.push_back({uint32_t(offset), uint32_t(bytes)});
  }
  memory.resize(Window::Param, end);
}

Reg Decoder::addressOf(const Placement &placement, uint64_t offset,
                       unsigned bits) {
  if (placement.space != Space::Shared)
    return constant(placement.address + offset, bits);
  auto inStatic = [](const Warp &warp, unsigned, uint64_t address) {
    return warp.cta.getSharedBase() + address;
  };
  auto inDynamic = [](const Warp &warp, unsigned, uint64_t address) {
    return warp.cta.getSharedBase() + warp.program.dynamicSharedAddress +
           address;
  };
  SpecialRegister special{{},
                          placement.isDynamic ? +inDynamic : +inStatic,
                          placement.address + offset};
  for (const SpecialRegister &known : program.specialRegisters)
    if (known.value == special.value && known.argument == special.argument &&
        known.reg.bits == bits)
      return known.reg;
  special.reg = allocate(bits);
  program.specialRegisters.push_back(special);
  return special.reg;
}

std::optional<uint64_t> encodeLiteral(const ptx::Operand &operand,
                                      const Type &type) {
  using Kind = ptx::Operand::Kind;
  if (operand.kind == Kind::Integer)
    return type.isFloat() && type.parts == 1 && type.bits >= 32
               ? type.format.encode(double(int64_t(operand.bits)))
               : operand.bits;
  if (operand.kind != Kind::Single && operand.kind != Kind::Double)
    return std::nullopt;
  const Type &written = typeNamed(operand.kind == Kind::Single ? "f32" : "f64");
  if (written.bits == type.bits)
    return operand.bits;
  const Type &wanted = type.isFloat() ? type : typeNamed("f32");
  return wanted.format.encode(written.toDouble(operand.bits));
}

} // namespace tirx::sim
