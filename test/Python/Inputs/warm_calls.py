"""Prints a line before each call, and "cold" for each that the native module passes back."""

import ctypes

import torch

import tirxc
from tirx import T

FACTOR = 2
say = ctypes.CDLL(None).puts


@tirxc.jit
def scale(X, count=32, by=1.0, *, threads: T.constexpr = 32):
    Y = T.empty((count,), X.dtype)
    i = T.thread_id([threads])
    Y[i] = X[i] * by * FACTOR
    return Y, X


def note_cold(self, *arguments, cold=tirxc.Function._call_cold):
    say(b"cold")
    return cold(self, *arguments)


def call(label, *arguments, **keywords):
    say(b"# " + label.encode())
    try:
        y, x = scale(*arguments, **keywords)
    except tirxc.ArgumentError:
        return
    say(f"{y.shape} {y.version} {x is arguments[0]} {x.version} {y.data_ptr():x}".encode())


tirxc.Function._call_cold = note_cold
x = torch.Tensor((64,))
call("first", x)
call("again", torch.Tensor((64,)), by=3.0)
call("count", x, 40)
call("threads", x, threads=64)
call("threads again", x, threads=64, count=32)
call("shape", torch.Tensor((96,)))
call("alignment", torch.Tensor((64,), offset=4))
call("too large", x, by=1e300)
call("keyword", x, other=1)
call("positional", x, 32, 1.0, 32)
FACTOR = 3
call("global", x)
call("global again", x)
