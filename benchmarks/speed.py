"""Run topicstorm and its peers on one file, as whole processes, and compare CPU time and peak memory.

    python benchmarks/speed.py posts.jsonl --window 1m --topics 20

Options other than those below go to every program. Each runs alone, on one thread.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
PROGRAMS = {
    "topicstorm": [str(Path(sys.executable).with_name("topicstorm"))],
    "tuned": [sys.executable, str(HERE / "tuned.py")],
    "bertopic": [sys.executable, str(HERE / "bertopic_peer.py")],
    "stock": [sys.executable, str(HERE / "stock.py")],
}
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "NUMBA_NUM_THREADS"), "1"
)
_RSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    posts: float
    cpu_seconds: float
    wall_seconds: float
    peak_mb: float


def measure(command: list[str], file: str, options: list[str]) -> Cost:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        out, started = Path(folder, "out"), time.monotonic()
        call = [*command, "run", file, "--out", str(out), *options]
        process = subprocess.Popen(call, stdout=log, stderr=log, env=os.environ | ONE_THREAD)
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.monotonic() - started
        if status:
            log.seek(0)
            sys.exit(f"{log.read()}\n{' '.join(call)} failed.")
        with (out / "posts.jsonl").open("rb") as lines:
            posts = sum(1 for _ in lines)
    return Cost(posts, usage.ru_utime + usage.ru_stime, wall_seconds, usage.ru_maxrss * _RSS_BYTES / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", help="JSON Lines with id, created_at and text")
    parser.add_argument("--repeat", type=int, default=1, help="rounds; each figure is their median")
    parser.add_argument("--peers", nargs="*", choices=[*PROGRAMS][1:], default=["tuned", "stock"])
    parser.add_argument("--window", default="15m")
    arguments, options = parser.parse_known_args()
    options += ["--window", arguments.window]
    names = ["topicstorm", *arguments.peers]
    rounds = [
        [measure(PROGRAMS[name], arguments.file, options) for name in names] for _ in range(arguments.repeat)
    ]
    costs = [Cost(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    print(f"{'':10} {'posts':>10} {'CPU s':>8} {'wall s':>8} {'posts/CPU s':>12} {'peak MB':>8}  CPU ratio")
    for name, (posts, cpu, wall, peak) in zip(names, costs, strict=True):
        ratio = cpu / costs[0].cpu_seconds
        print(
            f"{name:10} {posts:10,.0f} {cpu:8.2f} {wall:8.2f} {posts / cpu:12,.0f} {peak:8.0f} {ratio:10.1f}"
        )
    if len({cost.posts for cost in costs}) > 1:
        sys.exit("The programs answered for different numbers of posts, so the ratios mean little.")


if __name__ == "__main__":
    main()
