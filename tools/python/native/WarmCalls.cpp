//===- WarmCalls.cpp - Calls that repeat an earlier one -------------------===//
//
// A jitted function keeps a dict from the key of a call to its plan, which the
// code in Python has made. A call whose plan is there, and whose guards hold,
// runs no Python. tirxc/_warm.py defines the tuples that are read here.
//
//===----------------------------------------------------------------------===//

#include "Operands.h"

#include "llvm/ADT/Sequence.h"

#include <bit>

namespace tirx::python {
namespace {

/// A sequence of numbers, in few bytes, since Python hashes them at each call.
class Key {
public:
  void add(int64_t number) {
    constexpr uint64_t more = 0x80;
    auto rest = static_cast<uint64_t>(number);
    for (; rest >= more; rest /= more)
      bytes.push_back(rest | more);
    bytes.push_back(rest);
  }
  nb::bytes pack() const { return nb::bytes(bytes.data(), bytes.size()); }

private:
  llvm::SmallVector<uint8_t, 256> bytes;
};

enum class GuardKind : uint8_t { Item, Absent, Attribute, Contents };

/// What leads the words of a value in a key.
enum class Tag : uint8_t { Tensor, Bool, Int, Float, Text, Tuple, Identity };

nb::handle item(nb::handle tuple, size_t index) {
  return PyTuple_GET_ITEM(tuple.ptr(), index);
}

size_t toIndex(nb::handle number) { return PyLong_AsSize_t(number.ptr()); }

bool hasContents(nb::handle iterable, nb::handle expected) {
  size_t count = 0;
  size_t size = PyTuple_GET_SIZE(expected.ptr());
  for (nb::handle element : iterable) {
    if (count == size || !element.is(item(expected, count)))
      return false;
    ++count;
  }
  return count == size;
}

bool holds(nb::handle guard) {
  nb::handle holder = item(guard, 1);
  nb::handle name = item(guard, 2);
  nb::handle expected = item(guard, 3);
  switch (static_cast<GuardKind>(toIndex(item(guard, 0)))) {
  case GuardKind::Item:
    return expected.is(PyDict_GetItem(holder.ptr(), name.ptr()));
  case GuardKind::Absent:
    return !PyDict_GetItem(holder.ptr(), name.ptr());
  case GuardKind::Attribute:
    return nb::getattr(holder, name, guard).is(expected);
  case GuardKind::Contents:
    return hasContents(holder, expected);
  }
  return false;
}

bool allHold(const nb::tuple &guards) {
  for (nb::handle guard : guards)
    if (!holds(guard))
      return false;
  return true;
}

void append(Key &key, Tag tag, int64_t word) {
  key.add(static_cast<int64_t>(tag));
  key.add(word);
}

void appendTensor(Key &key, const DLTensor &tensor) {
  constexpr int64_t alignment = 16;
  append(key, Tag::Tensor, tensor.ndim);
  key.add(tensor.device.device_id);
  key.add(tensor.dtype.code);
  key.add(tensor.dtype.bits);
  key.add(tensor.dtype.lanes);
  key.add((reinterpret_cast<intptr_t>(tensor.data) + tensor.byte_offset) %
          alignment);
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    key.add(tensor.shape[axis]);
    key.add(tensor.strides ? tensor.strides[axis] : -1);
  }
}

/// Without `byValue`, a number adds only what decides its dtype. Any other
/// object than these is known by its address, so a plan keeps it alive.
void appendValue(Key &key, PyObject *object, bool byValue, int depth = 0) {
  constexpr int deepest = 8;
  int overflows = 0;
  if (PyBool_Check(object))
    return append(key, Tag::Bool, byValue && object == Py_True);
  if (PyFloat_CheckExact(object))
    return append(key, Tag::Float,
                  byValue ? std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(object))
                          : 0);
  if (PyLong_CheckExact(object))
    if (int64_t value = PyLong_AsLongLongAndOverflow(object, &overflows);
        !overflows)
      return append(key, Tag::Int,
                    byValue ? value : value == static_cast<int32_t>(value));
  if (PyUnicode_CheckExact(object)) {
    Py_ssize_t length = PyUnicode_GET_LENGTH(object);
    append(key, Tag::Text, length);
    for (Py_ssize_t i = 0; i < length; ++i)
      key.add(PyUnicode_READ_CHAR(object, i));
    return;
  }
  if (!PyTuple_CheckExact(object) || depth == deepest)
    return append(key, Tag::Identity, reinterpret_cast<intptr_t>(object));
  append(key, Tag::Tuple, PyTuple_GET_SIZE(object));
  for (nb::handle element : nb::borrow<nb::tuple>(object))
    appendValue(key, element.ptr(), /*byValue=*/true, depth + 1);
}

