"""The bolts that work on whole windows: window, mine, assign and evolve.

They take their next step from Redis, on a thread, so Storm gets its heartbeats however long a window takes.
A tuple only wakes them, and they look now and then without one.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kafka.errors import KafkaError
from streamparse import Bolt

from topicstorm.sources.kafka import Broker, Offsets
from topicstorm.storm.component import TaskComponent
from topicstorm.stream.assigning import Assigner
from topicstorm.stream.closing import Closer
from topicstorm.stream.ledger import Ledger
from topicstorm.stream.mining import Miner
from topicstorm.stream.reporting import Reporter

COMMIT_SECONDS = 5
SETTLE_SECONDS = 15  # After Kafka has been away, its producers get this long to send what they held.

Step = Callable[[], bool]  # True if it did something that the next bolt should see.


class WindowedBolt(TaskComponent[Step], Bolt):
    outputs = ["task"]
    auto_anchor = False
    look_seconds = 1.0
    rest_seconds = 0.0
    niceness = 3  # Where cores are shared, a post's class is more urgent than a window's topics.

    def initialize(self, storm_conf: dict[str, Any], context: dict[str, Any]) -> None:
        super().initialize(storm_conf, context)  # First, so that its heartbeats keep their priority.
        os.nice(self.niceness)
        self._woken = threading.Event()
        threading.Thread(target=self._work, daemon=True).start()

    def process(self, tup: Any) -> None:
        self._woken.set()

    def _work(self) -> None:
        while True:
            self._woken.clear()
            with self.guard():
                for name in self.tasks():
                    with self.guard(name):
                        if self.worker(name)():
                            self.emit([name])
                            self._woken.set()
            time.sleep(self.rest_seconds)
            self._woken.wait(self.look_seconds)


class WindowBolt(WindowedBolt):
    look_seconds = 0.5
    rest_seconds = 0.2  # Every batch wakes it, and each look asks Kafka.
    niceness = 0

    def initialize(self, storm_conf: dict[str, Any], context: dict[str, Any]) -> None:
        self._broker = Broker(self.deployment)
        self._settled_at = 0.0
        super().initialize(storm_conf, context)

    def make_worker(self, ledger: Ledger) -> Step:
        committed: dict[int, int] = {}
        commit_at, closer = 0.0, Closer(ledger, self._end_offsets)

        def step() -> bool:
            nonlocal committed, commit_at
            if time.monotonic() > commit_at:
                commit_at = time.monotonic() + COMMIT_SECONDS
                if committed != (offsets := {key: at.offset for key, at in ledger.positions().items()}):
                    with suppress(KafkaError):  # They only show lag to Kafka's own tools.
                        self._broker.commit(f"topicstorm.task.{ledger.name}", offsets)
                        committed = offsets
            return closer.step()

        return step

    def _end_offsets(self) -> Offsets:
        try:
            ends = self._broker.offsets()
        except KafkaError:
            self._settled_at = time.monotonic() + SETTLE_SECONDS
            raise
        # Until then no partition counts as idle.
        unsettled = time.monotonic() <= self._settled_at
        return Offsets({key: end + unsettled for key, end in ends.items()}, ends.topic_id)


class MineBolt(WindowedBolt):
    look_seconds = 0.25  # Nothing wakes it when the windows ahead of it are reported.

    def make_worker(self, ledger: Ledger) -> Step:
        return Miner(ledger).step


class AssignBolt(WindowedBolt):
    def make_worker(self, ledger: Ledger) -> Step:
        return Assigner(ledger, *self.share).step


class EvolveBolt(WindowedBolt):
    def make_worker(self, ledger: Ledger) -> Step:
        return Reporter(ledger).step
