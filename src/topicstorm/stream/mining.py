"""Mining the next closed window. Its sample is gathered while it is open, so that little is left to do."""

import time
from dataclasses import dataclass, field

import polars as pl
from msgspec import Struct

from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.mining.model import TopicModel
from topicstorm.mining.window import MiningState, mine_window
from topicstorm.posts import pack_posts, unpack_posts
from topicstorm.store import retention
from topicstorm.store.retention import Commands
from topicstorm.stream.ledger import Ledger, Overtaken, View
from topicstorm.stream.measures import add_cpu, cpu_lap, observe
from topicstorm.windows.sample import RunningSample

AHEAD = 4  # Windows that may be gathered at once, and that may await their report.
SLICE_BATCHES = 16
SMALL_SLICE_POSTS = 8000


class MinedWindow(Struct):
    model: TopicModel | None
    slices: list[tuple[int, int]]  # Ranges of the inbox, each assigned as one piece of work.
    halvings: int
    muted: list[str]


@dataclass
class _Gathered:
    halvings: int
    sample: RunningSample = field(default_factory=RunningSample)
    slices: list[tuple[int, int]] = field(default_factory=list)

    @property
    def read(self) -> int:
        return self.slices[-1][1] if self.slices else 0


class Miner:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._gathered: dict[int, _Gathered] = {}
        # Every write here raises the stored version, so a copy of this process on another worker is noticed.
        self._version: tuple[object, int] = (None, 0)

    def step(self) -> bool:
        """Say whether a window was mined."""
        ledger, view = self._ledger, self._ledger.view()
        version, mined = ledger.client.hmget(ledger.keys.mining, "version", "window")
        if self._version != (view.era, int(version or 0)):
            self._version, self._gathered = (view.era, int(version or 0)), {}
        closed_until = ledger.closed_until()  # Read first: what is then read of a closed window is complete.
        unmined = [(w, weight) for w, weight in ledger.pending().items() if mined is None or w > int(mined)]
        for start, weight in unmined[:AHEAD]:
            is_closed = closed_until is not None and start < closed_until
            gathered = self._gather(view, start, retention.halvings(view.task, weight), is_closed)
            if is_closed:
                if ledger.client.llen(ledger.keys.mined) >= AHEAD:
                    break
                self._mine(view, start, gathered)
                return True
        return False

    def _gather(self, view: View, start: int, halvings: int, is_closed: bool) -> _Gathered:
        client, inbox = self._ledger.client, self._ledger.keys.inbox(start)
        gathered = self._gathered.get(start)
        if gathered is None or gathered.halvings != halvings:
            gathered = self._gathered[start] = _Gathered(halvings)
        while (unread := client.llen(inbox) - gathered.read) >= (1 if is_closed else SLICE_BATCHES):
            first, count = gathered.read, min(unread, SLICE_BATCHES)
            stored = pl.concat(map(unpack_posts, client.lrange(inbox, first, first + count - 1)))
            posts = retention.halve(stored, halvings)
            is_small = len(posts) < SMALL_SLICE_POSTS
            if not is_closed and (len(posts) < 2 * SMALL_SLICE_POSTS or len(posts) < len(stored)):
                # Each batch has a fixed cost, in memory while the window is open and in time once it closes.
                emptied = [("LSET", inbox, index, b"") for index in range(first + 1, first + count)]
                joined = ("LSET", inbox, first, pack_posts(posts.rechunk()))
                self._write(view, [joined, *emptied, ("LREM", inbox, 1 - count, b"")])
                count = 1
            if is_closed or not is_small:
                gathered.sample.add(posts)
                gathered.slices.append((first, first + count))
        return gathered

    def _mine(self, view: View, start: int, gathered: _Gathered) -> None:
        keys = self._ledger.keys
        training = time.process_time()
        stored = self._ledger.client.hget(keys.mining, "state")
        sample = gathered.sample.draw()
        state, model = mine_window(
            view.task, unpack_state(stored, MiningState) if stored else MiningState(), sample
        )
        mined = MinedWindow(model, gathered.slices, gathered.halvings, view.task.muted)
        commands: Commands = [
            (
                "HSET",
                keys.mining,
                "window",
                start,
                *(("state", pack_state(state)) if model is not None else ()),
            ),
            ("HSET", keys.model(start), "mined", pack_state(mined), "sample", pack_posts(sample)),
            ("RPUSH", keys.mined, start),
            *add_cpu(keys, {"mine": cpu_lap()}),
            *observe(keys, "window_training", time.process_time() - training),
        ]
        self._write(view, commands)
        del self._gathered[start]

    def _write(self, view: View, commands: Commands) -> None:
        ledger, version = self._ledger, self._version[1]

        def prepare() -> Commands:
            if int(ledger.client.hget(ledger.keys.mining, "version") or 0) != version:
                raise Overtaken
            return [*commands, ("HINCRBY", ledger.keys.mining, "version", 1)]

        ledger.commit(view, prepare, ledger.keys.mining)
        self._version = (view.era, version + 1)
