tirx_tablegen(TirxTargetIncludes Target/Passes.td Passes.h.inc
              "-gen-pass-decls -name Target")

# These files include LLVM's headers, which MLIR's precompiled ones would not
# speed up.
tirx_add_library(
  TirxNvptx LLVM
  SOURCES Clang.cpp HoistInvariants.cpp KeepUnwritten.cpp LineDirectives.cpp
          LongBlocks.cpp NibblePairs.cpp Nvptx.cpp Optimizer.cpp PackedPairs.cpp
          PredicateAccesses.cpp Ptxas.cpp PtxasLog.cpp
          RareSelects.cpp ShortNegations.cpp Tools.cpp
  LINK LLVMBitReader LLVMLinker LLVMNVPTXCodeGen LLVMNVPTXDesc LLVMNVPTXInfo
       LLVMPasses)

tirx_add_library(
  TirxTarget MLIR
  SOURCES AnnotateLoops.cpp AttachLineInfo.cpp CodeGen.cpp ConvertToLLVM.cpp
          DebugTable.cpp DeviceCalls.cpp Division.cpp ExpandIds.cpp ExpandMath.cpp
          ExpandSync.cpp ExportManifest.cpp GuardOverflow.cpp InlineAsm.cpp
          InPlace.cpp IntegerModel.cpp
          LaunchValues.cpp NarrowFloats.cpp Pipeline.cpp PointerUses.cpp
          SourceFrames.cpp Transcendentals.cpp
  LINK TirxDialect TirxManifest TirxNvptx MLIRArithToLLVM
       MLIRBuiltinToLLVMIRTranslation MLIRControlFlowToLLVM
       MLIRLLVMToLLVMIRTranslation MLIRMathToLLVM MLIRMathTransforms MLIRPass
       MLIRPresburger MLIRSCFToControlFlow MLIRTargetLLVMIRExport MLIRUBToLLVM)
add_dependencies(TirxTarget TirxTargetIncludes)
