set(stdlibDir ${PROJECT_SOURCE_DIR}/stdlib)
set(embedScript ${PROJECT_SOURCE_DIR}/cmake/EmbedStdlib.cmake)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/EmbeddedStdlib.cpp)
file(GLOB_RECURSE stdlibFiles CONFIGURE_DEPENDS ${stdlibDir}/*.tirx)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${stdlibDir} -DOUTPUT=${embedded} -P
          ${embedScript}
  DEPENDS ${stdlibFiles} ${embedScript}
  COMMENT "Embedding the standard library")

tirx_add_library(
  TirxEval MLIR
  SOURCES Arithmetic.cpp
          Attributes.cpp
          Caches.cpp
          Calls.cpp
          Candidates.cpp
          CarriedTuples.cpp
          Casts.cpp
          Changes.cpp
          Comprehensions.cpp
          Containers.cpp
          Defines.cpp
          Definitions.cpp
          Entry.cpp
          Evaluate.cpp
          Exceptions.cpp
          Expressions.cpp
          Hashing.cpp
          HostNatives.cpp
          Imports.cpp
          InlineCalls.cpp
          Interpreter.cpp
          Iterators.cpp
          Jumps.cpp
          Keep.cpp
          KernelBuilder.cpp
          Kernels.cpp
          LayoutNatives.cpp
          LinearForm.cpp
          Loops.cpp
          MemoryReadings.cpp
          Names.cpp
          NumberNatives.cpp
          Numbers.cpp
          OperationNatives.cpp
          Operators.cpp
          Promotion.cpp
          Readings.cpp
          ScriptBindings.cpp
          ScriptControlFlow.cpp
          Sets.cpp
          Sorting.cpp
          StagingNatives.cpp
          Statements.cpp
          Stdlib.cpp
          StorageNames.cpp
          Stores.cpp
          StringNatives.cpp
          Text.cpp
          Tracing.cpp
          Tree.cpp
          Value.cpp
          ${embedded}
  LINK TirxDialect TirxSyntax MLIRAsmParser)
target_include_directories(TirxEval PRIVATE .)
