//===- LayoutNatives.cpp - The builtins for the layout algebra ------------===//
//
// docs/builtins.md describes each, and the tuple that stands for a layout.
//
//===----------------------------------------------------------------------===//

#include "Natives.h"
#include "tirx/Layout/HardwareLayouts.h"

#include "llvm/Support/CheckedArithmetic.h"

namespace tirx::eval {

using Args = ArrayRef<Value>;

static Values toFields(Interpreter &interp, Value tuple, size_t count) {
  Values fields = collect(interp, tuple);
  if (fields.size() != count)
    interp.raise("ValueError", "this part of a layout needs " + Twine(count) +
                                   " fields: " + toRepr(interp, tuple));
  return fields;
}

static Axis toAxis(Interpreter &interp, Value name) {
  if (std::optional<Axis> axis = parseAxis(textOf(interp, name)))
    return *axis;
  interp.raise("ValueError", "there is no axis `" + textOf(interp, name) + "`");
}

/// Demands an integer from `low` to `high`.
static unsigned toBounded(Interpreter &interp, Value value, int64_t low,
                          int64_t high) {
  int64_t number = toIndex(interp, value);
  if (number < low || number > high)
    interp.raise("ValueError", "expected a number from " + Twine(low) + " to " +
                                   Twine(high) + ", found " + Twine(number));
  return number;
}

static unsigned toBits(Interpreter &interp, Value value) {
  return toBounded(interp, value, 1, 128);
}

static int64_t toExtent(Interpreter &interp, Value value) {
  return toBounded(interp, value, 1, INT32_MAX);
}

static Terms toTerms(Interpreter &interp, Value list) {
  Terms terms;
  for (Value item : collect(interp, list)) {
    Values fields = toFields(interp, item, 3);
    terms.push_back({toIndex(interp, fields[0]), toIndex(interp, fields[1]),
                     toAxis(interp, fields[2])});
  }
  return terms;
}

Layout toLayout(Interpreter &interp, Value value) {
  Values fields = toFields(interp, value, 4);
  Layout layout{toTerms(interp, fields[0]), toTerms(interp, fields[1])};
  for (Value item : collect(interp, fields[2])) {
    Values pair = toFields(interp, item, 2);
    layout.offset[toAxis(interp, pair[0])] +=
        toBounded(interp, pair[1], 0, INT32_MAX);
  }
  Values swizzle = toFields(interp, fields[3], 3);
  auto part = [&](size_t i) { return toBounded(interp, swizzle[i], 0, 20); };
  layout.swizzle = {part(0), part(1), part(2)};
  if (llvm::Error error = layout.verify())
    interp.raise("ValueError", llvm::toString(std::move(error)));
  return layout;
}

static SmallVector<int64_t> toShape(Interpreter &interp, Value list) {
  SmallVector<int64_t> shape;
  std::optional<int64_t> size = 1;
  for (Value item : collect(interp, list)) {
    shape.push_back(toExtent(interp, item));
    size = llvm::checkedMul(*size, shape.back());
    if (!size)
      interp.raise("OverflowError", "the shape has too many elements");
  }
  return shape;
}

static Value nameOf(Interpreter &interp, Axis axis) {
  return interp.makeString(getAxisName(axis));
}

static Value fromTerms(Interpreter &interp, ArrayRef<Term> terms) {
  Values items;
  for (const Term &term : terms)
    items.push_back(
        interp.makeTuple({Value::ofInt(term.extent), Value::ofInt(term.stride),
                          nameOf(interp, term.axis)}));
  return interp.makeTuple(items);
}

static Value fromLayout(Interpreter &interp,
                        const std::optional<Layout> &layout) {
  if (!layout)
    return {};
  Values offset;
  for (auto [axis, value] : llvm::enumerate(layout->offset.values))
    if (value != 0)
      offset.push_back(interp.makeTuple(
          {nameOf(interp, static_cast<Axis>(axis)), Value::ofInt(value)}));
  auto [base, bits, shift] = layout->swizzle;
  return interp.makeTuple(
      {fromTerms(interp, layout->shard), fromTerms(interp, layout->replica),
       interp.makeTuple(offset),
       interp.makeTuple(
           {Value::ofInt(base), Value::ofInt(bits), Value::ofInt(shift)})});
}

static Value groupLayout(Interpreter &interp, Args args) {
  auto groups = toLayout(interp, args[0]).groupBy(toShape(interp, args[1]));
  if (!groups)
    return {};
  Values items;
  for (const Terms &terms : *groups)
    items.push_back(fromTerms(interp, terms));
  return interp.makeTuple(items);
}

static Value permuteLayout(Interpreter &interp, Args args) {
  SmallVector<int64_t> shape = toShape(interp, args[1]);
  SmallVector<int64_t> order = toIndices(interp, args[2]);
  auto dimensions = llvm::to_vector(llvm::seq<int64_t>(std::ssize(shape)));
  if (!std::ranges::is_permutation(order, dimensions))
    interp.raise("ValueError", toRepr(interp, args[2]) +
                                   " does not name each dimension once");
  return fromLayout(interp, toLayout(interp, args[0]).permute(shape, order));
}

ArrayRef<NativeFunction> layoutNatives() {
  static const std::vector<NativeFunction> table = {
      {"layout_group", 2, 2, groupLayout},
      {"layout_permute", 3, 3, permuteLayout},
      {"layout_text", 1, 1,
       [](Interpreter &interp, Args args) {
         return interp.makeString(toLayout(interp, args[0]).str());
       }},
      {"layout_span", 2, 2,
       [](Interpreter &interp, Args args) {
         return Value::ofInt(
             toLayout(interp, args[0]).span(toAxis(interp, args[1])));
       }},
      {"layout_canonicalize", 1, 1,
       [](Interpreter &interp, Args args) {
         return fromLayout(interp, toLayout(interp, args[0]).canonicalize());
       }},
      {"layout_retype", 3, 3,
       [](Interpreter &interp, Args args) {
         return fromLayout(interp, toLayout(interp, args[0])
                                       .retype(toBits(interp, args[1]),
                                               toBits(interp, args[2])));
       }},
      {"shared_operand_layout", 3, 3,
       [](Interpreter &interp, Args args) {
         return fromLayout(interp, getSharedOperandLayout(
                                       toShape(interp, args[0]),
                                       toBits(interp, args[1]),
                                       toBounded(interp, args[2], 16, 128)));
       }},
      {"wgmma_layout", 3, 3, [](Interpreter &interp, Args args) {
         return fromLayout(interp,
                           getWgmmaLayout(toExtent(interp, args[0]),
                                          toExtent(interp, args[1]),
                                          toBounded(interp, args[2], 1, 8)));
       }}};
  return table;
}

} // namespace tirx::eval
