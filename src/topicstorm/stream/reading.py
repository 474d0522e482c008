"""Reading one task's partitions into batches, from the offsets that Redis holds."""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from kafka import TopicPartition
from kafka.admin import OffsetSpec

from topicstorm.core.errors import ServiceError
from topicstorm.engine.admission import FUTURE_TOLERANCE_MS
from topicstorm.sources.kafka import PLACE_HEADER, Broker, Offsets
from topicstorm.stream.batches import RawBatch, Stretch
from topicstorm.stream.closing import count_unread
from topicstorm.stream.condition import Backlog
from topicstorm.stream.ledger import Ledger, Position, View

BATCH_RECORDS = 5000
BATCH_BYTES = 1_500_000
LINGER_SECONDS = 0.06  # The least time between a partition's batches, unless they are full.
IN_FLIGHT = 3
MAX_PLACE_BYTES = 100
MAX_BACK_OFF_SECONDS = 5
CROWDED_WINDOWS = 500
CROWDED_WEIGHT = 128e6

_attempts = count()


@dataclass
class _Lane:
    """One partition, since its last rewind."""

    next: int  # Where its next batch starts.
    attempt: int = field(default_factory=lambda: next(_attempts))
    waiting: list[Any] = field(default_factory=list)
    waiting_bytes: int = 0
    cut_at: float = float("-inf")
    in_flight: int = 0
    held: bool = False
    skip_to: int | None = None


