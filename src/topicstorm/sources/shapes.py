"""Telling from a JSON record's keys whose it is, and what it holds: a post, a notice or a page of them."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import msgspec

from topicstorm.posts import FIRST_VERSION
from topicstorm.sources.fields import is_usual
from topicstorm.sources.groups import PAGES
from topicstorm.sources.limits import MAX_RECORD_BYTES
from topicstorm.sources.platforms import bluesky, exports, generic, mastodon, twitter
from topicstorm.sources.platforms.items import SKIPPED, Item, Odd, PlatformPost, Post

_EXAMPLE = 'A post is like {"text": "..."}.'
_WRAPPERS = {"source_platform": "data", "kind": "data", "chats": "chats"}  # Zeeschuimer, Reddit, Telegram.
_REPLIES = ("comments", "children", "list")  # Beside a text, these do not make a record a page.
_CACHED_KEYS_BYTES = 20_000

_decode_object = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_list = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_produced = msgspec.json.Decoder(PlatformPost).decode

Reader = Callable[[bytes], list[Item]]


def read_record(record: bytes, named: tuple[tuple[str, str], ...]) -> list[Item]:
    if len(record) > MAX_RECORD_BYTES:
        raise ValueError(
            f"the record is over the limit of {MAX_RECORD_BYTES:,} bytes. Write one post a line."
        )
    try:
        try:
            return _read_object(record, named)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeDecodeError):
            return _read_object(mend_json(record), named)
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8. Save it as UTF-8, or name a file's --encoding.") from None
    except msgspec.ValidationError as error:
        raise ValueError(f"it is not a post: {error}. {_EXAMPLE}") from None
    except (msgspec.DecodeError, json.JSONDecodeError) as error:
        raise ValueError(f"it is not JSON: {error}. Write one JSON object a record.") from None
    except RecursionError:
        raise ValueError(f"it is nested past the limit of several hundred levels. {_EXAMPLE}") from None


def mend_json(record: bytes) -> bytes:
    """Take what Python's own encoder writes (half an emoji, NaN for a gap), and a line cut from an array."""
    text = record.decode("utf-8-sig").rstrip().removesuffix(",")
    value = json.loads(text, parse_constant=lambda _: None, strict=False)
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _read_object(record: bytes, named: tuple[tuple[str, str], ...]) -> list[Item]:
    choose = _reader_for if len(record) < _CACHED_KEYS_BYTES else _reader_for.__wrapped__
    return choose(tuple(_decode_object(record)), named)(record)


class _Plan(NamedTuple):
    """The ways in which a record with certain keys may be read, best first."""

    name: str | None  # The platform's.
    platform: Reader | None
    page: str | None  # The key under which it holds other records.
    paths: dict[str, str]  # Its own fields.


def _plan(keys: tuple[str, ...], named: tuple[tuple[str, str], ...]) -> _Plan:
    present, paths = frozenset(keys), generic.paths_for(keys, dict(named))
    has_text = "text" in paths and ("text" in dict(named) or is_usual("text", paths["text"]))
    inner = [key for mark, key in _WRAPPERS.items() if mark in present and not has_text]
    inner += [key for key in PAGES if "text" not in present and not (has_text and key in _REPLIES)]
    page = next((key for key in inner if key in present), None)
    paths = paths if "text" in paths and (has_text or not (page and named)) else {}
    if FIRST_VERSION in present:  # As `produce` sends it.
        return _Plan(None, lambda record: [_decode_produced(record)], page, paths)
    for name, module in (("Bluesky", bluesky), ("Mastodon", mastodon), ("X", twitter)):
        if platform := module.reader_for(present):
            return _Plan(name, platform, page, paths)
    export = exports.export_for(present)
    return _Plan(export and export.name, export and exports.reader_for(export), page, paths)


def page_entries(record: bytes | bytearray | msgspec.Raw) -> list[msgspec.Raw] | None:
    """The records inside an export or a page of results. None for any other record."""
    with suppress(ValueError, RecursionError):
        fields = _decode_object(record)
        plan = _plan(tuple(fields), ())
        if plan.page and not plan.platform and not (plan.paths and is_usual("text", plan.paths["text"])):
            entries = _entries(fields, plan.page)
            if plan.page in ("chats", "list"):
                return [inner for entry in entries for inner in page_entries(entry) or ()]
            return entries
    return None


def _entries(fields: dict[str, msgspec.Raw], key: str) -> list[msgspec.Raw]:
    is_wrapped = any(_WRAPPERS.get(mark) == key for mark in fields) and memoryview(fields[key])[0] == ord("{")
    return [fields[key]] if is_wrapped else _decode_list(fields[key])


def describe(record: bytes, named: tuple[tuple[str, str], ...]) -> tuple[str | None, dict[str, str]]:
    """A record's platform, or else the keys of its fields."""
    with suppress(ValueError, RecursionError, IndexError):
        fields = _decode_object(mend_json(record))
        plan = _plan(tuple(fields), named)
        if plan.name and "text" not in dict(named):
            return plan.name, {field: repr(key) for field, key in named}
        if plan.page and not plan.paths:
            return describe(bytes(_entries(fields, plan.page)[0]), named)
        return None, {field: repr(path) for field, path in plan.paths.items()}
    return None, {}


@lru_cache(1000)
def _reader_for(keys: tuple[str, ...], named: tuple[tuple[str, str], ...]) -> Reader:
    """Records with the same keys are read in the same way."""
    _, platform, page, paths = _plan(keys, named)
    own = generic.reader_for(paths) if paths else None
    readers = [reader for reader in (platform, page and _page_reader(page, named), own) if reader]
    if named and own and (platform or page):
        readers = (
            [own] if "text" in dict(named) or not platform else [_overlaid(platform, own, dict(named)), own]
        )
    if len(readers) == 1:
        return readers[0]

    def read(record: bytes) -> list[Item]:
        """A record may have a platform's keys, and values of its own under them."""
        if not readers:
            raise ValueError(
                f"it is not a post: it has no text. {_EXAMPLE} Name another key with --text-column."
            )
        for reader in readers[:-1]:
            with suppress(msgspec.ValidationError):
                return reader(record)
        return readers[-1](record)

    return read


def _page_reader(key: str, named: tuple[tuple[str, str], ...]) -> Reader:
    def read(record: bytes) -> list[Item]:
        items: list[Item] = []
        for entry in _entries(_decode_object(record), key):
            try:
                items += _read_object(bytes(entry), named)
            except ValueError as error:
                items.append(Odd(f"one of its {key!r} is not a post: {error}"))
        if all(isinstance(item, Odd) for item in items) and (items or key in _REPLIES):
            raise msgspec.ValidationError(f"its {key!r} holds no text")
        return items or SKIPPED

    return read


def _overlaid(platform: Reader, own: Reader, named: dict[str, str]) -> Reader:
    """The platform's post, with the fields that the user named taken from those keys."""
    fields = ["created_at" if field == "time" else field for field in named]

    def read(record: bytes) -> list[Item]:
        items = platform(record)
        if isinstance(items[0], Post):
            [chosen] = own(record)
            for field in fields:
                setattr(items[0], field, getattr(chosen, field))
        return items

    return read
