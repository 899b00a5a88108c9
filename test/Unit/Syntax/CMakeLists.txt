tirx_add_unit_test(
  Syntax LLVM
  SOURCES Grammar.cpp GrammarTest.cpp ParserTest.cpp
  LINK TirxSyntax)
target_include_directories(SyntaxTests PRIVATE ${PROJECT_SOURCE_DIR}/lib/Syntax)
