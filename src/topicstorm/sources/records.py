"""From JSON records to a batch of posts, with a reason for each record that is not one."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache

import msgspec
import polars as pl

from topicstorm.sources.batches import Batch, Draft, finish
from topicstorm.sources.groups import PAGES, groups_in_records
from topicstorm.sources.limits import MAX_RECORD_BYTES, QUOTED_BYTES
from topicstorm.sources.options import NONE, ReadOptions
from topicstorm.sources.platforms import bluesky, generic, mastodon, twitter
from topicstorm.sources.platforms.items import SKIPPED, Item, Notice, Post

__all__ = ["MAX_RECORD_BYTES", "Batch", "draft_records", "parse_records"]

_EXAMPLE = 'A post is like {"text": "..."}.'
_EXACT_FLOATS = 2**53
_CACHED_KEYS_BYTES = 20_000

_decode_post = msgspec.json.Decoder(Post).decode
_decode_object = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_list = msgspec.json.Decoder(list[msgspec.Raw]).decode

Reader = Callable[[bytes], list[Item]]


def parse_records(
    records: Sequence[bytes], place: Callable[[int], str], options: ReadOptions = ReadOptions()
) -> Batch:
    """`place` names the record at a position. That name is also the id of a post that has none."""
    return finish(draft_records(records, place, options), options.date_order, options.timezone, options.by)


def draft_records(records: Sequence[bytes], place: Callable[[int], str], options: ReadOptions) -> Draft:
    def quote(position: int) -> str:
        return records[position][:QUOTED_BYTES].decode(errors="replace")

    draft = Draft(pl.DataFrame(), range(len(records)), place, quote)
    named = {field: key for field, key in options.columns().items() if key != NONE}
    posts = None if named else _only_posts(records)
    if posts is None:
        posts = _sort_out(records, tuple(named.items()), draft)
    ids = [post.id for post in posts]
    columns: dict[str, Sequence[object]] = {
        "id": ids,
        "time": [post.created_at for post in posts],
        "text": [post.text for post in posts],
        "label": [post.label for post in posts],
        "author": [post.author for post in posts],
        "lang": [post.lang for post in posts],
        "tag": [post.tag for post in posts],
    }
    for field in options.columns().keys() - named:
        columns[field] = [None] * len(posts)
    draft.posts = pl.DataFrame({name: _strings(values, name) for name, values in columns.items()})
    if options.by:
        decoded = (_decode_whole(records[position]) for position in dict.fromkeys(draft.origins))
        draft.posts = draft.posts.hstack(groups_in_records(decoded, draft.origins, options.by))
    draft.numeric_ids = bool(ids) and isinstance(ids[0], int)
    return draft


def _decode_whole(record: bytes) -> object:
    """A record that has given a post may still hold what no decoder takes, in a key that was passed over."""
    for mended in (bytes, _mend):
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(mended(record))
    return {}


def _only_posts(records: Sequence[bytes]) -> list[Post] | None:
    """The quick way, for when every record is the product's own."""
    try:
        if max(map(len, records), default=0) <= MAX_RECORD_BYTES:
            return list(map(_decode_post, records))
    except ValueError:
        pass
    return None


def _sort_out(records: Sequence[bytes], named: tuple[tuple[str, str], ...], draft: Draft) -> list[Post]:
    """The posts. Everything else is noted in `draft`."""
    posts, origins = [], []
    for position, record in enumerate(records):
        try:
            items = _read_record(record, named)
        except ValueError as error:
            draft.problems[position] = str(error)
            continue
        for item in items:
            if isinstance(item, Notice):
                draft.skipped += 1
                draft.deletions += [item.deleted] if item.deleted else []
            else:
                posts.append(item)
                origins.append(position)
    draft.origins = origins
    return posts


def _read_record(record: bytes, named: tuple[tuple[str, str], ...]) -> list[Item]:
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
            return _read_object(_mend(record), named)
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8. Save it as UTF-8, or name a file's --encoding.") from None
    except msgspec.ValidationError as error:
        raise ValueError(f"it is not a post: {error}. {_EXAMPLE}") from None
    except (msgspec.DecodeError, json.JSONDecodeError) as error:
        raise ValueError(f"it is not JSON: {error}. Write one JSON object a record.") from None
    except RecursionError:
        raise ValueError(f"it is nested past the limit of several hundred levels. {_EXAMPLE}") from None


def _mend(record: bytes) -> bytes:
    """Take what Python's own encoder writes (half an emoji, NaN for a gap), and a line cut from an array."""
    text = record.decode("utf-8-sig").rstrip().removesuffix(",")
    value = json.loads(text, parse_constant=lambda _: None, strict=False)
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _read_object(record: bytes, named: tuple[tuple[str, str], ...]) -> list[Item]:
    choose = _reader_for if len(record) < _CACHED_KEYS_BYTES else _reader_for.__wrapped__
    return choose(tuple(_decode_object(record)), named)(record)


@lru_cache(1000)
def _reader_for(keys: tuple[str, ...], named: tuple[tuple[str, str], ...]) -> Reader:
    """Records with the same keys are read in the same way."""
    present = frozenset(keys)
    own = generic.reader_for(keys, dict(named))
    platform = bluesky.reader_for(present) or mastodon.reader_for(present) or twitter.reader_for(present)
    page = next((key for key in PAGES if key in present and "text" not in present), None)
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
        entries = _decode_list(_decode_object(record)[key])
        return [item for entry in entries for item in _read_object(bytes(entry), named)] or SKIPPED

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


def _strings(values: Sequence[object], field: str) -> pl.Series:
    try:
        return pl.Series(values, dtype=pl.String)
    except TypeError:
        return pl.Series(
            [value if type(value) is str else _spell(value, field) for value in values], dtype=pl.String
        )


def _spell(value: object, field: str) -> str | None:
    """A column with a gap turns 7 into 7.0, and a long id into one that no longer tells posts apart."""
    if isinstance(value, float) and value.is_integer():
        return None if field == "id" and abs(value) >= _EXACT_FLOATS else str(int(value))
    return None if value is None else str(value)
