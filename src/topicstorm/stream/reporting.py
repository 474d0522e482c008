"""Reporting the next assigned window, and the upkeep of what has been reported."""

import time
from collections.abc import Iterator

from topicstorm.alerts.webhook import Courier
from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.engine.admission import by_window
from topicstorm.engine.late import KeptModel, answer_late
from topicstorm.posts import Posts
from topicstorm.stream.ledger import Ledger, View
from topicstorm.stream.ledger.mined import AssignedWindow, MinedWindows
from topicstorm.stream.ledger.outbox import RedisOutbox
from topicstorm.stream.ledger.upkeep import Upkeep
from topicstorm.stream.turns import for_one_turn
from topicstorm.windows.report import ReportState, report_window

EXPIRE_SECONDS = 2
SWEEP_SECONDS = 300
# Late posts are stored in rounds, unless they pile up, since each round makes every console read afresh.
LATE_SECONDS = 10
LATE_WEIGHT = 8e6


class Reporter:
    """The only writer of windows that are closed for good, so its upkeep races with nothing."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._windows, self.upkeep = ledger, MinedWindows(ledger), Upkeep(ledger)
        self._expire_at = self._sweep_at = self._late_at = 0.0
        self._late_until = 0  # Where in the queue of late posts this round ends.
        self._sweeping: Iterator[None] = iter(())
        self._courier = Courier(RedisOutbox(ledger.client, ledger.name))
        self._noted: Exception | None = None

    def step(self) -> bool:
        """Say whether there may be more to do at once."""
        view = self._ledger.view()
        stored = False
        for assigned in for_one_turn(iter(self._windows.next_assigned, None)):
            self._report(view, assigned)
            stored = True
        stored |= self._settle_late(view)
        self._courier.nudge()
        if (failure := self._courier.failure) and failure is not self._noted:
            self._noted = failure
            self._ledger.add_error("webhook", failure)
        if stored or time.monotonic() > self._expire_at:
            self._expire_at = time.monotonic() + EXPIRE_SECONDS
            self.upkeep.expire(view)
        # A sweep goes a key at a time, between reports.
        if any(True for _ in self._sweeping):
            return True
        if time.monotonic() > self._sweep_at:
            self._sweep_at, self._sweeping = time.monotonic() + SWEEP_SECONDS, self.upkeep.sweep(view)
        return stored

    def _settle_late(self, view: View) -> bool:
        queued, settled = self._ledger.late_weights()
        if queued - settled > (0 if time.monotonic() > self._late_at else LATE_WEIGHT):
            self._late_at, self._late_until = time.monotonic() + LATE_SECONDS, queued
        return settled < self._late_until and self.upkeep.settle_late(view, self._answer_late)

    def _answer_late(self, posts: Posts) -> dict[int, Posts]:
        return {start: answer_late(self.upkeep.kept_model(start), part) for start, part in by_window(posts)}

    def _report(self, view: View, assigned: AssignedWindow) -> None:
        start, mined, stored = assigned.attempt.start, assigned.mined, assigned.report_state
        # The last window of a task that has ended is closed for good, and yet no post has passed its end.
        is_last = view.record.state != "running" and start == max(self._ledger.pending(), default=start)
        state, window, ids = report_window(
            view.task.replace(muted=mined.muted),
            unpack_state(stored, ReportState) if stored else ReportState(),
            start,
            mined.model,
            assigned.sample,
            assigned.tallied,
            provisional=is_last or not assigned.is_final,
            total=assigned.posts,
        )
        kept = None if mined.model is None else KeptModel(mined.model, ids, window.topic_themes)
        self._windows.store_report(view, assigned, window, kept, ids, pack_state(state))
