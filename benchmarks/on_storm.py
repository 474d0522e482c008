"""Kafka to Redis on the local cluster: topicstorm against the stock stages at a tweet a tuple.

    python benchmarks/on_storm.py FILE [--posts 400000] [--workers 2]

topicstorm is timed from its task's creation, and the stock topology from its first class in Redis. Both end
with their last window's topics.
"""

import argparse
import time
from pathlib import Path

import stock_topology

from topicstorm.core.deployment import Deployment
from topicstorm.ops.bench.figures import Benchmark
from topicstorm.ops.bench.trials import run_trials, running, scratch_topic
from topicstorm.ops.bench.workload import WINDOW_POSTS, deal_backlog
from topicstorm.ops.environments import find_deployment
from topicstorm.posts import Posts
from topicstorm.settings import Task
from topicstorm.sources.files import read_files
from topicstorm.sources.kafka import PARTITIONS


def time_stock(deployment: Deployment, backlog: Posts, workers: int) -> float:
    """Posts a second."""
    environment = {"PYTHONPATH": str(Path(__file__).resolve().parent), "OPENBLAS_NUM_THREADS": "1"}
    client = deployment.open_redis()
    with scratch_topic(deployment, backlog, PARTITIONS) as broker:
        classes, windows = (f"{broker.deployment.topology_name}:{key}" for key in ("classes", "windows"))
        try:
            with running(broker.deployment, stock_topology.build_topology(workers, environment), workers):
                while not client.hlen(classes):
                    time.sleep(0.05)
                started = time.monotonic()
                while client.hlen(windows) < len(backlog) // WINDOW_POSTS:
                    time.sleep(0.2)
                return len(backlog) / (time.monotonic() - started)
        finally:
            client.unlink(classes, windows)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("file", type=Path)
    parser.add_argument("--posts", type=int, default=400_000)
    parser.add_argument("--workers", type=int, default=2)
    options, deployment = parser.parse_args(), find_deployment()
    backlog = deal_backlog(read_files([options.file]), options.posts)
    backlog = backlog.head(len(backlog) // WINDOW_POSTS * WINDOW_POSTS)
    found, task = Benchmark(source=options.file.name), Task(topics=stock_topology.TOPICS)
    run_trials(found, deployment, backlog, task, [options.workers], rate=1, seconds=0, say=print)
    ours = found.trials[0].drain.posts_per_second
    print(f"topicstorm {ours:10,.0f} posts/s")
    stock = time_stock(deployment, backlog, options.workers)
    print(f"stock      {stock:10,.0f} posts/s\nratio      {ours / stock:10.1f}")


if __name__ == "__main__":
    main()
