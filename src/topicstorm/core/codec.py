"""A stage's state as bytes: MessagePack of plain data and NumPy arrays. Loading it runs no code."""

import sys
from typing import Any, TypeVar, get_origin

import msgspec
import numpy as np

from topicstorm.core.errors import TopicstormError

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

State = TypeVar("State")


def pack_state(state: object) -> bytes:
    return msgspec.msgpack.encode(state, enc_hook=_pack_array)


def unpack_state(packed: bytes, kind: type[State]) -> State:
    try:
        return msgspec.msgpack.decode(packed, type=kind, dec_hook=_unpack_array)
    except msgspec.DecodeError as error:
        raise TopicstormError(
            f"The stored state is damaged, or another release wrote it ({error}). "
            "Carry on with that release, or start a new folder or task."
        ) from error


def _pack_array(value: Any) -> Any:
    if not isinstance(value, np.ndarray) or value.dtype.hasobject:
        raise NotImplementedError(f"{type(value)} cannot be stored")
    return value.dtype.str, value.shape, value.tobytes()


def _unpack_array(kind: Any, value: Any) -> Any:
    if (get_origin(kind) or kind) is not np.ndarray:
        raise NotImplementedError(f"{kind} cannot be loaded")
    dtype, shape, data = value
    return np.frombuffer(data, dtype).reshape(shape).copy()
