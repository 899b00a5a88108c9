"""Results that show themselves, at a prompt and in a notebook."""

import html
from dataclasses import dataclass
from pathlib import Path

from ._errors import translating
from ._kernel import StrPath


class Text(str):
    """A string that is shown without quotes."""

    def __repr__(self) -> str:
        return str(self)


@dataclass(frozen=True, repr=False)
class Picture:
    svg: str
    #: What stands for it in a terminal.
    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_svg_(self) -> str:
        return self.svg

    def save(self, path: StrPath) -> None:
        with translating():
            Path(path).write_text(self.svg, encoding="utf-8")


@dataclass(frozen=True, repr=False)
class Estimate:
    microseconds: float
    #: What holds the kernel up: a unit, "latency" or "launch".
    limit: str
    #: The report of `tirxc estimate`.
    text: str
    timeline: Picture

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        picture = self.timeline.svg[self.timeline.svg.index("<svg") :]
        return f"<pre>{html.escape(self.text)}</pre>{picture}"


@dataclass(frozen=True)
class Tuning:
    #: The options of the fastest candidate, as `jit` takes them.
    options: tuple[str, ...]
    microseconds: float
