"""Giving every post of a mined window its topic. Several processes share the window's slices."""

import polars as pl

from topicstorm.core.codec import unpack_state
from topicstorm.posts import UNANSWERED, pack_posts, unpack_posts
from topicstorm.store import retention
from topicstorm.store.base import without_texts
from topicstorm.store.retention import Commands
from topicstorm.stream.ledger import Ledger, Overtaken, View
from topicstorm.stream.measures import add_cpu, cpu_lap
from topicstorm.stream.mining import MinedWindow
from topicstorm.windows.report import tally


class Assigner:
    def __init__(self, ledger: Ledger, index: int = 0, count: int = 1) -> None:
        """It is number `index` of `count` assigners."""
        self._ledger, self._index, self._count = ledger, index, count
        self._finished: tuple[object, int] | None = None

    def step(self) -> bool:
        """Say whether it finished its share of a window."""
        ledger, keys, view = self._ledger, self._ledger.keys, self._ledger.view()
        for start in map(int, ledger.client.lrange(keys.mined, 0, -1)):
            if self._finished and self._finished[0] == view.era and start <= self._finished[1]:
                continue
            if (stored := ledger.client.hget(keys.model(start), "mined")) is None:
                continue
            mined, done = (
                unpack_state(stored, MinedWindow),
                set(map(int, ledger.client.hkeys(keys.tallies(start)))),
            )
            turn = start // view.task.window_seconds  # So that small windows do not all go to one process.
            for index in range(len(mined.slices)):
                if (index + turn) % self._count == self._index and index not in done:
                    self._assign(view, start, mined, index)
            self._finished = view.era, start
            return True
        return False

    def _assign(self, view: View, start: int, mined: MinedWindow, index: int) -> None:
        ledger, keys = self._ledger, self._ledger.keys
        first, end = mined.slices[index]
        if not (batches := ledger.client.lrange(keys.inbox(start), first, end - 1)):
            raise Overtaken
        posts = retention.halve(pl.concat(map(unpack_posts, batches), rechunk=True), mined.halvings)
        tallied = tally(mined.model, posts)
        kept = without_texts(posts.select(*UNANSWERED, tallied["assignment"]), ledger.results.deleted())
        commands: Commands = [
            ("HSET", keys.posts(start), index, pack_posts(kept)),
            ("HSET", keys.tallies(start), index, pack_posts(tallied)),
            *add_cpu(keys, {"assign": cpu_lap()}),
        ]

        def prepare() -> Commands:
            if not ledger.client.exists(keys.model(start)):
                raise Overtaken
            return commands

        ledger.commit(view, prepare, keys.model(start))
