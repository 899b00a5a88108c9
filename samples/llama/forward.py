"""A pass through the model for a fixed number of rows: its kernels, tensors and launches."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from devices import Tensor
from pages import PAGE_SIZE, Pages
from weights import Weights

import tirxc

_HERE = Path(__file__).resolve().parent
#: Up to here, a product has the time to sum the squares for its norm.
_MOST_ROWS_FOR_FUSED_NORMS = 64
#: Decoding cuts the keys into parts until it has about this many tiles.
_ATTENTION_TILES = 128


class Forward:
    """The rows are tokens of one prompt, or with `decodes` the newest token of each sequence."""

    def __init__(
        self, weights: Weights, caches: Sequence[Tensor], pages: Pages, rows: int, decodes: bool
    ) -> None:
        c, empty = weights.config, weights.device.empty
        self._weights, self._caches, self._decodes = weights, caches, decodes
        self._fuses_norms = rows <= _MOST_ROWS_FOR_FUSED_NORMS
        parts = max(min(_ATTENTION_TILES // (rows * c.kv_heads), 2 * pages.table.shape[1]), 1)
        self.kernels = self._compile(pages, rows, parts)

        self.tokens, self.positions, self.slots = (empty([rows], "int32") for _ in range(3))
        self.table = empty([rows if decodes else 1, pages.table.shape[1]], "int32")
        self.span = empty([2], "int32")
        self._x, self._y, self._normed = (empty([rows, c.hidden], c.dtype) for _ in range(3))
        self._turns = empty([rows, c.head_dim], "float32")
        self._qkv = empty([rows, c.heads + 2 * c.kv_heads, c.head_dim], c.dtype)
        self._attended = empty([rows, c.heads, c.head_dim], c.dtype)
        self._inner = empty([rows, c.inner], c.dtype)
        if decodes:
            results = empty([rows, parts, c.heads, c.head_dim], "float32")
            self._parts = results, empty([rows, parts, c.heads], "float32")

    def _compile(self, pages: Pages, rows: int, parts: int) -> dict[str, tirxc.Kernel]:
        c = self._weights.config
        heads = {"heads": c.heads, "kv_heads": c.kv_heads, "head_dim": c.head_dim}
        paged = {"pages": pages.count, "page_size": PAGE_SIZE, "max_pages": pages.table.shape[1]}
        plain, norm = {"hidden": c.hidden}, {"hidden": c.hidden, "epsilon": c.epsilon}
        fused = norm if self._fuses_norms else plain
        head = fused if self._decodes else {**norm, "rows": 1}
        entries: dict[str, tuple[str, str, dict[str, Any]]] = {
            "embed": ("layers", "embed", {**plain, "words": c.words, "head_dim": c.head_dim}),
            "qkv": ("layers", "qkv", {**fused, **heads, "slots": pages.count * PAGE_SIZE}),
            "out": ("layers", "residual", {**plain, "inner": c.heads * c.head_dim}),
            "swiglu": ("layers", "swiglu", {**fused, "inner": c.inner}),
            "down": ("layers", "residual", {**plain, "inner": c.inner}),
            "head": ("layers", "head", {**head, "words": c.words}),
        }
        if not self._fuses_norms:
            entries["normalize"] = "layers", "normalize", norm
        if self._decodes:
            entries["decode"] = "attention", "decode", {**plain, **heads, **paged, "parts": parts}
            entries["join"] = "attention", "join", {**heads, "parts": parts}
        else:
            entries["prefill"] = "attention", "prefill", {**heads, **paged}

        def build(name: str) -> tirxc.Kernel:
            file, entry, params = entries[name]
            params = {"rows": rows, "dtype": c.dtype, **params}
            arch, include = self._weights.device.arch, [_HERE.parent / "attention"]
            return tirxc.compile(_HERE / f"{file}.tirx", entry, arch, include=include, **params)

        with ThreadPoolExecutor() as pool:
            return dict(zip(entries, pool.map(build, entries), strict=True))

    def _before_product(self, x: Tensor) -> Tensor:
        if self._fuses_norms:
            return x
        self.kernels["normalize"](x, self._normed)
        return self._normed

    def _attend(self, cache: Tensor, next_weights: Tensor) -> None:
        run, qkv = self.kernels, self._qkv
        cache = cache.reshape(-1, PAGE_SIZE, cache.shape[1])
        if self._decodes:
            run["decode"](qkv, cache, self.table, self.positions, next_weights, *self._parts)
            run["join"](qkv, *self._parts, self._attended)
        else:
            run["prefill"](qkv, cache, self.table, self.span, self._attended)

    def launch_layers(self) -> None:
        """`embed` does not overlap, so no kernel here runs beside one of an earlier pass."""
        run, weights, x, y = self.kernels, self._weights, self._x, self._y
        qkv, attended = (tensor.reshape(len(x), -1) for tensor in (self._qkv, self._attended))
        turns = self._turns
        run["embed"](self.tokens, self.positions, weights.embedding, weights.frequencies, x, turns)
        for layer, cache in zip(weights.layers, self._caches, strict=True):
            run["qkv"](self._before_product(x), layer.qkv, turns, self.slots, qkv, cache)
            self._attend(cache, layer.out)
            run["out"](attended, layer.out, x, y)
            run["swiglu"](self._before_product(y), layer.gate_up, self._inner)
            run["down"](self._inner, layer.down, y, x)

    def launch_head(self, scale: float, logits: Tensor, row: int = 0) -> None:
        """For all rows in decoding, and else for `row`."""
        x = self._before_product(self._x) if self._decodes else self._x[row : row + 1]
        self.kernels["head"](x, self._weights.head, scale, logits)
