"""Records of no platform, whose keys have the usual names or those that the user gave."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.json import decode

from topicstorm.sources.fields import find_fields
from topicstorm.sources.options import NONE
from topicstorm.sources.platforms.items import Item, Post, Scalar

# Where an object stands for a value: a user, or MongoDB's wrappers.
_INNER_KEYS = ("screen_name", "username", "acct", "handle", "name", "id", "$date", "$oid", "$numberLong")


def reader_for(keys: Sequence[str], named: dict[str, str]) -> Callable[[bytes], list[Item]] | None:
    """A named key may be a path, such as user.name."""
    nested = {field: key for field, key in named.items() if key not in keys and key.split(".")[0] in keys}
    found = find_fields(keys, named)
    paths = {field: [keys[index]] for field, index in found.items()}
    paths |= {field: key.split(".") for field, key in nested.items() if key != NONE}
    if "text" not in paths:
        return None

    def read(record: bytes) -> list[Item]:
        value = decode(record)
        fields = {field: _follow(value, path) for field, path in paths.items()}
        if not isinstance(text := fields["text"], str):
            raise ValueError(f"it is not a post: its {paths['text'][-1]!r} is not text. Put it in quotes.")
        id, time, label, author, lang, tag, clock = map(
            fields.get, ("id", "time", "label", "author", "lang", "tag", "clock")
        )
        if isinstance(time, str) and isinstance(clock, str) and ":" not in time:
            time = f"{time} {clock}"
        return [Post(text, id, time, label, author, lang if isinstance(lang, str) else None, tag)]

    return read


def _follow(value: Any, path: list[str]) -> Scalar:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return scalar(value)


def scalar(value: Any) -> Scalar:
    """The one value that an object or a list stands for, if there is one."""
    while isinstance(value, dict | list):
        if isinstance(value, list):
            value = value[0] if len(value) == 1 else None
        else:
            value = next((value[key] for key in _INNER_KEYS if key in value), None)
    return value  # type: ignore[no-any-return]
