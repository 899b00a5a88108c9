//===- SyntaxFuzzer.cpp - Parsing TIRx ------------------------------------===//

#include "Fuzz.h"
#include "tirx/Syntax/Parser.h"

#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/raw_ostream.h"

#include <cassert>

void tirx::fuzz(std::string_view input) {
  llvm::SourceMgr sources;
  unsigned buffer = sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(input), {});
  syntax::ASTContext context;
  auto parsed = syntax::parseModule(sources, buffer, context);
  if (parsed.error)
    assert(sources.FindBufferContainingLoc(parsed.error->range.Start) ==
           buffer);
  else
    syntax::dump(*parsed.tree, sources, llvm::nulls());
}
