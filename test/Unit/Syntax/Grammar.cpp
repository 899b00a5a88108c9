//===- Grammar.cpp - Sentences of an EBNF grammar -------------------------===//

#include "Grammar.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace tirx::syntax {
namespace {

void skipSpace(StringRef &text) {
  while ((text = text.ltrim()).starts_with("(*"))
    text = text.split("*)").second;
}

bool accept(StringRef &text, StringRef symbol) {
  skipSpace(text);
  return text.consume_front(symbol);
}

void expect(StringRef &text, StringRef symbol) {
  if (!accept(text, symbol))
    throw std::runtime_error(
        ("expected " + symbol + " at " + text.take_front(40)).str());
}

StringRef readName(StringRef &text) {
  StringRef name =
      text.take_while([](char c) { return isAlpha(c) || c == '_'; });
  text = text.drop_front(name.size());
  return name;
}

bool matches(StringRef terminal, const Token &token) {
  static const std::map<StringRef, TokenKind> classes = {
      {"NAME", TokenKind::Name},     {"NUMBER", TokenKind::Number},
      {"STRING", TokenKind::String}, {"NEWLINE", TokenKind::Newline},
      {"INDENT", TokenKind::Indent}, {"DEDENT", TokenKind::Dedent}};
  auto found = classes.find(terminal);
  return found == classes.end() ? token.text() == terminal
                                : token.kind == found->second;
}

} // namespace

Grammar::Grammar(StringRef ebnf) {
  std::map<StringRef, Part *> rules;
  while (skipSpace(ebnf), !ebnf.empty()) {
    StringRef name = readName(ebnf);
    expect(ebnf, "=");
    rules[name] = readChoice(ebnf);
    expect(ebnf, ";");
    start = start ? start : rules[name];
  }
  for (Part &part : parts) {
    if (part.kind == Kind::Rule)
      part.children = {rules.at(part.text)};
    if (part.kind == Kind::Terminal)
      terminalSet.insert(part.text.str());
  }
  measure();
  findRoutes();
}

Grammar::Part *Grammar::readChoice(StringRef &text) {
  Part &choice = parts.emplace_back(Part{Kind::Choice, text.take_front(60)});
  do {
    Part &sequence =
        parts.emplace_back(Part{Kind::Sequence, text.take_front(60)});
    while (Part *item = readItem(text))
      sequence.children.push_back(item);
    choice.children.push_back(&sequence);
  } while (accept(text, "|"));
  return &choice;
}

Grammar::Part *Grammar::readItem(StringRef &text) {
  for (auto [open, close, kind] : {std::tuple{"(", ")", Kind::Sequence},
                                   std::tuple{"[", "]", Kind::Option},
                                   std::tuple{"{", "}", Kind::Repeat}}) {
    if (accept(text, open)) {
      Part group{kind, text.take_front(60), {readChoice(text)}};
      expect(text, close);
      return &parts.emplace_back(group);
    }
  }
  StringRef name;
  if (accept(text, "\"")) {
    std::tie(name, text) = text.split('"');
    return &parts.emplace_back(Part{Kind::Terminal, name});
  }
  name = readName(text);
  if (name.empty())
    return nullptr;
  return &parts.emplace_back(
      Part{isUpper(name[0]) ? Kind::Terminal : Kind::Rule, name});
}

void Grammar::measure() {
  for (bool changed = true; std::exchange(changed, false);) {
    for (Part &part : parts) {
      size_t length = part.kind == Kind::Terminal ? 1 : 0;
      if (part.kind == Kind::Choice)
        length = part.shortest;
      for (const Part *child : part.children) {
        if (part.kind == Kind::Choice)
          length = std::min(length, child->shortest);
        else if (part.kind == Kind::Rule || part.kind == Kind::Sequence)
          length += child->shortest;
      }
      changed |= length < part.shortest;
      part.shortest = std::min(length, part.shortest);
    }
  }
}

void Grammar::findRoutes() {
  for (std::deque<Part *> queue = {start}; !queue.empty(); queue.pop_front()) {
    for (Part *child : queue.front()->children) {
      if (!child->reachedFrom) {
        child->reachedFrom = queue.front();
        queue.push_back(child);
      }
    }
  }
}

/// Follows a route to one part. Beside it, each part does more than the least
/// at most once, which bounds the sentence.
struct Grammar::Generator {
  std::mt19937 &random;
  /// The parts yet to be passed, the next one last.
  std::vector<const Part *> route;
  std::set<const Part *> spent;
  Sentence sentence;

  bool mayGrow(const Part &part) {
    return spent.insert(&part).second && random() % 3 == 0;
  }

  void expand(const Part &part, bool onRoute) {
    if (onRoute)
      route.pop_back();
    const Part *next = onRoute && !route.empty() ? route.back() : nullptr;
    if (part.kind == Kind::Terminal) {
      sentence.push_back(part.text.str());
    } else if (part.kind == Kind::Choice) {
      expand(next ? *next : choose(part), next != nullptr);
    } else if (part.kind == Kind::Rule || part.kind == Kind::Sequence ||
               onRoute || mayGrow(part)) {
      for (const Part *child : part.children)
        expand(*child, child == next);
    }
  }

  const Part &choose(const Part &choice) {
    if (mayGrow(choice))
      return *choice.children[random() % choice.children.size()];
    return **min_element(choice.children, [](const Part *a, const Part *b) {
      return a->shortest < b->shortest;
    });
  }
};

Sentence Grammar::generate(size_t partIndex, std::mt19937 &random) const {
  Generator generator{random};
  for (const Part *part = &parts[partIndex]; part; part = part->reachedFrom)
    generator.route.push_back(part);
  if (generator.route.back() != start)
    throw std::runtime_error("unreachable: " + parts[partIndex].text.str());
  generator.expand(*start, /*onRoute=*/true);
  return generator.sentence;
}

/// Follows every alternative at once, as a set of positions in the tokens.
struct Grammar::Recognizer {
  using Positions = std::set<size_t>;
  ArrayRef<Token> tokens;
  std::map<std::pair<const Part *, size_t>, Positions> ruleEnds;

  const Positions &endsOfRule(const Part *rule, size_t position) {
    auto [entry, isNew] = ruleEnds.try_emplace({rule, position});
    if (isNew)
      entry->second = ends(*rule, {position});
    return entry->second;
  }

  Positions ends(const Part &part, Positions from) {
    Positions result;
    if (from.empty())
      return result;
    switch (part.kind) {
    case Kind::Terminal:
      for (size_t position : from)
        if (matches(part.text, tokens[position]))
          result.insert(position + 1);
      return result;
    case Kind::Rule:
      for (size_t position : from)
        result.merge(Positions(endsOfRule(part.children[0], position)));
      return result;
    case Kind::Sequence:
      for (const Part *child : part.children)
        from = ends(*child, std::move(from));
      return from;
    case Kind::Choice:
      for (const Part *child : part.children)
        result.merge(ends(*child, from));
      return result;
    case Kind::Option:
    case Kind::Repeat:
      result = ends(*part.children[0], from);
      if (part.kind == Kind::Repeat)
        result = ends(part, std::move(result));
      result.merge(from);
      return result;
    }
    return result;
  }
};

bool Grammar::accepts(ArrayRef<Token> tokens) const {
  return Recognizer{tokens}.ends(*start, {0}).contains(tokens.size() - 1);
}

} // namespace tirx::syntax
