"""How far the topology is behind Kafka, and waiting for it to catch up."""

import time
from collections.abc import Callable, Mapping

from topicstorm.core.errors import ServiceError
from topicstorm.stream.closing import close_ended_windows
from topicstorm.stream.ledger import Ledger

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

    def until_reported(self) -> None:
        """Close every window that has ended, and wait for its topics."""
        close_ended_windows(self._ledger)
        closed = self._ledger.unreported().keys()
        self._until_none(lambda: len(closed & self._ledger.pending().keys()))

    def until_scored(self) -> None:
        """Wait for class figures that cover every batch so far."""
        client, keys = self._ledger.client, self._ledger.keys
        learned = client.xrevrange(keys.log, count=1)
        entry = int(learned[0][0].split(b"-")[0]) if learned else 0
        self._until_none(lambda: max(entry - int(float(client.hget(keys.status, "figures") or 0)), 0))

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
