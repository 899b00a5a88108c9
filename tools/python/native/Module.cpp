//===- Module.cpp - The Python module tirxc._native -----------------------===//
//
// tirxc/_native.pyi lists what it has.
//
//===----------------------------------------------------------------------===//

#include "Module.h"

using namespace tirx::python;

void tirx::python::raiseError(const char *type, const std::string &message) {
  nb::object kind = nb::module_::import_("tirxc._errors").attr(type);
  std::string_view text = message;
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  PyErr_SetObject(kind.ptr(),
                  toBytes(text).attr("decode")("utf-8", "replace").ptr());
  throw nb::python_error();
}

NB_MODULE(_native, module) {
  // An image stays loaded until the process ends.
  nb::set_leak_warnings(false);
  bindCompiler(module);
  bindSimulator(module);
  bindImage(module);
  bindWarmCalls(module);
}
