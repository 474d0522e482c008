"""What ten times the posts, classes or topics cost.

    python benchmarks/scaling.py posts.jsonl

The posts need labels, and must fill many windows of a minute within one day. The base is their first tenth.
"""

import sys
import tempfile
from pathlib import Path

import polars as pl
from speed import PROGRAMS, measure


def main() -> None:
    whole = sys.argv[1]
    with tempfile.TemporaryDirectory() as folder:
        tenth, classes = str(Path(folder, "tenth.jsonl")), str(Path(folder, "classes.jsonl"))
        posts = pl.scan_ndjson(whole)
        posts = posts.head(posts.select(pl.len()).collect().item() // 10)
        posts.sink_ndjson(tenth)
        posts.with_columns(pl.col("label") + (pl.col("text").hash() % 10).cast(pl.String)).sink_ndjson(
            classes
        )
        cases = {
            "the base": (tenth, "1m", 20),
            "posts, in more windows": (whole, "1m", 20),
            "classes": (classes, "1m", 20),
            "topics": (tenth, "1m", 200),
            "the base in one window": (tenth, "1d", 20),
            "posts, in one window": (whole, "1d", 20),
        }
        for name, (file, window, topics) in cases.items():
            cost = measure(PROGRAMS["topicstorm"], file, ["--window", window, "--topics", str(topics)])
            print(f"{name:24} {cost.posts:10,} posts {cost.cpu_seconds:7.1f} CPU s {cost.peak_mb:6.0f} MB")


if __name__ == "__main__":
    main()
