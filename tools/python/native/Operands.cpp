//===- Operands.cpp - PyTorch's tensors, read without Python --------------===//

#include "Operands.h"

namespace tirx::python {
namespace {

/// The layout of DLPack's `DLPackExchangeAPI` in major version 1, which is
/// newer than the header that we build with.
struct ExchangeTable {
  uint32_t major;
  uint32_t minor;
  const void *older;
  std::array<const void *, 3> owningFunctions;
  int (*borrowTensor)(void *object, DLTensor *tensor);
  int (*currentStream)(DLDeviceType type, int32_t device, void **stream);
};

struct Torch {
  nb::tuple types;
  const ExchangeTable &exchange;
  nb::callable isGradEnabled;
  nb::callable markWritten;
  nb::tuple observers;
  /// The descriptors, so that no call looks them up.
  nb::object isNeg = types[0].attr("is_neg");
  nb::object requiresGrad = types[0].attr("requires_grad");
};

/// Null until PyTorch is in use. It is never freed, as Python may be gone.
const Torch *torch = nullptr;

bool isPlainTensor(nb::handle object) {
  if (torch)
    for (nb::handle type : torch->types)
      if (object.type().is(type))
        return true;
  return false;
}

bool requiresGrad(nb::handle tensor) {
  PyObject *descriptor = torch->requiresGrad.ptr();
  nb::object flag = nb::steal(
      Py_TYPE(descriptor)->tp_descr_get(descriptor, tensor.ptr(), nullptr));
  if (!flag)
    throw nb::python_error();
  return flag.is(Py_True);
}

std::optional<tirx_arg> toNumber(PyObject *object, std::string_view dtype) {
  if (PyFloat_CheckExact(object))
    return tirx_float(PyFloat_AS_DOUBLE(object));
  if (!PyLong_CheckExact(object) && !PyBool_Check(object))
    return std::nullopt;
  int overflows = 0;
  int64_t value = PyLong_AsLongLongAndOverflow(object, &overflows);
  if (overflows || (value < 0 && dtype == "uint64"))
    return std::nullopt;
  return tirx_int(value);
}

} // namespace

void useTorch(const nb::tuple &types, const nb::capsule &capsule,
              const nb::callable &isGradEnabled,
              const nb::callable &markWritten, const nb::tuple &observers) {
  const auto &table =
      *static_cast<const ExchangeTable *>(capsule.data("dlpack_exchange_api"));
  if (table.major == 1 && table.borrowTensor)
    torch = new Torch{types, table, isGradEnabled, markWritten, observers};
}

bool Operands::add(nb::handle object) {
  Operand &operand = operands.emplace_back(
      Operand{object, {.device = {kDLCPU, 0}}, isPlainTensor(object)});
  if (!operand.isTensor)
    return true;
  if (torch->exchange.borrowTensor(object.ptr(), &operand.tensor) != 0) {
    PyErr_Clear();
    return false;
  }
  return operand.tensor.device.device_type == kDLCUDA &&
         torch->isNeg(object).is(Py_False);
}

bool Operands::isObserved() const {
  if (!torch)
    return false;
  for (nb::handle observer : torch->observers)
    if (nb::bool_(observer()))
      return true;
  for (const Operand &operand : operands)
    if (operand.isTensor && requiresGrad(operand.object))
      return torch->isGradEnabled().is(Py_True);
  return false;
}

bool Operands::launch(const Image &image,
                      llvm::ArrayRef<size_t> sources) const {
  std::span<const tirx_parameter> parameters = image.getParameters();
  if (sources.size() != parameters.size())
    return false;
  llvm::SmallVector<tirx_arg, 16> args;
  const DLTensor *lead = nullptr;
  for (size_t i = 0; i < sources.size(); ++i) {
    const Operand &operand = operands[sources[i]];
    std::optional<tirx_arg> arg;
    if (operand.isTensor)
      arg = tirx_tensor(&operand.tensor);
    else if (operand.object.is_none())
      arg = tirx_pointer(0);
    else
      arg = toNumber(operand.object.ptr(), parameters[i].dtype);
    if (!arg)
      return false;
    args.push_back(*arg);
    if (operand.isTensor && !lead)
      lead = &operand.tensor;
  }
  if (!lead)
    return false;
  void *stream = nullptr;
  if (torch->exchange.currentStream(kDLCUDA, lead->device.device_id, &stream))
    throw nb::python_error();
  tirx_status status = image.launch(args, stream);
  if (status == TIRX_ERROR_ARGUMENT)
    return false;
  check(status);
  for (size_t i = 0; i < sources.size(); ++i)
    if (const Operand &operand = operands[sources[i]];
        operand.isTensor && parameters[i].is_written)
      torch->markWritten(nb::make_tuple(operand.object));
  return true;
}

} // namespace tirx::python
