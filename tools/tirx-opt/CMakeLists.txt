tirx_add_program(
  tirx-opt MLIR
  SOURCES Main.cpp
  LINK TirxDispatch TirxTarget TirxTransforms MLIROptLib MLIRTransforms)
