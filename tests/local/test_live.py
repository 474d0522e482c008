"""A live run: delayed posts, pauses, signals and memory."""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from subprocess import DEVNULL, PIPE

import polars as pl
import pytest

import topicstorm
from tests.cluster.fixtures import eventually
from tests.local.support import SETTINGS, assert_files_agree, batches, follow
from tests.support import COMMAND, HOUR, START, mined, post, receipt, records
from topicstorm.engine import late
from topicstorm.local import pace, run
from topicstorm.posts import unpack_posts
from topicstorm.sources.kafka import encode_deletions
from topicstorm.sources.records import parse_records
from topicstorm.store.checkpoint import Checkpoint
from topicstorm.store.folder_writer import FolderWriter

POSTS = records(4, 150)
NOTHING = parse_records([], str)


@pytest.fixture(scope="module")
def whole():
    return topicstorm.run(map(json.loads, POSTS), window="1h")


@pytest.fixture(scope="module")
def delayed():
    """Three in ten are held up, by up to 40 minutes."""
    rng = random.Random(0)
    arrivals = [n + (rng.uniform(0, 100) if rng.random() < 0.3 else 0) for n in range(len(POSTS))]
    return [line for _, line in sorted(zip(arrivals, POSTS, strict=True))]


@pytest.fixture
def wait(monkeypatch):
    clock = [run._now()]
    monkeypatch.setattr(run, "_now", lambda: clock[0])
    monkeypatch.setattr(pace.Pace, "is_due", lambda _: True)
    return lambda seconds: clock.__setitem__(0, clock[0] + 1000 * seconds)


@contextmanager
def following(folder, **settings):
    with FolderWriter(folder, live=True) as writer:
        job = run.Run(SETTINGS | settings, [writer])
        job.start_following()
        yield job, writer.results


def shown(results):
    return [(window.posts, window.partial) for window in results.windows()]


def test_a_late_post_counts_in_its_own_window_and_takes_one_of_its_topics(delayed, whole, tmp_path):
    results = follow(tmp_path, delayed + delayed[:200], 10)
    assert receipt(results)["late"] > 5 and receipt(results)["duplicate"] == 200
    assert results.posts().filter(pl.col("time") // 1000 // HOUR * HOUR != pl.col("window")).is_empty()
    assert [len(results.posts(window.start)) for window in results.windows()] == [150] * 4
    assert results.posts()["topic"].count() > 0.95 * whole.posts()["topic"].count()
    assert_files_agree(tmp_path)


def test_a_window_waits_for_its_lateness(delayed, whole, tmp_path):
    results = follow(tmp_path, delayed, 10, lateness_seconds=2700)
    assert (mined(results), receipt(results)) == (mined(whole), receipt(whole))


def test_a_late_post_changes_only_volumes_and_needs_a_kept_model_for_a_topic(tmp_path, monkeypatch):
    monkeypatch.setattr(late, "KEPT_MODELS", 2)
    before = follow(tmp_path, POSTS).windows()
    copies = [(window.start - START, window.topics[0].examples[0].text) for window in before[:2]]
    results = follow(tmp_path, [post("late", *copy) for copy in [(-HOUR, "Before it all"), *copies]])
    after, added = results.windows(), results.posts().filter(id="late").sort("window")
    assert added["topic"].to_list() == [None, None, before[1].topics[0].topic]
    assert [window.posts for window in after] == [151, 151, 150, 150]
    assert after[1].topics[0].posts == before[1].topics[0].posts + 1
    assert ([window.events for window in after], after[2:]) == (
        [window.events for window in before],
        before[2:],
    )
    assert_files_agree(tmp_path)


def test_a_pause_closes_a_window_provisionally_and_more_posts_reopen_it(whole, wait, tmp_path):
    with following(tmp_path) as (job, results):
        job.take(*batches(POSTS[:220], 220))
        wait(2 * HOUR)
        job.take(NOTHING)
        assert shown(results) == [(150, False), (70, True)]
        assert_files_agree(tmp_path)
        job.take(*batches(POSTS[300:400]))
        assert shown(results) == [(150, False), (70, True)]
        job.take(*batches(POSTS[220:300]))
        assert_files_agree(tmp_path)
        job.take(*batches(POSTS[400:], 200))
        job.finish("stopped")
    assert (mined(results), receipt(results)) == (mined(whole), receipt(whole))


def test_a_provisional_window_is_linked_anew_to_an_earlier_one_that_comes_after_it(wait, tmp_path):
    with following(tmp_path) as (job, results):
        for part in (POSTS[150:300], POSTS[:150]):
            job.take(*batches(part, 150))
            wait(2 * HOUR)
            job.take(NOTHING)
        assert mined(results) == mined(topicstorm.run(map(json.loads, POSTS[:300]), window="1h"))


def test_a_reopened_window_announces_each_alert_once(tmp_path):
    class Outbox:
        def __init__(self):
            self.courier, self.births = self, []

        def add(self, _, window):
            self.births += [
                (window.start, *event.targets) for event in window.events if event.kind == "birth"
            ]

        def nudge(self): ...

        def finish(self): ...

    outbox = Outbox()
    for part in (POSTS[:149], POSTS[149:]):
        with FolderWriter(tmp_path, live=True) as writer:
            run.Run(SETTINGS, [writer], outbox=outbox).follow(batches(part))
    assert outbox.births and len(set(outbox.births)) == len(outbox.births)


def test_only_its_own_posts_move_a_task_s_clock(wait, tmp_path):
    own = [post(f"own {n}", 30 * n, tag="a") for n in range(240)]
    others = [post(f"other {n}", 5 * 365 * 24 * HOUR + n, tag="b") for n in range(100)]
    with following(tmp_path, tag="a") as (job, results):
        for batch in batches(own, 40):
            job.take(batch)
            wait(2 * HOUR)  # It has more to read, so the time that this takes is no pause.
            job.take(replace(*batches(others), behind=True))
        job.finish("stopped")
    assert (shown(results), receipt(results)["late"]) == ([(120, False), (120, True)], 0)


def test_the_time_between_two_runs_closes_nothing(wait, tmp_path):
    follow(tmp_path, POSTS[:160])
    wait(24 * HOUR)
    with following(tmp_path) as (job, _):
        assert job.take(NOTHING) == []


@contextmanager
def piped(folder):
    command = [COMMAND, "run", "-", "--follow", "--window", "1h", "--out", folder]
    with subprocess.Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=PIPE) as process:
        try:
            assert any(line.startswith(b"Following") for line in process.stderr)
            yield process, topicstorm.open_results(folder)
        finally:
            process.kill()


