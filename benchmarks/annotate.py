"""Time `annotate` in CPU seconds, on one thread.

    python benchmarks/annotate.py posts.jsonl --window 1w

It mines the earlier half of a file of JSON Lines. Then it annotates that half, which is looked up, and the
later half, which is predicted. Each case has a new process, whose first call also reads the results, learns
from them and meets every word for the first time.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product

from topicstorm.core.process import use_one_thread

use_one_thread()

import pandas as pd  # noqa: E402
import polars as pl  # noqa: E402

from topicstorm import open_results, run  # noqa: E402


def read_half(file: str, half: str) -> pl.DataFrame:
    posts = pl.read_ndjson(file, infer_schema_length=None)
    return posts[: len(posts) // 2] if half == "seen" else posts[len(posts) // 2 :]


def measure(folder: str, file: str, half: str, library: str) -> str:
    posts, results, rates = read_half(file, half), open_results(folder), []
    frame = pd.DataFrame(posts.to_dict(as_series=False)) if library == "pandas" else posts
    for _ in range(2):
        started = time.process_time()
        results.annotate(frame)
        rates.append(len(frame) / (time.process_time() - started))
    return f"{half:4} {library:7} {len(frame):10,} {rates[0]:12,.0f} {rates[1]:12,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", help="JSON Lines with created_at and text, oldest first")
    parser.add_argument("--window")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        run(read_half(arguments.file, "seen"), window=arguments.window, out=folder, progress=False)
        print(f"{'':12} {'posts':>10} {'first call':>12} {'second call':>12}  (posts a CPU second)")
        for case in product(("seen", "new"), ("Polars", "pandas")):
            print(pool.submit(measure, folder, arguments.file, *case).result())


if __name__ == "__main__":
    main()
