"""Arranges a checkpoint's tensors as layers.tirx takes them."""

from dataclasses import dataclass
from typing import Protocol

from config import Config
from devices import Device, Tensor


class Source(Protocol):
    def __getitem__(self, name: str, /) -> Tensor: ...


@dataclass(frozen=True)
class Layer:
    qkv: Tensor
    out: Tensor
    gate_up: Tensor
    down: Tensor


def pair_rows(matrix: Tensor, head_dim: int) -> Tensor:
    """Interleaves the two halves of each head's rows.

    Done to both queries and keys, this leaves their products as they were.
    """
    halves = matrix.reshape(-1, 2, head_dim // 2, matrix.shape[1])
    return halves.swapaxes(1, 2).reshape(matrix.shape)


class Weights:
    """`source` has the tensors by their names in `transformers`."""

    def __init__(self, config: Config, source: Source, device: Device) -> None:
        self.config, self.device, self._source = config, device, source
        self.frequencies = device.tensor(config.frequencies, "float32")
        self.embedding = self._read("model.embed_tokens", config.words, config.hidden)
        head = self.embedding if config.tied else self._read("lm_head", config.words, config.hidden)
        self.head = self._with_gains(head, "model.norm")
        self.layers = [self._layer(f"model.layers.{i}") for i in range(config.layers)]

    def _read(self, name: str, *shape: int) -> Tensor:
        try:
            tensor = self._source[f"{name}.weight"]
        except KeyError:
            raise ValueError(f"the checkpoint lacks `{name}.weight`") from None
        if tuple(tensor.shape) != shape:
            raise ValueError(
                f"`{name}.weight` has the shape {list(tensor.shape)}, "
                f"but the configuration gives {list(shape)}"
            )
        return self.device.tensor(tensor, self.config.dtype)

    def _with_gains(self, matrix: Tensor, norm: str) -> Tensor:
        return self.device.tensor(matrix * self._read(norm, self.config.hidden), self.config.dtype)

    def _layer(self, name: str) -> Layer:
        c, library = self.config, self.device.library
        q, k, v = (
            self._read(f"{name}.self_attn.{part}_proj", heads * c.head_dim, c.hidden)
            for part, heads in (("q", c.heads), ("k", c.kv_heads), ("v", c.kv_heads))
        )
        qkv = library.concatenate([pair_rows(q, c.head_dim), pair_rows(k, c.head_dim), v])
        gate_up = library.stack(
            [self._read(f"{name}.mlp.{part}_proj", c.inner, c.hidden) for part in ("gate", "up")]
        )
        return Layer(
            self._with_gains(qkv, f"{name}.input_layernorm"),
            self._read(f"{name}.self_attn.o_proj", c.hidden, c.heads * c.head_dim),
            self._with_gains(gate_up, f"{name}.post_attention_layernorm"),
            self._read(f"{name}.mlp.down_proj", c.hidden, c.inner),
        )
