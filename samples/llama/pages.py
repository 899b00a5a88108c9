"""Deals out the pages of the cache."""

from collections.abc import Mapping

import numpy as np

PAGE_SIZE = 128


def count_pages(tokens: int) -> int:
    return -(-tokens // PAGE_SIZE)


class Pages:
    """`count` pages, for `batch` sequences of up to `context` tokens."""

    def __init__(self, batch: int, context: int, count: int) -> None:
        self.context, self.count = context, count
        self.lengths = [0] * batch
        self.table = np.full((batch, count_pages(context)), -1, np.int32)
        self._free = list(range(count))

    def require_room(self, more: Mapping[int, int]) -> None:
        """Raises ValueError unless each of these sequences can take so many more tokens."""
        needed = 0
        for sequence, tokens in more.items():
            if sequence not in range(len(self.lengths)):
                raise ValueError(f"a batch of {len(self.lengths)} has no sequence {sequence}")
            length = self.lengths[sequence] + tokens
            if length > self.context:
                raise ValueError(f"{length} tokens do not fit in a context of {self.context}")
            needed += count_pages(length) - count_pages(length - tokens)
        if needed > len(self._free):
            raise ValueError(f"the cache has {len(self._free)} free pages, and needs {needed}")

    def extend(self, sequence: int, tokens: int) -> list[int]:
        """The slots of that many more tokens, counted through all pages."""
        start, row = self.lengths[sequence], self.table[sequence]
        self.lengths[sequence] = end = start + tokens
        for index in range(count_pages(start), count_pages(end)):
            row[index] = self._free.pop()
        indices, offsets = np.divmod(np.arange(start, end), PAGE_SIZE)
        slots: list[int] = (row[indices] * PAGE_SIZE + offsets).tolist()
        return slots

    def release(self, sequence: int) -> None:
        """Empties a sequence, so that another can take its place and its pages."""
        self._free += self.table[sequence, : count_pages(self.lengths[sequence])].tolist()
        self.table[sequence] = -1
        self.lengths[sequence] = 0
