"""The Kafka spout."""

import time
from functools import cached_property
from typing import Any

from kafka.errors import UnknownTopicOrPartitionError
from streamparse import Spout

from topicstorm.results import Condition
from topicstorm.sources.kafka import Broker, Offsets
from topicstorm.storm.component import TaskComponent
from topicstorm.storm.protocol import encode
from topicstorm.stream.condition import NOT_POLLED, PATIENCE_SECONDS
from topicstorm.stream.ledger import Ledger
from topicstorm.stream.ledger.heartbeats import EVERY_TASK
from topicstorm.stream.ledger.measures import cpu_lap
from topicstorm.stream.reading import TaskReader

REFRESH_SECONDS = 0.5
IDLE_SECONDS = 0.01
# Of all tasks together. With more, batches would time out in the bolts' queues, and be sent again and again.
RECORDS_IN_FLIGHT = 60_000


class KafkaSpout(TaskComponent[TaskReader], Spout):
    outputs = ["partition", "batch"]
    _in_flight = 0

    def initialize(self, storm_conf: dict[str, Any], context: dict[str, Any]) -> None:
        self._refresh_at = time.monotonic()
        super().initialize(storm_conf, context)

    def troubles(self) -> dict[str, Condition]:
        if time.monotonic() > self._refresh_at + PATIENCE_SECONDS:
            return {EVERY_TASK: NOT_POLLED}
        readers = self._workers.copy().items()
        waiting = {name: trouble for name, reader in readers if (trouble := reader.backlog.trouble)}
        return waiting | super().troubles()

    @cached_property
    def broker(self) -> Broker:
        return Broker(self.deployment)

    def make_worker(self, ledger: Ledger) -> TaskReader:
        return TaskReader(ledger, self.broker)

    def drop_worker(self, name: str) -> None:
        if reader := self._workers.pop(name, None):
            reader.close()

    def next_tuple(self) -> None:
        if time.monotonic() > self._refresh_at:
            self._refresh()
            self._refresh_at = time.monotonic() + REFRESH_SECONDS
        idle = True
        for name, reader in list(self._workers.items()):
            if self._in_flight >= RECORDS_IN_FLIGHT:
                break
            with self.guard(name, step="poll"):
                try:
                    for attempt, batch in reader.poll():
                        partition, size, idle = batch.stretch.partition, len(batch.offsets), False
                        batch.cpu["spout"] = cpu_lap()
                        self.emit([partition, encode(batch)], f"{name} {partition} {attempt} {size}")
                        self._in_flight += size
                        self._workers[name] = self._workers.pop(name)  # The others have their turns first.
                except Exception:
                    self.drop_worker(name)  # Its consumer may have moved past records that were never sent.
                    raise
        if idle:
            time.sleep(IDLE_SECONDS)

    def ack(self, tup_id: str) -> None:
        name, partition, attempt, size = tup_id.split()
        self._in_flight -= int(size)
        if reader := self._workers.get(name):
            reader.acknowledge(int(partition), int(attempt))

    def fail(self, tup_id: str) -> None:
        name, partition, attempt, size = tup_id.split()
        self._in_flight -= int(size)
        if reader := self._workers.get(name):
            reader.fail(int(partition), int(attempt))

    def _refresh(self) -> None:
        index, count = self.share
        with self.guard():
            names = self.tasks(running_only=True)
            ends = self._end_offsets() if names else Offsets({})
            self.topic_id = ends.topic_id
            if partitions := [partition for partition in ends if partition % count == index]:
                for name in names:
                    with self.guard(name):
                        self.worker(name).refresh(partitions, ends)

    def _end_offsets(self) -> Offsets:
        try:
            return self.broker.offsets()
        except UnknownTopicOrPartitionError:
            self.topic_id = None
            for name in list(self._workers):  # They would read its namesake from the old offsets.
                self.drop_worker(name)
            raise
