"""A task's sentence encoder: a model from the Hugging Face hub or a folder, or a caller's own object.

Only a model's files are fetched. No text leaves the machine.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from topicstorm.core.errors import UsageError, require_extra

MINILM = "Xenova/all-MiniLM-L6-v2"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx", "model.safetensors")  # Best first.
_OBJECT = "object:"  # Starts the name of an encoder that only its caller holds.
_REMEDY = "Give minilm, a sentence encoder on the Hugging Face hub, or its folder."


@runtime_checkable
class Encoder(Protocol):
    def encode(self, texts: list[str], /) -> Any:
        """An array of floats, with a row for each text."""


class OwnEncoder:
    """A caller's object. A task holds only its `name`, which finds it inside `with using(...)`."""

    def __init__(self, given: object) -> None:
        if isinstance(given, type) or not isinstance(given, Encoder):
            raise UsageError(f"encoder is {given!r}. Give a model's name, or an object with encode(texts).")
        self._given = given
        self._width = self.encode(["The river is rising.", "Polls have closed."]).shape[1]
        self.name = f"{_OBJECT}{type(given).__name__}/{self._width}"

    def encode(self, texts: list[str]) -> NDArray[np.float32]:
        if not texts:
            return np.zeros((0, self._width), np.float32)
        answer = self._given.encode(texts)
        try:
            vectors = np.asarray(answer, np.float32)
        except (TypeError, ValueError):
            vectors = np.zeros(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise UsageError("The encoder's encode(texts) must return one row of numbers for each text.")
        if not np.isfinite(vectors).all():
            raise UsageError("The encoder's encode(texts) returned NaN or infinity. Return finite numbers.")
        return vectors


_own: ContextVar[OwnEncoder | None] = ContextVar("encoder", default=None)


@contextmanager
def using(encoder: OwnEncoder | None) -> Iterator[None]:
    token = _own.set(encoder)
    try:
        yield
    finally:
        _own.reset(token)


def load_encoder(name: str) -> Encoder:
    """A model is loaded once in a process."""
    if not name.startswith(_OBJECT):
        return _load_model(name)
    if (own := _own.get()) is None or own.name != name:
        raise UsageError(
            f"This task's encoder is a Python object ({name.removeprefix(_OBJECT)}), which is not stored. "
            "Pass it again as encoder= to topicstorm.run or Monitor."
        )
    return own


def settle_encoder(name: str) -> str:
    """The name as a task keeps it, which means the same in any working folder."""
    path = os.path.expanduser(name)  # noqa: PTH111 (pathlib's raises on an odd name)
    return os.path.realpath(path) if name != "minilm" and os.path.isdir(path) else name  # noqa: PTH112


@cache
def _load_model(name: str) -> Encoder:
    for module in ("onnxruntime", "huggingface_hub"):
        require_extra(module, "encoder", "--encoder")
    from topicstorm.text.transformer import Transformer

    if name == "minilm":
        folder, weights = _fetch(MINILM, WEIGHTS[:1])
    elif Path(name).is_absolute():
        if not Path(name).is_dir():
            raise UsageError(f"The encoder {name!r} is not a folder. {_REMEDY}")
        folder, weights = Path(name), _weights_in(Path(name), WEIGHTS)
    else:
        folder, weights = _fetch(name, WEIGHTS)
    if weights is None:
        raise UsageError(f"The encoder {name!r} has no tokenizer.json with ONNX or safetensors. {_REMEDY}")
    try:
        return Transformer(folder, folder / weights)
    except Exception as error:  # The libraries' errors share no narrower base.
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise UsageError(f"The encoder {name!r} cannot be used: {cause}. {_REMEDY}") from None


def _weights_in(folder: Path, choices: tuple[str, ...]) -> str | None:
    if not (folder / "tokenizer.json").exists():
        return None
    return next((weights for weights in choices if (folder / weights).exists()), None)


def _fetch(model: str, choices: tuple[str, ...]) -> tuple[Path, str | None]:
    """The copy in the hub's cache comes first, so that a task's model does not change under it."""
    from huggingface_hub import hf_hub_download, list_repo_files, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, "tokenizer.json")
        if isinstance(cached, str) and (weights := _weights_in(Path(cached).parent, choices)):
            return Path(cached).parent, weights
        files = list_repo_files(model)
        if "tokenizer.json" not in files or not (weights := next((w for w in choices if w in files), None)):
            return Path(), None
        # The weights come last, so that an interrupted download is never taken for a whole one.
        for file in ("tokenizer.json", "config.json", "1_Pooling/config.json", f"{weights}_data", weights):
            if file in files:
                fetched = Path(hf_hub_download(model, file))
    except Exception as error:  # Which HTTP client fails beneath the hub's depends on its release.
        raise UsageError(
            f"The encoder {model!r} is not a folder, and could not be fetched from the hub "
            f"({type(error).__name__}). {_REMEDY}"
        ) from None
    return fetched.parents[weights.count("/")], weights
