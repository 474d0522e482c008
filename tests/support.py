"""Generated inputs, the command, and the parts of a result that must never vary."""

import json
import subprocess
import sys
from functools import cache
from itertools import islice
from pathlib import Path

import msgspec
import polars as pl
import pytest

from topicstorm.posts import READ
from topicstorm.sources.generated import generate_posts
from topicstorm.text.clean import clean

COMMAND = str(Path(sys.executable).with_name("topicstorm"))
START = 1_704_067_200  # 2024-01-01
HOUR = 3600


def topicstorm(*arguments, status=0, **options):
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


@cache
def records(windows, posts_per_window, start=START, seed=0):
    """Generated JSON posts, an hour a window."""
    return list(islice(generate_posts(posts_per_window, HOUR, start, seed), windows * posts_per_window))


def post(id, seconds, text="The river is rising", **fields):
    return json.dumps({"id": id, "created_at": START + seconds, "text": text, **fields}).encode()


def write_lines(path, lines):
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def receipt(results):
    summary = results.summary()
    assert summary.read == summary.used + summary.duplicate + summary.skipped + summary.rejected
    return {name: getattr(summary, name) for name in ("used", "duplicate", "skipped", "rejected", "late")}


def mined(results):
    """Every window and assignment. Classes are left out, since they may vary with the order of arrival."""
    windows = msgspec.to_builtins(results.windows())
    for holder in [*windows, *(topic for window in windows for topic in window["topics"])]:
        del holder["classes"]
        holder.pop("confusion", None)
    return windows, sorted(results.posts().select("id", "window", "topic", "theme", "fit").rows(), key=str)


def shared(name):
    """A file of real posts from the folder beside the checkout, which the project does not ship."""
    path = Path(__file__).parents[2] / "shared" / name
    if not path.exists():
        pytest.skip(f"there is no {path}")
    return path


def cleaned(*posts):
    """Each post is a text or a mapping. Their ids and times count up."""
    rows = [
        {"id": str(index), "time": index, **({"text": post} if isinstance(post, str) else post)}
        for index, post in enumerate(posts)
    ]
    return clean(pl.from_dicts(rows, READ))
