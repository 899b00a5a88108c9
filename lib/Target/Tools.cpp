//===- Tools.cpp - Finding and running other programs ---------------------===//

#include "tirx/Target/Tools.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;
using namespace tirx;

static std::vector<std::string> &getOwnDirectories() {
  static std::vector<std::string> directories{
      sys::path::parent_path(sys::fs::getMainExecutable("", nullptr)).str()};
  return directories;
}

void tirx::setOwnDirectories(std::vector<std::string> directories) {
  getOwnDirectories() = std::move(directories);
}

Expected<std::string> tirx::findTool(StringRef variable,
                                     ArrayRef<StringRef> names,
                                     ArrayRef<std::string> directories) {
  std::string chosen = sys::Process::GetEnv(variable).value_or("");
  if (!chosen.empty()) {
    ErrorOr<std::string> path = sys::findProgramByName(chosen);
    if (path && sys::fs::can_execute(*path))
      return *path;
    return createStringError("$" + variable + " is `" + chosen +
                             "`, which is not a program");
  }
  std::string searchPath = sys::Process::GetEnv("PATH").value_or("");
  auto places = to_vector_of<StringRef>(getOwnDirectories());
  SplitString(searchPath, places, ":");
  append_range(places, directories);
  for (StringRef name : names)
    if (ErrorOr<std::string> path = sys::findProgramByName(name, places))
      return *path;
  return createStringError("found no `" + names.back() + "`");
}

namespace {
/// A file in memory that child processes inherit.
class MemoryFile {
public:
  MemoryFile() : descriptor(::memfd_create("tirx", 0)) {}
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;
  ~MemoryFile() { ::close(descriptor); }

  bool exists() const { return descriptor >= 0; }
  std::string getPath() const {
    return "/proc/self/fd/" + std::to_string(descriptor);
  }
  std::error_code write(StringRef bytes) const {
    raw_fd_ostream stream(descriptor, /*shouldClose=*/false,
                          /*unbuffered=*/true);
    stream << bytes;
    std::error_code error = stream.error();
    stream.clear_error();
    return error;
  }
  std::string read() const {
    auto buffer = MemoryBuffer::getFileAsStream(getPath());
    return buffer ? (*buffer)->getBuffer().str() : "";
  }

private:
  int descriptor;
};
} // namespace

Expected<ToolRun> tirx::runTool(StringRef program,
                                ArrayRef<StringRef> arguments, StringRef input,
                                bool hidesFiles) {
  auto cannotRun = [&](const std::string &reason) {
    return createStringError("cannot run `" + program + "`: " + reason);
  };
  MemoryFile source;
  MemoryFile output;
  MemoryFile log;
  MemoryFile overlay;
  if (!source.exists() || !output.exists() || !log.exists() ||
      !overlay.exists())
    return cannotRun(errnoAsErrorCode().message());
  if (std::error_code error = source.write(input))
    return cannotRun(error.message());

  std::string sourcePath = source.getPath();
  std::string outputPath = output.getPath();
  std::string logPath = log.getPath();
  SmallVector<StringRef> command{program};
  append_range(command, arguments);
  std::string overlayPath = overlay.getPath();
  if (hidesFiles) {
    if (std::error_code error = overlay.write(
            R"({"version": 0, "redirecting-with": "redirect-only", "roots": []})"))
      return cannotRun(error.message());
    command.append({"-ivfsoverlay", overlayPath});
  }
  command.append({hidesFiles ? "-" : StringRef(sourcePath), "-o", outputPath});
  std::string reason;
  int status = sys::ExecuteAndWait(
      program, command, std::nullopt, {sourcePath, logPath, logPath},
      /*SecondsToWait=*/0, /*MemoryLimit=*/0, &reason);
  if (status < 0)
    return cannotRun(reason);
  std::string printed = log.read();
  return ToolRun{
      status == 0, output.read(),
      join(split(printed, hidesFiles ? "<stdin>" : StringRef(sourcePath)),
           toolInputName)};
}
