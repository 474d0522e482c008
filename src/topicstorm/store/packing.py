"""How posts lie in Redis: a key of posts is a hash of packed batches."""

from collections.abc import Iterable, Mapping

import polars as pl
from msgspec import json

from topicstorm.engine.closing import with_answers, without_answers
from topicstorm.posts import STORED, Posts, pack_posts, unpack_posts

TOPIC_IDS = b"topics"  # The field that names the topic behind each `assignment` of the other fields.
LATE = b"late:"  # Starts the field of a batch of late posts. A number follows, which counts up for the task.

Fields = Mapping[bytes, bytes]


def pack_answered(posts: Posts, ids: list[str]) -> bytes:
    """Stored posts, with the place of each one's topic among `ids`."""
    places = pl.col("topic").cast(pl.Enum(ids)).to_physical().cast(pl.Int32).fill_null(-1)
    return pack_posts(posts.with_columns(assignment=places).drop("topic", "theme"))


def unpack_window(fields: Fields, themes: Mapping[str, str]) -> Posts:
    """A window's posts. It has none until its report has named its topics."""
    if TOPIC_IDS not in fields:
        return STORED.to_frame()
    ids = json.decode(fields[TOPIC_IDS])
    batches = (with_answers(posts, ids, themes, posts) for posts in map(unpack_posts, batches_of(fields)))
    return pl.concat([STORED.to_frame(), *batches]).sort("time", "id")


def unpack_unmined(batches: Iterable[bytes]) -> Posts:
    return pl.concat(without_answers(unpack_posts(batch)) for batch in batches).sort("time", "id")


def batches_of(fields: Fields) -> list[bytes]:
    return [packed for field, packed in fields.items() if field != TOPIC_IDS]


def late_number(field: bytes) -> int:
    """0 for a field that is no batch of late posts."""
    return int(field.removeprefix(LATE)) if field.startswith(LATE) else 0


def count_posts(batches: Iterable[bytes]) -> int:
    return sum(len(pl.read_ipc_stream(packed, columns=["id"])) for packed in batches)
