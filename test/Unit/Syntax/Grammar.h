//===- Grammar.h - Sentences of an EBNF grammar -----------------*- C++ -*-===//

#ifndef TIRX_TEST_SYNTAX_GRAMMAR_H
#define TIRX_TEST_SYNTAX_GRAMMAR_H

#include "Lexer.h"

#include <deque>
#include <map>
#include <random>
#include <set>

namespace tirx::syntax {

/// A list of terminals as the grammar writes them, without quotes.
using Sentence = std::vector<std::string>;

/// Generates and recognizes sentences of a grammar without left recursion.
class Grammar {
public:
  /// The first rule of `ebnf` is the start.
  explicit Grammar(llvm::StringRef ebnf);

  /// The number of parts: terminals, alternatives, options and so on.
  size_t size() const { return parts.size(); }
  /// A random sentence that uses a given part; throws if none can.
  Sentence generate(size_t partIndex, std::mt19937 &random) const;
  const std::set<std::string> &terminals() const { return terminalSet; }

  bool accepts(llvm::ArrayRef<Token> tokens) const;

private:
  enum class Kind : uint8_t {
    Terminal,
    Rule,
    Sequence,
    Choice,
    Option,
    Repeat
  };
  struct Part {
    Kind kind;
    llvm::StringRef text;
    std::vector<Part *> children;
    /// The length of its shortest sentence, once that is known.
    size_t shortest = 1000;
    /// The previous part on a shortest route from the start.
    const Part *reachedFrom = nullptr;
  };
  struct Generator;
  struct Recognizer;

  Part *readChoice(llvm::StringRef &text);
  Part *readItem(llvm::StringRef &text);
  void measure();
  void findRoutes();

  std::deque<Part> parts;
  Part *start = nullptr;
  std::set<std::string> terminalSet;
};

} // namespace tirx::syntax

#endif // TIRX_TEST_SYNTAX_GRAMMAR_H
