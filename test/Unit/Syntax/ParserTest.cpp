//===- ParserTest.cpp - Literals, encodings and limits --------------------===//

#include "tirx/Syntax/Parser.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/raw_ostream.h"

#include <catch2/catch.hpp>

#include <cmath>

using namespace tirx::syntax;
using Catch::Contains;
using llvm::cast;
using namespace std::string_literals;

namespace {

class Source {
public:
  explicit Source(const std::string &text) {
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(text), {});
  }

  /// The dump of the module, or "line:column: message".
  std::string outcome() {
    ParseResult<Module> result = parseModule(sources, 1, context);
    std::string text;
    llvm::raw_string_ostream os(text);
    if (result.error) {
      auto [line, column] = sources.getLineAndColumn(result.error->range.Start);
      os << line << ':' << column << ": " << result.error->message;
    } else {
      dump(*result.tree, sources, os);
    }
    return text;
  }

  ParseResult<Expr> expression() {
    return parseExpression(sources, 1, context);
  }

  template <typename T> const T &as() {
    const Expr *tree = expression().tree;
    REQUIRE(llvm::isa_and_present<T>(tree));
    return *cast<T>(tree);
  }

private:
  llvm::SourceMgr sources;
  ASTContext context;
};

std::string outcome(const std::string &text) { return Source(text).outcome(); }

std::string repeat(const std::string &text, size_t count) {
  std::string result;
  while (count-- > 0)
    result += text;
  return result;
}

std::string integer(const std::string &text) {
  return llvm::toString(*Source(text).as<IntLiteral>().value, 10, true);
}

double real(const std::string &text) {
  return Source(text).as<FloatLiteral>().value;
}

std::string string(const std::string &text) {
  return Source(text).as<StringLiteral>().value.str();
}

} // namespace

TEST_CASE("integers are exact and never negative") {
  CHECK(integer("00") == "0");
  CHECK(integer("1_000") == "1000");
  CHECK(integer("0b101") == "5");
  CHECK(integer("0O17") == "15");
  CHECK(integer("0x_FFFFFFFFFFFFFFFF") == "18446744073709551615");
  CHECK(integer(repeat("9", maxIntegerDigits)) ==
        repeat("9", maxIntegerDigits));
  CHECK(Source("0x7fffffffffffffff").as<IntLiteral>().value->getBitWidth() ==
        64);
}

TEST_CASE("floats round to the nearest double") {
  CHECK(real("1.") == 1.0);
  CHECK(real(".1") == 0.1);
  CHECK(real("01_0.5e-1") == 1.05);
  CHECK(real("5e-324") == 5e-324);
  CHECK(real("1e-99999999999999999999") == 0);
  CHECK(std::isinf(real("1e99999999999999999999")));
}

TEST_CASE("strings decode their escapes") {
  CHECK(string(R"('a' "b" '''c'd''')") == "abc'd");
  CHECK(string(R"('\n\t\\\'\101\x41\0\q')") == "\n\t\\'AA\0\\q"s);
  CHECK(string(R"('\xe9\u00e9\U0001F600\N{DEGREE SIGN}')") == "éé😀°");
  CHECK(string(R"(r'\n\'')") == R"(\n\')");
  CHECK(string("'''a\r\nb\\\r\nc'''") == "a\nbc");
  CHECK(Source(R"(b'\xe9\u')").as<BytesLiteral>().value == "\xe9\\u");
}

TEST_CASE("a lone expression fills its buffer") {
  CHECK(Source(" 1, 2 ").as<TupleExpr>().elements.size() == 2);
  CHECK(Source("(a)").as<NameExpr>().parenthesized);
  for (const char *text : {"", "a b", "a = 1", "128x64", "*a"})
    CHECK(Source(text).expression().error);
}

TEST_CASE("how a file was saved does not change its tree") {
  std::string clean = outcome("if a:\n b = (1,\n2) + \\\n3\n");
  REQUIRE_THAT(clean, Catch::StartsWith("IfStmt"));
  CHECK(outcome("if a:\r\n b = (1,\r\n2) + \\\r\n3\r\n") == clean);
  CHECK(outcome("if a:\n\tb = (1,\n2) + \\\n3") == clean);
  CHECK(outcome("if a: # é\xFF\n b = (1, #\n2) + \\\n3\n\f\n   # c") == clean);
  CHECK(outcome("\xEF\xBB\xBF\nx") == outcome("\nx"));
  CHECK_THAT(outcome("if a:\r b\rc\r"), Contains("NameExpr c"));
  CHECK_THAT(outcome("größe = 块"), Contains("NameExpr größe"));
  CHECK(outcome("").empty());
}

TEST_CASE("a wrong encoding or pasted character is named") {
  for (const std::string &wide :
       {"\xFF\xFEx\0"s, "\xFE\xFF\0x"s, "x\0=\0001\0"s, "\0x\0=\0001"s})
    CHECK_THAT(outcome(wide), Contains("1:1: the file is encoded in UTF-16"));
  CHECK_THAT(outcome("x = 1\0"s), Contains("1:6: the file contains a zero"));
  CHECK_THAT(outcome("x = '\xE9'"), Contains("1:6: byte 0xE9 is not valid"));
  CHECK_THAT(outcome("x\u00A0= 1"),
             Contains("1:2: non-breaking space (U+00A0)"));
  CHECK_THAT(outcome("if a:\n  b\n \u00A0c"), Contains("3:2: non-breaking"));
  CHECK_THAT(outcome("x\u200B = 1"), Contains("invisible character (U+200B)"));
  CHECK_THAT(outcome("x\x01"),
             Contains("stray unprintable character (U+0001)"));
  CHECK_THAT(outcome("if a:\n\tb\n        c"), Contains("mix tabs and spaces"));
  CHECK_THAT(outcome("x = \\ \n1"), Contains("must be its last character"));
}

TEST_CASE("nesting and chains end in an error, not a crash") {
  constexpr size_t far = 50000;
  for (const std::string &text :
       {repeat("-", far) + "x", repeat("not ", far) + "x",
        "x" + repeat("+x", far), "x" + repeat("**x", far),
        "x" + repeat(".x", far), "x" + repeat("()", far),
        repeat("lambda:", far) + "x", repeat("x if x else ", far) + "x",
        "if x: x\n" + repeat("elif x: x\n", far),
        repeat("(", 100) + "x" + repeat(repeat("+x", 20) + ")", 100)})
    CHECK_THAT(outcome(text), Contains("nested or chained more than 1000"));
  CHECK_THAT(outcome(repeat("(", far)), Contains("brackets are nested more"));

  std::string blocks;
  for (size_t depth = 0; depth < 200; ++depth)
    blocks += repeat(" ", depth) + "if x:\n";
  CHECK_THAT(outcome(blocks), Contains("blocks are nested more than 100"));
  CHECK_THAT(outcome(repeat("1", maxIntegerDigits + 1)), Contains("digits"));
  CHECK_THAT(outcome(std::string(maxSourceBytes + 1, ' ')), Contains("limit"));
}

TEST_CASE("long but shallow code is within the limits") {
  CHECK(Source("x" + repeat("+x", maxTreeDepth - 1)).expression().tree);
  CHECK(Source("x" + repeat(" or x", 20000)).expression().tree);
  CHECK(Source(repeat("[", 200) + repeat("]", 200)).expression().tree);
}
