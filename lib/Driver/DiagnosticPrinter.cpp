//===- DiagnosticPrinter.cpp - Diagnostics for a terminal -----------------===//

#include "DiagnosticPrinter.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Unicode.h"

using namespace mlir;
using namespace tirx;
using namespace tirx::driver;

/// The calls that are shown at each end of a long chain.
static constexpr size_t callsAtEachEnd = 5;
/// The bytes of a long line that are shown on each side of the caret.
static constexpr size_t excerptReach = 120;

static StringRef nameOf(DiagnosticSeverity severity) {
  switch (severity) {
  case DiagnosticSeverity::Error:
    return "error";
  case DiagnosticSeverity::Warning:
    return "warning";
  case DiagnosticSeverity::Remark:
    return "remark";
  case DiagnosticSeverity::Note:
    break;
  }
  return "note";
}

/// `text` without anything that a terminal would act on.
static std::string makePrintable(StringRef text) {
  std::string result;
  while (!text.empty()) {
    const auto *first = text.bytes_begin();
    bool isLegal = llvm::isLegalUTF8Sequence(first, text.bytes_end());
    size_t size = isLegal ? llvm::getNumBytesForUTF8(*first) : 1;
    StringRef character = text.take_front(size);
    if (character == "\t")
      result += "    ";
    else if (isLegal && llvm::sys::unicode::columnWidthUTF8(character) >= 0)
      result += character;
    else
      result += '?';
    text = text.drop_front(size);
  }
  return result;
}

static size_t getWidth(StringRef text) {
  return llvm::sys::unicode::columnWidthUTF8(makePrintable(text));
}

DiagnosticPrinter::DiagnosticPrinter(MLIRContext &context,
                                     llvm::SourceMgr &sources,
                                     std::string &text)
    : ScopedDiagnosticHandler(&context), sources(sources), stream(text) {
  setHandler([this](Diagnostic &diagnostic) { print(diagnostic); });
}

std::optional<StringRef> DiagnosticPrinter::findLine(FileLineColRange range) {
  for (unsigned id = 1; id <= sources.getNumBuffers(); ++id) {
    const llvm::MemoryBuffer *buffer = sources.getMemoryBuffer(id);
    if (buffer->getBufferIdentifier() != range.getFilename().strref())
      continue;
    SMLoc start = sources.FindLocForLineAndColumn(id, range.getStartLine(), 1);
    if (!start.isValid())
      return std::nullopt;
    StringRef rest(start.getPointer(),
                   buffer->getBufferEnd() - start.getPointer());
    return rest.take_front(rest.find_first_of("\r\n"));
  }
  return std::nullopt;
}

void DiagnosticPrinter::printExcerpt(FileLineColRange range) {
  std::optional<StringRef> line = findLine(range);
  if (!line)
    return;
  size_t begin = std::max(range.getStartColumn(), 1U) - 1;
  size_t end = range.getEndLine() == range.getStartLine()
                   ? std::max(range.getEndColumn(), 1U) - 1
                   : line->size();
  StringRef before = line->take_front(begin);
  before.consume_front("\xEF\xBB\xBF");
  std::string lead = before.size() > excerptReach ? "..." : "";
  lead += before.take_back(excerptReach);
  StringRef rest = line->substr(begin, excerptReach);
  size_t width = getWidth(rest.take_front(std::max(end, begin) - begin));
  stream << makePrintable(lead + rest.str())
         << (line->size() > begin + excerptReach ? "...\n" : "\n");
  stream.indent(getWidth(lead))
      << '^' << std::string(std::max<size_t>(width, 1) - 1, '~') << '\n';
}

void DiagnosticPrinter::printMessage(const SourceFrame *frame,
                                     StringRef severity, const Twine &message) {
  if (!frame) {
    stream << "tirxc: " << severity << ": " << message << '\n';
    return;
  }
  FileLineColRange range = frame->range;
  stream << range.getFilename().strref() << ':' << range.getStartLine() << ':'
         << range.getStartColumn() << ": " << severity << ": " << message
         << '\n';
  printExcerpt(range);
}

void DiagnosticPrinter::printCalls(ArrayRef<SourceFrame> calls) {
  for (auto [index, call] : llvm::enumerate(calls)) {
    if (index < callsAtEachEnd || index + callsAtEachEnd >= calls.size())
      printMessage(&call, "note",
                   call.callee.empty()
                       ? "called from here"
                       : "in this call of `" + call.callee.str() + "`");
    else if (index == callsAtEachEnd)
      printMessage(nullptr, "note",
                   Twine(calls.size() - 2 * callsAtEachEnd) +
                       " more calls are not shown");
  }
}

void DiagnosticPrinter::print(Diagnostic &diagnostic) {
  SmallVector<SourceFrame> frames = getUserFrames(diagnostic.getLocation());
  const SourceFrame *place = frames.empty() ? nullptr : &frames.front();
  std::string message = diagnostic.str();
  std::string key = message;
  if (place)
    llvm::raw_string_ostream(key) << Location(place->range);
  if (!printed.insert(key).second)
    return;

  printMessage(place, nameOf(diagnostic.getSeverity()), message);
  if (place)
    printCalls(ArrayRef(frames).drop_front());
  for (Diagnostic &note : diagnostic.getNotes()) {
    SmallVector<SourceFrame> own = getUserFrames(note.getLocation());
    if (own.empty() || note.getLocation() == diagnostic.getLocation())
      stream << "  note: " << note.str() << '\n';
    else
      printMessage(&own.front(), "note", note.str());
  }
}
