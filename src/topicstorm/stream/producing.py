"""Posts into Kafka, oldest first."""

import time
from collections.abc import Iterable, Iterator

import polars as pl

from topicstorm.posts import Posts
from topicstorm.sources.kafka import Broker, encode_posts
from topicstorm.sources.live import place_name

STRETCH_POSTS = 5000
STRETCHES_A_SECOND = 25  # At a set rate.


def send_posts(broker: Broker, parts: Iterable[Posts], rate: float | None = None) -> Iterator[Posts]:
    """Yield each stretch once Kafka has acknowledged it. `rate` is in posts a second."""
    size = STRETCH_POSTS if rate is None else min(max(round(rate / STRETCHES_A_SECOND), 1), STRETCH_POSTS)
    due = time.monotonic()
    for part in parts:
        for posts in part.iter_slices(size):
            records = encode_posts(posts)
            if rate is not None:
                time.sleep(max(due - time.monotonic(), 0))
                due = max(due, time.monotonic() - 1) + len(posts) / rate  # It catches up by a second at most.
            broker.send(records)
            yield posts


def without_places(posts: Posts, files: Iterable[str]) -> Posts:
    """Drop the ids that are places in a file. On Kafka they would make another file's posts duplicates."""
    is_place = pl.any_horizontal(pl.col("id").str.starts_with(f"{place_name(name)}:") for name in files)
    return posts.with_columns(pl.when(~is_place).then("id"))
