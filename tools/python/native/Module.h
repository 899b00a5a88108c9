//===- Module.h - What the parts of the Python module share -----*- C++ -*-===//

#ifndef TIRX_PYTHON_MODULE_H
#define TIRX_PYTHON_MODULE_H

#include <nanobind/nanobind.h>

#include <string>

/// A path or a message need not be UTF-8, so a string converts as Python's own
/// paths do. Bytes are taken too.
template <> struct nanobind::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  // NOLINTBEGIN(readability-identifier-naming): nanobind's names.
  bool from_python(handle source, uint32_t, cleanup_list *) noexcept {
    object encoded = PyUnicode_Check(source.ptr())
                         ? steal(PyUnicode_AsEncodedString(
                               source.ptr(), "utf-8", "surrogateescape"))
                         : borrow(source);
    if (!encoded || !PyBytes_Check(encoded.ptr())) {
      PyErr_Clear();
      return false;
    }
    value.assign(PyBytes_AS_STRING(encoded.ptr()),
                 PyBytes_GET_SIZE(encoded.ptr()));
    return true;
  }

  static handle from_cpp(const std::string &text, rv_policy,
                         cleanup_list *) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), std::ssize(text),
                                "surrogateescape");
  }
  // NOLINTEND(readability-identifier-naming)
};

namespace tirx::python {

namespace nb = nanobind;

/// Raises the exception of `tirxc` whose class has that name.
[[noreturn]] void raiseError(const char *type, const std::string &message);

inline nb::bytes toBytes(std::string_view bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

void bindCompiler(nb::module_ &module);
void bindSimulator(nb::module_ &module);
void bindImage(nb::module_ &module);
void bindWarmCalls(nb::module_ &module);

} // namespace tirx::python

#endif // TIRX_PYTHON_MODULE_H
