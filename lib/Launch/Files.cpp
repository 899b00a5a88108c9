//===- Files.cpp - Writing results ----------------------------------------===//

#include "tirx/Launch/Files.h"

#include "tirx/Launch/Exit.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <random>
#include <unistd.h>

namespace tirx::launch {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannotWrite(const std::string &path, int reason = errno) {
  stop(Status::ProgramFault, "cannot write `", path,
       "`: ", std::generic_category().message(reason));
}

thread_local std::string *capturedMessages = nullptr;

volatile std::sig_atomic_t deferredSignal = 0;
constexpr std::array deferredSignals{SIGHUP, SIGINT, SIGPIPE, SIGTERM};

/// Returns 0, or the reason for the failure.
int writeFile(const std::string &path, int flags, std::string_view bytes) {
  int descriptor = ::open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666);
  if (descriptor < 0)
    return errno;
  int reason = writeAll(descriptor, bytes) ? 0 : errno;
  return ::close(descriptor) != 0 && !reason ? errno : reason;
}

/// Whether `path` is written in place, since renaming would destroy it.
bool isStream(const std::string &path) {
  std::error_code ignored;
  return path == "-" || path.starts_with("/dev/std") ||
         path.starts_with("/dev/fd/") || fs::is_other(path, ignored);
}

/// Follows symbolic links, so that writing does not replace one.
fs::path resolve(const std::string &path) {
  std::error_code error;
  fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : resolved;
}

} // namespace

bool writeAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    if (deferredSignal) {
      errno = EINTR;
      return false;
    }
    ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR)
      return false;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

std::string readAll(int descriptor) {
  std::string bytes(::lseek(descriptor, 0, SEEK_END), '\0');
  bytes.resize(
      std::max<ssize_t>(::pread(descriptor, bytes.data(), bytes.size(), 0), 0));
  return bytes;
}

void printToStdout(std::string_view text) {
  if (!writeAll(STDOUT_FILENO, text))
    cannotWrite("stdout");
}

void printToStderr(std::string_view text) {
  if (capturedMessages)
    *capturedMessages += text;
  else
    writeAll(STDERR_FILENO, text);
}

bool isStderrTerminal() { return !capturedMessages && ::isatty(STDERR_FILENO); }

CapturedMessages::CapturedMessages(std::string &into) {
  capturedMessages = &into;
}

CapturedMessages::~CapturedMessages() { capturedMessages = nullptr; }

bool isSameFile(const std::string &first, const std::string &second) {
  return !isStream(first) && resolve(first) == resolve(second);
}

void requireWritable(const std::string &path) {
  if (isStream(path))
    return;
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    cannotWrite(path, EISDIR);
  if (::access(resolve(path).parent_path().c_str(), W_OK) != 0)
    cannotWrite(path);
}

OutputFiles::OutputFiles() {
  // Past a limit on the size of files, writing should fail as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  struct sigaction defer{};
  defer.sa_handler = [](int signal) { deferredSignal = signal; };
  for (int signal : deferredSignals) {
    struct sigaction &action = replacedActions[signal];
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN)
      ::sigaction(signal, &defer, nullptr);
  }
}

OutputFiles::~OutputFiles() {
  for (const Pending &file : pending)
    ::unlink(file.temporary.c_str());
  for (const auto &[signal, action] : replacedActions)
    ::sigaction(signal, &action, nullptr);
  if (deferredSignal)
    std::raise(deferredSignal);
}

void OutputFiles::write(const std::string &path, std::string_view bytes) {
  if (path == "-")
    return printToStdout(bytes);
  int reason = 0;
  if (isStream(path)) {
    reason = writeFile(path, O_APPEND, bytes);
  } else {
    fs::path target = resolve(path);
    pending.push_back({target.parent_path() / concat(".tirxc-", ::getpid(), "-",
                                                     std::random_device()()),
                       target});
    reason = writeFile(pending.back().temporary, O_CREAT | O_EXCL, bytes);
  }
  if (reason)
    cannotWrite(path, reason);
}

void OutputFiles::commit() {
  for (; !pending.empty(); pending.pop_back())
    if (std::rename(pending.back().temporary.c_str(),
                    pending.back().path.c_str()) != 0)
      cannotWrite(pending.back().path);
}

} // namespace tirx::launch