class TaskReader:
    """Batches are at most a few in flight, so a fast producer makes lag grow and never memory."""

    def __init__(self, ledger: Ledger, broker: Broker) -> None:
        self._ledger, self._broker = ledger, broker
        self._consumer = broker.open_consumer()
        self._view = ledger.view()
        self._assigned: set[int] = set()
        self._lanes: dict[int, _Lane] = {}  # A partition has none between a failure and its rewind.
        self._failures: dict[int, tuple[int, float]] = {}  # How many in a row, and when to try again.
        self._topic_id: str | None = None
        self.backlog = Backlog()

    def refresh(self, partitions: Collection[int], ends: Offsets) -> None:
        """Compare with Redis: rewind where needed, and hold back partitions while windows pile up."""
        view, era = self._ledger.view(), self._view.era
        self._view, positions = view, self._ledger.positions()
        if ends.topic_id != self._topic_id:
            self._turn_to(ends.topic_id, positions)
        if view.era != era or self._assigned != set(partitions):
            self._assigned, self._lanes = set(partitions), {}
            self._consumer.assign(list(map(self._key, partitions)))
        held = self._held_partitions(view, {key: positions.get(key, Position()) for key in ends}, ends)
        offsets = {key: positions.get(key, Position()).offset_in(ends.topic_id) for key in partitions}
        self.backlog.note(offsets, ends, held)
        for partition, offset in offsets.items():
            lane = self._lanes.get(partition)
            if lane is None or (not lane.in_flight and lane.next != offset):
                self._lanes.pop(partition, None)
                if time.monotonic() < self._failures.get(partition, (0, 0))[1]:
                    continue
                self._consumer.seek(self._key(partition), offset or self._first_offset(partition, ends))
                lane = self._lanes[partition] = _Lane(offset)
            lane.held = partition in held
            # It waits only while an expired offset is being reset, which a timeout of 0 would abort for ever.
            position = self._consumer.position(self._key(partition), timeout_ms=1000)
            # Transaction markers and expired records take offsets too. An empty batch moves past them.
            lane.skip_to = None if lane.waiting or position in (None, lane.next) else position

    def poll(self) -> Iterator[tuple[int, RawBatch]]:
        """The batches that are ready, each with its attempt, which `acknowledge` and `fail` need."""
        wanted = {
            key for key, lane in self._lanes.items() if not lane.held and lane.waiting_bytes < 2 * BATCH_BYTES
        }
        paused = {key.partition for key in self._consumer.paused()}
        self._consumer.pause(*map(self._key, self._assigned - wanted - paused))
        self._consumer.resume(*map(self._key, wanted & paused))
        if wanted:
            for key, records in self._consumer.poll(0, max_records=2 * BATCH_RECORDS).items():
                lane = self._lanes[key.partition]
                lane.waiting += records
                lane.waiting_bytes += _size(records)
        for partition, lane in self._lanes.items():
            is_full = lane.waiting_bytes >= BATCH_BYTES or len(lane.waiting) >= BATCH_RECORDS
            has_lingered = not lane.in_flight and time.monotonic() - lane.cut_at >= LINGER_SECONDS
            has_any = lane.waiting or lane.skip_to is not None
            if has_any and lane.in_flight < IN_FLIGHT and (is_full or has_lingered):
                yield lane.attempt, self._cut(partition, lane)

    def acknowledge(self, partition: int, attempt: int) -> None:
        if (lane := self._lanes.get(partition)) and lane.attempt == attempt:
            lane.in_flight -= 1
            self._failures.pop(partition, None)

    def fail(self, partition: int, attempt: int) -> None:
        if (lane := self._lanes.get(partition)) and lane.attempt == attempt:
            del self._lanes[partition]
            failures = self._failures.get(partition, (0, 0))[0] + 1
            self._failures[partition] = failures, time.monotonic() + min(failures / 2, MAX_BACK_OFF_SECONDS)

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=1000)

    def _key(self, partition: int) -> TopicPartition:
        return TopicPartition(self._broker.topic, partition)

    def _turn_to(self, topic_id: str | None, positions: dict[int, Position]) -> None:
        if self._assigned:  # The consumer holds the earlier topic's records and leader epochs.
            self.close()
            self._consumer, self._assigned = self._broker.open_consumer(), set()
        if (read := {at.topic_id for at in positions.values()} - {None}) and topic_id not in {None, *read}:
            message = (
                f"The topic {self._broker.topic} is not the one that this task was reading, so it is read "
                "from its start. Any records of the earlier one that were not yet read are not counted."
            )
            self._ledger.add_error("spout", ServiceError(message))
        self._topic_id = topic_id

    def _cut(self, partition: int, lane: _Lane) -> RawBatch:
        fitting = len(lane.waiting) * BATCH_BYTES // max(lane.waiting_bytes, 1) + 1
        records, lane.waiting = (lane.waiting[: (size := min(fitting, BATCH_RECORDS))], lane.waiting[size:])
        end = records[-1].offset + 1 if records else lane.skip_to
        assert end is not None
        if (first := records[0].offset if records else end) != lane.next:
            self._report_expiry(partition, lane.next, first)
        stretch = Stretch(
            self._ledger.name,
            self._view.record.token,
            self._broker.topic,
            partition,
            lane.next,
            end,
            self._topic_id,
        )
        lane.next, lane.skip_to, lane.waiting_bytes = end, None, _size(lane.waiting)
        lane.in_flight, lane.cut_at = lane.in_flight + 1, time.monotonic()
        offsets, stamps = [record.offset for record in records], [record.timestamp for record in records]
        places = {
            position: value[:MAX_PLACE_BYTES].decode(errors="replace")
            for position, record in enumerate(records)
            for name, value in record.headers
            if name == PLACE_HEADER and value
        }
        return RawBatch(stretch, offsets, stamps, [record.value for record in records], places=places)

    def _first_offset(self, partition: int, ends: Offsets) -> int:
        if (start := self._view.task.start) is None:
            return 0
        # A post's time is never far beyond its record's, so the records before this hold nothing wanted.
        found = self._broker.offsets(max(start * 1000 - FUTURE_TOLERANCE_MS, 0))[partition]
        return ends[partition] if found < 0 else found

    def _report_expiry(self, partition: int, expected: int, found: int) -> None:
        if expected and not self._broker.offsets(OffsetSpec.EARLIEST)[partition] <= expected < found:
            message = (
                f"Kafka no longer holds offset {expected} of partition {partition}, so reading goes on from "
                f"{found}. The records between were never read. Lengthen the topic's retention."
            )
            self._ledger.add_error("spout", ServiceError(message))

    def _held_partitions(self, view: View, positions: dict[int, Position], ends: Offsets) -> set[int]:
        """While too much awaits mining: all of them if it is closed, or else those that run ahead."""

        def crowded(windows: dict[int, int]) -> bool:
            return len(windows) > CROWDED_WINDOWS or sum(list(windows.values())[1:]) > CROWDED_WEIGHT

        queued, settled = self._ledger.late_weights()
        if crowded(self._ledger.unreported()) or queued - settled > CROWDED_WEIGHT:
            return set(positions)
        unread = [positions[key].clock.time for key, left in count_unread(positions, ends).items() if left]
        if not unread or not crowded(self._ledger.pending()):
            return set()
        slowest = min(float("-inf") if clock is None else clock for clock in unread)
        limit = slowest + view.task.window_seconds * 1000
        return {key for key, at in positions.items() if at.clock.time is not None and at.clock.time > limit}


def _size(records: list[Any]) -> int:
    return sum(record.serialized_value_size for record in records) + 50 * len(records)
