"""A window's way from its inbox to its report: closed, mined, assigned, reported.

A provisional window goes the same way, and moves no state on. What its mining gave is put by, and takes
effect when the window closes for good. If more posts come first, their transaction throws it all away.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
from msgspec import Struct, json

from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.engine.closing import not_yet_told
from topicstorm.engine.late import KeptModel, models_to_drop
from topicstorm.mining.model import TopicModel
from topicstorm.posts import Posts, pack_posts, unpack_posts
from topicstorm.results import Window
from topicstorm.store import retention
from topicstorm.store.base import without_examples, without_texts
from topicstorm.store.packing import TOPIC_IDS, batches_of, count_posts
from topicstorm.store.retention import Commands
from topicstorm.stream.ledger.measures import add_cpu, cpu_lap, observe
from topicstorm.stream.ledger.outbox import RedisOutbox
from topicstorm.stream.ledger.task import Ledger, Overtaken, View, now_ms
from topicstorm.windows.spans import window_end


class MinedWindow(Struct):
    model: TopicModel | None
    slices: list[tuple[int, int]]  # Ranges of the inbox, each assigned as one piece of work.
    halvings: int  # Of the posts that are counted,
    muted: list[str]
    stored_halvings: int = 0  # and of those that are then kept.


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


class Closings:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._keys = ledger, ledger.keys

    def set_watermark(self, view: View, time: int) -> None:
        cpu = add_cpu(self._keys, {"window": cpu_lap()})
        self._ledger.commit(view, lambda: [("HSET", self._keys.status, "watermark", time), *cpu])

    def close(self, view: View, final: Sequence[int], provisional: int | None) -> None:
        """Once `closed_until` has passed a window, no transaction adds a post to it."""
        ledger, keys = self._ledger, self._keys

        def prepare() -> Commands:
            was, standing = ledger.closed_until(), ledger.provisional()
            closing = [start for start in final if was is None or start >= was]
            commands: Commands = []
            if closing:
                commands.append(("SET", keys.closed_until, window_end(view.task, max(closing))))
            if provisional is not None and (was is None or provisional >= was) and provisional != standing:
                earlier = {w for w in ledger.pending() if w < provisional and (was is None or w >= was)}
                if not earlier.issubset(closing) or (standing is not None and standing > provisional):
                    raise Overtaken
                closing.append(provisional)
                commands.append(("SET", keys.provisional, provisional))
            if closing:
                commands += [("HSET", keys.closed_at, start, now_ms()) for start in closing]
                # For when they close before any clock was read.
                commands.append(
                    ("HSETNX", keys.status, "watermark", window_end(view.task, closing[-1]) * 1000)
                )
            return commands

        watched = [keys.closed_until, keys.provisional, *([] if provisional is None else [keys.weights])]
        ledger.commit(view, prepare, *watched)

    def unfinished(self) -> set[int]:
        """The windows that are closed, for good or not, and await their report."""
        ledger, start = self._ledger, self._ledger.provisional()
        is_waiting = start is not None and ledger.client.hexists(self._keys.open_windows, start)
        return set(ledger.unreported()) | ({start} if start is not None and is_waiting else set())


class Inboxes:
    """The miner's side. Each write raises a version, so that a second miner on another worker is noticed."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._client, self._keys = ledger, ledger.client, ledger.keys
        self._version: tuple[object, int] = (None, 0)

    def changed_elsewhere(self, view: View) -> bool:
        was, self._version = self._version, (view.era, self._stored_version())
        return was != self._version

    def unmined(self) -> dict[int, int]:
        """The weight of each window that the mining state has not passed, earliest first."""
        last = self._client.hget(self._keys.mining, "window")
        return {w: weight for w, weight in self._ledger.pending().items() if last is None or w > int(last)}

    def count_mined(self) -> int:
        """The windows that are mined and await their report."""
        return int(self._client.llen(self._keys.mined))

    def count_batches(self, start: int) -> int:
        return int(self._client.llen(self._keys.inbox(start)))

    def mining_state(self) -> bytes | None:
        state: bytes | None = self._client.hget(self._keys.mining, "state")
        return state

    def is_put_by(self, start: int) -> bool:
        """Whether it was mined while provisional, and no post has joined it since."""
        return bool(self._client.hexists(self._keys.model(start), "state"))

    def join_batches(self, view: View, start: int, first: int, count: int, joined: Posts) -> None:
        inbox = self._keys.inbox(start)
        emptied = [("LSET", inbox, index, b"") for index in range(first + 1, first + count)]
        self._write(
            view, [("LSET", inbox, first, pack_posts(joined)), *emptied, ("LREM", inbox, 1 - count, b"")]
        )

    def store_mined(
        self,
        view: View,
        start: int,
        mined: MinedWindow,
        sample: Posts,
        state: bytes,
        seconds: float,
        weight: int | None,
    ) -> None:
        """A provisional window gives the `weight` that it had before it was read, and others None."""
        keys, attempt = self._keys, self._version[1]
        commands: Commands = [
            (
                "HSET",
                keys.model(start),
                "mined",
                pack_state(mined),
                "sample",
                pack_posts(sample),
                "attempt",
                attempt,
            ),
            ("HSET", keys.mining, "window", start, "state", state)
            if weight is None
            else ("HSET", keys.model(start), "state", state),
            ("RPUSH", keys.mined, start),
            *add_cpu(keys, {"mine": cpu_lap()}),
            *observe(keys, "window_training", seconds),
        ]
        self._write(view, commands, None if weight is None else (start, weight))

    def make_final(self, view: View, start: int) -> None:
        """Move the mining state past a window that was put by, and have it reported again."""
        keys = self._keys
        commands: Commands = [
            ("HSET", keys.mining, "window", start, "state", self._client.hget(keys.model(start), "state")),
            ("LREM", keys.mined, 0, start),
            ("RPUSH", keys.mined, start),
        ]
        self._write(view, commands)

    def _stored_version(self) -> int:
        return int(self._client.hget(self._keys.mining, "version") or 0)

    def _write(self, view: View, commands: Commands, still_first: tuple[int, int] | None = None) -> None:
        keys, version = self._keys, self._version[1]

        def prepare() -> Commands:
            has_grown = still_first and next(iter(self.unmined().items()), None) != still_first
            if has_grown or self._stored_version() != version:
                raise Overtaken
            return [*commands, ("HINCRBY", keys.mining, "version", 1)]

        self._ledger.commit(view, prepare, keys.mining, keys.provisional)
        self._version = (view.era, version + 1)


