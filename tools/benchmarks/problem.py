"""The terms in which a workload is described."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import torch

Tensors: TypeAlias = torch.Tensor | Sequence[torch.Tensor]
#: Queues a kernel, and returns the tensors that will hold its results.
Launch: TypeAlias = Callable[[], Tensors]
#: The parameters of a sample's entry, but for `dtype`.
Sizes = dict[str, Any]


def as_sequence(tensors: Tensors) -> Sequence[torch.Tensor]:
    return [tensors] if isinstance(tensors, torch.Tensor) else tensors


def gemm_sizes(shape: str) -> Sizes:
    """`shape` is MxNxK, or one number for all three."""
    sizes = [int(size) for size in shape.split("x")]
    return dict(zip("MNK", sizes * 3 if len(sizes) == 1 else sizes, strict=True))


def named_sizes(names: str) -> Callable[[str], Sizes]:
    """The parser of shapes that give a number for each of these names, as in 8x4096."""
    return lambda shape: dict(zip(names.split(), map(int, shape.split("x")), strict=True))


def random_tensor(shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype, device="cuda")


def replayed(launch: Launch) -> Launch:
    """The same work from a CUDA graph, which leaves out the host's time between its launches."""
    launch()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = launch()

    def replay() -> Tensors:
        graph.replay()
        return result

    return replay


@dataclass(frozen=True)
class Tolerance:
    #: By the dtype of the output.
    relative: Mapping[torch.dtype, float]
    #: Whether an element's error is judged against its row, not against the whole result.
    by_row: bool
    #: The least share of the whole result's rms that a row counts as, where terms may cancel.
    floor: float = 0


# Rounding alone gives a relative error of 2.7e-2 in FP8.
GEMM_TOLERANCE = Tolerance(
    {torch.float32: 1e-5, torch.float16: 1e-3, torch.bfloat16: 5e-3, torch.float8_e4m3fn: 3e-2},
    by_row=False,
)
ATTENTION_TOLERANCE = Tolerance({torch.float16: 2e-3, torch.bfloat16: 1e-2}, by_row=True)


@dataclass
class Problem:
    """One shape and dtype, with its random inputs."""

    inputs: Sequence[torch.Tensor]
    outputs: Sequence[torch.Tensor]
    #: The results in float32, from the same inputs.
    references: Sequence[torch.Tensor]
    run_library: Launch
    #: One for each configuration of the Triton kernel.
    triton_launches: Callable[[], list[Launch]]
    #: None if memory bounds the kernel, so that its rate is in bytes.
    operations: float | None = None
    tolerance: Tolerance = GEMM_TOLERANCE
    #: Contestants of several kernels, by name.
    programs: Mapping[str, Launch] = field(default_factory=dict)
    #: Work that any contestant must do. It is timed, and has no result to judge.
    bounds: Mapping[str, Launch] = field(default_factory=dict)

    def rate(self, seconds: float) -> tuple[float, str]:
        """A number and its unit."""
        if self.operations is not None:
            return self.operations / seconds / 1e12, "TFLOP/s"
        size = sum(tensor.nbytes for tensor in (*self.inputs, *self.outputs))
        return size / seconds / 1e9, "GB/s"


@dataclass(frozen=True)
class Workload:
    library: str
    #: For any GPU. `{shape}` stands for each shape.
    samples: Sequence[str]
    shapes: Sequence[str]
    #: Raises ValueError for a shape that is misspelt.
    parse_shape: Callable[[str], Sizes]
    make_problem: Callable[[str, torch.dtype], Problem]
    #: One more sample, by the major number of the GPU's compute capability.
    explicit_samples: Mapping[int, str] = field(default_factory=dict)
    #: Whether ratios are to the faster of the library and Triton, not to the library.
    against_faster_peer: bool = False
    #: Whether the peers of all shapes are compiled beforehand, in parallel.
    precompile_peers: bool = False
    #: For that, a problem with the same code, if the real ones would not fit in memory together.
    make_miniature: Callable[[str, torch.dtype], Problem] | None = None
    #: What `{shape}` stands for, where that is not the shape's own name.
    stems: Mapping[str, str] = field(default_factory=dict)
    #: The module of a peer that does not come with PyTorch.
    needs: str = ""

    @staticmethod
    def of_sample(
        sample: str,
        library: str,
        shapes: str,
        parse_shape: Callable[[str], Sizes],
        make_problem: Callable[[str, torch.dtype], Problem],
        needs: str = "",
    ) -> "Workload":
        """Spaces separate the shapes."""
        return Workload(library, [sample], shapes.split(), parse_shape, make_problem, needs=needs)

    def list_samples(self, major: int) -> list[str]:
        explicit = self.explicit_samples.get(major)
        return [*self.samples, explicit] if explicit else list(self.samples)

    def for_shape(self, candidate: str, shape: str) -> str:
        return candidate.replace("{shape}", self.stems.get(shape, shape))
