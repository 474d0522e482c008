"""One state for each task, from its workers' heartbeats. Whatever shows a task's state asks `diagnose`."""

import time
from collections.abc import Collection, Hashable, Mapping
from typing import Any, NamedTuple

from kafka.errors import KafkaError, UnknownTopicOrPartitionError

from topicstorm.core.deployment import Deployment, redact
from topicstorm.core.errors import ServiceError
from topicstorm.results import Condition
from topicstorm.sources.kafka import Offsets
from topicstorm.store.redis import memory_use
from topicstorm.stream.ledger import Ledger, now_ms
from topicstorm.stream.ledger.closings import Closings
from topicstorm.stream.ledger.heartbeats import EVERY_TASK, Heartbeat, Heartbeats

BEAT_SECONDS = 2
SILENT_SECONDS = 15  # A process that has not been heard from for this long is gone.
PATIENCE_SECONDS = 60  # How long a record may wait.
WINDOW_PATIENCE_SECONDS = 600
START_SECONDS = 90

_WORST_FIRST = ("failing", "stalled", "behind")
_RESUBMIT = (
    "If it lasts, read the workers' logs, then run `topicstorm kill` and `topicstorm submit --no-task`."
)
_SLOW_MINING = Condition(
    "behind",
    "Closed windows are waiting to be mined.",
    "That is usual in a backfill. If it lasts, give the window stages more cores, or use longer windows.",
)
NOT_POLLED = Condition(
    "stalled", "The spout has stopped reading Kafka.", f"Activate the topology if it is not. {_RESUBMIT}"
)


def diagnose(ledger: Ledger) -> Condition:
    summary = ledger.results.summary()
    if summary.origin != "kafka" or summary.state in ("stopped", "completed"):
        return Condition(summary.state)
    heartbeats = Heartbeats(ledger.client, topology := ledger.view().record.topology or "")
    beats = heartbeats.latest()
    if silence := _silence(topology, beats, heartbeats.now() - SILENT_SECONDS):
        used, limit = memory_use(ledger.client) or (0, 0)
        if 0 < 0.98 * limit < used:  # It takes no heartbeat either.
            return Condition("failing", "Redis is full.", "Raise its maxmemory, or delete a task.")
        return silence
    troubles = [
        beat.troubles[name]
        for beat in sorted(beats, key=lambda beat: beat.process)
        for name in (EVERY_TASK, ledger.name)
        if name in beat.troubles
    ]
    if now_ms() - Closings(ledger).waiting_since() > WINDOW_PATIENCE_SECONDS * 1000:
        troubles.append(_SLOW_MINING)
    return min(troubles, key=lambda one: _WORST_FIRST.index(one.state), default=Condition(summary.state))


def _silence(topology: str, beats: list[Heartbeat], since: float) -> Condition | None:
    if not (heard := {beat.process for beat in beats if beat.at >= since}):
        return Condition(
            "down",
            f"No worker of the topology {topology} is reporting to this Redis.",
            "Run `topicstorm submit --no-task`. If the topology is active, its workers cannot start or "
            "cannot reach this Redis: read their logs, and run `topicstorm kill` first.",
        )
    if missing := [process for process in beats[0].processes if process not in heard]:
        cause = f"These processes are not reporting: {', '.join(missing)}."
        return Condition("stalled", cause, f"Storm restarts a lost worker. {_RESUBMIT}")
    return None


def wait_for_workers(client: Any, topology: str) -> None:
    """Return once every process of the topology has been heard from anew."""
    heartbeats = Heartbeats(client, topology)
    since, deadline = heartbeats.now(), time.monotonic() + START_SECONDS
    while silence := _silence(topology, heartbeats.latest(), since):
        if time.monotonic() > deadline:
            raise ServiceError(f"Storm calls the topology active, but it is not. {silence.cause} {_RESUBMIT}")
        time.sleep(0.1)


def require_same_topic(client: Any, deployment: Deployment, ends: Offsets) -> None:
    """A topology keeps the settings that it was submitted with. Addresses may differ, and ids may not."""
    heartbeats = Heartbeats(client, deployment.topology_name)
    since = heartbeats.now() - SILENT_SECONDS
    read = {beat.topic_id for beat in heartbeats.latest() if beat.topic_id and beat.at >= since}
    if ends.topic_id and read - {ends.topic_id}:
        raise ServiceError(
            f"The topology reads another topic than {deployment.topic} at {deployment.kafka_servers}. "
            "Run `topicstorm kill` and `topicstorm submit --no-task`."
        )


class Failures:
    """The steps of one process that failed when they were last tried."""

    def __init__(self) -> None:
        self._failed: dict[tuple[str, Hashable], tuple[float, Condition]] = {}

    def add(self, task: str, step: Hashable, condition: Condition) -> None:
        self._failed[task, step] = time.monotonic(), condition

    def clear(self, task: str, step: Hashable) -> None:
        self._failed.pop((task, step), None)

    def current(self) -> dict[str, Condition]:
        """A step that is no longer tried, as a deleted task's is not, is forgotten."""
        for key, (at, _) in self._failed.copy().items():
            if time.monotonic() - at > PATIENCE_SECONDS:
                self.clear(*key)
        return {task: condition for (task, _), (_, condition) in self._failed.copy().items()}


def failure(deployment: Deployment, component: str, error: Exception) -> Condition:
    detail = redact(str(error))[:300].rstrip(".")
    if isinstance(error, UnknownTopicOrPartitionError):
        cause = f"Kafka at {deployment.kafka_servers} lacks a topic: {detail}."
        return Condition("failing", cause, "Run `topicstorm submit --no-task`, which creates it.")
    if isinstance(error, KafkaError):
        cause = f"The workers cannot use Kafka at {deployment.kafka_servers}: {detail}."
        return Condition("failing", cause, "Start it, or run `topicstorm doctor`. Reading then resumes.")
    cause = f"The {component} step fails: {type(error).__name__}: {detail}."
    return Condition("failing", cause, "It is tried again. The console's Health view has the stack trace.")


class _Wait(NamedTuple):
    end: int  # The partition's, when this wait began.
    since: float
    offset: int
    moved: float


class Backlog:
    """How long each partition's unread records have waited, and whether they are being taken."""

    def __init__(self) -> None:
        self._waits: dict[int, _Wait] = {}
        self.trouble: Condition | None = None

    def note(self, offsets: Mapping[int, int], ends: Mapping[int, int], held: Collection[int]) -> None:
        now, before, self._waits = time.monotonic(), self._waits, {}
        for partition, offset in offsets.items():
            if offset < ends[partition]:
                wait = before.get(partition)
                if wait is None or offset >= wait.end:
                    wait = _Wait(ends[partition], now, offset, now)
                elif offset != wait.offset or partition in held:
                    wait = wait._replace(offset=offset, moved=now)
                self._waits[partition] = wait
        self.trouble = self._judge(now - PATIENCE_SECONDS, held)

    def _judge(self, long_ago: float, held: Collection[int]) -> Condition | None:
        if stuck := [partition for partition, wait in self._waits.items() if wait.moved < long_ago]:
            cause = f"Partition {min(stuck)} has records waiting, and none is being stored."
            return Condition("stalled", cause, f"See whether a producer has a transaction open. {_RESUBMIT}")
        if not (slow := {partition for partition, wait in self._waits.items() if wait.since < long_ago}):
            return None
        if slow <= set(held):
            return _SLOW_MINING
        remedy = "That is usual in a backfill. If the lag grows, add workers and partitions."
        return Condition("behind", "Records wait over a minute to be read.", remedy)
