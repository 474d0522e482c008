"""Mined windows on their way to a report: assigned a slice at a time, then reported in order."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl
from msgspec import json

from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.engine.closing import not_yet_told
from topicstorm.engine.late import KeptModel, models_to_drop
from topicstorm.posts import Posts, pack_posts, unpack_posts
from topicstorm.results import Window
from topicstorm.store import retention
from topicstorm.store.base import without_examples, without_texts
from topicstorm.store.packing import TOPIC_IDS, batches_of, count_posts
from topicstorm.store.retention import Commands
from topicstorm.stream.ledger.inboxes import MinedWindow
from topicstorm.stream.ledger.measures import add_cpu, cpu_lap, observe
from topicstorm.stream.ledger.outbox import RedisOutbox
from topicstorm.stream.ledger.task import Ledger, Overtaken, View, now_ms


@dataclass(frozen=True)
class Attempt:
    """One mining of a window. A window that was reopened has had several."""

    start: int
    number: bytes | None


@dataclass(frozen=True)
class AssignedWindow:
    attempt: Attempt
    is_final: bool
    mined: MinedWindow
    sample: Posts
    tallied: Posts
    posts: int
    report_state: bytes | None


class MinedWindows:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._client, self._keys = ledger, ledger.client, ledger.keys

    def attempts(self) -> list[Attempt]:
        """Those that await their report, earliest first."""
        starts = list(map(int, self._client.lrange(self._keys.mined, 0, -1)))
        numbers = self._ask([("HGET", self._keys.model(start), "attempt") for start in starts])
        return list(map(Attempt, starts, numbers))

    def read(self, attempt: Attempt) -> tuple[MinedWindow, set[int]]:
        """What mining gave, and the slices that are assigned."""
        pipe = self._client.pipeline().hmget(self._keys.model(attempt.start), "mined", "attempt")
        (stored, number), done = pipe.hkeys(self._keys.tallies(attempt.start)).execute()
        if stored is None or number != attempt.number:
            raise Overtaken
        return unpack_state(stored, MinedWindow), set(map(int, done))

    def store_slice(self, view: View, attempt: Attempt, index: int, kept: Posts, tallied: Posts) -> None:
        keys, start = self._keys, attempt.start
        kept = without_texts(kept, self._ledger.results.deleted())
        commands: Commands = [
            ("HSET", keys.posts(start), index, pack_posts(kept)),
            ("HSET", keys.tallies(start), index, pack_posts(tallied)),
            *add_cpu(keys, {"assign": cpu_lap()}),
        ]

        def prepare() -> Commands:
            model = keys.model(start)
            if self._ask([("EXISTS", model), ("HGET", model, "attempt")]) != [1, attempt.number]:
                raise Overtaken
            return commands

        self._ledger.commit(view, prepare, keys.model(start))

    def next_assigned(self) -> AssignedWindow | None:
        """The earliest, once all its posts have their topics."""
        keys = self._keys
        if (head := self._head()) is None:
            return None
        attempt, is_final = head
        mined, done = self.read(attempt)
        if len(done) < len(mined.slices):
            return None
        start = attempt.start
        pipe = self._client.pipeline().get(keys.reporting).hmget(keys.model(start), "sample", "attempt")
        pipe.hvals(keys.tallies(start)).hget(keys.open_windows, start)
        state, (sample, number), tallies, posts = pipe.execute()
        if posts is None and (earlier := self._ledger.results.window(start)):
            posts = earlier.posts
        if sample is None or number != attempt.number or posts is None:
            raise Overtaken
        # A slice that was assigned before an upgrade may have other columns.
        tallied = pl.concat(map(unpack_posts, tallies), how="diagonal")
        return AssignedWindow(attempt, is_final, mined, unpack_posts(sample), tallied, int(posts), state)

    def store_report(
        self,
        view: View,
        assigned: AssignedWindow,
        window: Window,
        kept: KeptModel | None,
        ids: list[str],
        state: bytes,
    ) -> None:
        ledger, keys, start = self._ledger, self._keys, window.start
        pipe = self._client.pipeline().hget(keys.closed_at, start).hget(keys.told, start)
        closed_at, told, is_open = pipe.hexists(keys.open_windows, start).execute()
        news, told = not_yet_told(window, json.decode(told or b"[]"), view.actions)
        commands: Commands = [
            *retention.put_window(keys, without_examples(window, ledger.results.deleted())),
            *(self._counting_unkept(assigned) if is_open else [retention.revise(keys)]),
            ("HSET", keys.posts(start), TOPIC_IDS, json.encode(ids)),
            *RedisOutbox(self._client, ledger.name).additions(view.task, news),
            ("LPOP", keys.mined),
            *(("HDEL", key, start) for key in (keys.open_windows, keys.closed_at)),
            *(
                self._settling(assigned, kept, state)
                if assigned.is_final
                else [("HSET", keys.told, start, json.encode(told))]
            ),
            *add_cpu(keys, {"evolve": cpu_lap()}),
            *observe(keys, "window_latency", (now_ms() - int(closed_at or now_ms())) / 1000),
        ]

        def prepare() -> Commands:
            if self._head() != (assigned.attempt, assigned.is_final):
                raise Overtaken
            return commands

        ledger.commit(view, prepare, keys.mined)

    def _counting_unkept(self, assigned: AssignedWindow) -> Commands:
        """The window remembers the count, which is taken back if it is reopened."""
        if not (assigned.mined.halvings or assigned.mined.stored_halvings):
            return []
        keys, start = self._keys, assigned.attempt.start
        unkept = assigned.posts - count_posts(batches_of(self._client.hgetall(keys.posts(start))))
        return [*retention.count_dropped(keys, unkept), ("HSET", keys.model(start), "unkept", unkept)]

    def _settling(self, assigned: AssignedWindow, kept: KeptModel | None, state: bytes) -> Commands:
        """Hand a window's posts over to retention, keep its model for late posts, and drop the rest."""
        client, keys, start, mined = self._client, self._keys, assigned.attempt.start, assigned.mined
        size = sum(self._sizes(keys.posts(start), range(len(mined.slices))))
        commands: Commands = [
            *retention.enrol(keys, keys.posts(start), size),
            ("SET", keys.reporting, state),
            ("UNLINK", keys.inbox(start), keys.model(start), keys.tallies(start)),
            *(("HDEL", key, start) for key in (keys.weights, keys.told)),
        ]
        if kept is not None:
            others = list(map(int, client.hkeys(keys.models)))
            sizes = dict(zip(others, self._sizes(keys.models, others), strict=True))
            commands.append(("HSET", keys.models, start, packed := pack_state(kept)))
            commands += [("HDEL", keys.models, old) for old in models_to_drop(sizes | {start: len(packed)})]
        return commands

    def _sizes(self, key: str, fields: Iterable[int]) -> list[int]:
        return self._ask([("HSTRLEN", key, at) for at in fields])

    def _ask(self, commands: Commands) -> list[Any]:
        """In one round trip, and not at one moment."""
        return list(retention.queue(self._client.pipeline(transaction=False), commands).execute())

    def _attempt(self, start: int) -> Attempt:
        return Attempt(start, self._client.hget(self._keys.model(start), "attempt"))

    def _head(self) -> tuple[Attempt, bool] | None:
        """The first in the queue, and whether the mining state has passed it."""
        pipe = self._client.pipeline().lindex(self._keys.mined, 0).hget(self._keys.mining, "window")
        start, passed = pipe.execute()
        if start is None:
            return None
        return self._attempt(int(start)), passed is not None and int(passed) >= int(start)
