"""The topology's steps in one process, on a real Redis, with the order of steps in the test's hands."""

import json
from collections import defaultdict
from contextlib import suppress

import topicstorm
from topicstorm.settings import Task
from topicstorm.sources.kafka import Offsets
from topicstorm.store.tasks import Tasks
from topicstorm.stream.assigning import Assigner
from topicstorm.stream.batches import RawBatch, Stretch, clean_batch, mark_batch
from topicstorm.stream.closing import Closer, close_ended_windows
from topicstorm.stream.committing import Committer
from topicstorm.stream.ledger import Ledger, Overtaken, now_ms
from topicstorm.stream.mining import Miner
from topicstorm.stream.reporting import Reporter


def embedded(records, **settings):
    return topicstorm.run(map(json.loads, records), **{"window": "1h", **settings})


class Rig:
    def __init__(self, client, name="default", partitions=2, **settings):
        self.client, self.name = client, name
        tasks, task = Tasks(client), Task(name=name, **{"window_seconds": 3600, **settings})
        self.record = tasks.get(name) if name in tasks.names() else tasks.create(task)
        self.log = defaultdict(list, {partition: [] for partition in range(partitions)})
        self.restart()

    def restart(self):
        """As after a crash: only Redis and the log remain."""
        self.ledger = Ledger(self.client, self.name)
        self.results = self.ledger.results
        self.committers = [Committer(self.ledger), Committer(self.ledger)]
        self.closer = Closer(self.ledger, lambda: self.ends())
        self.reporter = Reporter(self.ledger)
        assigners = [Assigner(self.ledger, index, 2) for index in range(2)]
        self.window_steps = [Miner(self.ledger).step, *(one.step for one in assigners), self.reporter.step]

    def produce(self, records, stretch=50, partition=None):
        for turn, first in enumerate(range(0, len(records), stretch)):
            self.log[turn % len(self.log) if partition is None else partition] += records[
                first : first + stretch
            ]

    def ends(self):
        return Offsets({partition: len(records) for partition, records in self.log.items()})

    def batch(self, partition, size):
        start = self.ledger.position(partition).offset
        if not (records := self.log[partition][start : start + size]):
            return None
        stretch = Stretch(self.name, self.record.token, "posts", partition, start, start + len(records))
        raw = RawBatch(stretch, list(range(start, stretch.end)), [now_ms()] * len(records), records)
        task = self.ledger.view().task
        return mark_batch(task, clean_batch(task, raw)[0])

    def read(self, partition, size=10_000):
        batch = self.batch(partition, size)
        return batch is not None and self.committers[partition % 2].commit(batch)

    def work(self):
        """Close what is due, and take it through to its report."""
        while self.closer.step():
            pass
        while any([self.attempt(step) for step in self.window_steps]):  # noqa: C419
            pass

    def attempt(self, step):
        with suppress(Overtaken):
            return step()
        return True

    def read_all(self, size=10_000):
        while any([self.read(partition, size) for partition in self.log]):  # noqa: C419
            self.work()

    def finish(self, size=10_000):
        self.read_all(size)
        close_ended_windows(self.ledger, max(self.ledger.pending(), default=0))
        self.work()
        self.committers[0].publish()
        return self.results

    def closed(self):
        """The hours, from the first of 2024, whose windows are reported."""
        return [window.window.hour + 24 * (window.window.day - 1) for window in self.results.windows()]
