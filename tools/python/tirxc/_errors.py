"""The exceptions and the warnings of this package."""

import contextlib
import sys
import warnings
from collections.abc import Iterator


class Error(Exception):
    """The base of the others; itself, a damaged file or a failure in the CUDA driver."""


class CompileError(Error):
    """The source does not compile. The message holds the compiler's diagnostics."""


class ArgumentError(Error, ValueError):
    """The arguments do not suit the kernel, which has not been launched."""


class KernelError(Error):
    """The simulator stopped at a fault in the kernel, or cannot run its PTX."""


class MissingError(Error):
    """This machine lacks something: ptxas, memory, the CUDA driver or a suitable GPU."""


def warn(text: str) -> None:
    """Blames the code that has called this package. An empty text is no warning."""
    level = 1
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    if text:
        warnings.warn(text.rstrip(), stacklevel=level)


def translated(error: Exception) -> Exception:
    """What to raise for an exception from Python, the system or a framework."""
    if isinstance(error, Error | Warning):
        return error
    kind = Error if isinstance(error, OSError | MemoryError) else ArgumentError
    translation = kind(str(error) or type(error).__name__)
    translation.__cause__ = error
    return translation


@contextlib.contextmanager
def translating() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise translated(error)  # noqa: B904
