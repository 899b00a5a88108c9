"""A TIRx GEMM as a PyTorch operator, which works under torch.compile and autograd."""

import functools
from pathlib import Path
from typing import Any

import torch

import tirxc

SOURCE = Path(__file__).resolve().parents[2] / "gemm" / "auto.tirx"


@functools.cache
def gemm(dtype: torch.dtype) -> tirxc.Kernel:
    """One kernel serves every size."""
    return tirxc.compile(SOURCE, dynamic=["M", "N%8", "K%8"], dtype=dtype)


def empty_result(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return x.new_empty(x.shape[0], weight.shape[0])


@torch.library.custom_op("tirx::linear", mutates_args=(), device_types="cuda")
def linear(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """x @ weight.T"""
    y = empty_result(x, weight)
    gemm(x.dtype)(x.contiguous(), weight.contiguous(), y)
    return y


def save_inputs(ctx: Any, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> None:
    ctx.save_for_backward(*inputs)


def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    x, weight = ctx.saved_tensors
    return linear(gradient, weight.T), linear(gradient.T, x.T)


linear.register_fake(empty_result)
linear.register_autograd(backward, setup_context=save_inputs)


def main() -> None:
    x = torch.randn(1000, 328, dtype=torch.bfloat16, device="cuda", requires_grad=True)
    weight = torch.randn(520, 328, dtype=torch.bfloat16, device="cuda", requires_grad=True)
    gradient = torch.randn(1000, 520, dtype=torch.bfloat16, device="cuda")

    ours = torch.compile(linear, backend="aot_eager", fullgraph=True)(x, weight)
    reference = x.float() @ weight.float().T
    results = [(y, *torch.autograd.grad(y, (x, weight), gradient)) for y in (ours, reference)]
    for got, expected in zip(*results, strict=True):
        torch.testing.assert_close(got.float(), expected.float(), rtol=1e-2, atol=1e-2)
    print("the result and both gradients are right")


if __name__ == "__main__":
    main()
