"""What ten times the posts, classes or topics cost.

    python benchmarks/scaling.py posts.jsonl

The posts need labels, and must fill many windows of a minute within one day. The base is their first tenth.
"""

import json
import sys
import tempfile
from itertools import islice
from pathlib import Path

from speed import PROGRAMS, measure


def write_inputs(whole: Path, tenth: Path, classes: Path) -> None:
    """A line at a time: a child process's peak memory starts from its parent's."""
    with whole.open() as lines, tenth.open("w") as same, classes.open("w") as relabelled:
        count = sum(1 for _ in lines) // 10
        lines.seek(0)
        for line in islice(lines, count):
            same.write(line)
            post = json.loads(line)
            print(json.dumps(post | {"label": f"{post['label']} {len(post['text']) % 10}"}), file=relabelled)


def main() -> None:
    whole = sys.argv[1]
    with tempfile.TemporaryDirectory() as folder:
        tenth, classes = str(Path(folder, "tenth.jsonl")), str(Path(folder, "classes.jsonl"))
        write_inputs(Path(whole), Path(tenth), Path(classes))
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
