"""Posts into Kafka, oldest first."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial

import polars as pl
from redis import RedisError

from topicstorm.core.deployment import Deployment
from topicstorm.core.errors import UsageError
from topicstorm.engine.admission import SeenPosts, select_posts
from topicstorm.posts import Posts
from topicstorm.settings import Task
from topicstorm.sources.kafka import Broker, encode_posts
from topicstorm.sources.live import place_name
from topicstorm.store.tasks import Tasks
from topicstorm.stream.learning import read_seen
from topicstorm.stream.ledger import Ledger, Overtaken

STRETCH_POSTS = 5000
STRETCHES_A_SECOND = 25  # At a set rate.


def send_posts(
    broker: Broker, parts: Iterable[Posts], rate: float | None = None, by: Sequence[str] = ()
) -> Iterator[Posts]:
    """Yield each stretch once Kafka has acknowledged it. `rate` is in posts a second."""
    size = STRETCH_POSTS if rate is None else min(max(round(rate / STRETCHES_A_SECOND), 1), STRETCH_POSTS)
    due = time.monotonic()
    for part in parts:
        for posts in part.iter_slices(size):
            records = encode_posts(posts, by)
            if rate is not None:
                time.sleep(max(due - time.monotonic(), 0))
                due = max(due, time.monotonic() - 1) + len(posts) / rate  # It catches up by a second at most.
            broker.send(records)
            yield posts


def without_places(posts: Posts, name: str) -> Posts:
    """Drop the ids that are places in this input, so that Kafka's offsets stand in."""
    return posts.with_columns(pl.when(~pl.col("id").str.starts_with(f"{place_name(name)}:")).then("id"))


def columns_wanted(deployment: Deployment) -> list[str]:
    """Those that the tasks which still read break down by."""
    with suppress(RedisError, UsageError):  # A producer need not be able to reach Redis.
        records = Tasks(deployment.open_redis()).of_topology(deployment.topology_name)
        return [
            column for one in records if one.state in ("running", "not started") for column in one.task.by
        ]
    return []


class LateCounter:
    """Counts the posts that each running task will find late. Those that it has seen are only duplicates."""

    def __init__(self, deployment: Deployment) -> None:
        self.by_task = Counter[str]()
        self._closed: list[tuple[Task, int, Callable[[], SeenPosts]]] = []
        with suppress(RedisError, UsageError):  # A producer need not be able to reach Redis.
            client = deployment.open_redis()
            for record in Tasks(client).of_topology(deployment.topology_name):
                ledger = Ledger(client, record.task.name)
                if record.state == "running" and (closed_until := ledger.closed_until()) is not None:
                    self._closed.append((record.task, closed_until, cache(partial(read_seen, ledger))))

    def count(self, posts: Posts) -> Posts:
        """Call it before they are sent. It returns them as they are."""
        for task, closed_until, seen in self._closed:
            old = posts.filter(pl.col("time").cast(pl.Int64) < closed_until * 1000)
            if len(old) and len(old := select_posts(task, old.with_columns(pl.col("id").fill_null("")))):
                with suppress(RedisError, UsageError, Overtaken):
                    self.by_task += Counter({task.name: len(seen().drop_duplicates(old))})
        return posts
