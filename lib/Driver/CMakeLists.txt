tirx_add_library(
  TirxDriver MLIR
  SOURCES Compile.cpp DiagnosticPrinter.cpp
  LINK TirxEval TirxSyntax TirxTarget TirxTransforms MLIRParser)
