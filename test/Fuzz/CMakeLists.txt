# Every build compiles the fuzz targets; the `sanitize` preset links them.
function(tirx_add_fuzzer name library)
  if(TIRX_SANITIZE)
    tirx_add_program(${name}Fuzzer SOURCES Entry.cpp ${name}Fuzzer.cpp
                     LINK ${library})
    target_link_options(${name}Fuzzer PRIVATE -fsanitize=fuzzer -Wl,--icf=none)
  else()
    tirx_add_library(${name}Fuzzer SOURCES Entry.cpp ${name}Fuzzer.cpp
                     LINK ${library})
  endif()
endfunction()

tirx_add_fuzzer(Manifest TirxManifest)
tirx_add_fuzzer(Npy TirxTensor)
tirx_add_fuzzer(Syntax TirxSyntax)
tirx_add_fuzzer(Compile TirxDriver)
tirx_add_fuzzer(Ptx TirxSim)
