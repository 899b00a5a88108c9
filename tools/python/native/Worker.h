//===- Worker.h - Long work, away from the interpreter ----------*- C++ -*-===//

#ifndef TIRX_PYTHON_WORKER_H
#define TIRX_PYTHON_WORKER_H

#include <functional>
#include <memory>
#include <string>

namespace tirx::python {

/// Runs `task` without the GIL, on a thread whose stack is larger than a
/// program's, and returns what it printed to stderr. An exception becomes one
/// of `tirxc`; `fault` names the class for a fault in the program or its data.
///
/// After an interrupt the task finishes unobserved, so it must own all that it
/// uses, and hold no Python object.
std::string runAside(const char *fault, std::function<void()> task);

/// The same for a task with a result, which comes first.
template <typename Task> auto computeAside(const char *fault, Task task) {
  auto result = std::make_shared<decltype(task())>();
  std::string messages =
      runAside(fault, [result, task = std::move(task)] { *result = task(); });
  return std::pair(std::move(*result), std::move(messages));
}

} // namespace tirx::python

#endif // TIRX_PYTHON_WORKER_H
