# tirx_add_fuzzer(name library [source...])
# Every build compiles the fuzz targets; the `sanitize` preset links them.
function(tirx_add_fuzzer name library)
  set(arguments SOURCES Entry.cpp ${name}Fuzzer.cpp ${ARGN} LINK ${library})
  if(TIRX_SANITIZE)
    tirx_add_program(${name}Fuzzer ${arguments})
    target_link_options(${name}Fuzzer PRIVATE -fsanitize=fuzzer -Wl,--icf=none)
  else()
    tirx_add_library(${name}Fuzzer ${arguments})
  endif()
endfunction()

tirx_add_fuzzer(Manifest TirxManifest WordMutator.cpp)
tirx_add_fuzzer(Npy TirxTensor)
tirx_add_fuzzer(Syntax TirxSyntax)
tirx_add_fuzzer(Compile TirxDriver WordMutator.cpp)
tirx_add_fuzzer(Ptx TirxSim WordMutator.cpp)

target_compile_definitions(
  CompileFuzzer PRIVATE TIRX_SAMPLES="${PROJECT_SOURCE_DIR}/samples")
set_source_files_properties(WordMutator.cpp PROPERTIES COMPILE_OPTIONS
                                                       -fno-sanitize=all)
