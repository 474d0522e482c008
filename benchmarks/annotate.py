"""Time `annotate` in CPU seconds, on one thread.

    python benchmarks/annotate.py posts.jsonl --window 1w

It mines the earlier half of a file of JSON Lines. Then it annotates that half, which is looked up, and the
later half, which is predicted. A first call includes reading the results and learning from them.
"""

import argparse
import tempfile
import time

from topicstorm.core.process import use_one_thread


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", help="JSON Lines with created_at and text, oldest first")
    parser.add_argument("--window")
    arguments = parser.parse_args()
    use_one_thread()
    import pandas as pd
    import polars as pl

    import topicstorm

    posts = pl.read_ndjson(arguments.file, infer_schema_length=None)
    halves = {"seen": posts[: len(posts) // 2], "new": posts[len(posts) // 2 :]}
    with tempfile.TemporaryDirectory() as folder:
        topicstorm.run(halves["seen"], window=arguments.window, out=folder, progress=False)
        print(f"{'':12} {'posts':>10} {'first call':>12} {'later call':>12}  (posts a CPU second)")
        for name, half in halves.items():
            for library, frame in (("Polars", half), ("pandas", pd.DataFrame(half.to_dict(as_series=False)))):
                results, rates = topicstorm.open_results(folder), []
                for _ in range(2):
                    started = time.process_time()
                    results.annotate(frame)
                    rates.append(len(frame) / (time.process_time() - started))
                print(f"{name:4} {library:7} {len(frame):10,} {rates[0]:12,.0f} {rates[1]:12,.0f}")


if __name__ == "__main__":
    main()
