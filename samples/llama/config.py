"""A model's sizes and constants, from the config.json of its checkpoint."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

DTYPES = ("bfloat16", "float16")
#: Settings that change the mathematics, with the only value that the kernels compute.
_FIXED = {
    "model_type": "llama",
    "architectures": ["LlamaForCausalLM"],
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "partial_rotary_factor": 1,
    "quantization_config": None,
    "rope_interleaved": False,
    "sliding_window": None,
}


@dataclass(frozen=True)
class Config:
    layers: int
    hidden: int
    inner: int
    heads: int
    kv_heads: int
    head_dim: int
    words: int
    #: The most tokens in a sequence.
    context: int
    epsilon: float
    #: Whether the embedding also gives the logits.
    tied: bool
    dtype: str
    #: RoPE's angles at position 1.
    frequencies: NDArray[np.float32]


def _frequencies(rope: Mapping[str, Any], head_dim: int) -> NDArray[np.float32]:
    plain = float(rope.get("rope_theta", 10000)) ** (-np.arange(0, head_dim, 2) / head_dim)
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind == "default":
        scaled = plain
    elif kind == "linear":
        scaled = plain / rope["factor"]
    elif kind == "llama3":
        # A pair is slowed if it turned few times in the original context, and kept if many.
        turns = plain * rope["original_max_position_embeddings"] / (2 * math.pi)
        limits = rope["low_freq_factor"], rope["high_freq_factor"]
        scaled = plain * np.interp(turns, limits, (1 / rope["factor"], 1))
    else:
        raise ValueError(f"RoPE of type {kind!r} is not supported, only default, linear and llama3")
    return np.asarray(scaled, np.float32)


def _parse(settings: Mapping[str, Any], dtype: str | None) -> Config:
    # Newer files keep `rope_theta` and `partial_rotary_factor` with the rest of RoPE's settings.
    settings = {**settings, **(settings.get("rope_scaling") or settings.get("rope_parameters", {}))}
    for name, value in _FIXED.items():
        if settings.get(name, value) != value:
            raise ValueError(f"`{name}` is {settings[name]!r}, but only {value!r} is supported")
    hidden, heads = settings["hidden_size"], settings["num_attention_heads"]
    kv_heads = settings.get("num_key_value_heads", heads)
    head_dim = settings.get("head_dim", hidden // heads)
    if heads % kv_heads:
        raise ValueError(f"{heads} heads cannot share {kv_heads} KV heads evenly")
    if hidden % 8 or head_dim % 8 or head_dim > 256:
        raise ValueError(
            f"`hidden_size` is {hidden} and `head_dim` is {head_dim}; "
            "both must be multiples of 8, and the second at most 256"
        )
    if dtype not in (None, *DTYPES):
        raise ValueError(f"the dtype is {dtype}, but must be bfloat16 or float16")
    stored = settings.get("dtype", settings.get("torch_dtype"))
    return Config(
        layers=settings["num_hidden_layers"],
        hidden=hidden,
        inner=settings["intermediate_size"],
        heads=heads,
        kv_heads=kv_heads,
        head_dim=head_dim,
        words=settings["vocab_size"],
        context=settings.get("max_position_embeddings", 2048),
        epsilon=settings.get("rms_norm_eps", 1e-6),
        tied=settings.get("tie_word_embeddings", False),
        dtype=dtype or ("float16" if stored == "float16" else "bfloat16"),
        frequencies=_frequencies(settings, head_dim),
    )


def parse_config(settings: Mapping[str, Any], dtype: str | None = None) -> Config:
    """Raises ValueError for a model that the kernels would not compute rightly."""
    try:
        return _parse({name: value for name, value in settings.items() if value is not None}, dtype)
    except KeyError as error:
        raise ValueError(f"the model's configuration lacks `{error.args[0]}`") from None
