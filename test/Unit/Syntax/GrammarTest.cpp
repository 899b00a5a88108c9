//===- GrammarTest.cpp - Holds grammar/tirx.ebnf to the parser ------------===//

#include "Grammar.h"
#include "ParserImpl.h"

#include "llvm/Support/MemoryBuffer.h"

#include <catch2/catch.hpp>

using namespace tirx::syntax;

namespace {

/// The tests run in the root of the checkout.
llvm::StringRef grammarText() {
  static auto file = llvm::MemoryBuffer::getFile("grammar/tirx.ebnf");
  REQUIRE(file);
  return (*file)->getBuffer();
}

std::string render(const Sentence &sentence) {
  const std::map<std::string, std::string> examples = {
      {"NAME", "x"}, {"NUMBER", "1"}, {"STRING", "'s'"}, {"NEWLINE", "\n"}};
  std::string text;
  size_t margin = 0;
  for (const std::string &terminal : sentence) {
    if (terminal == "INDENT" || terminal == "DEDENT") {
      margin += terminal == "INDENT" ? 1 : -1;
      continue;
    }
    text.append(text.empty() || text.back() == '\n' ? margin : 1, ' ');
    text += examples.contains(terminal) ? examples.at(terminal) : terminal;
  }
  return text;
}

/// Empty if the text parses. The rules that need context are not applied.
std::string parseError(llvm::StringRef text) {
  try {
    ASTContext context;
    Parser(text, LexMode::Lines, context).parseFile();
    return "";
  } catch (const SyntaxError &error) {
    return error.message;
  }
}

bool inGrammar(const Grammar &grammar, llvm::StringRef text) {
  try {
    return grammar.accepts(lex(text, LexMode::Lines));
  } catch (const SyntaxError &) {
    return false;
  }
}

bool isLayout(const std::string &terminal) {
  return terminal == "NEWLINE" || terminal == "INDENT" || terminal == "DEDENT";
}

} // namespace

TEST_CASE("the grammar's terminals are the lexer's tokens") {
  std::set<std::string> tokens = {
      "NAME",   "NUMBER", "STRING", "NEWLINE",
      "INDENT", "DEDENT", "match",  "case",
#define TIRX_KEYWORD(Name, text) text,
#define TIRX_SYMBOL(Name, text) text,
#include "TokenKinds.def"
  };
  CHECK(Grammar(grammarText()).terminals() == tokens);
}

TEST_CASE("sentences that cover the whole grammar parse") {
  Grammar grammar(grammarText());
  std::mt19937 random(1);
  for (size_t i = 0; i < 4 * grammar.size(); ++i) {
    std::string text = render(grammar.generate(i % grammar.size(), random));
    INFO(text);
    REQUIRE(parseError(text).empty());
  }
}

TEST_CASE("the parser and the grammar agree on sentences with one change") {
  Grammar grammar(grammarText());
  Sentence terminals(grammar.terminals().begin(), grammar.terminals().end());
  std::erase_if(terminals, isLayout);
  std::mt19937 random(2);
  int accepted = 0;
  int refused = 0;
  while (accepted + refused < 3000) {
    Sentence sentence = grammar.generate(random() % grammar.size(), random);
    if (sentence.empty() || sentence.size() > 40)
      continue;
    auto place = sentence.begin() + random() % sentence.size();
    std::string other = random() % 2 ? terminals[random() % terminals.size()]
                                     : sentence[random() % sentence.size()];
    if (isLayout(*place) || isLayout(other))
      continue;
    // One change in three deletes, one replaces, and one inserts.
    auto change = random() % 3;
    if (change < 2)
      place = sentence.erase(place);
    if (change > 0)
      sentence.insert(place, other);

    std::string text = render(sentence);
    std::string error = parseError(text);
    INFO(text << error);
    REQUIRE(inGrammar(grammar, text) == error.empty());
    ++(error.empty() ? accepted : refused);
  }
  CHECK(accepted > 100);
  CHECK(refused > 100);
}
