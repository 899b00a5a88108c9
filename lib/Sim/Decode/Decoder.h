//===- Decoder.h - From a syntax tree to a program --------------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_DECODE_DECODER_H
#define TIRX_LIB_SIM_DECODE_DECODER_H

#include "Decode/Program.h"
#include "Decode/Type.h"
#include "Machine/GlobalMemory.h"
#include "Ptx/Module.h"

#include <deque>
#include <map>
#include <unordered_map>

namespace tirx::sim {

/// Where a variable lies in its state space.
struct Placement {
  Space space;
  uint64_t address;
  uint64_t bytes;
  /// Dynamic shared memory, whose address is known only at the end.
  bool isDynamic = false;
};

/// The bits of a number as an operand of this type; absent for any other
/// operand.
std::optional<uint64_t> encodeLiteral(const ptx::Operand &operand,
                                      const Type &type);

/// Resolves the names of an entry and of what it calls, and lays out its
/// registers and variables. Only what the code names takes any room.
class Decoder {
public:
  Decoder(const ptx::Module &module, const Launch &launch, GlobalMemory &memory)
      : module(module), launch(launch), memory(memory) {}

  Program decodeEntry(const ptx::Function &entry);

  /// The number in the target's name, such as 90.
  unsigned getArchitecture() const;

  /// In the source, if the PTX has line information.
  Location locate(const ptx::Statement &statement);

  /// Works out Program::registerCount, given one more `setmaxnreg`.
  void fixRegisterCount(unsigned asked, bool grows);

  Reg allocate(unsigned bits);
  Reg constant(uint64_t value, unsigned bits);
  /// A register that is declared, or else special.
  std::optional<Reg> findRegister(std::string_view name);
  std::optional<Placement> findVariable(std::string_view name);
  /// A register that holds the address of a variable in its own state space.
  Reg addressOf(const Placement &placement, uint64_t offset, unsigned bits);

  /// The labels that the operand of a branch names.
  std::vector<uint32_t> findTargets(const ptx::Operand &operand);
  /// The label that `ret` jumps to; absent in the entry itself.
  std::optional<uint32_t> getReturnLabel() const { return returnLabel; }

private:
  /// Of the `setmaxnreg` instructions so far.
  unsigned largestAsked = 0;
  bool hasIncrease = false;

  struct Scope {
    std::unordered_map<std::string_view, const ptx::Variable *> declared;
    std::unordered_map<std::string_view, const ptx::Variable *> families;
    std::unordered_map<std::string_view, Reg> registers;
    std::unordered_map<std::string_view, Placement> variables;
    std::unordered_map<std::string_view, uint32_t> labels;
    std::unordered_map<std::string_view, const ptx::Statement *> targetLists;

    void declare(const std::vector<ptx::Variable> &declarations);
    const ptx::Variable *findDeclaration(std::string_view name) const;
  };

  Scope *findScope(std::string_view name);
  std::optional<Reg> findSpecialRegister(std::string_view name);
  Placement place(const ptx::Variable &variable);
  void initialize(const ptx::Variable &variable, const Placement &placement);
  void placeParameters(const ptx::Function &entry);

  uint32_t createLabel();
  uint32_t findLabel(const ptx::Operand &operand);
  void checkLimits(const ptx::Statement &statement) const;
  void decodeBlock(const ptx::Statement &block);
  void decodeInstruction(const ptx::Statement &statement);
  bool inlineCall(const ptx::Statement &call);
  void bindArguments(Scope &scope, const std::vector<ptx::Variable> &formals,
                     const ptx::Operand *actuals, const ptx::Statement &call);

  // In Sites.cpp.
  void resolve(Location &location);
  uint32_t findSite(const ptx::Statement &statement);

  const ptx::Module &module;
  const Launch &launch;
  GlobalMemory &memory;
  Program program;

  /// The module's scope comes first.
  std::deque<Scope> scopes;
  std::vector<const ptx::Function *> callers;
  std::optional<uint32_t> returnLabel;
  /// The instruction at each label.
  std::vector<uint32_t> labels;
  std::map<std::pair<uint64_t, unsigned>, Reg> constants;
  std::map<std::string_view, Reg> specials;
  std::map<const ptx::Variable *, Placement> statics;
  /// Statics that have a place, and wait for their initializers.
  std::deque<const ptx::Variable *> uninitialized;
  std::map<std::vector<ptx::SourcePosition>, uint32_t> sites;
  std::map<std::string, std::string> paths;
  /// The next free word for a predicate; they are packed 32 to a row.
  uint32_t nextPredicate = 0;
  uint32_t dynamicAlignment = 16;
  uint64_t globalBytes = 0;
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_DECODE_DECODER_H
