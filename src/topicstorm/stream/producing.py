"""Posts into Kafka, oldest first."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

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
LOOK_SECONDS = 0.25
UNREACHABLE_SECONDS = 300  # Each try may hold up the posts for a timeout.


def send_posts(
    broker: Broker,
    parts: Iterable[Posts],
    rate: float | None = None,
    by: Sequence[str] = (),
    late: "LateCounter | None" = None,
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
            if late:
                late.count(posts)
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


class _Closed(NamedTuple):
    task: Task
    until: int
    seen: Callable[[], SeenPosts]


class LateCounter:
    """Counts the posts that each running task will find late. Those that it has seen are only duplicates.

    Windows go on closing, by other producers' posts too, so it keeps looking. `warn` hears of each task once.
    """

    def __init__(self, deployment: Deployment, warn: Callable[[str], None]) -> None:
        self._topology, self._warn = deployment.topology_name, warn
        self._client = cache(deployment.open_redis)
        self._ours = Counter[str]()
        self._closed: dict[str, _Closed] = {}
        self._receipts: dict[str, tuple[int, int]] = {}  # Each task's late posts, at the first look and last.
        self._warned: set[str] = set()
        self._look_at, self._is_reachable = 0.0, True
        self._look()

    def count(self, posts: Posts) -> None:
        """Call it just before they are sent."""
        if time.monotonic() > self._look_at:
            self._look()
        for name, (task, until, seen) in self._closed.items():
            old = posts.filter(pl.col("time").cast(pl.Int64) < until * 1000)
            if len(old) and len(old := select_posts(task, old.with_columns(pl.col("id").fill_null("")))):
                with suppress(RedisError, UsageError, Overtaken):
                    self._ours[name] += len(seen().drop_duplicates(old))
            if self._ours[name] and name not in self._warned:
                self._warned.add(name)
                self._warn(name)

    def totals(self) -> dict[str, tuple[int, int]]:
        """By task: our late posts, and all that it counted late meanwhile. Some turn late on their way."""
        if self._is_reachable:
            self._look()
        return {name: (self._ours[name], last - first) for name, (first, last) in self._receipts.items()}

    def _look(self) -> None:
        closed, self._is_reachable = {}, False
        with suppress(RedisError, UsageError):  # A producer need not be able to reach Redis.
            for record in Tasks(self._client()).of_topology(self._topology):
                ledger = Ledger(self._client(), name := record.task.name)
                if record.state == "running":
                    late = ledger.results.summary().late
                    self._receipts[name] = self._receipts.get(name, (late,))[0], late
                    until, known = ledger.closed_until(), self._closed.get(name)
                    if known and known.until == until:
                        closed[name] = known
                    elif until is not None:
                        closed[name] = _Closed(record.task, until, cache(partial(read_seen, ledger)))
            self._is_reachable = True
        self._closed = closed
        self._look_at = time.monotonic() + (LOOK_SECONDS if self._is_reachable else UNREACHABLE_SECONDS)
