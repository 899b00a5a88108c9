//===- Kernel.h - A loaded image and its launches ---------------*- C++ -*-===//

#ifndef TIRX_LIB_RUNTIME_KERNEL_H
#define TIRX_LIB_RUNTIME_KERNEL_H

#include "Call.h"
#include "PreparedLaunch.h"
#include "Scratch.h"
#include "tirx/Manifest/Fatbin.h"

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace tirx::runtime {

class Kernel {
public:
  explicit Kernel(manifest::Image compiled);

  const manifest::Manifest &getManifest() const { return manifest; }
  bool runsOn(const cuda::Gpu &gpu) const;

  /// Launches in the current context.
  void launch(const Call &call);

private:
  struct Entry {
    cuda::Handle function = nullptr;
    /// The dynamic shared memory that it has been allowed.
    uint32_t sharedBytes = 0;
    bool allowsLargeClusters = false;
  };

  /// A launch for each phase.
  using Phases = std::list<PreparedLaunch>;

  struct KeyHash {
    size_t operator()(const LaunchKey &key) const;
  };

  /// What the kernel keeps for each context that has launched it.
  struct Context {
    cuda::Gpu gpu;
    /// One for each variant.
    std::vector<Entry> entries;
    std::unique_ptr<ScratchPool> pool;
    /// Recent launches, with their checks done and their tensor maps encoded.
    std::unordered_map<LaunchKey, std::shared_ptr<const Phases>, KeyHash>
        launches;
  };

  // These need the mutex.
  Context &currentContext();
  std::shared_ptr<const Phases>
  prepare(Context &context, const Call &call,
          const std::vector<cuda::Address> &scratch);
  cuda::Handle functionFor(Context &context, const manifest::LaunchPlan &plan);
  cuda::Handle loadFunction(const manifest::Variant &variant);
  void checkLoad(const char *function, cuda::Result result) const;

  std::string image;
  manifest::Manifest manifest;

  std::mutex mutex;
  std::unique_ptr<void, cuda::Result (*)(cuda::Handle)> library{nullptr,
                                                                nullptr};
  /// The driver writes here whenever it compiles the PTX.
  std::array<char, 4096> jitLog{};
  /// By ID, since the handle of a destroyed context can come back.
  std::map<unsigned long long, Context> contexts;
  LaunchKey key;
};

} // namespace tirx::runtime

#endif // TIRX_LIB_RUNTIME_KERNEL_H
