"""A backfill of small windows on the local cluster, beside the same file in one process.

    python benchmarks/backfill.py FILE [--window 1h] [--workers 2]

The topology is started, and has the file in Kafka beforehand. It is timed from its task's creation to its
last window's topics, and one process from reading the file to its written folder.
"""

import argparse
import tempfile
import time
from pathlib import Path

from topicstorm.core.process import use_one_thread

use_one_thread()

import polars as pl  # noqa: E402

import topicstorm  # noqa: E402
from topicstorm.ops.bench.trials import running, scratch_topic  # noqa: E402
from topicstorm.ops.environments import find_deployment  # noqa: E402
from topicstorm.posts import Posts  # noqa: E402
from topicstorm.settings import Task  # noqa: E402
from topicstorm.sources.files import read_files  # noqa: E402
from topicstorm.sources.kafka import PARTITIONS  # noqa: E402
from topicstorm.store.tasks import Tasks  # noqa: E402
from topicstorm.storm.topology import build_topology  # noqa: E402
from topicstorm.stream.condition import wait_for_workers  # noqa: E402
from topicstorm.stream.health import Waiter  # noqa: E402
from topicstorm.stream.ledger import Ledger  # noqa: E402


def time_storm(posts: Posts, task: Task, workers: int) -> tuple[float, dict[str, float]]:
    """The seconds that it took, and each stage's CPU seconds, its start included."""
    with scratch_topic(find_deployment(), posts, PARTITIONS) as broker:
        name, client = broker.deployment.topology_name, broker.deployment.open_redis()
        with running(broker.deployment, build_topology(workers), workers):
            wait_for_workers(client, name)
            started, ledger = time.monotonic(), Ledger(client, name)
            Tasks(client).create(task.replace(name=name), topology=name)
            try:
                waiter = Waiter(ledger, lambda: True)
                waiter.until_read(broker.offsets())
                waiter.until_reported(broker.offsets)
                cpu = {key[4:]: spent for key, spent in ledger.measures().items() if key.startswith("cpu:")}
                return time.monotonic() - started, cpu
            finally:
                Tasks(client).delete(name)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("file", type=Path)
    parser.add_argument("--window", default="1h")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        started, cpu = time.monotonic(), time.process_time()
        results = topicstorm.run(options.file, window=options.window, out=folder, progress=False)
        alone, cpu = time.monotonic() - started, time.process_time() - cpu
        task, windows = results.summary().task, len(results.windows())
    print(f"{windows:,} windows\none process {alone:8.1f} s, {cpu:.1f} s of CPU", flush=True)
    posts = pl.concat(batch.posts for batch in read_files([options.file])).sort("time", maintain_order=True)
    seconds, stages = time_storm(posts, task, options.workers)
    by_stage = ", ".join(f"{stage} {spent:.1f}" for stage, spent in stages.items())
    print(f"on Storm    {seconds:8.1f} s, {sum(stages.values()):.1f} s of CPU: {by_stage}")
    print(f"ratio       {seconds / alone:8.2f}")


if __name__ == "__main__":
    main()
