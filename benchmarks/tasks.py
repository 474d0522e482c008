"""Kafka to Redis on the local cluster: many tasks on one topology, beside one.

    python benchmarks/tasks.py [--tasks 20] [--posts 60000] [--workers 2]

Every task reads the same generated backlog, so the total is the tasks times its posts. CPU time is the whole
cluster's, so it counts batches that were sent twice.
"""

import argparse
import time
from contextlib import ExitStack

from topicstorm.ops.bench.trials import running, scratch_topic
from topicstorm.ops.bench.workload import WINDOW_SECONDS, deal_backlog, generated_batches
from topicstorm.ops.cluster.local import LocalCluster
from topicstorm.ops.environments import find_deployment
from topicstorm.settings import Task
from topicstorm.sources.kafka import PARTITIONS, Broker
from topicstorm.store.tasks import Tasks
from topicstorm.storm import nimbus
from topicstorm.storm.topology import build_topology
from topicstorm.stream.health import Waiter
from topicstorm.stream.ledger import Ledger

ROUNDS = 3  # Of the one task, which is soon done.


def cpu_seconds() -> float:
    return sum(sum(process.cpu_times()[:2]) for process in LocalCluster().processes())


def drain(broker: Broker, count: int) -> None:
    """From the tasks' creation until the last one's last topics."""
    deployment = broker.deployment
    tasks = Tasks(client := deployment.open_redis())
    ledgers = [Ledger(client, f"{deployment.topology_name}-{number}") for number in range(count)]
    waiters = [Waiter(ledger, lambda: nimbus.describe(deployment)) for ledger in ledgers]
    with ExitStack() as undo:
        for ledger in ledgers:
            task = Task(name=ledger.name, window_seconds=WINDOW_SECONDS)
            tasks.create(task, topology=deployment.topology_name)
            undo.callback(tasks.delete, ledger.name)
        for waiter in waiters:
            waiter.until_read(broker.offsets())
        for waiter in waiters:
            waiter.until_reported(broker.offsets)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--tasks", type=int, default=20)
    parser.add_argument("--posts", type=int, default=60_000)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    backlog = deal_backlog(generated_batches(), options.posts)
    with (
        scratch_topic(find_deployment(), backlog, max(PARTITIONS, options.workers)) as broker,
        running(broker.deployment, build_topology(options.workers), options.workers),
    ):
        drain(broker, 1)  # Every process loads its libraries.
        for count, rounds in ((1, ROUNDS), (options.tasks, 1)):
            started, cpu = time.monotonic(), cpu_seconds()
            for _ in range(rounds):
                drain(broker, count)
            posts, spent = count * rounds * options.posts, cpu_seconds() - cpu
            rate = posts / (time.monotonic() - started)
            print(
                f"{count:3} at once {rate:9,.0f} posts/s {spent / posts * 1e6:5.0f} CPU µs a post", flush=True
            )


if __name__ == "__main__":
    main()
