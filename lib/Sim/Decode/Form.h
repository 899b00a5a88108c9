//===- Form.h - One instruction while it is decoded -------------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_DECODE_FORM_H
#define TIRX_LIB_SIM_DECODE_FORM_H

#include "Decode/Program.h"
#include "Decode/Type.h"
#include "Fault.h"
#include "Machine/Access.h"
#include "Ptx/Module.h"
#include "Words.h"

namespace tirx::sim {

class Decoder;

/// Whether a register may be wider than the instruction's type, as it may in
/// loads, stores and conversions.
enum class Fit : uint8_t { Exact, OrWider };

struct CallOperands {
  const ptx::Operand *results = nullptr;
  std::string_view callee;
  const ptx::Operand *arguments = nullptr;
};

CallOperands splitCall(const ptx::Statement &call);

/// The function that decodes an instruction takes its modifiers, in any order,
/// and its operands, from left to right. Whatever it leaves is an error, so
/// nothing is ignored. Lists of names are separated by spaces.
class Form {
public:
  Form(Decoder &decoder, const ptx::Statement &statement);

  std::string_view getOpcode() const { return opcode; }
  /// Takes the first `count` modifiers.
  void dropModifiers(size_t count);
  [[noreturn]] void reject(Phrases reason) const;
  /// Rejects the instruction on a target outside the range, such as 90 to 90.
  void requireTarget(unsigned oldest, unsigned newest = ~0U) const;

  bool has(std::string_view modifier) { return choose(modifier).has_value(); }
  /// Takes the first modifier that is among `names`, and gives its index.
  std::optional<unsigned> choose(std::string_view names);
  unsigned require(std::string_view names);
  /// Takes the modifier that starts with `prefix` and a digit.
  std::string_view requireNumbered(char prefix);
  /// Takes modifiers that have no effect on the result.
  void ignore(std::string_view names);
  void ignoreCacheHints();
  const Type &type(std::string_view names);
  const Type *optionalType(std::string_view names);
  /// The last type, which is left in place; null if there is none.
  const Type *peekType() const;
  /// Generic if no state space is named.
  Space space();
  /// Takes the semantics and the scope; `usual` has their defaults.
  Ordering ordering(Ordering usual);
  /// The N of `.vN`, or 1.
  unsigned vectorLength();

  bool hasOperand() const { return next < operands.size(); }
  size_t operandsLeft() const { return operands.size() - next; }
  const ptx::Operand &peek() const;
  const ptx::Operand &take();
  /// Makes the elements of the next operand operands, if it is of this kind.
  bool unpack(ptx::Operand::Kind kind);

  Reg source(const Type &type, Fit fit = Fit::Exact);
  Reg source(std::string_view type) { return source(typeNamed(type)); }
  Reg result(const Type &type, Fit fit = Fit::Exact);
  Reg result(std::string_view type) { return result(typeNamed(type)); }
  /// A vector of `count` operands; one may come without braces.
  std::vector<Reg> sources(const Type &type, size_t count,
                           Fit fit = Fit::Exact);
  std::vector<Reg> results(const Type &type, size_t count,
                           Fit fit = Fit::Exact);
  /// Whether the next operand is a predicate register.
  bool atPredicate();
  int64_t immediate();
  Address address(Space space);
  /// An address without its brackets.
  Address bareAddress(Space space);
  Reg constant(uint64_t value, unsigned bits = 32);
  /// Takes `.L2::cache_hint` and its operand, which comes last.
  void ignoreCachePolicy();

  /// The lanes in the next operand must execute the instruction together.
  Reg members();
  /// Takes `.sync.aligned`: the whole warp must execute it together.
  void wholeWarp();

  /// Sets what the instruction does, given a warp and its active lanes.
  template <typename Body> void emit(Body body) {
    struct Closure final : Operation {
      explicit Closure(Body body) : body(std::move(body)) {}
      void execute(Warp &warp, LaneMask lanes) const override {
        body(warp, lanes);
      }
      Body body;
    };
    adopt(new Closure(std::move(body)));
  }
  void emitNothing();
  Instruction finish();

  Decoder &decoder;
  const ptx::Statement &statement;
  Instruction instruction;

private:
  [[noreturn]] void rejectOperand(const ptx::Operand &operand,
                                  Phrases reason) const;
  Reg findRegister(const ptx::Operand &operand, const Type &type, Fit fit);
  void unpackVector(size_t count);
  void adopt(const Operation *operation);

  std::string_view opcode;
  std::vector<std::string_view> modifiers;
  std::vector<const ptx::Operand *> operands;
  size_t next = 0;
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_DECODE_FORM_H
