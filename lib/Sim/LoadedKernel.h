//===- LoadedKernel.h - An entry that is ready to launch --------*- C++ -*-===//

#ifndef TIRX_LIB_SIM_LOADEDKERNEL_H
#define TIRX_LIB_SIM_LOADEDKERNEL_H

#include "Machine/Grid.h"
#include "Ptx/Module.h"

namespace tirx::sim {

class LoadedKernel {
public:
  /// Throws a Fault if the PTX is bad or the launch does not fit it.
  LoadedKernel(const Launch &launch, const Options &options,
               Reporter &reporter);

  Kernel get() const;

private:
  void checkDirectives(const ptx::Function &entry) const;
  void passArguments(const ptx::Function &entry);

  const Launch &launch;
  const Options &options;
  Reporter &reporter;
  const ptx::Module module;
  GlobalMemory memory;
  Program program;
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_LOADEDKERNEL_H
