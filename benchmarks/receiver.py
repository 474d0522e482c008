"""Posts a second through the HTTP receiver into the local cluster's Kafka, from one client.

python benchmarks/receiver.py posts.jsonl
"""

import sys
import time
from pathlib import Path

import httpx

from topicstorm.ops.bench.trials import scratch_topic
from topicstorm.ops.environments import find_deployment
from topicstorm.posts import READ
from topicstorm.sources.kafka import PARTITIONS
from topicstorm.web.server import serving
from topicstorm.web.sites import ClusterSite

REQUESTS = 200


def main() -> None:
    lines = Path(sys.argv[1]).read_bytes().splitlines(keepends=True)
    with scratch_topic(find_deployment(), READ.to_frame(), PARTITIONS) as broker:
        site = ClusterSite(broker.deployment.open_redis(), broker.deployment)
        with serving(site, port=0) as url, httpx.Client(base_url=url, timeout=60) as client:
            client.post("/api/posts", content=lines[0]).raise_for_status()
            for size in (1, 100, 1000, 10_000):
                bodies = [b"".join(lines[at : at + size]) for at in range(0, len(lines), size)[:REQUESTS]]
                before, started = sum(broker.offsets().values()), time.monotonic()
                for body in bodies:
                    client.post("/api/posts", content=body).raise_for_status()
                elapsed, arrived = time.monotonic() - started, sum(broker.offsets().values()) - before
                print(f"{size:6,} a request: {arrived / elapsed:8,.0f} posts/s")


if __name__ == "__main__":
    main()
