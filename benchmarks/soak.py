"""Memory on the local cluster, over a long generated stream with ever new words, on default retention.

    python benchmarks/soak.py [--posts 10000000]

Each row is the peak, in MB, over a tenth of the stream: resident memory of each kind of process, and what
Redis uses. No other topology may be running.
"""

import argparse
from collections import Counter
from itertools import islice

import psutil

from topicstorm.ops.bench.trials import running, scratch_topic
from topicstorm.ops.bench.workload import WINDOW_POSTS, WINDOW_SECONDS
from topicstorm.ops.cluster.local import LocalCluster
from topicstorm.posts import READ
from topicstorm.settings import Task
from topicstorm.sources.generated import generate_posts
from topicstorm.sources.kafka import PARTITIONS
from topicstorm.store.tasks import Tasks
from topicstorm.storm import nimbus
from topicstorm.storm.topology import build_topology
from topicstorm.stream.health import Waiter
from topicstorm.stream.ledger import Ledger

WORKERS = 2
STRETCH_POSTS = 5000


def memory(cluster: LocalCluster, ledger: Ledger) -> Counter[str]:
    pids = {**dict(sorted(cluster.component_pids().items())), "worker": cluster.worker_pids()}
    used = {name: max(psutil.Process(pid).memory_info().rss for pid in pids[name]) for name in pids}
    used["redis"] = ledger.client.info("memory")["used_memory"]
    return Counter({name.removesuffix("Bolt"): size // 10**6 for name, size in used.items()})


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--posts", type=int, default=10_000_000)
    total, cluster = parser.parse_args().posts, LocalCluster()
    records = generate_posts(WINDOW_POSTS, WINDOW_SECONDS, 0, novelty=0.5)
    with scratch_topic(cluster.deployment, READ.to_frame(), PARTITIONS) as broker:
        deployment = broker.deployment
        name, client = deployment.topology_name, deployment.open_redis()
        Tasks(client).create(Task(name=name, window_seconds=WINDOW_SECONDS), topology=name)
        ledger = Ledger(client, name)
        waiter = Waiter(ledger, lambda: nimbus.describe(deployment))
        try:
            with running(deployment, build_topology(WORKERS), WORKERS):
                for tenth in range(10):
                    peaks: Counter[str] = Counter()
                    for _ in range(total // 10 // WINDOW_POSTS):
                        ends = broker.offsets()
                        for _ in range(WINDOW_POSTS // STRETCH_POSTS):
                            broker.send(islice(records, STRETCH_POSTS))
                        waiter.until_read(ends)
                        peaks |= memory(cluster, ledger)
                    if not tenth:
                        print(*(f"{heading:>10}" for heading in ("posts", *peaks)))
                    used = ledger.results.summary().used
                    print(*(f"{figure:10,}" for figure in (used, *peaks.values())), flush=True)
        finally:
            Tasks(client).delete(name)


if __name__ == "__main__":
    main()
