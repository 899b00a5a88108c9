"""Reads a Hugging Face checkpoint, from a folder or from the hub."""

import importlib
import json
from pathlib import Path
from typing import Any

from config import parse_config

_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"


class Checkpoint:
    """`name` is a folder, or else a model on the hub. Weights are fetched when first read."""

    def __init__(self, name: str, dtype: str | None = None) -> None:
        self._name = name
        settings = self._read_json("config.json")
        if not settings:
            raise ValueError(f"{name} has no config.json")
        self.config = parse_config(settings, dtype)
        ends = self._read_json("generation_config.json").get("eos_token_id")
        ends = settings.get("eos_token_id") if ends is None else ends
        #: The tokens that end a text.
        self.ends: set[int] = {ends} if isinstance(ends, int) else set(ends or ())
        self._shards = self._read_json(_INDEX).get("weight_map", {})
        self._files: dict[str, Any] = {}

    def _find(self, file: str) -> Path | None:
        if Path(self._name).is_dir():
            path = Path(self._name, file)
            return path if path.exists() else None
        hub = importlib.import_module("huggingface_hub")
        try:
            return Path(hub.hf_hub_download(self._name, file))
        except hub.errors.EntryNotFoundError:
            return None
        except (OSError, ValueError) as error:
            raise ValueError(f"{self._name} is no folder, and the hub says: {error}") from None

    def _read_json(self, file: str) -> dict[str, Any]:
        path = self._find(file)
        return json.loads(path.read_text(encoding="utf-8")) if path else {}

    def _open(self, file: str) -> Any:
        path = self._find(file)
        if not path:
            raise ValueError(f"{self._name} has no {file}; only safetensors can be read")
        importlib.import_module("ml_dtypes")  # gives NumPy its bfloat16
        safetensors = importlib.import_module("safetensors")
        try:
            return safetensors.safe_open(path, framework="numpy")
        except safetensors.SafetensorError as error:
            raise ValueError(f"{path} is damaged: {error}") from None

    def __getitem__(self, name: str) -> Any:
        """A tensor as a NumPy array. Raises KeyError if there is none of that name."""
        file = self._shards[name] if self._shards else _WEIGHTS
        if file not in self._files:
            self._files[file] = self._open(file)
        names = self._files[file].keys()
        if name not in names:
            raise KeyError(name)
        return self._files[file].get_tensor(name)
