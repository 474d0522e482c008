"""Retention changes no answer and says what it drops, and an export is the task at one moment."""

from datetime import UTC, datetime
from itertools import count

from redis import Redis

from tests.stream.rig import Rig, embedded
from tests.support import HOUR, START, mined, post, read_lines, records, topicstorm, write_lines
from topicstorm import open_results
from topicstorm.engine.steering import Action
from topicstorm.mining import window as mining
from topicstorm.posts import unpack_posts
from topicstorm.store import retention


def test_the_earliest_posts_go_first_topics_last_longer_and_the_summary_says_so(client):
    rig = Rig(client, partitions=1, keep_posts_mb=0.1, keep_windows=8)
    rig.produce(records(12, 200))
    rig.finish(size=200)
    rig.produce([post("ancient", -1000 * HOUR)])
    results = rig.finish()
    assert mined(results)[0] == mined(embedded(records(12, 200)))[0][4:]
    kept = [len(results.posts(window.start)) for window in results.windows()]
    assert kept == sorted(kept)
    assert (kept[0], kept[-1]) == (0, 200)
    assert rig.ledger.stored_bytes()["posts"] < 110_000
    assert "ancient" in results.posts()["id"]
    for summary in (results.summary(), results.snapshot().summary()):
        assert (summary.dropped_posts, summary.dropped_windows) == (2400 - sum(kept), 4)
        posts_note, windows_note = summary.notes
        assert f"{2400 - sum(kept):,} of the 2,401 posts are missing" in posts_note
        assert "The first 4 windows are missing" in windows_note


def test_a_window_over_the_budget_has_the_topics_and_counts_of_one_process(client):
    rig = Rig(client, keep_posts_mb=0.1)
    rig.produce(records(1, 3000))
    results = rig.finish(size=400)
    (windows, posts), (expected_windows, expected_posts) = mined(results), mined(embedded(records(1, 3000)))
    assert windows == expected_windows
    assert set(posts) < set(expected_posts)
    assert results.summary().dropped_posts == 3000 - len(posts)


def test_a_window_too_large_to_hold_keeps_its_topics_and_estimates_their_volumes(client, monkeypatch):
    monkeypatch.setattr(retention, "WINDOW_LIMIT_MB", 0.4)
    monkeypatch.setattr(mining, "SAMPLE_SIZE", 400)
    found, [expected] = [], embedded(records(1, 3000)).windows()
    for size in (40, 3000):
        rig = Rig(client, f"size{size}", keep_posts_mb=0.3)
        rig.produce(records(1, 3000))
        rig.read_all(size)
        held = sum(len(unpack_posts(batch)) for batch in client.lrange(rig.ledger.keys.inbox(START), 0, -1))
        assert size == 3000 or held < 2000
        found.append(mined(rig.finish()))
    assert found[0] == found[1]
    [window], posts = found[0]
    assert window["posts"] == 3000
    assert window["sampled"] < 0.3
    assert rig.results.summary().dropped_posts == 3000 - len(posts)
    assert {t["topic"]: t["words"] for t in window["topics"]} == {t.topic: t.words for t in expected.topics}


def test_run_and_export_say_what_redis_dropped(redis_url, tmp_path):
    source = write_lines(tmp_path / "posts.jsonl", records(3, 1000))
    options = ["--window", "1h", "--keep-posts-mb", 0.05, "--keep-windows", 2, "--redis", redis_url]
    ran = topicstorm("run", source, *options, "--out", tmp_path / "whole")
    exported = topicstorm("export", "--redis", redis_url, "--out", tmp_path / "out")
    missing = 3000 - len(read_lines(tmp_path / "out" / "posts.jsonl"))
    assert 2000 < missing == open_results(tmp_path / "out").summary().dropped_posts
    for printed in (ran.stdout, exported.stdout):
        assert f"{missing:,} of the 3,000 posts are missing" in printed
        assert "The first window is missing" in printed


def test_a_snapshot_is_of_one_moment_however_the_task_moves_while_it_is_read(client, redis_url, monkeypatch):
    """After each of the reader's commands, posts come, some of them late, and windows close or reopen."""
    rig, posts, turns = Rig(client, partitions=1), records(12, 60), count()

    def move_on():
        turn = next(turns)
        rig.produce([*posts[turn * 45 : turn * 45 + 45], post(f"late {turn}", 5), post(f"old {turn}", -HOUR)])
        rig.finish() if turn % 2 else rig.read_all()

    reader = type(rig.results)(Redis.from_url(redis_url))
    execute = reader.client.execute_command
    for _ in range(4):
        move_on()
    monkeypatch.setattr(reader.client, "execute_command", lambda *a, **k: (execute(*a, **k), move_on())[0])
    for _ in range(2):
        snapshot = reader.snapshot()
        summary, stored = snapshot.summary(), snapshot.posts()
        assert summary.used < rig.results.summary().used
        assert (len(stored), stored["id"].n_unique(), summary.notes) == (summary.used, summary.used, [])
        assert [w.posts for w in snapshot.windows()] == [
            len(snapshot.posts(w.start)) for w in snapshot.windows()
        ]


def test_a_full_redis_still_gives_a_snapshot(client):
    rig = Rig(client)
    rig.produce(records(2, 100))
    rig.read_all()
    client.config_set("maxmemory", 1)
    assert len(rig.results.snapshot().posts()) == 200


def test_an_export_replaces_an_earlier_one_unless_that_has_steering_of_its_own(client, redis_url, tmp_path):
    def export(*options, **expected):
        return topicstorm("export", "--redis", redis_url, "--out", tmp_path, *options, **expected)

    rig = Rig(client)
    rig.produce(records(1, 100))
    rig.finish().steer(Action(kind="mute", target="storm", at=datetime.now(UTC)))
    assert "replaced" not in export().stdout
    rig.results.undo(0)
    assert "were replaced" in export().stdout
    open_results(tmp_path).steer(Action(kind="mute", target="strike", at=datetime.now(UTC)))
    assert "holds steering" in export(status=2).stderr
    export("--replace")
    assert open_results(tmp_path).steering() == rig.results.steering()
