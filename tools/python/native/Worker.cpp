//===- Worker.cpp - Long work, away from the interpreter ------------------===//

#include "Worker.h"

#include "Module.h"
#include "tirx/Launch/Exit.h"
#include "tirx/Launch/Files.h"

#include <atomic>
#include <future>
#include <pthread.h>
#include <sys/resource.h>

using namespace tirx::launch;

namespace tirx::python {
namespace {

using Job = std::packaged_task<Exit()>;

std::atomic<int> runningJobs = 0;

/// No less than the main thread of `tirxc` would have.
size_t chooseStackBytes() {
  constexpr rlim_t least = 64 << 20;
  constexpr rlim_t most = 1 << 30;
  rlimit limit{};
  ::getrlimit(RLIMIT_STACK, &limit);
  return std::clamp(limit.rlim_cur, least, most);
}

void start(std::unique_ptr<Job> job) {
  auto run = [](void *owned) -> void * {
    (*std::unique_ptr<Job>(static_cast<Job *>(owned)))();
    return nullptr;
  };
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, chooseStackBytes());
  ::pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread = 0;
  Job *owned = job.release();
  int failure = ::pthread_create(&thread, &attributes, run, owned);
  ::pthread_attr_destroy(&attributes);
  if (!failure)
    return;
  job.reset(owned);
  raiseError("MissingError",
             concat("cannot start a thread: ", std::strerror(failure)));
}

/// Static destructors must not run under a job that was left behind.
void endAbruptlyIfBusy(int status, void *) {
  if (runningJobs == 0)
    return;
  std::fflush(nullptr);
  std::_Exit(status);
}

bool endsSoon(const std::future<Exit> &ending) {
  nb::gil_scoped_release released;
  return ending.wait_for(std::chrono::milliseconds(100)) ==
         std::future_status::ready;
}

Exit attempt(const std::function<void()> &task) {
  Exit exit{Status::Success, ""};
  ++runningJobs;
  try {
    CapturedMessages captured(exit.text);
    task();
  } catch (...) {
    exit = exitForException();
  }
  --runningJobs;
  return exit;
}

} // namespace

std::string runAside(const char *fault, std::function<void()> task) {
  auto job =
      std::make_unique<Job>([task = std::move(task)] { return attempt(task); });
  std::future<Exit> ending = job->get_future();
  start(std::move(job));
  while (!endsSoon(ending))
    if (PyErr_CheckSignals() != 0) {
      ::on_exit(endAbruptlyIfBusy, nullptr);
      throw nb::python_error();
    }
  auto [status, text] = ending.get();
  if (status == Status::Success)
    return text;
  if (text.starts_with(errorPrefix))
    text.erase(0, errorPrefix.size());
  if (status == Status::ProgramFault)
    raiseError(fault, text);
  raiseError(status == Status::WrongUsage ? "ArgumentError" : "MissingError",
             text);
}

} // namespace tirx::python
