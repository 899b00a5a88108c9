//===- Fault.h - What ends a simulation -------------------------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_FAULT_H
#define TIRX_LIB_SIM_FAULT_H

#include "tirx/Sim/Finding.h"

#include <concepts>
#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>

namespace tirx::sim {

/// A piece of a message: text or a number.
struct Phrase {
  Phrase(const char *text) : text(text) {}
  Phrase(std::string_view text) : text(text) {}
  Phrase(const std::string &text) : text(text) {}
  template <std::integral T>
  Phrase(T number) : number(int64_t(number)), isNumber(true) {}

  std::string_view text;
  int64_t number = 0;
  bool isNumber = false;
};

using Phrases = std::initializer_list<Phrase>;

std::string concat(Phrases phrases);
std::string hex(uint64_t value);
/// Gives "1 byte" or "2 bytes".
std::string counted(int64_t count, std::string_view noun);

/// Thrown where going on is meaningless. Whoever knows the guilty instruction
/// catches it and fills in the location.
struct Fault : std::exception {
  explicit Fault(Finding finding) : finding(std::move(finding)) {}
  Finding finding;
};

[[noreturn]] void fail(FindingKind kind, Phrases message);

/// Reports bad PTX. The file's name is filled in later.
[[noreturn]] void failAt(uint32_t line, uint32_t column, Phrases message);

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_FAULT_H
