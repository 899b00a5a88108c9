//===- Files.h - Writing results --------------------------------*- C++ -*-===//

#ifndef TIRX_LAUNCH_FILES_H
#define TIRX_LAUNCH_FILES_H

#include <csignal>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tirx::launch {

bool writeAll(int descriptor, std::string_view bytes);
/// From the start of a file, whatever its position.
std::string readAll(int descriptor);

void printToStdout(std::string_view text);
void printToStderr(std::string_view text);
/// Whether what `printToStderr` prints is shown at once.
bool isStderrTerminal();

/// While it lives, it takes what its thread passes to `printToStderr`.
class CapturedMessages {
public:
  explicit CapturedMessages(std::string &into);
  CapturedMessages(const CapturedMessages &) = delete;
  ~CapturedMessages();
};

/// Whether two paths name one regular file, or would once it is written.
bool isSameFile(const std::string &first, const std::string &second);

/// Stops the command unless `path` looks writable, before it does long work.
void requireWritable(const std::string &path);

/// Files that replace their predecessors only once all are complete. A signal
/// that would end the process first lets it remove what is unfinished.
class OutputFiles {
public:
  OutputFiles();
  OutputFiles(const OutputFiles &) = delete;
  ~OutputFiles();

  /// Devices, pipes and "-", which is stdout, are written at once.
  void write(const std::string &path, std::string_view bytes);
  void commit();

private:
  struct Pending {
    std::string temporary;
    std::string path;
  };
  std::vector<Pending> pending;
  std::map<int, struct sigaction> replacedActions;
};

} // namespace tirx::launch

#endif // TIRX_LAUNCH_FILES_H