def send(process, lines):
    process.stdin.write(b"".join(line + b"\n" for line in lines))
    process.stdin.flush()


def test_the_command_loses_nothing_to_a_signal_and_resumes(whole, tmp_path):
    sent = 0
    for number, end in (
        (signal.SIGTERM, 200),
        (signal.SIGKILL, 330),
        (signal.SIGHUP, 470),
        (signal.SIGINT, 600),
    ):
        with piped(tmp_path) as (process, results):
            send(process, POSTS[sent:end])
            if number == signal.SIGKILL:
                eventually(lambda end=end: results.summary().used == end)
            process.send_signal(number)
            assert process.wait(60) == (-number if number == signal.SIGKILL else 0)
        assert receipt(results)["used"] == end
        sent = end
        assert_files_agree(tmp_path)
    assert (mined(results), receipt(results)) == (mined(whole), receipt(whole))


def test_a_writer_that_never_rests_is_left_at_the_end_of_a_line():
    script = (
        "from topicstorm.sources.live import follow\n"
        "for batch in follow('-', interrupted=lambda: True): print(len(batch.posts), len(batch.rejections))"
    )
    lines = [post(str(n), n) for n in range(40_000)]
    with tempfile.TemporaryFile() as source:  # A file is always ready, like a pipe that is kept full.
        source.write(b"\n".join(lines))
        source.seek(0)
        counts = subprocess.check_output([sys.executable, "-c", script], stdin=source, text=True).split()
        taken, rejected = sum(map(int, counts[::2])), sum(map(int, counts[1::2]))
        assert 0 < taken < len(lines) and not rejected
        assert os.lseek(source.fileno(), 0, os.SEEK_CUR) == sum(len(line) + 1 for line in lines[:taken])


def test_a_deleted_text_is_in_no_file_once_the_receipt_counts_its_deletion(wait, tmp_path):
    secrets = [post(f"secret {at}", at, "zebrafinch quagga okapi", author="me") for at in (5, HOUR + 5)]
    with following(tmp_path) as (job, results):
        job.take(*batches([*secrets, *POSTS[:220]], 300))
        assert shown(results) == [(151, False)]
        job.take(*batches(encode_deletions(["secret 5", f"secret {HOUR + 5}"])))
        assert receipt(results)["skipped"] == 2
    assert not any(b"zebrafinch" in path.read_bytes() for path in tmp_path.iterdir())
    checkpoint = Checkpoint(tmp_path / "topicstorm.db")
    stored = [unpack_posts(part) for kind in ("posts", "sample") for _, part in checkpoint.under(kind)]
    checkpoint.close()
    assert stored and not any("zebrafinch" in posts.write_ndjson() for posts in stored)
    posts = follow(tmp_path, POSTS[220:]).posts().filter(pl.col("id").str.starts_with("secret"))
    assert posts.select("text", "author").rows() == [(None, None)] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_follows_the_posts_however_small_the_batches():
    script = """if True:
        import json, mmap, pathlib, topicstorm
        from topicstorm.sources.generated import generate_posts
        posts = map(json.loads, generate_posts(10**6, 3600, 0))
        monitor = topicstorm.Monitor(window="1h")
        for count in (150, 450):
            for _ in range(count):
                monitor.add([next(posts) | {"label": None}])
            monitor.results
            print(int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE)
    """
    before, after = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert after - before < 20e6
