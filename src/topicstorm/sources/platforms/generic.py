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


def paths_for(keys: Sequence[str], named: dict[str, str]) -> dict[str, str]:
    """Where each field is. A named key may be a path, such as user.name."""
    paths = {field: keys[index] for field, index in find_fields(keys, named).items()}
    paths |= {field: key for field, key in named.items() if key != NONE and key.split(".")[0] in keys}
    return paths | ({"text": paths.pop("title")} if "title" in paths and "text" not in paths else {})


def reader_for(paths: dict[str, str]) -> Callable[[bytes], list[Item]]:
    def read(record: bytes) -> list[Item]:
        value = decode(record)
        get = {field: follow(value, path) for field, path in paths.items()}.get
        text, time, lang = get("text"), get("time"), get("lang")
        if "title" in paths and isinstance(title := get("title"), str) and isinstance(text, str | None):
            text = titled(title, text)
        if not isinstance(text, str):
            raise ValueError(f"it is not a post: its {paths['text']!r} is not text. Put it in quotes.")
        if "year" in paths:
            time = time_from_parts(time, *map(get, TIME_PARTS))
        if isinstance(time, str) and ("clock" in paths or "zone" in paths):
            time = whole_time(time, get("clock"), get("zone"))
        lang = lang if isinstance(lang, str) else None
        return [Post(text, get("id"), time, get("label"), get("author"), lang, get("tag"))]

    return read


def follow(value: Any, path: str) -> Scalar:
    """The value at a key, or at a path such as user.name or tags[0]."""
    if isinstance(value, dict) and path in value:
        return scalar(value[path])
    for step in path.replace("[", ".").replace("]", "").split("."):
        if isinstance(value, list) and step.isdecimal() and len(step) < 9:
            value = value[int(step)] if int(step) < len(value) else None
        elif isinstance(value, dict):
            alike = (found for key, found in value.items() if key.casefold() == step.casefold())
            value = value[step] if step in value else next(alike, None)
        else:
            return None
    return scalar(value)


def scalar(value: Any) -> Scalar:
    """The one value that an object or a list stands for, if there is one."""
    while isinstance(value, dict | list):
        if isinstance(value, list):
            value = value[0] if len(value) == 1 else None
        else:
            value = next((value[key] for key in _INNER_KEYS if key in value), None)
    return value  # type: ignore[no-any-return]
