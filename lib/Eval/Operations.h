//===- Operations.h - What Python can do with a value -----------*- C++ -*-===//
//
// Each function does what the Python construct of its name does, special
// methods included, and raises as Python would.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_EVAL_OPERATIONS_H
#define TIRX_EVAL_OPERATIONS_H

#include "Interpreter.h"

namespace tirx::eval {

// Numbers.cpp: the operands are compile-time numbers.

/// Signed, and at least 64 bits wide.
llvm::APInt toAPInt(Value integer);
Value makeInteger(Interpreter &interp, const llvm::APInt &value);
double toDouble(Interpreter &interp, Value number);
/// Rounds toward zero.
Value truncateToInteger(Interpreter &interp, double value);
/// Gives nothing if numbers of these kinds lack the operator.
std::optional<Value> applyToNumbers(Interpreter &interp, syntax::BinaryOp op,
                                    Value lhs, Value rhs);
bool compareNumbers(Interpreter &interp, syntax::CompareOp op, Value lhs,
                    Value rhs);

// Operators.cpp

Value applyUnary(Interpreter &interp, syntax::UnaryOp op, Value operand);
Value applyBinary(Interpreter &interp, syntax::BinaryOp op, Value lhs,
                  Value rhs);
Value applyInPlace(Interpreter &interp, syntax::BinaryOp op, Value lhs,
                   Value rhs);
Value compare(Interpreter &interp, syntax::CompareOp op, Value lhs, Value rhs);
bool isTrue(Interpreter &interp, Value value);
bool isEqual(Interpreter &interp, Value lhs, Value rhs);
/// Replaces an object that has `__index__` by its integer.
Value asNumberIfIndex(Interpreter &interp, Value value);
/// The same for an operand of arithmetic, where Python does not use
/// `__index__`: only for the library's classes, or to make a run-time
/// expression.
Value asOperand(Interpreter &interp, Value value, Value other = {});
/// Demands a compile-time integer, and gives an `int`.
Value toInteger(Interpreter &interp, Value value);
/// Demands a compile-time integer of 64 bits.
int64_t toIndex(Interpreter &interp, Value value);
/// Brings an integer of any size within 63 bits, as a bound of a slice needs.
int64_t toClampedIndex(Interpreter &interp, Value value);
SmallVector<int64_t> toIndices(Interpreter &interp, Value iterable);

// Hashing.cpp

/// Fails for a run-time value, as it is not known what that equals.
size_t hashOf(Interpreter &interp, Value value);

// Containers.cpp

struct SliceBounds {
  int64_t start;
  int64_t stop;
  int64_t step;
};
SliceBounds resolveSlice(Interpreter &interp, Value slice, int64_t length);
SmallVector<StringRef> charactersOf(Interpreter &interp, StringRef text);
/// The entries of a dict, or of another object that has `keys`.
std::vector<std::pair<Value, Value>> entriesOf(Interpreter &interp,
                                               Value mapping);
void eraseKey(Interpreter &interp, Dict *dict, Value key);
Value *findKey(Interpreter &interp, Dict *dict, Value key);
void setKey(Interpreter &interp, Dict *dict, Value key, Value value);
Value getItem(Interpreter &interp, Value container, Value index);
void setItem(Interpreter &interp, Value container, Value index, Value value);
void deleteItem(Interpreter &interp, Value container, Value index);
bool contains(Interpreter &interp, Value container, Value item);
size_t lengthOf(Interpreter &interp, Value container);

// Iterators.cpp

Value makeIterator(Interpreter &interp, Value iterable);
std::optional<Value> advance(Interpreter &interp, Value iterator,
                             Order order = Order::Matters);
Values collect(Interpreter &interp, Value iterable,
               Order order = Order::Matters);

// Sorting.cpp

/// `key` may be None.
Value sort(Interpreter &interp, Value iterable, Value key, bool isReversed);

// Sets.cpp

Value makeSet(Interpreter &interp, Value type);
bool isSet(Value value);
void addToSet(Interpreter &interp, Value set, Value key);
void updateSet(Interpreter &interp, Value set, Value iterable);

// Attributes.cpp

Class *classOf(Interpreter &interp, Value value);
Class *demandClass(Interpreter &interp, Value value);
bool isInstance(Interpreter &interp, Value value, StringRef builtInClass);
/// Whether the library defines this function or class, or this value's class.
bool isLibrary(Value value);
/// Binds a member of `type` that was reached through `self`, or through the
/// class itself if there is no `self`.
Value bindMember(Interpreter &interp, Value member, std::optional<Value> self,
                 Class *type);
/// Such as "a `list`" or "the module `math`", for messages.
std::string describe(Interpreter &interp, Value value);
/// With `raisesAdvice`, an error that says what to write instead is not caught.
std::optional<Value> findAttribute(Interpreter &interp, Value object,
                                   StringRef name, bool raisesAdvice = false);
Value getAttribute(Interpreter &interp, Value object, StringRef name);
void setAttribute(Interpreter &interp, Value object, StringRef name,
                  Value value);
/// Sets or deletes an entry of the object's own table, past any descriptor.
void setOwnAttribute(Interpreter &interp, Value object, StringRef name,
                     std::optional<Value> value);
/// Tells Changes.h of a read from the object's own table.
void noteAttributeRead(Interpreter &interp, Value object, StringRef name);
void deleteAttribute(Interpreter &interp, Value object, StringRef name);
/// What `object.__setattr__` and `object.__delattr__` do.
void storeAttribute(Interpreter &interp, Value object, StringRef name,
                    Value value);
void eraseAttribute(Interpreter &interp, Value object, StringRef name);
/// `vars(object)`
Dict *viewAttributes(Interpreter &interp, Value object);
/// Whether CPython has an attribute that is missing here, if that is known.
std::optional<bool> existsInPython(Interpreter &interp, Value object,
                                   StringRef name);
/// The object's own table of attributes, or null.
Namespace *attributesOf(Value object);
/// Whether this is a placeholder that stems from a call of another.
bool isUnmadeCall(Value value);
/// Raises if the value is a placeholder.
void refusePlaceholder(Interpreter &interp, Value value);
/// Raises a TypeError such as "a `list` <problem>".
[[noreturn]] void refuseOperand(Interpreter &interp, Value value,
                                StringRef problem);

// Calls.cpp

Value call(Interpreter &interp, Value callee, Arguments arguments);
Value callWith(Interpreter &interp, Value callee, ArrayRef<Value> positional);
/// Calls a member of the class of `self` as a method.
Value callMember(Interpreter &interp, Value member, Value self,
                 ArrayRef<Value> rest = {});
/// Calls a special method of an instance or a tree; gives nothing if there is
/// none. On a class, `__len__` is spelled `__class_len__`, and so on.
std::optional<Value> callSpecial(Interpreter &interp, Value object,
                                 StringRef name, ArrayRef<Value> rest = {});

// Exceptions.cpp

/// Raises a built-in exception whose `args` are not its message.
[[noreturn]] void raiseWith(Interpreter &interp, StringRef type,
                            ArrayRef<Value> args, const Twine &message);
/// The text to report. That of a `raise` may run the program's `__str__`.
std::string messageOf(Interpreter &interp, const Error &error);
/// Whether `except type` catches the error.
bool isCaughtBy(Interpreter &interp, const Error &error, Value type);

// Text.cpp

std::string toStr(Interpreter &interp, Value value);
std::string toRepr(Interpreter &interp, Value value);
/// `repr`, for a message.
std::string show(Interpreter &interp, Value value);
/// Removes the first character of a text that is not empty.
char32_t takeCharacter(StringRef &text);
bool isWhitespace(char32_t code);
/// Applies Python's limit on the decimal text of an integer.
void checkDecimalDigits(Interpreter &interp, size_t count);
/// Demands a string.
StringRef textOf(Interpreter &interp, Value value);

// Imports.cpp

/// Loads the built-in names, then runs the file of the request.
Module *runMainFile(Interpreter &interp);
void executeImport(Interpreter &interp, const syntax::ImportStmt &stmt);
void executeImport(Interpreter &interp, const syntax::ImportFromStmt &stmt);
/// Loads a module of a package, if there is one of that name.
std::optional<Value> findSubmodule(Interpreter &interp, Module *package,
                                   StringRef name);
/// The names of a built-in package's modules.
SmallVector<StringRef> builtInSubmodules(const Module &package);

} // namespace tirx::eval

#endif // TIRX_EVAL_OPERATIONS_H
