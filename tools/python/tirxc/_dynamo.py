"""How `torch.compile` meets a jitted function. Dynamo imports this while it traces the call."""

from typing import Any

import torch

from ._jit import FUNCTIONS


@torch.compiler.allow_in_graph
def call(handle: str, /, *arguments: Any, **keywords: Any) -> Any:
    """Dynamo does not look inside. The later stages do, with fake tensors, and find an operator."""
    return FUNCTIONS[handle](*arguments, **keywords)
