"""Running a benchmark. Each trial has a topology, topics and tasks of its own, and removes them."""

import secrets
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from msgspec.structs import replace
from redis import ResponseError

from topicstorm.core.deployment import Deployment
from topicstorm.ops.bench.figures import Benchmark, Drain, Latency, Trial, find_ceiling
from topicstorm.ops.bench.workload import LARGE_WINDOW_POSTS, WINDOW_POSTS, WINDOW_SECONDS, live_posts
from topicstorm.posts import Posts
from topicstorm.settings import Task
from topicstorm.sources.kafka import PARTITIONS, Broker
from topicstorm.store.tasks import Tasks
from topicstorm.storm import nimbus
from topicstorm.storm.topology import build_topology
from topicstorm.stream.condition import BEAT_SECONDS
from topicstorm.stream.health import Waiter
from topicstorm.stream.ledger import Ledger
from topicstorm.stream.ledger.heartbeats import Heartbeats
from topicstorm.stream.ledger.measures import read_histogram
from topicstorm.stream.producing import send_posts

LAST_BEATS = 10


def run_trials(
    benchmark: Benchmark,
    deployment: Deployment,
    backlog: Posts,
    task: Task,
    worker_counts: Sequence[int],
    *,
    rate: float,
    seconds: int,
    say: Callable[[str], None],
) -> None:
    nimbus.require_slots(max(worker_counts), nimbus.survey(deployment).free_slots)
    # One classifier has no lessons to read, and many may crowd each other.
    ceiling_at = min((workers for workers in worker_counts if workers > 1), default=1)
    for workers in worker_counts:
        say(f"Measuring {workers} worker{'s' * (workers > 1)}")
        with scratch_topic(deployment, backlog, max(workers, PARTITIONS)) as broker, ExitStack() as stack:
            stack.enter_context(running(broker.deployment, build_topology(workers), workers))
            rig = _Rig(broker, backlog, task)
            rig.warm_up()
            large = rig.drain_alone(LARGE_WINDOW_POSTS) if workers == ceiling_at else None
            ledger = stack.enter_context(rig.start_task(WINDOW_POSTS))
            trial = Trial(workers=workers, drain=rig.drain(ledger, WINDOW_POSTS))
            if seconds:
                rig.stream(ledger, trial, rate, seconds)
        benchmark.trials.append(trial)
        trial.gain = trial.drain.posts_per_second / benchmark.trials[0].drain.posts_per_second
        if large:
            benchmark.ceilings = [find_ceiling(drain, workers) for drain in (trial.drain, large)]


@contextmanager
def scratch_topic(deployment: Deployment, posts: Posts, partitions: int) -> Iterator[Broker]:
    """A broker whose deployment has new names throughout, and whose topic holds `posts`."""
    name = f"bench-{secrets.token_hex(4)}"
    topics = [f"{deployment.topic}.{name}", f"{deployment.topic}.{name}.rejected"]
    own = replace(deployment, topology_name=name, topic=topics[0], dead_letter_topic=topics[1])
    with Broker(own) as broker:
        broker.create_topics(partitions)
        try:
            deque(send_posts(broker, [posts]), 0)
            yield broker
        finally:
            broker.admin.delete_topics(topics)
            heartbeats = Heartbeats(own.open_redis(), name)
            for _ in range(LAST_BEATS):  # Workers outlive their topology by some seconds.
                if not heartbeats.forget():
                    break
                time.sleep(1.5 * BEAT_SECONDS)


@contextmanager
def running(deployment: Deployment, topology: Any, workers: int) -> Iterator[None]:
    try:
        nimbus.submit(deployment, topology, workers)
        yield
    finally:
        nimbus.kill(deployment)


class _Rig:
    def __init__(self, broker: Broker, backlog: Posts, task: Task) -> None:
        self._broker, self._backlog, self._task = broker, backlog, task
        self._client: Any = broker.deployment.open_redis()

    @contextmanager
    def start_task(self, window_posts: int) -> Iterator[Ledger]:
        topology, tasks = self._broker.deployment.topology_name, Tasks(self._client)
        name = f"{topology}-{secrets.token_hex(2)}"
        length = WINDOW_SECONDS * window_posts // WINDOW_POSTS
        tasks.create(
            self._task.replace(name=name, window_seconds=length, window_calendar=None), topology=topology
        )
        try:
            yield Ledger(self._client, name)
        finally:
            tasks.delete(name)

    def warm_up(self) -> None:
        """Let every process start and load its libraries, and Kafka's files reach the page cache."""
        self.drain_alone(WINDOW_POSTS)

    def drain_alone(self, window_posts: int) -> Drain:
        with self.start_task(window_posts) as ledger:
            return self.drain(ledger, window_posts)

    def drain(self, ledger: Ledger, window_posts: int) -> Drain:
        waiter, ends, posts = self._waiter(ledger), self._broker.offsets(), len(self._backlog)
        redis_before, started = self._redis_cpu(), time.monotonic()
        waiter.until_read(ends)
        waiter.until_reported(self._broker.offsets)
        elapsed, redis = time.monotonic() - started, self._redis_cpu() - redis_before
        waiter.until_scored()
        measured = ledger.measures()
        cpu = {
            name.removeprefix("cpu:"): spent for name, spent in measured.items() if name.startswith("cpu:")
        }
        windows = read_histogram(measured, "window_training")[-1][1]
        return Drain(
            posts=posts,
            window_posts=min(window_posts, posts),
            posts_per_second=posts / elapsed,
            accuracy=ledger.results.summary().classes.accuracy,
            cpu_microseconds_per_post={k: v / posts * 1e6 for k, v in (cpu | {"redis": redis}).items()},
            unsplittable_seconds_per_window=(measured["window_training:sum"] + cpu["evolve"]) / windows,
        )

    def stream(self, ledger: Ledger, trial: Trial, rate: float, seconds: int) -> None:
        before, total, started = ledger.measures(), max(round(rate * seconds), 1), time.monotonic()
        deque(send_posts(self._broker, live_posts(self._backlog, total), rate), 0)
        trial.achieved_rate = total / (time.monotonic() - started)
        waiter = self._waiter(ledger)
        waiter.until_read(self._broker.offsets())
        waiter.until_reported(self._broker.offsets)
        measured = Counter(ledger.measures())
        measured.subtract(Counter(before))
        trial.post_latency = _latency(measured, "post_latency")
        trial.window_latency = _latency(measured, "window_latency")

    def _waiter(self, ledger: Ledger) -> Waiter:
        return Waiter(ledger, lambda: nimbus.describe(self._broker.deployment))

    def _redis_cpu(self) -> float:
        with suppress(ResponseError):  # Where INFO is refused, Redis's share is left out.
            used = self._client.info("cpu")
            return float(used["used_cpu_sys"] + used["used_cpu_user"])
        return 0


def _latency(measured: Mapping[str, float], histogram: str) -> Latency | None:
    buckets = read_histogram(measured, histogram)
    if not (count := buckets[-1][1]):
        return None
    p50, p95, p99 = (next(bound for bound, n in buckets if n >= share * count) for share in (0.5, 0.95, 0.99))
    return Latency(count=round(count), mean=measured[f"{histogram}:sum"] / count, p50=p50, p95=p95, p99=p99)
