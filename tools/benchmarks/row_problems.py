"""Softmax, cross-entropy and LayerNorm's gradients, against a copy of the bytes that must move."""

import dataclasses
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from problem import Problem, Workload, named_sizes, random_tensor

_softmax_sizes = named_sizes("rows columns")
_entropy_sizes = named_sizes("rows words")
_layernorm_sizes = named_sizes("rows hidden")


def _beside_a_copy(
    inputs: Sequence[Tensor], outputs: Sequence[Tensor], references: Sequence[Tensor]
) -> Problem:
    """The copy's reads and writes add up to the bytes of the inputs and the outputs."""
    size = sum(tensor.nbytes for tensor in (*inputs, *outputs))
    source = random_tensor((size // 4,), torch.float16)
    target = torch.empty_like(source)

    def copy() -> Sequence[Tensor]:
        target.copy_(source)
        return references

    return Problem(inputs, outputs, references, copy, list)


def _softmax(shape: str, dtype: torch.dtype) -> Problem:
    x = random_tensor(tuple(_softmax_sizes(shape).values()), dtype)
    return _beside_a_copy([x], [torch.empty_like(x)], [x.float().softmax(1)])


def _softmax_beside_pytorch(shape: str, dtype: torch.dtype) -> Problem:
    problem = _softmax(shape, dtype)
    return dataclasses.replace(problem, run_library=lambda: problem.inputs[0].softmax(1))


def _cross_entropy(shape: str, dtype: torch.dtype) -> Problem:
    """No label is ignored, so that every row must be read.

    The logits are spread out, or else the label's -1 would hide any error in the probabilities.
    """
    rows, words = _entropy_sizes(shape).values()
    logits, labels = 4 * random_tensor((rows, words), dtype), torch.randint(words, (rows,)).cuda()
    exact = logits.float().requires_grad_()
    loss = functional.cross_entropy(exact, labels, reduction="none")
    references = [loss.detach(), *torch.autograd.grad(loss.sum(), exact)]
    outputs = [torch.empty_like(loss), torch.empty_like(logits)]
    return _beside_a_copy([logits, labels], outputs, references)


def _layernorm_backward(shape: str, dtype: torch.dtype) -> Problem:
    rows, hidden = _layernorm_sizes(shape).values()
    x, w, dy = (random_tensor(size, dtype) for size in ((rows, hidden), (hidden,), (rows, hidden)))
    exact = [tensor.double().requires_grad_() for tensor in (x, w, torch.zeros_like(w))]
    y = functional.layer_norm(exact[0], (hidden,), *exact[1:], eps=1e-5)
    references = [gradient.float() for gradient in torch.autograd.grad(y, exact, dy.double())]
    outputs = [torch.empty_like(tensor) for tensor in (x, *references[1:])]
    return _beside_a_copy([x, w, dy], outputs, references)


ROWS = {
    "softmax": Workload.of_sample(
        "softmax.tirx", "copy", "4096x32768 2048x128256 4096x50257", _softmax_sizes, _softmax
    ),
    "softmax-few": Workload.of_sample(
        "softmax.tirx", "PyTorch", "8x128256", _softmax_sizes, _softmax_beside_pytorch
    ),
    "cross-entropy": Workload.of_sample(
        "cross_entropy.tirx", "copy", "4096x128256 4096x50257", _entropy_sizes, _cross_entropy
    ),
    "layernorm-backward": Workload.of_sample(
        "layernorm_backward.tirx",
        "copy",
        "32768x4096 32768x2880",
        _layernorm_sizes,
        _layernorm_backward,
    ),
}
