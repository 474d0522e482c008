"""The columns that --by names. Only their values are kept, as each post's `groups`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import polars as pl
from msgspec import json

from topicstorm.posts import Posts, group_columns
from topicstorm.sources.fields import find_fields, is_usual
from topicstorm.sources.platforms.generic import follow

MAX_VALUE_LENGTH = 100
# The keys under which a page or an export holds its records.
PAGES = (
    "statuses tweets posts feed messages results items records data orderedItems children list comments "
    "comments_v2 group_posts_v2 ig_stories group_comments_v2 status_updates ig_reels_media "
    "comments_reels_comments"
).split()
OWN_FIELDS = ("label", "author", "lang", "tag")  # These need no column of their name.
_ID_KEYS = ("id", "id_str", "uri", "name")


def group_fields(by: Sequence[str]) -> list[str]:
    """What each column is called in a layout and in a draft."""
    return [f"by {column}" for column in by]


def find_group(names: Sequence[str], column: str) -> int | None:
    return find_fields(names, {"by": column}).get("by")


def groups_in_records(
    records: Iterable[Any], origins: Sequence[int], ids: pl.Series, by: Sequence[str]
) -> list[pl.Series]:
    """`records` are decoded, one for each distinct origin. A page's posts have their own entries' values."""
    rows = []
    by_record = groupby(zip(origins, ids.to_list(), strict=True), itemgetter(0))
    for record, (_, posts) in zip(records, by_record, strict=True):
        for entry in _entries(record, [id for _, id in posts]):
            rows.append([_value(entry, column, record) for column in by])
    return [
        pl.Series(field, [row[place] for row in rows], pl.String)
        for place, field in enumerate(group_fields(by))
    ]


def gather_groups(posts: pl.DataFrame, by: Sequence[str]) -> pl.Series:
    """From a draft's columns. A column with a gap turns 7 into 7.0, which is the same group."""
    values = []
    for column, field in zip(by, group_fields(by), strict=True):
        sources = [
            name for name in (field, column if column in OWN_FIELDS else None) if name in posts.columns
        ]
        value = pl.coalesce(*sources, pl.lit(None, pl.String)).str.strip_chars()
        value = value.str.replace(r"^(-?\d+)\.0$", "${1}").str.head(MAX_VALUE_LENGTH)
        values.append(pl.when(value != "").then(value))
    return posts.with_columns(groups=pl.concat_list(values))["groups"]


def columns_with_values(posts: Posts, by: Sequence[str]) -> set[str]:
    return {values.name for values in posts.select(group_columns(by)) if values.count()}


def _entries(record: Any, ids: list[str | None]) -> list[Any]:
    """The part of a record that each of its posts came from. In a page that also holds notices, by its id."""
    if "text" in record:
        return [record] * len(ids)
    entries = list(_leaves(record))
    if len(entries) == len(ids):
        return entries
    by_id = {str(entry[key]): entry for entry in entries for key in _ID_KEYS if key in entry}
    return [by_id.get(id or "", record) for id in ids]


def _leaves(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for entry in value:
            yield from _leaves(entry)
    elif isinstance(value, dict):
        inner = list(_leaves([value[key] for key in (*PAGES, "tweet") if key in value]))
        has_text = inner and any(isinstance(value[key], str) and is_usual("text", key) for key in value)
        yield from [value] if has_text or not inner else inner


def _value(record: Any, column: str, page: Any) -> str | None:
    """A post's own value, or else its page's. `produce` sends the values under "groups"."""
    for holder in (record.get("groups"), record, page):
        if (value := follow(holder, column.removeprefix("$."))) is not None:
            return value if isinstance(value, str) else json.encode(value).decode()
    return None