def read_inbox(ledger: Ledger, start: int, first: int, end: int) -> Posts:
    if not (batches := ledger.client.lrange(ledger.keys.inbox(start), first, end - 1)):
        raise Overtaken
    return pl.concat(map(unpack_posts, batches), rechunk=True)


class MinedWindows:
    """The side of the assigners and the reporter."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._client, self._keys = ledger, ledger.client, ledger.keys

    def attempts(self) -> list[Attempt]:
        """Those that await their report, earliest first."""
        return [self._attempt(int(start)) for start in self._client.lrange(self._keys.mined, 0, -1)]

    def read(self, attempt: Attempt) -> tuple[MinedWindow, set[int]]:
        """What mining gave, and the slices that are assigned."""
        pipe = self._client.pipeline().hmget(self._keys.model(attempt.start), "mined", "attempt")
        (stored, number), done = pipe.hkeys(self._keys.tallies(attempt.start)).execute()
        if stored is None or number != attempt.number:
            raise Overtaken
        return unpack_state(stored, MinedWindow), set(map(int, done))

    def store_slice(self, view: View, attempt: Attempt, index: int, kept: Posts, tallied: Posts) -> None:
        keys, start = self._keys, attempt.start
        commands: Commands = [
            (
                "HSET",
                keys.posts(start),
                index,
                pack_posts(without_texts(kept, self._ledger.results.deleted())),
            ),
            ("HSET", keys.tallies(start), index, pack_posts(tallied)),
            *add_cpu(keys, {"assign": cpu_lap()}),
        ]

        def prepare() -> Commands:
            if not self._client.exists(keys.model(start)) or self._attempt(start) != attempt:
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
        news, told = not_yet_told(window, json.decode(told or b"[]"))
        commands: Commands = [
            *retention.put_window(keys, without_examples(window, ledger.results.deleted())),
            *(self._counting_unkept(assigned) if is_open else [retention.revise(keys)]),
            ("HSET", keys.posts(start), TOPIC_IDS, json.encode(ids)),
            *RedisOutbox(self._client, ledger.name).additions(news),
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
        key = keys.posts(start)
        commands: Commands = [
            *retention.enrol(
                keys, key, sum(client.hstrlen(key, index) for index in range(len(mined.slices)))
            ),
            ("SET", keys.reporting, state),
            ("UNLINK", keys.inbox(start), keys.model(start), keys.tallies(start)),
            *(("HDEL", key, start) for key in (keys.weights, keys.told)),
        ]
        if kept is not None:
            sizes = {int(other): client.hstrlen(keys.models, other) for other in client.hkeys(keys.models)}
            commands.append(("HSET", keys.models, start, packed := pack_state(kept)))
            commands += [("HDEL", keys.models, old) for old in models_to_drop(sizes | {start: len(packed)})]
        return commands

    def _attempt(self, start: int) -> Attempt:
        return Attempt(start, self._client.hget(self._keys.model(start), "attempt"))

    def _head(self) -> tuple[Attempt, bool] | None:
        """The first in the queue, and whether the mining state has passed it."""
        pipe = self._client.pipeline().lindex(self._keys.mined, 0).hget(self._keys.mining, "window")
        start, passed = pipe.execute()
        if start is None:
            return None
        return self._attempt(int(start)), passed is not None and int(passed) >= int(start)
