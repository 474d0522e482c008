"""Prometheus metrics, read from Redis and Kafka so that one target serves any number of workers."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

from kafka.errors import KafkaError, UnknownTopicOrPartitionError
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from redis import RedisError

from topicstorm.core.deployment import Deployment
from topicstorm.core.errors import UsageError
from topicstorm.sources.kafka import Broker, Offsets
from topicstorm.store.redis import memory_use
from topicstorm.store.tasks import Tasks
from topicstorm.stream.condition import diagnose
from topicstorm.stream.health import lag
from topicstorm.stream.ledger import Ledger
from topicstorm.stream.ledger.measures import read_histogram

# Together well under the 10 s for which Prometheus waits.
KAFKA_SECONDS, REDIS_SECONDS = 3, 4

COUNTERS = {
    "records": "Records read, by what became of them.",
    "late_posts": "Used posts that came too late to be mined.",
    "errors": "Errors stored for the task.",
    "stage_cpu_seconds": "CPU time spent in each stage.",
}
GAUGES = {
    "redis_used_bytes": "Memory that Redis uses.",
    "redis_limit_bytes": "Redis's maxmemory, or 0 if it has none.",
    "task_state": "1 for the state that the task is in.",
    "task_trouble": "1, with the cause and the remedy, while the task is in trouble.",
    "lag_records": "Records in Kafka that the task has yet to read.",
    "watermark_timestamp_seconds": "The time that every active partition has passed.",
    "last_window_timestamp_seconds": "The start of the latest reported window.",
    "open_windows": "Windows that still take posts.",
    "unreported_windows": "Closed windows that await their topics.",
    "rolling_accuracy": "Accuracy on the latest labelled posts.",
    "macro_f1": "Macro-F1 on the latest labelled posts.",
    "model_size": "Entries in each part of the classifier.",
    "stored_bytes": "Bytes of each part of the task's state in Redis.",
}
HISTOGRAMS = {
    "post_latency": "From a record's Kafka timestamp to its class being in Redis.",
    "window_latency": "From a window's closing to its topics being in Redis.",
    "window_training": "CPU time to train on a window's sample.",
}
Sample = tuple[str, dict[str, str], float | None]
Answer = TypeVar("Answer")


class _Question(Generic[Answer]):
    """Asked on a thread, so that a server that is silent holds up no scrape. One is out at a time."""

    def __init__(self, ask: Callable[[], Answer], seconds: float) -> None:
        self._ask, self._seconds, self._lock = ask, seconds, threading.Lock()
        self._asked: Future[Answer] | None = None

    def answer(self) -> Answer | None:
        with self._lock:
            if self._asked is None or self._asked.done():
                self._asked = ThreadPoolExecutor(1).submit(self._ask)
        with suppress(TimeoutError, KafkaError, RedisError):
            return self._asked.result(self._seconds)
        return None


class StreamCollector(Collector):
    def __init__(self, deployment: Deployment) -> None:
        self._broker, self._client = Broker(deployment), deployment.open_redis()
        self._ends: Offsets | None = None
        self._kafka = _Question(self._end_offsets, KAFKA_SECONDS)
        self._redis = _Question(self._read_redis, REDIS_SECONDS)

    def collect(self) -> Iterator[Metric]:
        self._ends = ends = self._kafka.answer()
        families = self._redis.answer()
        reachable = GaugeMetricFamily(
            "topicstorm_reachable", "Whether the exporter reaches the service.", labels=["service"]
        )
        reachable.add_metric(["kafka"], ends is not None)
        reachable.add_metric(["redis"], families is not None)
        yield from (reachable, *(families or ()))

    def _end_offsets(self) -> Offsets:
        try:
            return self._broker.offsets()
        except UnknownTopicOrPartitionError:  # Kafka has answered.
            return Offsets({})

    def _read_redis(self) -> list[Metric]:
        families: dict[str, Metric] = {
            **{name: CounterMetricFamily(f"topicstorm_{name}", text) for name, text in COUNTERS.items()},
            **{name: GaugeMetricFamily(f"topicstorm_{name}", text) for name, text in GAUGES.items()},
        }
        histograms = {
            name: HistogramMetricFamily(f"topicstorm_{name}_seconds", text, labels=["task"])
            for name, text in HISTOGRAMS.items()
        }
        for name, labels, value in self._samples(histograms):
            if value is not None:
                families[name].add_sample(f"topicstorm_{name}{'_total' * (name in COUNTERS)}", labels, value)
        return [family for family in (*families.values(), *histograms.values()) if family.samples]

    def _samples(self, histograms: dict[str, HistogramMetricFamily]) -> Iterator[Sample]:
        used, limit = memory_use(self._client) or (None, None)
        yield "redis_used_bytes", {}, used
        yield "redis_limit_bytes", {}, limit
        for task in Tasks(self._client).names():
            with suppress(UsageError):  # It was deleted just now.
                ledger = Ledger(self._client, task)
                is_ours = ledger.view().record.topology == self._broker.deployment.topology_name
                for name, labels, value in _of_task(ledger, self._ends if is_ours else None, histograms):
                    yield name, {"task": task, **labels}, value


def _of_task(
    ledger: Ledger, ends: Offsets | None, histograms: dict[str, HistogramMetricFamily]
) -> Iterator[Sample]:
    summary, measured, condition = ledger.results.summary(), ledger.measures(), diagnose(ledger)
    yield "task_state", {"state": condition.state}, 1
    if condition.cause:
        yield "task_trouble", {"cause": condition.cause, "remedy": condition.remedy}, 1
    for outcome in ("used", "duplicate", "skipped", "rejected"):
        yield "records", {"outcome": outcome}, getattr(summary, outcome)
    yield "late_posts", {}, summary.late
    yield "errors", {}, measured.get("errors", 0)
    for field, seconds in measured.items():
        if field.startswith("cpu:"):
            yield "stage_cpu_seconds", {"stage": field.removeprefix("cpu:")}, seconds
    for name, histogram in histograms.items():
        buckets = [(floatToGoString(bound), count) for bound, count in read_histogram(measured, name)]  # type: ignore[no-untyped-call]
        histogram.add_metric([ledger.name], buckets, measured.get(f"{name}:sum", 0))
    if ends and summary.state in ("running", "not started"):
        for partition, records in lag(ledger, ends).items():
            yield "lag_records", {"partition": str(partition)}, records
    yield "watermark_timestamp_seconds", {}, summary.watermark.timestamp() if summary.watermark else None
    yield "last_window_timestamp_seconds", {}, ledger.last_window()
    unreported = len(ledger.unreported())
    yield "unreported_windows", {}, unreported
    yield "open_windows", {}, max(len(summary.open_windows) - unreported, 0)
    yield "rolling_accuracy", {}, summary.classes.rolling_accuracy
    yield "macro_f1", {}, summary.classes.macro_f1
    yield "model_size", {"part": "terms"}, summary.classes.model_terms
    yield "model_size", {"part": "classes"}, len(summary.classes.volumes)
    yield "model_size", {"part": "hybrid_hashtags"}, len(summary.classes.hybrid_hashtags)
    for part, size in ledger.stored_bytes().items():
        yield "stored_bytes", {"part": part}, size
