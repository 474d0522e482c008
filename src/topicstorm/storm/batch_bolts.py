"""The bolts that a batch passes through: clean, hashtags and classify."""

from functools import cached_property
from typing import Any

from streamparse import Bolt, Stream

from topicstorm.sources.kafka import Broker
from topicstorm.storm.component import TaskComponent, Worker
from topicstorm.storm.protocol import decode, encode
from topicstorm.stream.batches import CleanBatch, RawBatch, clean_batch, mark_batch
from topicstorm.stream.committing import Committer
from topicstorm.stream.dead_letters import send_dead_letters
from topicstorm.stream.ledger import Ledger

UNSEEDED = "unseeded"


class BatchBolt(TaskComponent[Worker], Bolt):
    auto_ack = False
    takes: type[Any] = CleanBatch

    def handle(self, worker: Worker, batch: Any) -> bool:
        """False makes the spout rewind the partition."""
        raise NotImplementedError

    def process(self, tup: Any) -> None:
        batch, handled = decode(tup.values.batch, self.takes), False
        with self.guard(batch.stretch.task, step=batch.stretch.partition):
            handled = self.handle(self.worker(batch.stretch.task), batch)
        (self.ack if handled else self.fail)(tup)

    def process_tick(self, tup: Any) -> None:
        with self.guard():
            self.tend(self.tasks())
        self.ack(tup)

    def tend(self, names: list[str]) -> None:
        """Called every second."""


class CleanBolt(BatchBolt[Ledger]):
    # A task with no ontology has nothing for the hashtags bolt. If it gains one, a batch may overtake
    # another, which is refused and read again.
    outputs = [Stream(["partition", "batch"]), Stream(["partition", "batch"], name=UNSEEDED)]
    takes = RawBatch

    @cached_property
    def broker(self) -> Broker:
        return Broker(self.deployment)

    def make_worker(self, ledger: Ledger) -> Ledger:
        return ledger

    def handle(self, worker: Ledger, batch: RawBatch) -> bool:
        cleaned, rejections = clean_batch(task := worker.view().task, batch)
        if rejections:
            send_dead_letters(self.broker, batch, rejections)
        self.emit([batch.stretch.partition, encode(cleaned)], None if task.ontology else UNSEEDED)
        return True


class HashtagsBolt(BatchBolt[Ledger]):
    outputs = ["partition", "batch"]

    def make_worker(self, ledger: Ledger) -> Ledger:
        return ledger

    def handle(self, worker: Ledger, batch: CleanBatch) -> bool:
        self.emit([batch.stretch.partition, encode(mark_batch(worker.view().task, batch))])
        return True


class ClassifyBolt(BatchBolt[Committer]):
    outputs = ["task"]

    def make_worker(self, ledger: Ledger) -> Committer:
        return Committer(ledger)

    def handle(self, worker: Committer, batch: CleanBatch) -> bool:
        if committed := worker.commit(batch):
            self.emit([batch.stretch.task], anchors=[])
        return committed

    def tend(self, names: list[str]) -> None:
        for name in names if self.share[0] == 0 else ():
            with self.guard(name):
                self.worker(name).publish()
