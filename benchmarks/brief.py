"""The CPU time of the brief of a million posts, in a running program and as a command.

    python benchmarks/brief.py [DIR]

With no result folder, it makes one of 1,000 windows and a million generated posts, with two breakdowns.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import topicstorm
from topicstorm.brief.compose import compose_brief
from topicstorm.brief.markdown import as_markdown
from topicstorm.sources.generated import generate_posts

ROUNDS = 5


def generate(folder):
    rng = random.Random(0)
    records = islice(generate_posts(1000, 3600, 1_704_067_200, 0), 1_000_000)
    posts = (json.loads(one) | {"desk": rng.randrange(6), "town": rng.randrange(50)} for one in records)
    topicstorm.run(posts, window="1h", by=["desk", "town"], out=folder)


def median_seconds(work):
    """Of CPU time, with that of subprocesses."""
    times = []
    for _ in range(ROUNDS):
        started = sum(os.times()[:4])
        work()
        times.append(sum(os.times()[:4]) - started)
    return statistics.median(times)


def measure(folder):
    command = [Path(sys.executable).with_name("topicstorm"), "brief", folder]
    results = topicstorm.open_results(folder)
    print(f"{results.summary().used:,} posts in {len(results.windows()):,} windows")
    inside = median_seconds(lambda: as_markdown(compose_brief(topicstorm.open_results(folder))))
    whole = median_seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"From Python: {inside:.2f} s. As a command, with its start: {whole:.2f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if not sys.argv[1:]:
            generate(scratch)
        measure(sys.argv[1] if sys.argv[1:] else scratch)
