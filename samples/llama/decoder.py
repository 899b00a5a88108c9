"""Generates tokens for a batch of sequences that share a paged cache."""

import functools
import math
import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

from forward import Forward
from pages import PAGE_SIZE, Pages, count_pages
from weights import Weights

import tirxc

_SAMPLING = Path(__file__).resolve().parents[1] / "sampling.tirx"
#: A prompt is taken in chunks, each padded to a power of two, so few sizes are compiled.
_SHORTEST_CHUNK, _LONGEST_CHUNK = 16, 1024


class Decoder:
    """`batch` sequences of up to `context` tokens. By default the cache has pages for them all.

    A `temperature` of 0 always takes the likeliest token.
    """

    def __init__(
        self,
        weights: Weights,
        batch: int,
        context: int,
        pages: int | None = None,
        temperature: float = 0,
        top_k: int = 50,
    ) -> None:
        c, device = weights.config, weights.device
        pages = batch * count_pages(context) if pages is None else pages
        if min(batch, context, pages, top_k) < 1:
            raise ValueError("the batch, the context, the pages and `top_k` must be positive")
        if not 0 <= temperature < math.inf:
            raise ValueError(f"the temperature is {temperature}, but must be 0 or more, and finite")
        if context > c.context:
            raise ValueError(f"the model takes {c.context} tokens, not {context}")
        self._weights, self._device = weights, device
        self._scale = 1 / temperature if temperature else 1.0
        self._top_k = min(top_k, c.words) if temperature else 1
        self._prefills: dict[int, tuple[Forward, Callable[[], None]]] = {}
        self.pages = Pages(batch, context, pages)
        #: For each layer, a row for each slot: the keys of all KV heads, then their values.
        self.caches = [
            device.empty([pages * PAGE_SIZE, 2 * c.kv_heads * c.head_dim], c.dtype)
            for _ in range(c.layers)
        ]
        #: Those of each sequence's next token, divided by the temperature.
        self.logits = device.empty([batch, c.words], c.dtype)
        self._drawn = device.empty([batch], "int32")

    def _prefill_pass(self, rows: int) -> tuple[Forward, Callable[[], None]]:
        if rows not in self._prefills:
            forward = Forward(self._weights, self.caches, self.pages, rows, decodes=False)
            self._prefills[rows] = forward, self._device.replayable(forward.launch_layers)
        return self._prefills[rows]

    @functools.cached_property
    def _decode_pass(self) -> tuple[Forward, Callable[[], None]]:
        forward = Forward(self._weights, self.caches, self.pages, len(self.logits), decodes=True)
        scale, logits = self._scale, self.logits

        def launch() -> None:
            forward.launch_layers()
            forward.launch_head(scale, logits)

        return forward, self._device.replayable(launch)

    @functools.cached_property
    def _sampler(self) -> tirxc.Kernel:
        (rows, words), dtype = self.logits.shape, self._weights.config.dtype
        arch, top_k = self._device.arch, self._top_k
        return tirxc.compile(_SAMPLING, arch=arch, rows=rows, words=words, top_k=top_k, dtype=dtype)

    def _require_words(self, tokens: Collection[int]) -> None:
        if not tokens:
            raise ValueError("there are no tokens")
        for token in min(tokens), max(tokens):
            if not 0 <= token < self._weights.config.words:
                raise ValueError(f"the model's vocabulary has no token {token}")

    def prefill(self, sequence: int, tokens: Sequence[int]) -> None:
        """Adds tokens to one sequence, and sets its row of `logits`."""
        self._require_words(tokens)
        self.pages.require_room({sequence: len(tokens)})
        write = self._device.write
        for first in range(0, len(tokens), _LONGEST_CHUNK):
            chunk, start = tokens[first : first + _LONGEST_CHUNK], self.pages.lengths[sequence]
            rows = max(1 << (len(chunk) - 1).bit_length(), _SHORTEST_CHUNK)
            forward, run = self._prefill_pass(rows)
            padding = rows - len(chunk)
            write(forward.tokens, [*chunk, *[0] * padding])
            write(forward.positions, range(start, start + rows))
            write(forward.slots, self.pages.extend(sequence, len(chunk)) + [-1] * padding)
            write(forward.table, self.pages.table[sequence : sequence + 1])
            write(forward.span, [start, start + len(chunk)])
            run()
        forward.launch_head(self._scale, self.logits[sequence : sequence + 1], len(chunk) - 1)

    def step(self, tokens: Mapping[int, int]) -> None:
        """Adds a token to each of these sequences. The others' `logits` lose their meaning."""
        self._require_words(tokens.values())
        self.pages.require_room(dict.fromkeys(tokens, 1))
        forward, _ = self._decode_pass
        rows = [(0, 0, -1)] * len(self.logits)
        for sequence, token in tokens.items():
            rows[sequence] = token, self.pages.lengths[sequence], self.pages.extend(sequence, 1)[0]
        inputs = forward.tokens, forward.positions, forward.slots
        for tensor, column in zip(inputs, zip(*rows, strict=True), strict=True):
            self._device.write(tensor, column)
        self._device.write(forward.table, self.pages.table)
        self.launch_step()

    def launch_step(self) -> None:
        """The device's work in `step`. It may be repeated, to the same effect."""
        self._decode_pass[1]()

    def sample(self, seed: int) -> list[int]:
        """Draws a token from each row of `logits`."""
        self._sampler(self.logits, seed, self._drawn)
        return [int(token) for token in self._device.read(self._drawn)]

    def generate(
        self, prompts: Sequence[Sequence[int]], most: int, ends: Collection[int] = (), seed: int = 0
    ) -> Iterator[dict[int, int]]:
        """Starts anew, and gives the next token of each unfinished sequence, up to `most` times.

        A sequence finishes with a token of `ends`, or when its context is full.
        """
        for sequence in range(len(self.logits)):
            self.pages.release(sequence)
        self.pages.require_room({sequence: len(prompt) for sequence, prompt in enumerate(prompts)})
        for sequence, prompt in enumerate(prompts):
            self.prefill(sequence, prompt)
        seeds, running = random.Random(seed), list(range(len(prompts)))
        for left in reversed(range(most)):
            drawn = self.sample(seeds.getrandbits(63))
            yield {sequence: drawn[sequence] for sequence in running}
            lengths, context = self.pages.lengths, self.pages.context
            running = [each for each in running if drawn[each] not in ends]
            running = [each for each in running if lengths[each] < context]
            if not running or not left:
                return
            self.step({sequence: drawn[sequence] for sequence in running})
