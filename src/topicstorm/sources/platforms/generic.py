"""Records of no platform, whose keys have the usual names or those that the user gave."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.json import decode

from topicstorm.sources.fields import TIME_PARTS, find_fields, titled
from topicstorm.sources.options import NONE
from topicstorm.sources.platforms.items import Item, Post, Scalar
from topicstorm.sources.times import time_from_parts, whole_time

# Where an object stands for a value: a user, or MongoDB's wrappers.
_INNER_KEYS: tuple[str, ...] = ("screen_name", "username", "acct", "handle", "unique_id", "name", "id")
_INNER_KEYS += ("$date", "$oid", "$numberLong")


def paths_for(keys: Sequence[str], named: dict[str, str]) -> dict[str, list[str]]:
    """Where each field is. A named key may be a path, such as user.name."""
    nested = {field: key for field, key in named.items() if key not in keys and key.split(".")[0] in keys}
    paths = {field: [keys[index]] for field, index in find_fields(keys, named).items()}
    paths |= {field: key.split(".") for field, key in nested.items() if key != NONE}
    return paths | ({"text": paths.pop("title")} if "title" in paths and "text" not in paths else {})


def reader_for(paths: dict[str, list[str]]) -> Callable[[bytes], list[Item]]:
    def read(record: bytes) -> list[Item]:
        value = decode(record)
        get = {field: _follow(value, path) for field, path in paths.items()}.get
        text, time, lang = get("text"), get("time"), get("lang")
        if "title" in paths and isinstance(title := get("title"), str) and isinstance(text, str | None):
            text = titled(title, text)
        if not isinstance(text, str):
            raise ValueError(f"it is not a post: its {paths['text'][-1]!r} is not text. Put it in quotes.")
        if "year" in paths:
            time = time_from_parts(time, *map(get, TIME_PARTS))
        if isinstance(time, str) and ("clock" in paths or "zone" in paths):
            time = whole_time(time, get("clock"), get("zone"))
        lang = lang if isinstance(lang, str) else None
        return [Post(text, get("id"), time, get("label"), get("author"), lang, get("tag"))]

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
