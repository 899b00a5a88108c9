//===- Parser.cpp - From PTX text to a syntax tree ------------------------===//

#include "Fault.h"
#include "Ptx/Lexer.h"
#include "Ptx/Module.h"
#include "Words.h"

#include <bit>
#include <charconv>
#include <utility>

namespace tirx::sim::ptx {
namespace {

constexpr unsigned maxDepth = 200;
constexpr uint64_t maxElements = uint64_t(1) << 30;
constexpr std::string_view stateSpaces = "reg param local shared global const";

class Parser {
public:
  explicit Parser(std::string_view text) : lexer(text) { take(); }

  Module parseModule();

private:
  Token take() { return std::exchange(token, lexer.next()); }
  bool at(char c) const {
    return token.kind == Token::Kind::Punctuation && token.text[0] == c;
  }
  bool atDirective(std::string_view names) const {
    return token.kind == Token::Kind::Directive && isAmong(token.text, names);
  }
  bool accept(char c);
  bool acceptDirective(std::string_view names);
  void expect(char c);
  std::string_view expect(Token::Kind kind, std::string_view what);
  [[noreturn]] void failExpecting(std::string_view what) const;
  void descend();
  void skipPast(char c);

  Operand parseNumber();
  uint64_t parseInteger();
  uint32_t parseCount();
  Operand parseTerm();
  Operand parseOperand();
  std::vector<Operand> parseOperands(char closer);

  Variable parseVariableType();
  void parseDeclarator(Variable &variable);
  void parseVariables(std::vector<Variable> &variables);
  std::vector<Variable> parseParameters();

  SourcePosition parsePosition();
  void parseLoc();
  void parseFile();
  void parsePragma();
  void skipSection();
  Statement parseStatement();
  Statement parseBlock();
  void parseFunction();

