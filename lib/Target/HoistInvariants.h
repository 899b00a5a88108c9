//===- HoistInvariants.h - Hoisting out of innermost loops only -*- C++ -*-===//

#ifndef TIRX_LIB_TARGET_HOISTINVARIANTS_H
#define TIRX_LIB_TARGET_HOISTINVARIANTS_H

#include "llvm/IR/PassManager.h"

namespace tirx {

/// Moves invariant arithmetic to just before each innermost loop. LLVM's LICM
/// would go on to lift it out of a persistent kernel's tile loop, where every
/// role's values stay live in every other role, and spill.
struct HoistInvariantsPass : llvm::PassInfoMixin<HoistInvariantsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

} // namespace tirx

#endif // TIRX_LIB_TARGET_HOISTINVARIANTS_H
