//===- Module.h - The syntax tree of a PTX module ---------------*- C++ -*-===//
//
// Names are views into the text, which must outlive the tree.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_LIB_SIM_PTX_MODULE_H
#define TIRX_LIB_SIM_PTX_MODULE_H

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tirx::sim::ptx {

struct Operand {
  enum class Kind : uint8_t {
    /// `name`, plus `bits` as an offset.
    Name,
    Integer,
    /// `bits` encodes a float or a double.
    Single,
    Double,
    // These have elements: `{a, b}`, `[a, b]`, `(a, b)` and `a|b`.
    Vector,
    Address,
    List,
    Pair,
  };

  Kind kind = Kind::Name;
  std::string_view name;
  uint64_t bits = 0;
  /// Written with `!`.
  bool negated = false;
  /// Written as `generic(name)`, in an initializer.
  bool generic = false;
  std::vector<Operand> elements;
  uint32_t line = 0;
  uint32_t column = 0;
};

/// The operands of a `.loc`; line 0 means none.
struct SourcePosition {
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t column = 0;

  auto operator<=>(const SourcePosition &) const = default;
};

struct Variable {
  /// "reg", "shared", "param" and so on.
  std::string_view space;
  std::string_view type;
  std::string_view name;
  uint32_t alignment = 0;
  /// Elements in all; 0 for an array without a size.
  uint64_t elements = 1;
  /// The N of `name<N>`.
  std::optional<uint32_t> family;
  std::vector<Operand> initializer;
  uint32_t line = 0;
  uint32_t column = 0;
};

struct Statement {
  enum class Kind : uint8_t {
    Instruction,
    Label,
    /// `name: .branchtargets operands`
    BranchTargets,
    Block,
  };

  Kind kind = Kind::Instruction;
  /// The label, or the opcode with its modifiers.
  std::string_view name;
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  /// The position in the source, then the calls that were inlined to reach it.
  std::vector<SourcePosition> source;
  uint32_t line = 0;
  uint32_t column = 0;

  /// From a `used_bytes_mask` pragma before it.
  std::optional<uint32_t> usedBytes;

  // Of a block.
  std::vector<Variable> variables;
  std::vector<Statement> body;
};

struct Function {
  std::string_view name;
  bool isEntry = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  /// Directives such as "maxntid", with their numbers.
  std::map<std::string_view, std::vector<uint32_t>> directives;
  /// Absent for a declaration.
  std::optional<Statement> body;
  uint32_t line = 0;
};

struct Module {
  std::string_view target;
  std::map<std::string_view, Function> functions;
  std::vector<Variable> variables;
  std::map<uint32_t, std::string> files;
};

/// Throws a Fault at the first syntax error.
Module parse(std::string_view text);

} // namespace tirx::sim::ptx

#endif // TIRX_LIB_SIM_PTX_MODULE_H
