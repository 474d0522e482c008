"""`topicstorm run`, and the same from Python."""

import gzip
import json
import os
import random
import signal
import subprocess
import sys
from collections import Counter
from datetime import timedelta

import pytest

import topicstorm as api
from tests.cluster.fixtures import eventually
from tests.support import COMMAND, HOUR, mined, post, read_lines, receipt, records, topicstorm, write_lines
from topicstorm.local import run as local_run

POSTS = records(4, 300)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("input") / "posts.jsonl", [*POSTS, b"{oops", POSTS[0]])


@pytest.fixture(scope="module")
def done(source, tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    return out, topicstorm("run", source, "--window", "1h", "--out", out).stdout


def test_the_summary_has_the_receipt_the_topics_the_changes_and_the_accuracy(done, source):
    _, shown = done
    assert "Read 1,202 records: 1,200 used, 1 duplicate, 0 skipped, 1 rejected." in shown
    for part in (f"{source}:1201: ", "Main stories", "New", "Appeared", "Accuracy 9"):
        assert part in shown


def test_the_files_agree_with_each_other(done):
    out, _ = done
    posts, topics, events = (read_lines(out / f"{name}.jsonl") for name in ("posts", "topics", "events"))
    assert sorted(one["id"] for one in posts) == sorted(json.loads(record)["id"] for record in POSTS)
    counted = Counter((one["window"], one["topic"]) for one in posts if one["topic"])
    assert counted == Counter({(topic["window"], topic["topic"]): topic["posts"] for topic in topics})
    first, second = "2024-01-01T00:00:00Z", "2024-01-01T01:00:00Z"
    for side, window in (("from", first), ("to", second)):
        named = {name for event in events if event["window"] == second for name in event[side]}
        assert named == {topic["topic"] for topic in topics if topic["window"] == window}


def test_order_compression_and_standard_input_change_nothing(done, tmp_path):
    shuffled = b"\n".join(random.Random(0).sample(POSTS, len(POSTS)))
    subprocess.run([COMMAND, "run", "-", "--window", "1h", "--out", tmp_path], input=gzip.compress(shuffled))
    assert mined(api.open_results(tmp_path)) == mined(api.open_results(done[0]))


def test_python_and_batch_boundaries_change_nothing(done, monkeypatch):
    monkeypatch.setattr(local_run, "BATCH_BYTES", 9000)
    results = api.run(map(json.loads, POSTS), window=timedelta(hours=1))
    assert mined(results) == mined(api.open_results(done[0]))


def test_plain_texts_are_posts_of_one_window():
    results = api.run(json.loads(record)["text"] for record in POSTS[:300])
    [window] = results.windows()
    assert (window.posts, window.thin) == (300, False)
    assert "No post has a time" in results.summary().notes[0]


def test_a_window_is_chosen_and_named(source):
    assert "Windows of 1h suit these posts" in topicstorm("run", source).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.jsonl"], "absent.jsonl"),
        (["SOURCE", "--window", "5"], "such as 90s"),
        (["SOURCE", "--topics", "0"], "topics is 0"),
        (["SOURCE", "--topics", "many"], "--topics"),
        (["SOURCE", "--miner", "absent"], "Choose from"),
        (["SOURCE", "--ontology", "absent.yaml"], "absent.yaml"),
        (["SOURCE", "--colour"], "--colour"),
        (["junk.jsonl"], "junk.jsonl"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_earlier_results_whole(done, source, tmp_path, arguments, message):
    out, _ = done
    (tmp_path / "junk.jsonl").write_text('{"colour": "red"}\n')
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    arguments = [source if argument == "SOURCE" else argument for argument in arguments]
    errors = topicstorm("run", *arguments, "--out", out, status=2, cwd=tmp_path).stderr.splitlines()
    [error] = [line for line in errors if not line.startswith("Read")]
    assert error.startswith("error: ") and message in error
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


def test_a_post_cannot_drive_the_terminal(tmp_path):
    lines = [post(str(n), n, "river flood", label="\x1b[2Jwet") for n in range(50)]
    shown = topicstorm("run", write_lines(tmp_path / "posts.jsonl", lines)).stdout
    assert "wet" in shown and "\x1b" not in shown


def test_years_without_posts_make_no_windows():
    results = api.run(map(json.loads, [post("a", 0), post("b", 30 * 365 * 24 * HOUR)]), window="1s")
    assert [(window.posts, window.thin) for window in results.windows()] == [(1, True)] * 2


def test_a_followed_stream_is_reported_as_it_goes_and_ends_cleanly(done, tmp_path):
    command = [COMMAND, "run", "-", "--follow", "--window", "1h", "--out", tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.stdin.write(b"\n".join(POSTS) + b"\n")
        process.stdin.flush()
        eventually((tmp_path / "summary.json").exists)
        results = api.open_results(tmp_path)
        eventually(lambda: len(results.windows()) == 3 and receipt(results)["used"] == len(POSTS))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert results.summary().state == "stopped"
    assert mined(results) == mined(api.open_results(done[0]))


def test_help_imports_nothing_heavy():
    script = "import sys, topicstorm.cli.main; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "polars", "redis", "kafka", "fastapi", "scipy"} & set(imported)


def test_a_terminal_that_lacks_a_character_loses_only_that():
    posts = "\n".join(json.dumps({"text": "hello", "label": "晴れ"}) for _ in range(3))
    shown = topicstorm("run", "-", input=posts, env=os.environ | {"PYTHONIOENCODING": "latin-1"}).stdout
    assert "??" in shown and "Accuracy" in shown
