//===- LineDirectives.cpp - `.loc` with chains of inlined calls -----------===//

#include "LineDirectives.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Format.h"

using namespace llvm;
using namespace tirx;

/// Tells a numbered location from the few that LLVM makes up.
static constexpr unsigned numberedColumn = 1;

LineDirectives::LineDirectives(Module &module) {
  for (Function &function : module) {
    DenseMap<const DILocation *, DILocation *> numbered;
    for (Instruction &instruction : instructions(function)) {
      const DILocation *location = instruction.getDebugLoc();
      if (!location || !function.getSubprogram())
        continue;
      DILocation *&number = numbered[location];
      if (!number) {
        locations.push_back(location);
        number = DILocation::get(module.getContext(), locations.size(),
                                 numberedColumn, function.getSubprogram());
      }
      instruction.setDebugLoc(number);
    }
  }
}

namespace {
class DirectivePrinter {
public:
  explicit DirectivePrinter(raw_ostream &stream) : stream(stream) {}
  /// A call site must have had a `.loc` of its own before one that names it.
  void print(const DILocation *location);
  void printTables();

private:
  void printPlace(const DILocation *location);

  raw_ostream &stream;
  MapVector<StringRef, size_t> files;
  MapVector<StringRef, size_t> functions;
};
} // namespace

void DirectivePrinter::printPlace(const DILocation *location) {
  stream << files.try_emplace(location->getFilename(), files.size() + 1)
                .first->second
         << ' ' << location->getLine() << ' ' << location->getColumn();
}

void DirectivePrinter::print(const DILocation *location) {
  const DILocation *call = location->getInlinedAt();
  if (call)
    print(call);
  stream << "\t.loc\t";
  printPlace(location);
  if (call) {
    StringRef name = location->getScope()->getSubprogram()->getName();
    stream << ", function_name $L__function"
           << functions.try_emplace(name, functions.size()).first->second
           << ", inlined_at ";
    printPlace(call);
  }
  stream << '\n';
}

void DirectivePrinter::printTables() {
  for (auto [name, index] : files) {
    stream << "\t.file\t" << index << " \"";
    for (unsigned char byte : name) {
      if (isPrint(byte) && byte != '"' && byte != '\\')
        stream << byte;
      else
        stream << format("\\%03o", byte);
    }
    stream << "\"\n";
  }
  if (functions.empty())
    return;
  stream << "\t.section\t.debug_str\n\t{\n";
  for (auto [name, index] : functions) {
    stream << "$L__function" << index << ":\n\t.b8 ";
    for (unsigned byte : name.bytes())
      stream << byte << ',';
    stream << "0\n";
  }
  stream << "\t}\n";
}

std::string LineDirectives::restore(StringRef ptx) const {
  std::string text;
  raw_string_ostream stream(text);
  stream.SetBuffered();
  DirectivePrinter printer(stream);
  for (StringRef line : split(ptx.rtrim(), '\n')) {
    StringRef fields = line;
    if (fields.consume_front("\t.loc\t")) {
      auto [number, column] = fields.split(' ').second.split(' ');
      size_t index = 0;
      if (column == utostr(numberedColumn) && to_integer(number, index) &&
          index - 1 < locations.size())
        printer.print(locations[index - 1]);
    } else if (!line.starts_with("\t.file\t")) {
      stream << line << '\n';
    }
  }
  printer.printTables();
  stream.flush();
  return text;
}
