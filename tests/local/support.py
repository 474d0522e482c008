import json
from collections import Counter

from tests.support import HOUR, read_lines
from topicstorm.local.run import Run
from topicstorm.sources.records import parse_records
from topicstorm.store.folder_writer import FolderWriter

SETTINGS = {"window_seconds": HOUR}


def batches(lines, size=100):
    return [parse_records(lines[at : at + size], str) for at in range(0, len(lines), size)]


def follow(folder, lines, size=100, **settings):
    with FolderWriter(folder, live=True) as writer:
        Run(SETTINGS | settings, [writer]).follow(batches(lines, size))
    return writer.results


def assert_files_agree(folder):
    """As a program sees them that knows only the documented files."""
    summary = json.loads((folder / "summary.json").read_bytes())
    posts, topics, windows = (read_lines(folder / f"{name}.jsonl") for name in ("posts", "topics", "windows"))
    assert len(posts) == summary["used"]
    in_topics = Counter((post["window"], post["topic"]) for post in posts if post["topic"])
    assert in_topics == Counter({(topic["window"], topic["topic"]): topic["posts"] for topic in topics})
    assert len({(topic["window"], topic["topic"]) for topic in topics}) == len(topics)
    in_windows = Counter(post["window"] for post in posts)
    assert [window["posts"] for window in windows] == [in_windows[window["window"]] for window in windows]
    starts = [window["window"] for window in windows]
    assert starts == sorted(set(starts))