/// Fills `operands` with a value for each parameter of the `Signature`, and
/// gives the key of the call; None if it cannot be warm. `keywords` is a dict,
/// or null.
nb::object readCall(nb::handle signature, nb::handle args, nb::handle keywords,
                    Operands &operands) {
  nb::handle names = item(signature, 0);
  nb::handle defaults = item(signature, 1);
  nb::handle byValue = item(signature, 2);
  size_t positionalOnly = toIndex(item(signature, 3));
  size_t count = PyTuple_GET_SIZE(args.ptr());
  if (count > toIndex(item(signature, 4)))
    return nb::none();
  Key key;
  size_t unusedKeywords = keywords ? PyDict_GET_SIZE(keywords.ptr()) : 0;
  for (size_t i : llvm::seq<size_t>(PyTuple_GET_SIZE(names.ptr()))) {
    nb::handle value = i < count ? item(args, i) : nb::handle();
    if (!value && unusedKeywords && i >= positionalOnly) {
      value = PyDict_GetItem(keywords.ptr(), item(names, i).ptr());
      unusedKeywords -= value.is_valid();
    }
    if (!value)
      value = PyDict_GetItem(defaults.ptr(), item(names, i).ptr());
    if (!value || !operands.add(value))
      return nb::none();
    if (operands[i].isTensor)
      appendTensor(key, operands[i].tensor);
    else
      appendValue(key, value.ptr(), item(byValue, i).is(Py_True));
  }
  if (unusedKeywords)
    return nb::none();
  return key.pack();
}

nb::bytes constantKey(const nb::tuple &values) {
  Key key;
  appendValue(key, values.ptr(), /*byValue=*/true);
  return key.pack();
}

nb::object keyOf(const nb::tuple &signature, const nb::tuple &args,
                 const nb::dict &keywords) {
  Operands operands;
  return readCall(signature, args, keywords, operands);
}

/// `form` is None, the index of an operand, or a tuple of those.
nb::object gatherResults(nb::handle form, const Operands &operands) {
  if (form.is_none())
    return nb::none();
  if (!nb::isinstance<nb::tuple>(form))
    return nb::borrow(operands[toIndex(form)].object);
  nb::list results;
  for (nb::handle part : form)
    results.append(gatherResults(part, operands));
  return nb::tuple(results);
}

/// Gives NotImplemented if it has launched nothing.
nb::object callWarm(nb::handle signature, nb::handle plans, nb::handle args,
                    nb::handle keywords) {
  Operands operands;
  nb::object key = readCall(signature, args, keywords, operands);
  nb::object plan = nb::borrow(PyDict_GetItem(plans.ptr(), key.ptr()));
  if (!plan || !allHold(nb::borrow<nb::tuple>(item(plan, 0))) ||
      operands.isObserved())
    return nb::not_implemented();

  llvm::SmallVector<nb::object, 4> outputs;
  for (nb::handle allocate : nb::borrow<nb::tuple>(item(plan, 2)))
    if (!operands.add(outputs.emplace_back(allocate())))
      return nb::not_implemented();
  llvm::SmallVector<size_t, 16> sources;
  for (nb::handle source : nb::borrow<nb::tuple>(item(plan, 3)))
    sources.push_back(toIndex(source));
  if (!operands.launch(*nb::inst_ptr<Image>(item(plan, 1)), sources))
    return nb::not_implemented();
  return gatherResults(item(plan, 4), operands);
}

/// The slot through which Python called a jitted function, and the attribute
/// that holds its signature and its plans.
ternaryfunc callCold = nullptr;
PyObject *warmName = nullptr;

PyObject *callFunction(PyObject *self, PyObject *args, PyObject *keywords) {
  try {
    nb::object warm = nb::getattr(self, warmName);
    nb::object results = callWarm(item(warm, 0), item(warm, 1), args, keywords);
    if (!results.is(Py_NotImplemented))
      return results.release().ptr();
  } catch (nb::python_error &error) {
    error.restore();
    return nullptr;
  } catch (const std::exception &error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
    return nullptr;
  }
  return callCold(self, args, keywords);
}

/// Makes a call try `callWarm` before the class's `__call__`. That stays in
/// the class, where `torch.compile` looks for code to trace.
void interceptCalls(const nb::type_object &type, const nb::str &attribute) {
  ternaryfunc &slot = reinterpret_cast<PyTypeObject *>(type.ptr())->tp_call;
  warmName = attribute.inc_ref().ptr();
  callCold = std::exchange(slot, callFunction);
}

/// Gives false if it has launched nothing.
bool launchWarm(const Image &image, const nb::tuple &args) {
  Operands operands;
  for (nb::handle value : args)
    if (!operands.add(value))
      return false;
  return operands.launch(image,
                         llvm::to_vector<16>(llvm::seq(operands.size())));
}

} // namespace

void bindWarmCalls(nb::module_ &module) {
  module.def("use_torch", useTorch);
  module.def("all_hold", allHold);
  module.def("constant_key", constantKey);
  module.def("key_of", keyOf);
  module.def("call_warm", callWarm);
  module.def("intercept_calls", interceptCalls);
  module.def("launch_warm", launchWarm);
}

} // namespace tirx::python
