"""From JSON records to a batch of posts, with a reason for each record that is not one."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import msgspec
import polars as pl

from topicstorm.posts import READ, Posts
from topicstorm.results import Rejection
from topicstorm.sources.times import parse_times

MAX_RECORD_BYTES = 16_000_000
MAX_TEXT_LENGTH = 250_000
QUOTED_BYTES = 10_000  # How much of a rejected record is kept with its reason.


@dataclass(frozen=True)
class Batch:
    """What some records held. `posts` has the READ columns, with a null time where none was given."""

    posts: Posts
    origins: list[int] = field(default_factory=list)  # The position of each post's record.
    rejections: dict[int, Rejection] = field(default_factory=dict)  # By the record's position.
    skipped: int = 0  # Notices, likes and other non-posts, deletions among them.
    deletions: list[str] = field(default_factory=list)  # The ids of posts that their authors deleted.


class _Post(msgspec.Struct, gc=False):
    text: str
    id: str | int | None = None
    created_at: str | int | float | None = None
    label: str | int | bool | None = None
    author: str | int | None = None
    lang: str | None = None
    tag: str | int | None = None


_decode = msgspec.json.Decoder(_Post).decode


def parse_records(records: Sequence[bytes], place: Callable[[int], str]) -> Batch:
    """`place` names the record at a position. That name is also the id of a post that has none."""
    posts, origins, problems = [], [], {}
    for position, record in enumerate(records):
        try:
            posts.append(_parse_record(record))
            origins.append(position)
        except ValueError as error:
            problems[position] = str(error)

    times, bad_times = parse_times([post.created_at for post in posts])
    frame = pl.DataFrame(
        {
            name: times if name == "time" else _strings(list(map(attrgetter(name), posts)))
            for name in READ.names()
        }
    ).with_columns(pl.col("id", "label", "author", "lang", "tag").replace("", None))
    if len(unnamed := frame["id"].is_null().arg_true()):
        frame = frame.with_columns(frame["id"].scatter(unnamed, [place(origins[row]) for row in unnamed]))
    if bad_times:
        problems |= {origins[row]: reason for row, reason in bad_times.items()}
        frame = frame.filter(~pl.int_range(pl.len()).is_in(list(bad_times)))
        origins = [position for position in origins if position not in problems]
    rejections = {
        position: Rejection(
            place(position), reason, records[position][:QUOTED_BYTES].decode(errors="replace")
        )
        for position, reason in sorted(problems.items())
    }
    return Batch(frame, origins, rejections)


def _parse_record(record: bytes) -> _Post:
    if len(record) > MAX_RECORD_BYTES:
        raise ValueError(f"the record is over the limit of {MAX_RECORD_BYTES:,} bytes.")
    try:
        post = _decode(record)
    except (ValueError, RecursionError):
        post = _parse_leniently(record)
    if len(post.text) > MAX_TEXT_LENGTH:
        raise ValueError(f"its text is over the limit of {MAX_TEXT_LENGTH:,} characters. Split it.")
    return post


def _parse_leniently(record: bytes) -> _Post:
    """Take what Python's own encoder writes (half an emoji, NaN for a gap), or say what is wrong."""
    try:
        value = json.loads(record.decode("utf-8-sig"), parse_constant=lambda _: None)
        return _decode(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8. Save it as UTF-8.") from None
    except msgspec.ValidationError as error:
        raise ValueError(f'it is not a post: {error}. A post is like {{"text": "..."}}.') from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON: {error}. Write one JSON object a record.") from None


def _strings(values: list[object]) -> pl.Series:
    try:
        return pl.Series(values, dtype=pl.String)
    except TypeError:
        return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
