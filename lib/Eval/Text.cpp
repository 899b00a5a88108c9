//===- Text.cpp - `str` and `repr` ----------------------------------------===//

#include "Operations.h"
#include "Tree.h"

#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <cmath>

namespace tirx::eval {

/// The shortest text that reads back as the value, in Python's style.
static std::string floatRepr(double value) {
  if (std::isnan(value))
    return "nan";
  double size = std::fabs(value);
  bool isPlain = size == 0 || (size >= 1e-4 && size < 1e16);
  std::array<char, 64> buffer{};
  char *end = std::to_chars(buffer.begin(), buffer.end(), value,
                            isPlain ? std::chars_format::fixed
                                    : std::chars_format::scientific)
                  .ptr;
  std::string text(buffer.data(), end);
  return isPlain && !StringRef(text).contains('.') ? text + ".0" : text;
}

static std::string stringRepr(StringRef text) {
  char quote = text.contains('\'') && !text.contains('"') ? '"' : '\'';
  std::string result(1, quote);
  for (char c : text) {
    size_t escape = StringRef("\n\r\t\\").find(c);
    if (escape != StringRef::npos)
      result += {'\\', "nrt\\"[escape]};
    else if (c == quote)
      result += {'\\', c};
    else if (llvm::isASCII(c) && !llvm::isPrint(c))
      result += "\\x" + llvm::utohexstr(c, /*LowerCase=*/true, /*Width=*/2);
    else
      result += c;
  }
  return result + quote;
}

static std::string sequenceRepr(Interpreter &interp, const Sequence &sequence) {
  std::string text;
  llvm::ListSeparator separator;
  for (Value item : Values(sequence.items)) {
    text += StringRef(separator).str() + toRepr(interp, item);
    interp.checkLength(text.size());
  }
  if (sequence.kind == Kind::List)
    return "[" + text + "]";
  return "(" + text + (sequence.items.size() == 1 ? ",)" : ")");
}

std::string toRepr(Interpreter &interp, Value value) {
  auto nesting = interp.nest();
  switch (value.kind()) {
  case Kind::None:
    return "None";
  case Kind::Bool:
    return value.smallInt() != 0 ? "True" : "False";
  case Kind::Int:
  case Kind::BigInt:
    interp.chargeSteps(8 * toAPInt(value).getNumWords() *
                       toAPInt(value).getNumWords());
    return llvm::toString(toAPInt(value), 10, /*Signed=*/true);
  case Kind::Float:
    return floatRepr(value.real());
  case Kind::String:
    return stringRepr(textOf(interp, value));
  case Kind::Tuple:
  case Kind::List:
    return sequenceRepr(interp, *value.as<Sequence>());
  case Kind::Class:
    return ("<class '" + value.as<Class>()->name + "'>").str();
  default:
    refusePlaceholder(interp, value);
    if (Value *method = classOf(interp, value)->findMember("__repr__"))
      return textOf(interp, callWith(interp, *method, value)).str();
    return "<" + describe(interp, value) + ">";
  }
}

std::string toStr(Interpreter &interp, Value value) {
  if (value.is(Kind::String))
    return textOf(interp, value).str();
  if (auto *tree = value.as<Tree>(); tree && tree->form == Tree::Form::Symbol)
    return tree->name.str();
  if (auto text = callSpecial(interp, value, "__str__"))
    return textOf(interp, *text).str();
  return toRepr(interp, value);
}

StringRef textOf(Interpreter &interp, Value value) {
  auto *string = value.as<String>();
  if (!string)
    interp.raise("TypeError",
                 "expected a string, found " + describe(interp, value));
  interp.chargeSteps(string->text.size() / 32);
  return string->text;
}

} // namespace tirx::eval
