tirx_add_program(
  tirx-opt MLIR
  SOURCES Main.cpp
  LINK TirxDriver MLIROptLib MLIRTransforms)
