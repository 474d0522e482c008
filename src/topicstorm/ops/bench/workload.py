"""The posts that a benchmark sends."""

from collections.abc import Iterable, Iterator
from itertools import count, islice

import polars as pl

from topicstorm.posts import Posts
from topicstorm.sources.generated import generate_posts
from topicstorm.sources.records import Batch, parse_records

WINDOW_SECONDS = 60
WINDOW_POSTS = 20_000
LARGE_WINDOW_POSTS = 360_000


def generated_batches() -> Iterator[Batch]:
    records = generate_posts(WINDOW_POSTS, WINDOW_SECONDS, 0, novelty=0.1)
    return (parse_records(list(islice(records, WINDOW_POSTS)), str) for _ in count())


def deal_backlog(batches: Iterable[Batch], most: int) -> Posts:
    """The first posts, with new ids and times that put WINDOW_POSTS in each window, so that runs compare."""
    parts, size = [], 0
    for batch in batches:
        parts.append(batch.posts)
        if (size := size + len(batch.posts)) >= most:
            break
    number = pl.int_range(pl.len(), dtype=pl.Int64)
    time = number * WINDOW_SECONDS * 1000 // WINDOW_POSTS
    return pl.concat(parts).head(most).with_columns(id=number.cast(pl.String), time=time)


def live_posts(backlog: Posts, total: int) -> Iterator[Posts]:
    """The backlog over and over, for Kafka to give each post its id and time."""
    posts = backlog.with_columns(id=pl.lit(None, pl.String), time=pl.lit(None, pl.Int64))
    return (posts.head(left) for left in range(total, 0, -len(posts)))
