"""What the spout and the bolts share: a worker for each task, stored errors and heartbeats."""

import gc
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from io import BytesIO
from typing import Any, Generic, TypeVar

from redis import RedisError

from topicstorm.core.deployment import Deployment, redact
from topicstorm.core.errors import UsageError
from topicstorm.results import Condition
from topicstorm.store.tasks import Tasks, UnknownTaskError
from topicstorm.storm.protocol import Pipes
from topicstorm.stream.condition import BEAT_SECONDS, Failures, failure
from topicstorm.stream.ledger import Ledger, Overtaken
from topicstorm.stream.ledger.heartbeats import EVERY_TASK, Heartbeat, Heartbeats

REPEAT_ERROR_SECONDS = 60
Worker = TypeVar("Worker")


class TaskComponent(Generic[Worker]):
    """A mix-in for a spout or bolt that keeps a worker for each task."""

    exit_on_exception = False  # An exit would take the whole worker JVM with it.
    storm_conf: dict[str, Any]
    context: dict[str, Any]
    component_name: str
    task_id: int
    log: Callable[..., None]
    _reader_lock: Any
    _writer_lock: Any
    topic_id: str | None = None

    def __init__(self, **options: Any) -> None:
        # pystorm's defaults take the standard streams, and open a debugger's socket on SIGUSR1.
        super().__init__(BytesIO(), BytesIO(), rdb_signal=None, **options)  # type: ignore[call-arg]
        self.serializer = Pipes(self._reader_lock, self._writer_lock)
        self._workers: dict[str, Worker] = {}
        self._reported: dict[tuple[str, type], float] = {}
        self._failures = Failures()

    def initialize(self, storm_conf: dict[str, Any], context: dict[str, Any]) -> None:
        gc.freeze()  # Or each full collection walks all that was imported, and posts wait meanwhile.
        threading.Thread(target=self._beat, daemon=True).start()

    def troubles(self) -> dict[str, Condition]:
        """By task. It is called on the heartbeat's thread."""
        return self._failures.current()

    def _beat(self) -> None:
        """On a thread, since one step may take minutes."""
        components = self.context["task->component"]
        names = {
            int(task): f"{name} {task}" for task, name in components.items() if not name.startswith("__")
        }
        heartbeats = None
        while True:
            with suppress(RedisError, UsageError):  # Its silence tells.
                deployment = self.deployment
                heartbeats = heartbeats or Heartbeats(deployment.open_redis(), deployment.topology_name)
                beat = Heartbeat(
                    process=names[self.task_id],
                    processes=sorted(names.values()),
                    run=self.storm_conf["storm.id"],
                    troubles=self.troubles(),
                    topic_id=self.topic_id,
                )
                heartbeats.add(beat)
            time.sleep(BEAT_SECONDS)

    def make_worker(self, ledger: Ledger) -> Worker:
        raise NotImplementedError

    def drop_worker(self, name: str) -> None:
        self._workers.pop(name, None)

    def worker(self, name: str) -> Worker:
        if name not in self._workers:
            self._workers[name] = self.make_worker(Ledger(self.redis, name))
        return self._workers[name]

    @cached_property
    def deployment(self) -> Deployment:
        return Deployment.from_storm_conf(self.storm_conf)

    @cached_property
    def redis(self) -> Any:
        return self.deployment.open_redis()

    @cached_property
    def share(self) -> tuple[int, int]:
        """Which of this component's processes this is, and how many there are."""
        peers = sorted(
            int(task) for task, name in self.context["task->component"].items() if name == self.component_name
        )
        return peers.index(self.task_id), len(peers)

    def tasks(self, *, running_only: bool = False) -> list[str]:
        """The names of this topology's tasks. The workers of any others are dropped."""
        names = [
            record.task.name
            for record in Tasks(self.redis).of_topology(self.deployment.topology_name)
            if record.state == "running" or not running_only
        ]
        for name in self._workers.keys() - set(names):
            self.drop_worker(name)
        return names

    @contextmanager
    def guard(self, name: str = EVERY_TASK, step: Hashable = None) -> Iterator[None]:
        """Log a failure and store it with its task, and carry on. It is `failing` until that step works."""
        try:
            yield
            self._failures.clear(name, step)
        except (Overtaken, UnknownTaskError):
            pass
        except Exception as error:
            self._failures.add(name, step, failure(self.deployment, self.component_name, error))
            kind = (name, type(error))
            if time.monotonic() < self._reported.get(kind, 0):
                return
            self._reported[kind] = time.monotonic() + REPEAT_ERROR_SECONDS
            self.log(redact(f"{name or 'all tasks'}: {type(error).__name__}: {error}"), "error")
            with suppress(RedisError, UsageError, Overtaken):
                for task in [name] if name else self.tasks():
                    Ledger(self.redis, task).add_error(self.component_name, error)
