"""Reporting the next assigned window, and the upkeep of what has been reported."""

import time
from collections.abc import Iterator

import polars as pl
from msgspec import json

from topicstorm.alerts.webhook import Courier
from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.engine.closing import report
from topicstorm.posts import unpack_posts
from topicstorm.store import retention
from topicstorm.store.base import without_examples
from topicstorm.store.retention import TOPIC_IDS, Commands
from topicstorm.stream.alerting import RedisOutbox
from topicstorm.stream.ledger import Ledger, Overtaken, View, now_ms
from topicstorm.stream.measures import add_cpu, cpu_lap, observe
from topicstorm.stream.mining import MinedWindow
from topicstorm.windows.report import ReportState

EXPIRE_SECONDS = 2
SWEEP_SECONDS = 300


class Reporter:
    """The only writer of reported windows and their posts, so its upkeep races with nothing."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._expire_at = self._sweep_at = 0.0
        self._sweeping: Iterator[None] = iter(())
        self._swept: object = None
        self._outbox = RedisOutbox(ledger.client, ledger.name)
        self._courier = Courier(self._outbox)
        self._noted: Exception | None = None

    def step(self) -> bool:
        """Say whether there may be more to do at once."""
        view = self._ledger.view()
        reported = self._report(view)
        self._courier.nudge()
        if (failure := self._courier.failure) and failure is not self._noted:
            self._noted = failure
            self._ledger.add_error("webhook", failure)
        if reported or time.monotonic() > self._expire_at:
            self._expire_at = time.monotonic() + EXPIRE_SECONDS
            self._write(view, retention.expiry(self._ledger.client, self._ledger.keys, view.task))
        # A sweep goes a key at a time, between reports.
        if any(True for _ in self._sweeping):
            return True
        if time.monotonic() > self._sweep_at:
            self._sweep_at, self._sweeping = time.monotonic() + SWEEP_SECONDS, self.sweep(view)
        return reported

    def sweep(self, view: View) -> Iterator[None]:
        """Erase the text of deleted posts, and forget the deletions whose windows are all reported."""
        client, keys = self._ledger.client, self._ledger.keys
        latest = self._ledger.last_window()
        settled = [] if latest is None else client.zrangebyscore(keys.deleted, "-inf", f"({latest}")
        deleted = self._ledger.results.deleted()
        if deleted and (settled or self._swept != (view.era, deleted)):
            for commands in retention.erasures(client, keys, deleted):
                self._write(view, commands)
                yield
            self._write(view, [("ZREM", keys.deleted, *settled)] if settled else [])
            self._swept = view.era, deleted

    def _write(self, view: View, commands: Commands) -> None:
        if commands:
            self._ledger.commit(view, lambda: commands)

    def _report(self, view: View) -> bool:
        ledger, client, keys = self._ledger, self._ledger.client, self._ledger.keys
        if (head := client.lindex(keys.mined, 0)) is None:
            return False
        start = int(head)
        pipe = client.pipeline().hget(keys.model(start), "mined").hlen(keys.tallies(start))
        stored, assigned = pipe.execute()
        if stored is None or assigned < len((mined := unpack_state(stored, MinedWindow)).slices):
            return False
        pipe.get(keys.reporting).hget(keys.model(start), "sample").hvals(keys.tallies(start))
        pipe.hget(keys.open_windows, start).hget(keys.closed_at, start)
        for index in range(assigned):
            pipe.hstrlen(keys.posts(start), index)
        stored_state, sample, tallies, total, closed_at, *sizes = pipe.execute()
        if sample is None:
            raise Overtaken
        state, window, ids = report(
            view.task.replace(muted=mined.muted),
            unpack_state(stored_state, ReportState) if stored_state else ReportState(),
            start,
            mined.model,
            unpack_posts(sample),
            pl.concat(map(unpack_posts, tallies)),
            provisional=max(ledger.pending(), default=start) == start,
            total=int(total),
        )
        commands: Commands = [
            retention.add_window(keys, without_examples(window, ledger.results.deleted())),
            ("HSET", keys.posts(start), TOPIC_IDS, json.encode(ids)),
            *retention.enrol(keys, keys.posts(start), sum(sizes)),
            ("SET", keys.reporting, pack_state(state)),
            *self._outbox.additions(window),
            ("LPOP", keys.mined),
            ("UNLINK", keys.inbox(start), keys.model(start), keys.tallies(start)),
            *(("HDEL", key, start) for key in (keys.open_windows, keys.weights, keys.closed_at)),
            *add_cpu(keys, {"evolve": cpu_lap()}),
            *observe(keys, "window_latency", (now_ms() - int(closed_at or now_ms())) / 1000),
        ]

        def prepare() -> Commands:
            if client.lindex(keys.mined, 0) != head:
                raise Overtaken
            return commands

        ledger.commit(view, prepare, keys.reporting)
        return True
