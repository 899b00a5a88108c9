//===- KernelFile.h - A kernel for each target of a file --------*- C++ -*-===//

#ifndef TIRX_LIB_RUNTIME_KERNELFILE_H
#define TIRX_LIB_RUNTIME_KERNELFILE_H

#include "Kernel.h"

#include <deque>

namespace tirx::runtime {

class KernelFile {
public:
  /// `manifestJson` is null to use the embedded manifests.
  KernelFile(std::string_view file, const char *manifestJson);

  /// They all take the same arguments.
  const std::deque<Kernel> &getKernels() const { return kernels; }
  const std::string &getArchs() const { return archs; }

  /// Launches the first kernel that the GPU runs.
  void launch(const Call &call);

private:
  Kernel &chooseKernel();

  std::deque<Kernel> kernels;
  std::string archs;
  std::mutex mutex;
  std::map<cuda::Device, Kernel *> chosen;
};

} // namespace tirx::runtime

#endif // TIRX_LIB_RUNTIME_KERNELFILE_H
