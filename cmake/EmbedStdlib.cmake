# Run with -P. Writes the .tirx files under DIRECTORY into the C++ file OUTPUT.

file(GLOB_RECURSE files RELATIVE ${DIRECTORY} ${DIRECTORY}/*.tirx)
set(code "#include \"Stdlib.h\"\n\n")
string(APPEND code "std::vector<tirx::eval::EmbeddedFile> "
       "tirx::eval::embeddedFiles() {\n  return {\n")
foreach(file IN LISTS files)
  file(READ ${DIRECTORY}/${file} text)
  string(APPEND code "{\"<stdlib>/${file}\", R\"__tirx__(${text})__tirx__\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${code}  };\n}\n")
