tirx_tablegen(TirxTransformsIncludes Transforms/Passes.td Passes.h.inc
              "-gen-pass-decls -name Transforms")

tirx_add_library(
  TirxTransforms MLIR
  SOURCES CheckKernel.cpp CheckRoles.cpp PlanMemory.cpp PromoteVariables.cpp
          ShareValues.cpp UnrollLoops.cpp UnwrittenReads.cpp
  LINK TirxDialect MLIRPass MLIRTransforms)
add_dependencies(TirxTransforms TirxTransformsIncludes)