  Lexer lexer;
  Token token;
  Module module;
  unsigned depth = 0;
  std::vector<SourcePosition> source;
  std::optional<uint32_t> usedBytes;
  /// The last chain that began with each position.
  std::map<SourcePosition, std::vector<SourcePosition>> chains;
};

bool Parser::accept(char c) {
  bool found = at(c);
  if (found)
    take();
  return found;
}

bool Parser::acceptDirective(std::string_view names) {
  bool found = atDirective(names);
  if (found)
    take();
  return found;
}

void Parser::failExpecting(std::string_view what) const {
  std::string found = "the end of the file";
  if (token.kind != Token::Kind::End)
    found = concat(
        {token.kind == Token::Kind::Directive ? "`." : "`", token.text, "`"});
  failAt(token.line, token.column, {"expected ", what, ", found ", found});
}

void Parser::expect(char c) {
  if (!accept(c))
    failExpecting(std::string{'`', c, '`'});
}

std::string_view Parser::expect(Token::Kind kind, std::string_view what) {
  if (token.kind != kind)
    failExpecting(what);
  return take().text;
}

void Parser::descend() {
  if (++depth > maxDepth)
    failAt(token.line, token.column, {"nested more than ", maxDepth, " deep"});
}

void Parser::skipPast(char c) {
  while (token.kind != Token::Kind::End && !at(c))
    take();
  expect(c);
}

Operand Parser::parseNumber() {
  Operand number{.kind = Operand::Kind::Integer,
                 .line = token.line,
                 .column = token.column};
  std::string_view text = expect(Token::Kind::Number, "a number");
  std::string_view digits = text;
  char prefix = text.size() > 2 && text[0] == '0' ? char(text[1] | 0x20) : '0';
  int base = text[0] == '0' ? 8 : 10;
  if (std::string_view("xbfd").find(prefix) != std::string_view::npos) {
    digits.remove_prefix(2);
    base = prefix == 'b' ? 2 : 16;
    if (prefix == 'f' || prefix == 'd')
      number.kind =
          prefix == 'f' ? Operand::Kind::Single : Operand::Kind::Double;
  }
  if (digits.ends_with('U'))
    digits.remove_suffix(1);

  const char *begin = digits.data(), *end = begin + digits.size();
  std::from_chars_result result;
  if (base != 16 && digits.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    result = std::from_chars(begin, end, value);
    number.kind = Operand::Kind::Double;
    number.bits = std::bit_cast<uint64_t>(value);
  } else {
    result = std::from_chars(begin, end, number.bits, base);
  }
  if (result.ec != std::errc() || result.ptr != end)
    failAt(number.line, number.column, {"`", text, "` is not a valid number"});
  return number;
}

uint64_t Parser::parseInteger() {
  Operand number = parseNumber();
  if (number.kind != Operand::Kind::Integer)
    failAt(number.line, number.column, {"expected an integer"});
  return number.bits;
}

uint32_t Parser::parseCount() {
  Token start = token;
  uint64_t count = parseInteger();
  if (count > maxElements)
    failAt(start.line, start.column, {"`", start.text, "` is too large"});
  return count;
}

Operand Parser::parseTerm() {
  if (accept('-')) {
    Operand number = parseNumber();
    if (number.kind == Operand::Kind::Integer)
      number.bits = -number.bits;
    else
      number.bits ^= uint64_t(1)
                     << (number.kind == Operand::Kind::Single ? 31 : 63);
    return number;
  }
  if (token.kind == Token::Kind::Number)
    return parseNumber();

  Operand operand{.line = token.line, .column = token.column};
  if (accept('{')) {
    operand.kind = Operand::Kind::Vector;
    operand.elements = parseOperands('}');
  } else if (accept('[')) {
    operand.kind = Operand::Kind::Address;
    operand.elements = parseOperands(']');
  } else if (accept('(')) {
    operand.kind = Operand::Kind::List;
    operand.elements = parseOperands(')');
  } else {
    operand.negated = accept('!');
    operand.name = expect(Token::Kind::Name, "an operand");
    if (operand.name == "generic" && accept('(')) {
      operand.generic = true;
      operand.name = expect(Token::Kind::Name, "a variable");
      expect(')');
    }
  }
  return operand;
}

Operand Parser::parseOperand() {
  Operand operand = parseTerm();
  if (accept('|'))
    return {.kind = Operand::Kind::Pair,
            .elements = {operand, parseTerm()},
            .line = operand.line,
            .column = operand.column};
  while (at('+') || at('-')) {
    bool subtract = take().text == "-";
    if (accept('-'))
      subtract = !subtract;
    uint64_t offset = parseInteger();
    operand.bits += subtract ? -offset : offset;
  }
  return operand;
}

std::vector<Operand> Parser::parseOperands(char closer) {
  descend();
  std::vector<Operand> operands;
  if (!at(closer)) {
    do
      operands.push_back(parseOperand());
    while (accept(','));
  }
  expect(closer);
  --depth;
  return operands;
}

Variable Parser::parseVariableType() {
  if (!atDirective(stateSpaces))
    failExpecting("a state space");
  Variable variable{.space = take().text};
  bool describesPointee = false;
  while (token.kind == Token::Kind::Directive) {
    if (acceptDirective("ptr")) {
      describesPointee = true;
      acceptDirective(stateSpaces);
    } else if (acceptDirective("align")) {
      uint32_t alignment = parseCount();
      if (!describesPointee)
        variable.alignment = alignment;
    } else if (variable.type.empty() && !atDirective("v2 v4 v8")) {
      variable.type = take().text;
    } else {
      failAt(token.line, token.column,
             {"the simulator does not model `.", token.text,
              "` in a declaration"});
    }
  }
  if (variable.type.empty())
    failExpecting("a type");
  return variable;
}

void flatten(std::vector<Operand> &values, const Operand &operand) {
  if (operand.kind != Operand::Kind::Vector)
    return values.push_back(operand);
  for (const Operand &element : operand.elements)
    flatten(values, element);
}

void Parser::parseDeclarator(Variable &variable) {
  variable.line = token.line;
  variable.column = token.column;
  variable.name = expect(Token::Kind::Name, "a name");
  if (accept('<')) {
    variable.family = parseCount();
    expect('>');
  }
  while (accept('[')) {
    variable.elements *= at(']') ? 0 : parseCount();
    if (variable.elements > maxElements)
      failAt(variable.line, variable.column,
             {"`", variable.name, "` is too large"});
    expect(']');
  }
  if (accept('=')) {
    flatten(variable.initializer, parseOperand());
    if (!variable.elements)
      variable.elements = variable.initializer.size();
  }
}

void Parser::parseVariables(std::vector<Variable> &variables) {
  Variable type = parseVariableType();
  do
    parseDeclarator(variables.emplace_back(type));
  while (accept(','));
  expect(';');
}

std::vector<Variable> Parser::parseParameters() {
  std::vector<Variable> parameters;
  if (!accept('(') || accept(')'))
    return parameters;
  do
    parseDeclarator(parameters.emplace_back(parseVariableType()));
  while (accept(','));
  expect(')');
  return parameters;
}

SourcePosition Parser::parsePosition() {
  return {parseCount(), parseCount(), parseCount()};
}

void Parser::parseLoc() {
  std::vector<SourcePosition> chain{parsePosition()};
  while (accept(',')) {
    if (expect(Token::Kind::Name, "an attribute") != "inlined_at") {
      parseOperand();
      continue;
    }
    SourcePosition caller = parsePosition();
    auto known = chains.find(caller);
    if (known == chains.end() || known->second.size() > maxDepth)
      chain.push_back(caller);
    else
      chain.insert(chain.end(), known->second.begin(), known->second.end());
  }
  // Line 0 marks code that a compiler moved; the line before it is the best
  // guess.
  if (chain[0].line)
    source = chains[chain[0]] = chain;
}

/// Undoes the escapes of a C string.
std::string unescape(std::string_view text) {
  constexpr std::string_view letters = "bfnrt", controls = "\b\f\n\r\t";
  std::string result;
  for (const char *next = text.begin(); next < text.end();) {
    char c = *next++;
    if (c == '\\' && next < text.end()) {
      unsigned code = 0;
      auto [end, error] = std::from_chars(
          next, next + std::min<ptrdiff_t>(3, text.end() - next), code, 8);
      size_t letter = letters.find(*next);
      c = end != next               ? char(code)
          : letter < letters.size() ? controls[letter]
                                    : *next;
      next = std::max(end, next + 1);
    }
    result += c;
  }
  return result;
}

void Parser::parseFile() {
  std::string &path = module.files[parseCount()];
  path = unescape(expect(Token::Kind::String, "a file name"));
  if (token.kind == Token::Kind::String) {
    std::string name = unescape(take().text);
    path = path.empty() || name.starts_with('/') ? name : path + "/" + name;
  }
  while (accept(','))
    parseInteger();
}

void Parser::parsePragma() {
  constexpr std::string_view prefix = "used_bytes_mask ";
  if (token.kind == Token::Kind::String && token.text.starts_with(prefix))
    usedBytes = std::strtoul(
        std::string(token.text.substr(prefix.size())).c_str(), nullptr, 0);
  skipPast(';');
}

void Parser::skipSection() {
  skipPast('{');
  skipPast('}');
}

Statement Parser::parseStatement() {
  Statement statement;
  if (accept('@'))
    statement.guard = parseTerm();
  statement.line = token.line;
  statement.column = token.column;
  statement.name = expect(Token::Kind::Name, "an instruction");
  if (statement.guard || !accept(':')) {
    statement.source = source;
    statement.usedBytes = std::exchange(usedBytes, std::nullopt);
    statement.operands = parseOperands(';');
  } else if (acceptDirective("branchtargets")) {
    statement.kind = Statement::Kind::BranchTargets;
    statement.operands = parseOperands(';');
  } else if (acceptDirective("callprototype") ||
             acceptDirective("calltargets")) {
    failAt(statement.line, statement.column,
           {"the simulator does not model indirect calls"});
  } else {
    statement.kind = Statement::Kind::Label;
  }
  return statement;
}

Statement Parser::parseBlock() {
  Statement block{.kind = Statement::Kind::Block};
  descend();
  expect('{');
  while (!accept('}')) {
    if (at('{'))
      block.body.push_back(parseBlock());
    else if (atDirective(stateSpaces))
      parseVariables(block.variables);
    else if (acceptDirective("loc"))
      parseLoc();
    else if (acceptDirective("file"))
      parseFile();
    else if (acceptDirective("pragma"))
      parsePragma();
    else if (!accept(';'))
      block.body.push_back(parseStatement());
  }
  --depth;
  return block;
}

void Parser::parseFunction() {
  Function function{.line = token.line};
  function.isEntry = take().text == "entry";
  function.results = parseParameters();
  function.name = expect(Token::Kind::Name, "a function's name");
  function.parameters = parseParameters();
  while (token.kind == Token::Kind::Directive) {
    if (acceptDirective("pragma")) {
      skipPast(';');
      continue;
    }
    if (!atDirective("maxntid reqntid minnctapersm maxnctapersm maxnreg "
                     "reqnctapercluster explicitcluster maxclusterrank "
                     "noreturn"))
      failAt(
          token.line, token.column,
          {"the simulator does not model the directive `.", token.text, "`"});
    std::vector<uint32_t> &numbers = function.directives[take().text];
    while (token.kind == Token::Kind::Number) {
      numbers.push_back(parseCount());
      accept(',');
    }
  }
  source.clear();
  if (!accept(';'))
    function.body = parseBlock();
  Function &known = module.functions[function.name];
  if (!known.body)
    known = std::move(function);
}

Module Parser::parseModule() {
  while (token.kind != Token::Kind::End) {
    if (acceptDirective("visible extern weak common"))
      continue;
    if (acceptDirective("version")) {
      parseNumber();
    } else if (acceptDirective("target")) {
      module.target = expect(Token::Kind::Name, "a target");
      while (accept(','))
        expect(Token::Kind::Name, "a target option");
    } else if (acceptDirective("address_size")) {
      if (token.text != "64")
        failExpecting("an address size of 64");
      take();
    } else if (acceptDirective("file")) {
      parseFile();
    } else if (acceptDirective("section")) {
      skipSection();
    } else if (acceptDirective("pragma")) {
      skipPast(';');
    } else if (atDirective("entry func")) {
      parseFunction();
    } else if (atDirective(stateSpaces)) {
      parseVariables(module.variables);
    } else {
      failExpecting("a function, a variable or a module directive");
    }
  }
  return std::move(module);
}

} // namespace

Module parse(std::string_view text) { return Parser(text).parseModule(); }

} // namespace tirx::sim::ptx
