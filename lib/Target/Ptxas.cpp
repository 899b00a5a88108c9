//===- Ptxas.cpp - From PTX to a cubin ------------------------------------===//

#include "tirx/Target/Ptxas.h"

#include "PtxasLog.h"

#include "tirx/Target/Tools.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace tirx;

static constexpr StringLiteral installHint =
    "; install CUDA 13.0 or `pip install nvidia-cuda-nvcc`, and put its ptxas "
    "on the PATH or in $TIRX_PTXAS";

/// Unless a `.file` states a time and a size, ptxas records those of whatever
/// has that name in the working directory.
static std::string withFixedStamps(StringRef ptx) {
  std::string result;
  for (StringRef line : split(ptx, '\n')) {
    bool lacksStamp = line.ltrim().starts_with(".file") && line.ends_with('"');
    result += (line + (lacksStamp ? ", 1, 1\n" : "\n")).str();
  }
  return result;
}

static Expected<Assembly> assemble(StringRef ptx, StringRef arch,
                                   bool usesRegistersFreely) {
  std::vector<std::string> toolkits = {"/usr/local/cuda/bin"};
  if (std::optional<std::string> home = sys::Process::GetEnv("CUDA_HOME"))
    toolkits.insert(toolkits.begin(), *home + "/bin");
  Expected<std::string> ptxas = findTool("TIRX_PTXAS", {"ptxas"}, toolkits);
  if (!ptxas)
    return createStringError(toString(ptxas.takeError()) + installHint);
  SmallVector<StringRef> options = {"--gpu-name", arch, "--verbose"};
  if (usesRegistersFreely)
    options.push_back("--register-usage-level=10");
  Expected<ToolRun> run = runTool(*ptxas, options, withFixedStamps(ptx));
  if (!run)
    return run.takeError();
  StringRef log = run->log;
  // An older ptxas still takes all code that uses nothing newer.
  if (SmallVector<StringRef> found;
      Regex("Unsupported .version (8\\.8); current version is '(8\\.7)'")
          .match(log, &found)) {
    auto [before, after] = ptx.split((".version " + found[1]).str());
    return assemble((before + ".version " + found[2] + after).str(), arch,
                    usesRegistersFreely);
  }
  if (!run->succeeded && (log.contains("Unsupported .version") ||
                          log.contains("not defined for option 'gpu-name'")))
    return createStringError("`" + *ptxas + "` is too old for this " + arch +
                             " code" + installHint);

  Assembly assembly = readPtxasLog(log, ptx);
  if (run->succeeded && !run->output.empty())
    assembly.cubin = std::move(run->output);
  else if (none_of(assembly.messages, std::mem_fn(&PtxasMessage::isError)))
    return createStringError("`" + *ptxas + "` wrote no cubin" +
                             (log.empty() ? "" : ": ") + log.trim());
  return assembly;
}

Expected<Assembly> tirx::runPtxas(StringRef ptx, StringRef arch) {
  // The launch bounds fix the occupancy, so saving registers gains nothing.
  bool usesRegistersFreely = ptx.contains(".minnctapersm");
  Expected<Assembly> first = assemble(ptx, arch, usesRegistersFreely);
  if (!first || !usesRegistersFreely ||
      none_of(first->entries, std::mem_fn(&EntryResources::spills)))
    return first;
  // That freedom can overfill the uniform registers, of which there are few.
  Expected<Assembly> thrifty = assemble(ptx, arch, false);
  if (!thrifty || (thrifty->cubin && thrifty->messages.empty()))
    return thrifty;
  return first;
}
