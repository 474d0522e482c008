"""How far the topology is behind Kafka, and waiting for it to catch up."""

import time
from collections.abc import Callable, Mapping

from topicstorm.errors import ServiceError
from topicstorm.stream.closing import close_ended_windows
from topicstorm.stream.ledger import Ledger

STALL_SECONDS = 600
CHECK_SECONDS = 5


def lag(ledger: Ledger, ends: Mapping[int, int]) -> dict[int, int]:
    """The records of each partition that the task has yet to read."""
    offsets = {partition: position.offset for partition, position in ledger.positions().items()}
    return {partition: max(end - offsets.get(partition, 0), 0) for partition, end in ends.items()}


def wait_for_task(ledger: Ledger, ends: Mapping[int, int], require_topology: Callable[[], None]) -> None:
    """Return once the task has read up to `ends`, and has reported every window that has ended.

    `require_topology` is called while nothing moves, to raise if nothing is going to.
    """

    def unread() -> int:
        return sum(lag(ledger, ends).values()) if ledger.view().record.state == "running" else 0

    def wait(remaining: Callable[[], int]) -> None:
        seen, moved_at = None, 0.0
        check_at = time.monotonic() + CHECK_SECONDS
        while left := remaining():
            now = time.monotonic()
            if left != seen:
                seen, moved_at, check_at = left, now, now + CHECK_SECONDS
            elif now - moved_at > STALL_SECONDS:
                raise ServiceError(f"The task has not moved in {STALL_SECONDS} s. See `topicstorm status`.")
            elif now > check_at:
                require_topology()
                check_at = now + CHECK_SECONDS
            time.sleep(0.1)

    wait(unread)
    close_ended_windows(ledger)
    closed = ledger.unreported().keys()
    wait(lambda: len(closed & ledger.pending().keys()))
    learned = ledger.client.xrevrange(ledger.keys.log, count=1)
    entry = int(learned[0][0].split(b"-")[0]) if learned else 0
    wait(lambda: max(entry - int(float(ledger.client.hget(ledger.keys.status, "figures") or 0)), 0))
