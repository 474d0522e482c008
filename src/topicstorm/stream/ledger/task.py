"""What every step reads of a task, and the transaction that every step ends in."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct, field, json
from redis import Redis

from topicstorm.core.deployment import redact
from topicstorm.engine.steering import Action, steered
from topicstorm.results import TaskError
from topicstorm.settings import Task
from topicstorm.store.holds import Hold, read_hold
from topicstorm.store.keys import TASKS
from topicstorm.store.redis import RedisResults
from topicstorm.store.retention import Commands, queue
from topicstorm.store.tasks import TaskRecord, decode_record
from topicstorm.windows.clock import PartitionClock

KEPT_ERRORS = 200


class Overtaken(Exception):
    """What a step was based on has changed, so it wrote nothing. Start it again from what Redis holds."""


class Position(Struct, frozen=True):
    """How far a partition has been read."""

    offset: int = 0
    clock: PartitionClock = field(default_factory=PartitionClock)
    past_end: int = 0  # Posts that were skipped only for being after the task's end.
    topic_id: str | None = None  # Whose offset it is. Kafka before 2.8 has no ids, and format 1 kept none.

    def offset_in(self, topic_id: str | None) -> int:
        """A topic that was made anew, or is another one, starts again at 0."""
        return self.offset if self.topic_id in (None, topic_id) or topic_id is None else 0


@dataclass(frozen=True)
class View:
    record: TaskRecord
    task: Task  # With its steering applied.
    actions: list[Action]
    # Changes when the task is made anew, and when Redis restarts or fails over, since it may have lost its
    # latest writes. Whatever a process remembers from another era is void.
    era: tuple[str, str]


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Ledger:
    def __init__(self, client: Redis, name: str) -> None:
        self.client: Any = client
        self.name = name
        self.results = RedisResults(client, name)
        self.keys = self.results.keys
        self._viewed: tuple[object, View] | None = None

    def view(self) -> View:
        pipe = self.client.pipeline(transaction=False).hget(TASKS, self.name).info("server")
        stored, server = pipe.execute(raise_on_error=False)
        if isinstance(stored, Exception):
            raise stored
        # Where INFO is refused, any break in a connection is taken for a restart.
        run_id = server.get("run_id") if isinstance(server, dict) else None
        version = (stored, run := str(run_id or self.client.connection_pool.connection_class.last_break()))
        if self._viewed is None or self._viewed[0] != version:
            record, actions = decode_record(self.name, stored), self.results.steering()
            era = (record.token, run)
            self._viewed = version, View(record, steered(record.task, actions), actions, era)
        return self._viewed[1]

    def commit(self, view: View, prepare: Callable[[], Commands], *watched: str) -> None:
        """Run the commands that `prepare` gives, all or none, calling it again if a watched key changes."""

        def write(pipe: Any) -> None:
            if self.view().era != view.era:
                raise Overtaken
            commands = prepare()
            pipe.multi()
            queue(pipe, commands)

        self.client.transaction(write, self.keys.changes, *watched)

    def positions(self) -> dict[int, Position]:
        stored = self.client.hgetall(self.keys.partitions)
        return {
            int(partition): json.decode(position, type=Position) for partition, position in stored.items()
        }

    def position(self, partition: int) -> Position:
        return json.decode(self.client.hget(self.keys.partitions, partition) or b"{}", type=Position)

    def closed_until(self) -> int | None:
        """The end of the latest closed window, in seconds. No post joins a window that starts before it."""
        stored = self.client.get(self.keys.closed_until)
        return None if stored is None else int(stored)

    def provisional(self) -> int | None:
        """The open window that is to be reported as it stands, or has been. More posts reopen it."""
        start, closed_until = self.client.mget(self.keys.provisional, self.keys.closed_until)
        return None if start is None or (closed_until and int(start) < int(closed_until)) else int(start)

    def pending(self) -> dict[int, int]:
        """The weight of each window that has posts and no final report yet, earliest first."""
        return dict(
            sorted((int(w), int(weight)) for w, weight in self.client.hgetall(self.keys.weights).items())
        )

    def unreported(self) -> dict[int, int]:
        """The pending windows that are closed."""
        closed_until = self.closed_until()
        return {} if closed_until is None else {w: n for w, n in self.pending().items() if w < closed_until}

    def late_weights(self) -> tuple[int, int]:
        """Of all the late posts that were ever queued for their topics, and of those that have left."""
        queued, settled = self.client.hmget(self.keys.status, "late_queued", "late_settled")
        return int(queued or 0), int(settled or 0)

    def last_window(self) -> int | None:
        """The start of the latest reported window."""
        latest = self.client.zrange(self.keys.windows, -1, -1, withscores=True)
        return int(latest[0][1]) if latest else None

    def hold(self) -> Hold | None:
        return read_hold(self.client, self.keys)

    def measures(self) -> dict[str, float]:
        return {name.decode(): float(value) for name, value in self.client.hgetall(self.keys.metrics).items()}

    def stored_bytes(self) -> dict[str, int]:
        client, keys = self.client, self.keys
        return {
            "classifier": client.hstrlen(keys.snapshot, "state"),
            "miner": client.hstrlen(keys.mining, "state"),
            "tracker": client.strlen(keys.reporting),
            "posts": sum(map(int, client.hvals(keys.kept_bytes))),
        }

    def add_error(self, component: str, error: BaseException) -> None:
        message = redact(f"{type(error).__name__}: {error}")[:2000]
        trace = redact("".join(traceback.format_exception(error)))[-20_000:]
        commands: Commands = [
            ("RPUSH", self.keys.errors, json.encode(TaskError(datetime.now(UTC), component, message, trace))),
            ("LTRIM", self.keys.errors, -KEPT_ERRORS, -1),
            ("HINCRBY", self.keys.metrics, "errors", 1),
        ]
        self.commit(self.view(), lambda: commands)
