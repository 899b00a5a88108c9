//===- ParseNumber.cpp - Numeric literals ---------------------------------===//

#include "ParserImpl.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Error.h"

using namespace llvm;

namespace tirx::syntax {
namespace {

/// Checks a number token's form while copying it without underscores.
class NumberScanner {
public:
  explicit NumberScanner(Token token) : token(token), rest(token.text()) {
    for (auto [prefix, value] :
         {std::pair{"0x", 16U}, std::pair{"0o", 8U}, std::pair{"0b", 2U}})
      if (radix == 10 && rest.consume_front_insensitive(prefix))
        radix = value;
    if (radix == 10) {
      scanDecimal();
    } else {
      rest.consume_front("_");
      if (!scanDigits())
        reject("it has no digits in base " + Twine(radix));
    }
    if (rest.starts_with('_'))
      reject("`_` may stand only between digits");
    if (!rest.empty() && isDigit(rest[0]))
      reject("base " + Twine(radix) + " has no digit " + Twine(rest[0]));
    if (!rest.empty())
      reject("numbers have no suffix");
    if (digits.size() > maxIntegerDigits)
      fail(token.range(),
           "this number has more than " + Twine(maxIntegerDigits) + " digits");
  }

  APInt integer() const {
    APInt value;
    StringRef(digits).getAsInteger(radix, value);
    if (radix == 10 && digits[0] == '0' && !value.isZero())
      reject("an integer may not start with 0; octal is written `0o17`");
    return value.zextOrTrunc(std::max(64U, value.getActiveBits() + 1));
  }

  double real() const {
    APFloat value(APFloat::IEEEdouble());
    cantFail(value.convertFromString(digits, APFloat::rmNearestTiesToEven));
    return value.convertToDouble();
  }

  bool isFloat = false;
  bool isImaginary = false;

private:
  void scanDecimal() {
    scanDigits();
    if (copyOneOf(".")) {
      isFloat = true;
      scanDigits();
    }
    if (copyOneOf("eE")) {
      isFloat = true;
      copyOneOf("+-");
      if (!scanDigits())
        reject("its exponent has no digits");
    }
    isImaginary = rest.consume_front_insensitive("j");
  }

  bool isDigitAt(size_t index) const {
    return index < rest.size() && hexDigitValue(rest[index]) < radix;
  }

  bool scanDigits() {
    bool found = isDigitAt(0);
    while (isDigitAt(0)) {
      digits += rest[0];
      rest = rest.drop_front();
      if (isDigitAt(1))
        rest.consume_front("_");
    }
    return found;
  }

  bool copyOneOf(StringRef set) {
    if (rest.empty() || !set.contains(rest[0]))
      return false;
    digits += rest[0];
    rest = rest.drop_front();
    return true;
  }

  [[noreturn]] void reject(const Twine &reason) const {
    fail(token.range(), "invalid number: " + reason);
  }

  Token token;
  StringRef rest;
  std::string digits;
  unsigned radix = 10;
};

} // namespace

const Expr *Parser::parseNumber() {
  SMLoc start = here();
  NumberScanner number(expect(TokenKind::Number));
  if (number.isImaginary) {
    auto *node = context.create<ImaginaryLiteral>();
    node->value = number.real();
    return finish(node, start);
  }
  if (number.isFloat) {
    auto *node = context.create<FloatLiteral>();
    node->value = number.real();
    return finish(node, start);
  }
  auto *node = context.create<IntLiteral>();
  node->value = context.save(number.integer());
  return finish(node, start);
}

} // namespace tirx::syntax
