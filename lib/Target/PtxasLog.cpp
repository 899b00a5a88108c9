//===- PtxasLog.cpp - Reading what ptxas prints ---------------------------===//

#include "PtxasLog.h"

#include "tirx/Dialect/Arch.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

#include <map>

using namespace llvm;
using namespace tirx;

/// The groups of the first match of `pattern`; none if there is no match.
static SmallVector<StringRef> match(StringRef pattern, StringRef text) {
  SmallVector<StringRef> groups;
  return Regex(pattern).match(text, &groups) ? groups
                                             : SmallVector<StringRef>();
}

static int toNumber(StringRef digits) {
  int number = 0;
  to_integer(digits, number, 10);
  return number;
}

/// Undoes the escapes of a string in PTX.
static std::string unescape(StringRef text) {
  std::string result;
  while (!text.empty()) {
    unsigned byte = 0;
    if (text.consume_front("\\") && !text.take_front(3).getAsInteger(8, byte)) {
      result += static_cast<char>(byte);
      text = text.substr(3);
    } else {
      result += text.take_front();
      text = text.substr(1);
    }
  }
  return result;
}

/// Points `message` at the source of line `number` of `ptx`.
static void locate(PtxasMessage &message, StringRef ptx, int number) {
  StringRef place;
  std::map<int, std::string> files;
  for (StringRef line : split(ptx, '\n')) {
    line = line.trim();
    if (--number > 0 && line.starts_with(".loc\t"))
      place = line;
    if (!line.starts_with(".file"))
      continue;
    if (auto file = match("([0-9]+) \"(.*)\"$", line); !file.empty())
      files[toNumber(file[1])] = unescape(file[2]);
  }
  if (auto fields = match("([0-9]+) ([0-9]+) ([0-9]+)", place);
      !fields.empty()) {
    message.file = files[toNumber(fields[1])];
    message.line = toNumber(fields[2]);
    message.column = toNumber(fields[3]);
  }
}

static void readResources(StringRef line,
                          std::vector<EntryResources> &entries) {
  if (auto entry = match("Compiling entry function '(.*)' for", line);
      !entry.empty())
    entries.push_back({entry[1].str()});
  if (entries.empty())
    return;
  EntryResources &resources = entries.back();
  if (auto used = match("Used ([0-9]+) registers", line); !used.empty())
    resources.registers = toNumber(used[1]);
  if (auto frame = match("([0-9]+) bytes stack frame, ([0-9]+) bytes spill "
                         "stores, ([0-9]+) bytes spill loads",
                         line);
      !frame.empty()) {
    resources.stackBytes += toNumber(frame[1]);
    resources.spillStoreBytes += toNumber(frame[2]);
    resources.spillLoadBytes += toNumber(frame[3]);
  }
}

/// ptxas prints these as information, though they can halve a kernel's speed.
static std::optional<std::string> readSlowdown(StringRef line,
                                               StringRef lastEntry) {
  auto loss = match("\\((C75[0-9]+)\\) Potential Performance Loss: (.*)", line);
  if (loss.empty())
    loss = match("\\((C7517)\\) (.*)", line);
  if (loss.empty())
    return std::nullopt;
  auto named = match("(.*) (in|for) (the )?function '(.*)'", loss[2]);
  StringRef reason = named.empty() ? loss[2] : named[1];
  return formatv("ptxas slows `{0}` down: {1} ({2})",
                 named.empty() ? lastEntry : named[4], reason.rtrim(". "),
                 loss[1]);
}

/// An instruction must fit the registers of the launch, whatever `setmaxnreg`
/// gives later.
static std::optional<PtxasMessage> readShortage(StringRef line, StringRef ptx) {
  auto parts = match(
      R"(\(C7602\) Insufficient registers \(([0-9]+)\).* line ([0-9]+) .* target of ([0-9]+))",
      line);
  if (parts.empty())
    return std::nullopt;
  PtxasMessage message{
      .isError = true,
      .text = formatv(
          "one instruction here needs {0} registers, but each thread has {1} "
          "at launch; use a narrower tile or fewer threads (C7602)",
          parts[3], parts[1])};
  locate(message, ptx, toNumber(parts[2]));
  return message;
}

/// For a complaint that the target is too old, those that are not.
static std::string listTargets(StringRef complaint) {
  auto oldest = match("requires \\.target sm_([0-9]+) or higher", complaint);
  SmallVector<StringRef> names;
  for (const Arch &arch : Arch::all())
    if (!oldest.empty() &&
        toNumber(arch.name.drop_front(3).rtrim('a')) >= toNumber(oldest[1]))
      names.push_back(arch.name);
  return names.empty() ? "" : "; compile for one of " + join(names, ", ");
}

Assembly tirx::readPtxasLog(StringRef log, StringRef ptx) {
  constexpr size_t maxMessages = 10;
  Assembly assembly;
  // A complaint may come before the line that names its entry.
  auto first = match("Compiling entry function '([^']*)'", log);
  for (StringRef line : split(log, '\n')) {
    readResources(line, assembly.entries);
    StringRef entry = !assembly.entries.empty() ? assembly.entries.back().entry
                      : !first.empty()          ? first[1]
                                                : StringRef("the kernel");
    PtxasMessage message;
    if (std::optional<std::string> slowdown = readSlowdown(line, entry)) {
      message.text = *slowdown;
      // The log names no line, so the entry's first product stands for all.
      if (size_t product =
              ptx.find("wgmma.mma_async", ptx.find((".entry " + entry).str()));
          line.contains("wgmma") && product != StringRef::npos)
        locate(message, ptx, ptx.take_front(product).count('\n') + 1);
    } else if (std::optional<PtxasMessage> shortage = readShortage(line, ptx)) {
      message = *shortage;
    } else if (auto parts = match(
                   "(line ([0-9]+); )?(warning|error|fatal) *: (.*)", line);
               !parts.empty() && !line.contains("assembly aborted")) {
      message.isError = parts[3] != "warning";
      message.text = ("ptxas: " + parts[4] + listTargets(parts[4])).str();
      if (assembly.messages.size() < maxMessages && !parts[2].empty())
        locate(message, ptx, toNumber(parts[2]));
    }
    if (!message.text.empty() && assembly.messages.size() < maxMessages)
      assembly.messages.push_back(std::move(message));
  }
  for (const EntryResources &used : assembly.entries)
    if (used.spills())
      assembly.messages.push_back(
          {.text =
               formatv("`{0}` spills registers: {1} bytes of stores and {2} "
                       "of loads, at {3} registers a thread",
                       used.entry, used.spillStoreBytes, used.spillLoadBytes,
                       used.registers)});
  return assembly;
}
