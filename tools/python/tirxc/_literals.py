"""Spells Python values as the literals that `-D` takes."""

import math

import numpy as np

from ._errors import ArgumentError


def dtype_name(value: object) -> str | None:
    if type(value).__module__ == "torch" and type(value).__name__ == "dtype":
        return str(value).removeprefix("torch.")
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value).name
    return None


def spell(name: str, value: object) -> str:
    """Takes the dtypes of NumPy and PyTorch as their names, and a subclass as its built-in base."""
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    match dtype_name(value) or value:
        case None | bool() as constant:
            return repr(constant)
        case int() as integer:
            return int.__repr__(integer)
        case float() as real:
            text = float.__repr__(real)
            return text if math.isfinite(real) else f"float('{text}')"
        case str() as text:
            return str.__repr__(text)
        case tuple() as items:
            return "(" + "".join(f"{spell(name, item)}," for item in items) + ")"
        case list() as items:
            return "[" + ",".join(spell(name, item) for item in items) + "]"
        case set() as items:
            spellings = ",".join(sorted(spell(name, item) for item in items))
            return "{" + spellings + "}" if items else "set()"
        case dict() as items:
            pairs = (f"{spell(name, key)}:{spell(name, item)}" for key, item in items.items())
            return "{" + ",".join(pairs) + "}"
    raise ArgumentError(
        f"`{name}` cannot be given a value of type {type(value).__name__}; pass None, a number, "
        "a string or a dtype, or a tuple, list, set or dict of them"
    )
