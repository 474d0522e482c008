"""How far the topology is behind Kafka, and waiting for it to catch up."""

import time
from collections.abc import Callable
from contextlib import suppress

from topicstorm.core.errors import ServiceError
from topicstorm.sources.kafka import Offsets
from topicstorm.stream.closing import close_ended_windows, count_unread
from topicstorm.stream.condition import diagnose
from topicstorm.stream.ledger import Ledger, Overtaken
from topicstorm.stream.ledger.closings import Closings
from topicstorm.stream.ledger.lessons import Lessons

STALL_SECONDS = 600
FAULT_SECONDS = 180  # Time enough for Storm to replace a worker, or for a server to restart.
CHECK_SECONDS = 5


def lag(ledger: Ledger, ends: Offsets) -> dict[int, int]:
    """The records of each partition that the task has yet to read."""
    return count_unread(ledger.positions(), ends)


class Waiter:
    """Waits for a task while it moves. When it does not, `is_running` is asked about its topology."""

    def __init__(self, ledger: Ledger, is_running: Callable[[], object]) -> None:
        self._ledger, self._is_running = ledger, is_running

    def until_read(self, ends: Offsets) -> None:
        ledger = self._ledger
        self._until_none(lambda: sum(lag(ledger, ends).values()) * (ledger.view().record.state == "running"))

    def until_reported(self, end_offsets: Callable[[], Offsets]) -> None:
        """Close every window that has begun, and wait for its topics and for those of the late posts."""
        ledger, closings = self._ledger, Closings(self._ledger)
        while pending := ledger.pending():
            # Where one partition was read ahead, the others hold older posts, which must not be late.
            self.until_read(end_offsets())
            with suppress(Overtaken):
                close_ended_windows(ledger, max(pending))
                break
        closed = closings.unfinished()
        self._until_none(lambda: len(closed & closings.unfinished()))
        queued, _ = ledger.late_weights()
        self._until_none(lambda: max(queued - ledger.late_weights()[1], 0))

    def until_scored(self) -> None:
        """Wait for class figures that cover every batch so far."""
        lessons = Lessons(self._ledger)
        entry = lessons.last_entry()
        self._until_none(lambda: max(entry - lessons.last_published(), 0))

    def _until_none(self, remaining: Callable[[], int]) -> None:
        seen, moved_at, check_at = None, 0.0, 0.0
        while left := remaining():
            now = time.monotonic()
            if left != seen:
                seen, moved_at, check_at = left, now, now + CHECK_SECONDS
            elif now > check_at:
                self._require_topology()
                self._require_hope(now - moved_at)
                check_at = now + CHECK_SECONDS
            time.sleep(0.05)

    def _require_hope(self, waited: float) -> None:
        condition = diagnose(self._ledger)
        if waited > (FAULT_SECONDS if condition.is_fault else STALL_SECONDS):
            advice = condition.advice or "See `topicstorm status`."
            raise ServiceError(f"The task has not moved in {waited:.0f} s. {advice}")

    def _require_topology(self) -> None:
        try:
            running = self._is_running()
        except ServiceError:
            return  # Workers go on without Nimbus.
        if not running:
            raise ServiceError("No topology is running to finish the task. Run `topicstorm submit`.")
