"""As much of PyTorch as a launch needs, with tensors on the fake driver's GPU."""

import ctypes
import itertools
import math
from ctypes import POINTER, PYFUNCTYPE, c_int, c_int32, c_int64, c_uint8, c_uint16, c_void_p
from types import SimpleNamespace

STREAM = 0x70
#: A capsule only borrows its name.
_TABLE_NAME = b"dlpack_exchange_api"
strided, float32 = "strided", "torch.float32"
_addresses = itertools.count(1 << 40, 1 << 30)
_new_capsule = PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code_and_bits", c_uint8 * 2),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_int64),
    )


@PYFUNCTYPE(c_int, ctypes.py_object, POINTER(_DLTensor))
def _borrow(tensor, into):
    into[0] = tensor.exported
    return 0


@PYFUNCTYPE(c_int, c_int, c_int32, POINTER(c_void_p))
def _current_stream(kind, device, into):
    into[0] = STREAM
    return 0


_table = (c_void_p * 7)(
    1, *[None] * 4, *(ctypes.cast(f, c_void_p) for f in (_borrow, _current_stream))
)


class Tensor:
    __dlpack_c_exchange_api__ = _new_capsule(_table, _TABLE_NAME, None)
    __dlpack__ = __torch_dispatch__ = None
    dtype, layout, device = float32, strided, "cuda"
    is_cuda, is_meta, is_nested = True, False, False
    requires_grad = property(lambda self: False)

    def __init__(self, shape, offset=0):
        self.shape, self.version = shape, 0
        sizes = [(c_int64 * len(shape))(*each) for each in (shape, self.stride())]
        self.exported = _DLTensor(next(_addresses) + offset, (2, 0), len(shape), (2, 32), 1, *sizes)

    def stride(self):
        return [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]

    def data_ptr(self):
        return self.exported.data

    def get_device(self):
        return 0

    def is_neg(self):
        return False


def empty(shape, *others, **keywords):
    return Tensor(shape)


def is_grad_enabled():
    return True


def _increment_versions(tensors):
    for tensor in tensors:
        tensor.version += 1


def _to_dlpack(tensor):
    return _new_capsule(ctypes.addressof(tensor.exported), b"dltensor", None)


SymInt = SymFloat = SymBool = type("Symbol", (), {})
sym_min, sym_max = min, max
nn = SimpleNamespace(Parameter=Tensor)
compiler = SimpleNamespace(is_dynamo_compiling=bool)
utils = SimpleNamespace(dlpack=SimpleNamespace(to_dlpack=_to_dlpack))
autograd = SimpleNamespace(
    graph=SimpleNamespace(increment_version=lambda t: _increment_versions([t]))
)
cuda = SimpleNamespace(current_device=int)
_C = SimpleNamespace(
    _dynamo=SimpleNamespace(guards=SimpleNamespace(_empty_strided_cuda=empty)),
    _cuda_getCurrentRawStream=lambda device: STREAM,
    _has_storage=lambda tensor: True,
    _increment_version=_increment_versions,
    _is_tracing=bool,
    _len_torch_dispatch_stack=int,
)
