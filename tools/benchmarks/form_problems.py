"""Gathers, transposes, scans and RoPE against a copy, and top-k and sorts against PyTorch's."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from problem import Problem, Sizes, Workload, random_tensor


def _beside_a_copy(inputs: Sequence[Tensor], reference: Tensor) -> Problem:
    """The copy reads and writes as many bytes as the result has, and nothing else."""
    source = reference.to(inputs[0].dtype, memory_format=torch.contiguous_format)
    copy = torch.empty_like(source)
    return Problem(
        inputs, [torch.empty_like(source)], [reference], lambda: copy.copy_(source), list
    )


def _gather(dtype: torch.dtype, rows: int, columns: int) -> Problem:
    x, ids = random_tensor((rows, columns), dtype), torch.randperm(rows, device="cuda")
    return _beside_a_copy([x, ids.int()], x[ids].float())


def _transpose(dtype: torch.dtype, rows: int, columns: int) -> Problem:
    x = random_tensor((rows, columns), dtype)
    return _beside_a_copy([x], x.T.float())


def _scan(dtype: torch.dtype, rows: int, columns: int) -> Problem:
    x = random_tensor((rows, columns), dtype)
    return _beside_a_copy([x], x.float().cumsum(1))


def _rope(dtype: torch.dtype, tokens: int, heads: int, head_dim: int, pairs: bool) -> Problem:
    x = random_tensor((tokens, heads, head_dim), dtype)
    angles = random_tensor((tokens, head_dim // 2), torch.float32)
    cos, sin = angles.cos(), angles.sin()
    axis = 3 if pairs else 2
    a, b = x.float().unflatten(2, (-1, 2) if pairs else (2, -1)).unbind(axis)
    turned = [a * cos[:, None] - b * sin[:, None], b * cos[:, None] + a * sin[:, None]]
    return _beside_a_copy([x, cos, sin], torch.stack(turned, axis).flatten(2))


def _topk(dtype: torch.dtype, rows: int, columns: int, k: int) -> Problem:
    x = random_tensor((rows, columns), dtype)
    references = [part[:, :k].float() for part in x.sort(stable=True, descending=True)]
    outputs = [x.new_empty((rows, k)), x.new_empty((rows, k), dtype=torch.int32)]

    def run_library() -> Sequence[Tensor]:
        return list(x.sort(descending=True) if k == columns else x.topk(k))

    return Problem([x], outputs, references, run_library, list)


#: By name: the file, the maker of its problem, and the sizes.
_Forms = dict[str, tuple[str, Callable[..., Problem], Sizes]]
_ROPE = {"tokens": 16384, "heads": 32, "head_dim": 128}
_MOVES: _Forms = {
    "gather-4096": ("forms/gather", _gather, {"rows": 16384, "columns": 4096}),
    "gather-128": ("forms/gather", _gather, {"rows": 524288, "columns": 128}),
    "transpose": ("drafts/transpose", _transpose, {"rows": 8192, "columns": 8192}),
    "scan-1000": ("forms/scan", _scan, {"rows": 65536, "columns": 1000}),
    "scan-8192": ("forms/scan", _scan, {"rows": 8192, "columns": 8192}),
    "rope-halves": ("forms/rope", _rope, _ROPE | {"pairs": False}),
    "rope-pairs": ("forms/rope", _rope, _ROPE | {"pairs": True}),
}
_SORTS: _Forms = {
    f"{'sort' if k == columns else f'top{k}'}-{columns}": (
        "forms/topk",
        _topk,
        {"rows": rows, "columns": columns, "k": k},
    )
    for rows, columns, k in [
        (65536, 256, 8),
        (8192, 4096, 32),
        (1024, 32000, 50),
        (65536, 128, 128),
        (16384, 1000, 1000),
        (4096, 4096, 4096),
    ]
}


def _workload(library: str, forms: _Forms) -> Workload:
    def sizes(name: str) -> Sizes:
        if name not in forms:
            raise ValueError(name)
        return forms[name][2]

    return Workload(
        library=library,
        samples=["{shape}.tirx"],
        shapes=list(forms),
        parse_shape=sizes,
        make_problem=lambda name, dtype: forms[name][1](dtype, **sizes(name)),
        stems={name: form[0] for name, form in forms.items()},
    )


MOVES = _workload("copy", _MOVES)
SORTS = _workload("PyTorch", _SORTS)
