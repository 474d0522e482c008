"""How far the topology is behind Kafka, and waiting for it to catch up."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from topicstorm.core.errors import ServiceError
from topicstorm.stream.closing import close_ended_windows
from topicstorm.stream.ledger import Ledger, Overtaken
from topicstorm.stream.ledger.closings import Closings
from topicstorm.stream.ledger.lessons import Lessons

STALL_SECONDS = 600
CHECK_SECONDS = 5


def lag(ledger: Ledger, ends: Mapping[int, int]) -> dict[int, int]:
    """The records of each partition that the task has yet to read."""
    offsets = {partition: position.offset for partition, position in ledger.positions().items()}
    return {partition: max(end - offsets.get(partition, 0), 0) for partition, end in ends.items()}


class Waiter:
    """Waits for a task while it moves. When it does not, `is_running` is asked about its topology."""

    def __init__(self, ledger: Ledger, is_running: Callable[[], object]) -> None:
        self._ledger, self._is_running = ledger, is_running

    def until_read(self, ends: Mapping[int, int]) -> None:
        ledger = self._ledger
        self._until_none(lambda: sum(lag(ledger, ends).values()) * (ledger.view().record.state == "running"))

    def until_reported(self, end_offsets: Callable[[], Mapping[int, int]]) -> None:
        """Close every window that has ended, and wait for its topics and for those of the late posts."""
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
            elif now - moved_at > STALL_SECONDS:
                raise ServiceError(f"The task has not moved in {STALL_SECONDS} s. See `topicstorm status`.")
            elif now > check_at:
                self._require_topology()
                check_at = now + CHECK_SECONDS
            time.sleep(0.05)

    def _require_topology(self) -> None:
        try:
            running = self._is_running()
        except ServiceError:
            return  # Workers go on without Nimbus.
        if not running:
            raise ServiceError("No topology is running to finish the task. Run `topicstorm submit`.")
