"""A stream that is cut anywhere, by a stop or a kill, gives the results of one that never was."""

import json
import random
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path

import pytest

import topicstorm
from tests.local.support import SETTINGS, assert_files_agree, batches, follow
from tests.support import HOUR, mined, post, receipt, records
from topicstorm.local import pace, pipeline
from topicstorm.local.run import Run
from topicstorm.store import draft
from topicstorm.store.checkpoint import Checkpoint
from topicstorm.store.folder_writer import FolderWriter

POSTS = records(5, 120)
FILES = ("posts", "topics", "events", "windows", "relations", "forecasts")


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def whole():
    return topicstorm.run(map(json.loads, POSTS), window="1h")


@pytest.fixture
def kill_at(monkeypatch):
    """Arms a kill before the nth step that changes the disk. Nothing is cleaned up after it."""
    remaining = [-1]

    def fragile(step):
        def guarded(*arguments, **options):
            remaining[0] -= 1
            if remaining[0] == -1:
                raise Killed
            return step(*arguments, **options)

        return guarded

    for owner, name in (
        (Checkpoint, "commit"),
        (Path, "replace"),
        (Path, "unlink"),
        (draft.Draft, "write"),
        (draft.shutil, "copyfileobj"),
    ):
        monkeypatch.setattr(owner, name, fragile(getattr(owner, name)))
    monkeypatch.setattr(pace.Pace, "is_due", lambda _: True)
    monkeypatch.setattr(draft.os, "fsync", lambda _: None)
    return lambda step: remaining.__setitem__(0, step)


def attempt(folder, work, kill_at, step):
    """Say whether the work was done before the kill."""
    writer = FolderWriter(folder, resume=True)
    kill_at(step)
    with suppress(Killed):
        work(Run(SETTINGS, [writer]))
        kill_at(-1)
        writer.close(succeeded=True)
        return True
    writer._draft.close()
    writer.checkpoint.close()
    return False


@pytest.mark.parametrize("seed", range(6))
def test_a_live_stream_may_be_stopped_or_killed_anywhere(seed, whole, kill_at, tmp_path):
    rng = random.Random(seed)
    stream = sorted(POSTS, key=lambda line: POSTS.index(line) + rng.uniform(0, 10))  # None comes late.
    for cut in [*sorted(rng.sample(range(len(stream)), 6)), len(stream)]:

        def work(run, cut=cut):
            run.follow(batches(stream[run.summary.read : cut], rng.randint(20, 90)))

        is_killed = cut < len(stream) and rng.random() < 0.7
        attempt(tmp_path, work, kill_at, rng.randrange(100) if is_killed else -1)
    results = topicstorm.open_results(tmp_path)
    assert (mined(results), receipt(results)) == (mined(whole), receipt(whole))
    assert_files_agree(tmp_path)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("seed", range(4))
def test_files_in_turn_equal_one_run_even_if_each_is_first_killed(
    seed, whole, kill_at, tmp_path, monkeypatch
):
    rng = random.Random(seed)
    monkeypatch.setattr(pipeline, "HELD_POSTS", rng.choice([50, 5000]))
    for start, end in pairwise([0, *sorted(rng.sample(range(1, len(POSTS)), 3)), len(POSTS)]):

        def work(run, start=start, end=end):
            if run.summary.read < end:
                run.work_through(batches(rng.sample(POSTS[start:end], end - start)))

        if not attempt(tmp_path, work, kill_at, rng.randrange(45)):
            attempt(tmp_path, work, kill_at, -1)
    results = topicstorm.open_results(tmp_path)
    assert (mined(results), receipt(results)) == (mined(whole), receipt(whole))
    assert_files_agree(tmp_path)


def test_late_posts_count_once_through_a_kill_at_any_step(kill_at, tmp_path):
    timely, late = (
        POSTS[:260],
        [post(f"late {n}", n * HOUR // 6, json.loads(POSTS[n])["text"]) for n in range(12)],
    )
    expected = follow(tmp_path / "whole", timely + late, 260)
    assert receipt(expected)["late"] == 12
    follow(tmp_path / "before", timely, 260)

    def work(run):
        run.work_through(batches(late))

    for step in count(0, 2):
        folder = Path(draft.shutil.copytree(tmp_path / "before", tmp_path / str(step)))
        if attempt(folder, work, kill_at, step):
            break
        attempt(folder, work, kill_at, -1)
        assert mined(topicstorm.open_results(folder)) == mined(expected)
        assert_files_agree(folder)
    assert step > 10


def test_the_classifier_goes_on_exactly(kill_at, tmp_path):
    expected = follow(tmp_path / "whole", POSTS, 60)
    for start, end in pairwise((0, 180, 420, 600)):
        results = follow(tmp_path / "cut", POSTS[start:end], 60)
    assert results.posts().equals(expected.posts())
    assert results.summary().classes == expected.summary().classes
    for name in FILES:
        assert (results.path / f"{name}.jsonl").read_bytes() == (expected.path / f"{name}.jsonl").read_bytes()
