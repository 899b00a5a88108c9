"""The launches on which `tirxc estimate` is compared with a GPU."""

import shlex
from dataclasses import dataclass
from pathlib import Path

_HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Case:
    #: A file under samples/ or beside this one, and options of tirxc.
    command: str
    #: Whether the model's constants were fitted to its time on an H100.
    is_fitted: bool

    def arguments(self) -> list[str]:
        file, *options = shlex.split(self.command)
        path = _HERE.parents[1] / "samples" / file
        return [str(path if path.exists() else _HERE / file), *options]

    def suits(self, arch: str) -> bool:
        other = ("blackwell/", "fa4") if arch == "sm_90a" else ("hopper",)
        return not any(word in self.command for word in other)


def _sized(file: str, names: str, *shapes: str) -> list[str]:
    """Each shape is a value for each of `names`, joined by `x`, and then any options."""
    commands = []
    for shape in shapes:
        values, _, options = shape.partition(" ")
        pairs = zip(names.split(), values.split("x"), strict=True)
        commands.append(
            " ".join([file, *(f"-D{n}={value}" for n, value in pairs), options]).strip()
        )
    return commands


def _products(file: str, *shapes: str) -> list[str]:
    return _sized(f"gemm/{file}.tirx", "M N K", *shapes)


def _attention(file: str, *shapes: str) -> list[str]:
    return _sized(f"attention/{file}.tirx", "batch heads kv_heads q_len kv_len", *shapes)


def _tiled(shape: str, tile: str, options: str = "-Dcluster=1") -> str:
    return f"{shape} '-Dtile=({tile})' -Dsplit=1 {options}"


_FITTED = [
    *(
        f"probes.tirx --entry arithmetic -Dstep={step}"
        for step in ("fma", "max", "exp2", "round", "divide", "sum", "transpose")
    ),
    *_sized("probes.tirx --entry chase", "count", "1", "200"),
    *_sized("probes.tirx --entry stream", "megabytes", "4", "32", "256"),
    *_sized("probes.tirx --entry stream -Dwrites=False", "megabytes", "8", "32", "256"),
    *_products(
        "auto",
        *(_tiled("64x64x16384", "64, 64", f"-Dcluster=1 --stages {n}") for n in (1, 8)),
        _tiled("128x256x16384", "128, 256"),
        _tiled("4096x4096x4096", "128, 128", "-Dcluster=1 --stages 2"),
        *(_tiled("4096x4096x4096", tile) for tile in ("64, 64", "128, 128", "128, 256")),
        *(_tiled("4096x4096x4096", tile, "-Dcluster=2") for tile in ("128, 128", "128, 256")),
        *(
            _tiled(shape, "128, 256", "-Dcluster=2")
            for shape in ("2048x2048x2048", "8192x8192x8192")
        ),
        _tiled("8192x8192x64", "128, 256"),
        _tiled("64x8192x4096", "64, 64"),
    ),
    *_products(
        "auto", *(_tiled(f"{m}x4096x14336", "64, 64", "--pick 0 --dynamic M") for m in (1, 64))
    ),
    *_products("fp8", "4096x4096x4096"),
    *_products("bias_gelu", "8192x3072x768 -Ddtype=bfloat16"),
    *_products("w4a16", "16x28672x8192 -Ddtype=bfloat16"),
    *_attention("auto", "4x16x16x4096x4096", "4x16x16x2048x2048 -Dhead_dim=64"),
    *_sized("drafts/rmsnorm.tirx", "rows hidden", "16384x2880"),
]

_OTHERS = [
    *_products(
        "auto",
        "1024x1024x1024",
        "3000x5000x2000",
        "24x5120x5120",
        "256x4096x14336",
        "512x512x16384",
    ),
    *_products("hopper", "4096x14336x4096", "2048x3072x1024"),
    *_products("blackwell/07_warp_roles", "4096x4096x4096"),
    *_products("blackwell/09_two_consumers", "4096x4096x4096", "8192x8192x8192"),
    *_products("bias_gelu", "4096x5120x1280"),
    *_products("gated", "2048x4096x4096"),
    *_products("fp8", "2048x8192x8192 -Dprecise=False"),
    *_products("int8", "4096x4096x8192"),
    *_products("w4a16", "512x8192x4096"),
    *_products("fp8_blockwise", "2048x4096x4096"),
    *_sized("gemm/batched.tirx", "batch M N K", "64x512x512x512"),
    *_sized("drafts/lora.tirx", "M N K rank", "4096x2048x4096x16"),
    *_attention(
        "auto",
        "16x16x16x1024x1024 -Dcausal=True",
        "1x32x8x8192x8192 -Dcausal=True",
        "2x32x32x4096x4096 -Dhead_dim=64 -Dcausal=True",
        "8x32x8x1x4096",
        "1x32x8x512x8192",
    ),
    *_attention("hopper", "2x16x16x8192x8192", "8x16x16x2048x2048 -Dcausal=True"),
    *_attention("fa4", "1x32x32x4096x4096", "1x32x32x8192x8192 -Dcausal=True"),
    *_sized("drafts/softcap_attention.tirx", "heads length head_dim cap", "32x4096x128x30.0"),
    *_sized("drafts/attention_dkdv.tirx", "heads length head_dim", "16x4096x128"),
    *_sized("drafts/linear_attention.tirx", "heads length head_dim", "128x2048x128"),
    *_sized("rmsnorm.tirx", "rows hidden", "8192x8192", "1024x1024"),
    *_sized("softmax.tirx", "rows columns", "16384x2048", "1024x32768"),
    *_sized("drafts/layernorm.tirx", "rows hidden", "65536x768"),
    *_sized("drafts/swiglu.tirx", "rows hidden", "2048x14336"),
    *_sized("drafts/quantize.tirx", "rows hidden", "4096x7168"),
    *_sized("drafts/cross_entropy.tirx", "rows vocabulary", "2048x32000"),
    *_sized("drafts/transpose.tirx", "rows columns", "4096x4096"),
    *_sized("forms/scan.tirx", "rows columns", "4096x8192"),
    *_sized("forms/topk.tirx", "rows columns k", "8192x4096x32", "16384x1000x1000"),
]

CASES = [Case(command, command in _FITTED) for command in _FITTED + _OTHERS]
