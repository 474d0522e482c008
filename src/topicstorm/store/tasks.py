"""The tasks that one Redis holds."""

import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from msgspec import Struct, field, json
from msgspec.structs import replace
from redis import OutOfMemoryError, Redis

from topicstorm.core.errors import UsageError
from topicstorm.results import FORMAT_VERSION, Origin, TaskState
from topicstorm.settings import Task
from topicstorm.store.base import require_known_format
from topicstorm.store.keys import TASKS, Keys

MAX_TASKS = 100
# What is stored would mean something else if one of these changed.
FIXED = (
    "window_seconds",
    "window_calendar",
    "window_zone",
    "by",
    "tag",
    "start",
    "cleaner",
    "classifier",
    "miner",
    "tracker",
    "forecaster",
    "encoder",
)


class TaskRecord(Struct, frozen=True, kw_only=True):
    format: int = FORMAT_VERSION
    task: Task
    origin: Origin = "kafka"
    topology: str | None = None  # The one that works on it. Several may share a Redis.
    state: TaskState = "running"
    created: datetime = field(default_factory=lambda: datetime.now(UTC))
    token: str = field(default_factory=lambda: secrets.token_hex(8))  # Tells it from an earlier namesake.
    steered: int = 0  # Counts changes to its steering.


class _Versioned(Struct):
    format: int


class UnknownTaskError(UsageError):
    def __init__(self, name: str) -> None:
        super().__init__(f"There is no task named {name!r}. `topicstorm tasks list` shows those there are.")


def decode_record(name: str, stored: bytes | None) -> TaskRecord:
    if stored is None:
        raise UnknownTaskError(name)
    require_known_format(json.decode(stored, type=_Versioned).format, f"The task {name!r} in Redis")
    return json.decode(stored, type=TaskRecord)


class Tasks:
    def __init__(self, client: Redis) -> None:
        self.client: Any = client

    def names(self) -> list[str]:
        return sorted(name.decode() for name in self.client.hkeys(TASKS))

    def get(self, name: str) -> TaskRecord:
        return decode_record(name, self.client.hget(TASKS, name))

    def of_topology(self, topology: str) -> list[TaskRecord]:
        records = []
        for name, stored in self.client.hgetall(TASKS).items():
            with suppress(UsageError):  # A later release's task is not for us.
                records.append(decode_record(name.decode(), stored))
        return [record for record in records if record.topology == topology]

    def create(self, task: Task, origin: Origin = "kafka", topology: str | None = None) -> TaskRecord:
        if self.client.hexists(TASKS, task.name):
            raise _taken(task.name)
        if self.client.hlen(TASKS) >= MAX_TASKS:
            raise UsageError(f"There are {MAX_TASKS} tasks already. Delete one first.")
        self._purge(task.name)  # An interrupted deletion may have left keys.
        record = TaskRecord(task=task, origin=origin, topology=topology)
        if not self.client.hsetnx(TASKS, task.name, json.encode(record)):
            raise _taken(task.name)
        return record

    def create_or_update(self, name: str, settings: Mapping[str, Any], topology: str) -> TaskRecord:
        """A task for the topology. Where it exists, it keeps the settings that are not given."""
        if not self.client.hexists(TASKS, name):
            return self.create(Task(name=name, **settings), topology=topology)

        def update(record: TaskRecord) -> TaskRecord:
            remedy = f"Choose another --name, or run `topicstorm tasks delete {name}`."
            if record.topology != topology:
                owner = f"the topology {record.topology!r}" if record.topology else "a `topicstorm run`"
                raise UsageError(f"The task {name!r} belongs to {owner}. {remedy}")
            if record.state != "running":
                raise UsageError(f"The task {name!r} is {record.state}, for good. {remedy}")
            for setting in FIXED:
                if settings.get(setting, was := getattr(record.task, setting)) != was:
                    is_window = setting in ("window_seconds", "window_calendar")
                    shown = (
                        f"windows of {record.task.window_length}" if is_window else f"the {setting} {was!r}"
                    )
                    raise UsageError(f"The task {name!r} has {shown}, which cannot change. {remedy}")
            return replace(record, task=record.task.replace(**settings))

        return self.change(name, update)

    def stop(self, name: str) -> None:
        """Read no more posts. The open windows are still mined, and the results stay."""

        def stop(record: TaskRecord) -> TaskRecord:
            if record.origin != "kafka" and record.state == "running":
                raise UsageError(f"The task {name!r} belongs to a `topicstorm run`. Interrupt that instead.")
            return replace(record, state="stopped") if record.state == "running" else record

        self.change(name, stop)

    def delete(self, name: str) -> None:
        if not self.client.hdel(TASKS, name):
            raise UnknownTaskError(name)
        with suppress(OutOfMemoryError):  # It stops transactions under way, as a full Redis does anyway.
            self.client.incr(Keys(name).changes)
        self._purge(name)

    def change(self, name: str, change: Callable[[TaskRecord], TaskRecord]) -> TaskRecord:
        def write(pipe: Any) -> TaskRecord:
            record = change(decode_record(name, pipe.hget(TASKS, name)))
            pipe.multi()
            pipe.hset(TASKS, name, json.encode(record)).incr(Keys(name).changes)
            return record

        changed: TaskRecord = self.client.transaction(write, TASKS, value_from_callable=True)
        return changed

    def _purge(self, name: str) -> None:
        keys = self.client.scan_iter(f"{Keys(name).prefix}*", count=1000)
        while some := list(islice(keys, 1000)):
            self.client.unlink(*some)


def _taken(name: str) -> UsageError:
    return UsageError(f"There is a task named {name!r} already. Choose another name, or delete that one.")
