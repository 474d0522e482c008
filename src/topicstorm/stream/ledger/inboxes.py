"""Open windows' posts, and storing what mining makes of them.

A provisional window moves no state on. What its mining gave is put by, and takes effect when the window
closes for good. If more posts come first, their transaction throws it all away.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl
from msgspec import Struct

from topicstorm.core.codec import pack_state
from topicstorm.engine.edits import with_edits
from topicstorm.mining.model import TopicModel
from topicstorm.posts import Posts, pack_posts, unpack_posts, with_groups
from topicstorm.store.retention import Commands
from topicstorm.stream.ledger.measures import add_cpu, cpu_lap, observe
from topicstorm.stream.ledger.task import Ledger, Overtaken, View


class MinedWindow(Struct):
    model: TopicModel | None
    slices: list[tuple[int, int]]  # Ranges of the inbox, each assigned as one piece of work.
    halvings: int  # Of the posts that are counted,
    muted: list[str]
    stored_halvings: int = 0  # and of those that are then kept.


class Mining(NamedTuple):
    start: int
    mined: MinedWindow
    sample: Posts
    seconds: float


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

    def store_mined(self, view: View, minings: Sequence[Mining], state: bytes, weight: int | None) -> None:
        """`state` follows the last of them.

        A provisional window comes alone, and gives the `weight` that it had before it was read.
        """
        keys, start = self._keys, minings[-1].start
        commands: Commands = []
        for one in minings:
            fields = ("mined", pack_state(one.mined), "sample", pack_posts(one.sample))
            commands.append(("HSET", keys.model(one.start), *fields, "attempt", self._version[1]))
        commands += [
            ("HSET", keys.mining, "window", start, "state", state)
            if weight is None
            else ("HSET", keys.model(start), "state", state),
            ("RPUSH", keys.mined, *(one.start for one in minings)),
            *add_cpu(keys, {"mine": cpu_lap()}),
            *observe(keys, "window_training", [one.seconds for one in minings]),
        ]
        self._write(view, commands, lambda: weight is None or self._is_unchanged(start, weight))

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

    def _is_unchanged(self, start: int, weight: int) -> bool:
        """Whether a provisional window is still closed, and no post has joined it or come before it."""
        is_closed = start == self._ledger.provisional() or start in self._ledger.unreported()
        return is_closed and next(iter(self.unmined().items()), None) == (start, weight)

    def _write(self, view: View, commands: Commands, holds: Callable[[], bool] = lambda: True) -> None:
        keys, version = self._keys, self._version[1]

        def prepare() -> Commands:
            if self._stored_version() != version or not holds():
                raise Overtaken
            return [*commands, ("HINCRBY", keys.mining, "version", 1)]

        self._ledger.commit(view, prepare, keys.mining, keys.provisional)
        self._version = (view.era, version + 1)


def read_inbox(ledger: Ledger, start: int, first: int, end: int) -> Posts:
    if not (batches := ledger.client.lrange(ledger.keys.inbox(start), first, end - 1)):
        raise Overtaken
    posts = with_groups(pl.concat(map(unpack_posts, batches), how="diagonal", rechunk=True))
    return with_edits(posts, ledger.results.deleted())
