"""From JSON records to a batch of posts, with a reason for each record that is not one."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import msgspec
import polars as pl

from topicstorm.engine.edits import Edit
from topicstorm.posts import FIRST_VERSION
from topicstorm.sources.batches import Batch, Draft, drop_removed, finish
from topicstorm.sources.groups import groups_in_records
from topicstorm.sources.limits import MAX_RECORD_BYTES, QUOTED_BYTES
from topicstorm.sources.options import NONE, ReadOptions
from topicstorm.sources.platforms.items import SKIPPED, Notice, Odd, PlatformPost, Post
from topicstorm.sources.revisions import with_edits_applied
from topicstorm.sources.shapes import describe, mend_json, read_record

__all__ = ["MAX_RECORD_BYTES", "Batch", "draft_records", "parse_records"]

_EXACT_FLOATS = 2**53

_decode_post = msgspec.json.Decoder(Post).decode


def parse_records(
    records: Sequence[bytes], place: Callable[[int], str], options: ReadOptions = ReadOptions()
) -> Batch:
    """`place` names the record at a position. That name is also the id of a post that has none."""
    drop_removed(draft := draft_records(records, place, options))
    batch = finish(draft, options.date_order, options.timezone, options.by)
    return with_edits_applied(batch)


def draft_records(records: Sequence[bytes], place: Callable[[int], str], options: ReadOptions) -> Draft:
    def quote(position: int) -> str:
        return records[position][:QUOTED_BYTES].decode(errors="replace")

    draft = Draft(pl.DataFrame(), range(len(records)), place, quote)
    named = {field: key for field, key in options.columns().items() if key != NONE}
    posts = None if named else _only_posts(records)
    draft.is_own = posts is not None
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
    if not draft.is_own and any(firsts := [getattr(post, FIRST_VERSION, None) for post in posts]):
        columns[FIRST_VERSION] = [None] * len(posts) if "id" in options.columns() else firsts
    for field in options.columns().keys() - named:
        columns[field] = [None] * len(posts)
    draft.posts = pl.DataFrame({name: _strings(values, name) for name, values in columns.items()})
    if options.by:
        decoded = (_decode_whole(records[position]) for position in dict.fromkeys(draft.origins))
        draft.posts = draft.posts.hstack(
            groups_in_records(decoded, draft.origins, draft.posts["id"], options.by)
        )
    if posts:
        draft.describe = partial(describe, records[draft.origins[0]], tuple(named.items()))
    draft.numeric_ids = bool(ids) and isinstance(ids[0], int)
    return draft


def _decode_whole(record: bytes) -> object:
    """A record that has given a post may still hold what no decoder takes, in a key that was passed over."""
    for mended in (bytes, mend_json):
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
            items = read_record(record, named)
        except ValueError as error:
            draft.problems[position] = str(error)
            continue
        if items is SKIPPED:  # Most of a firehose.
            draft.skipped += 1
            continue
        for item in items:
            if isinstance(item, Notice):
                draft.skipped += 1
                draft.deletions += item.deleted
            elif isinstance(item, Odd):
                draft.problems.setdefault(position, item.reason)
            else:
                posts.append(item)
                origins.append(position)
                if type(item) is PlatformPost:
                    for id in item.replaces:
                        draft.edits.append(Edit(id, item.version, str(item.id), item.text))
                    if item.account and item.account != item.author:
                        draft.handles[item.account] = str(item.author)
    draft.origins = origins
    return posts


def _strings(values: Sequence[object], field: str) -> pl.Series:
    if values and values[0] is None and values.count(None) == len(values):
        return pl.Series(dtype=pl.String).clear(len(values))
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
