"""Streams as they really are: idle, skewed, paused and out of order."""

import json

import polars as pl
import pytest

from tests.stream.rig import Rig, embedded
from tests.support import HOUR, START, mined, post, receipt, records
from topicstorm.engine import late
from topicstorm.store.tasks import Tasks
from topicstorm.stream import reporting

POSTS = records(4, 100)
YEAR_2099 = 75 * 365 * 86400


def test_an_idle_partition_holds_nothing_back(client):
    rig = Rig(client)
    rig.produce(POSTS, partition=0)
    rig.read_all()
    assert rig.closed() == [0, 1, 2]


def test_a_partition_that_has_gone_quiet_holds_back_only_until_it_is_idle(client, wait):
    rig = Rig(client)
    rig.produce(POSTS[:50], partition=1)
    rig.produce(POSTS[50:], partition=0)
    rig.read_all()
    assert rig.closed() == []
    wait(6)
    rig.work()
    assert rig.closed() == [0, 1, 2]


def test_windows_wait_for_a_partition_that_is_hours_behind(client, wait):
    rig = Rig(client)
    rig.produce(POSTS, stretch=1)
    rig.read(0)
    rig.read(1, 20)
    wait(600)
    rig.work()
    assert rig.closed() == []
    assert mined(rig.finish(size=30)) == mined(embedded(POSTS))


def test_a_timestamp_in_2099_closes_nothing_and_takes_its_record_s_time(client, wait):
    rig = Rig(client, partitions=1)
    rig.produce([*POSTS[:50], post("future", YEAR_2099)])
    rig.read_all()
    wait(60)
    rig.work()
    assert rig.closed() == []
    rig.produce(POSTS[50:])
    results = rig.finish()
    assert receipt(results)["late"] == 0
    [time] = results.posts().filter(id="future")["time"]
    assert abs(time / 1000 - results.summary().updated.timestamp()) < 120


def test_a_backfill_may_pause(client, wait):
    rig = Rig(client)
    rig.produce(POSTS[:150])
    rig.read_all()
    wait(900)
    rig.work()
    assert mined(rig.results) == mined(embedded(POSTS[:150]))
    assert [window.partial for window in rig.results.windows()] == [False, True]
    rig.produce(POSTS[150:])
    assert mined(rig.finish()) == mined(embedded(POSTS))


def test_a_window_that_an_export_closed_is_reopened_by_more_posts(client):
    rig, revisions = Rig(client), set()
    for first, end in [(0, 30), (30, 70), (70, 100), (100, 160), (160, 400)]:
        rig.produce(POSTS[first:end])
        results = rig.finish()
        assert mined(results) == mined(embedded(POSTS[:end]))
        assert (receipt(results)["late"], results.summary().open_windows) == (0, [])
        revisions.add(results.summary().revision)
    assert len(revisions) == 5


def test_a_reopened_window_is_open_with_all_its_posts(client):
    rig = Rig(client, partitions=1)
    rig.produce(POSTS[:150])
    rig.finish()
    rig.produce(POSTS[150:160])
    rig.read_all()
    assert rig.closed() == [0]
    assert [window.posts for window in rig.results.summary().open_windows] == [60]
    assert len(rig.results.posts()) == 160


def test_posts_of_an_empty_window_before_the_provisional_one_are_mined_before_it(client):
    rig = Rig(client, partitions=1)
    rig.produce([*POSTS[:100], *POSTS[200:300]])
    rig.finish()
    rig.produce(POSTS[100:200])
    assert mined(rig.finish()) == mined(embedded(POSTS[:300]))


def test_a_provisional_window_takes_posts_until_a_later_one_is_mined(client):
    rig = Rig(client, partitions=1)
    rig.produce(POSTS[:60])
    rig.finish()
    rig.produce(POSTS[100:180])
    rig.read_all()
    rig.produce(POSTS[60:100])
    results = rig.finish()
    assert (receipt(results)["late"], mined(results)) == (0, mined(embedded(POSTS[:180])))


def test_a_window_waits_for_its_lateness(client):
    """Three posts in ten come ten minutes late."""
    posts = records(4, 600)
    delayed = [posts[index] for index in sorted(range(2400), key=lambda i: i + 100 * (i % 10 < 3))]
    found = {}
    for name, lateness in {"usual": None, "patient": 600}.items():
        rig = Rig(client, name, partitions=1, lateness_seconds=lateness)
        rig.produce(delayed)
        found[name] = results = rig.finish(size=20)
        assert [window.posts for window in results.windows()] == [600] * 4
        assert results.posts().select((pl.col("time") // 3_600_000 * HOUR == pl.col("window")).all()).item()
    assert receipt(found["usual"])["late"] > 30
    assert (receipt(found["patient"])["late"], mined(found["patient"])) == (0, mined(embedded(posts)))


def tagged(lines, tag):
    return [json.dumps(json.loads(line) | {"tag": tag}).encode() for line in lines]


@pytest.mark.parametrize("settings", [{"tag": "ours"}, {"end": START + 9 * HOUR}])
def test_posts_that_a_task_skips_close_none_of_its_windows(client, settings):
    rig, theirs = Rig(client, partitions=1, **settings), records(4, 100, start=START + 9000 * HOUR, seed=1)
    for first in range(0, 400, 40):
        rig.produce(
            [*tagged(POSTS[first : first + 40], "ours"), *tagged(theirs[first : first + 40], "theirs")]
        )
    results = rig.finish(size=40)
    assert (receipt(results)["late"], mined(results)) == (0, mined(embedded(POSTS)))


def test_a_task_s_windows_close_on_a_topic_that_other_tags_keep_busy(client, wait):
    rig = Rig(client, tag="ours")
    rig.produce(tagged(POSTS[:150], "ours"), partition=0)
    for turn in range(4):
        rig.read(0), rig.read(1)
        rig.produce([post(f"{turn}.{index}", 0, tag="theirs") for index in range(2)], stretch=1)
        rig.work()
        wait(6)
    assert rig.closed() == [0, 1]


def test_a_task_over_old_posts_reports_its_last_window_without_waiting_for_more(client, wait):
    rig = Rig(client, partitions=4, window_seconds=86400)
    rig.produce(POSTS)
    rig.read_all()
    wait(11)
    rig.work()
    assert [(window.posts, window.partial) for window in rig.results.windows()] == [(400, True)]


def test_a_sparse_stream_s_windows_all_close_once_it_is_read(client, wait):
    rig = Rig(client)
    rig.produce([post(str(index), 900 * index) for index in range(40)])
    rig.read_all()
    wait(11)
    rig.work()
    assert rig.closed() == list(range(10))


def test_two_absurd_times_before_a_pause_close_nothing(client, wait):
    rig = Rig(client, partitions=1)
    rig.produce([*POSTS[:50], post("a", 9000 * HOUR), post("b", 9000 * HOUR)])
    rig.read_all()
    wait(60)
    rig.work()
    assert rig.closed() == []


def test_an_outage_closes_the_last_window_and_is_no_death(client, wait):
    rig = Rig(client)
    resumed = records(1, 100, start=START + 9 * HOUR, seed=1)
    rig.produce(POSTS[:150])
    rig.read_all()
    wait(2 * HOUR)
    rig.work()
    assert [window.partial for window in rig.results.windows()] == [False, True]
    rig.produce(resumed)
    assert rig.closed() == [0, 1]
    after = rig.finish().windows()[-1]
    assert after.events == embedded([*POSTS[:150], *resumed]).windows()[-1].events
    assert "continuation" in {event.kind for event in after.events}


@pytest.mark.parametrize("is_reported", [True, False])
def test_late_posts_take_their_own_window_s_topics_and_add_to_its_volumes(client, is_reported):
    rig = Rig(client, partitions=1)
    rig.produce(POSTS[:250])
    rig.read(0)
    rig.work() if is_reported else rig.closer.step()
    rig.produce(
        [json.dumps(json.loads(line) | {"id": f"again {line[8:14]}"}).encode() for line in POSTS[:200]]
    )
    results, expected = rig.finish(), embedded(POSTS[:250])
    assert receipt(results) == {"used": 450, "duplicate": 0, "skipped": 0, "rejected": 0, "late": 200}
    for window, timely in zip(results.windows()[:2], expected.windows(), strict=False):
        assert (window.posts, window.assigned) == (200, 2 * timely.assigned)
        assert window.events == timely.events
        assert [(t.topic, t.words, t.posts) for t in window.topics] == [
            (t.topic, t.words, 2 * t.posts) for t in timely.topics
        ]
        answers = results.posts(window.start).select("time", "topic").rows()
        assert answers[::2] == answers[1::2] == expected.posts(window.start).select("time", "topic").rows()


def test_a_trickle_of_late_posts_is_stored_in_rounds(client, monkeypatch):
    monkeypatch.setattr(reporting, "LATE_SECONDS", 3600)
    rig = Rig(client, partitions=1)
    rig.produce(POSTS[:150])
    rig.read_all()
    for index in range(3):
        rig.produce([post(f"late {index}", 5)])
        rig.read_all()
    assert (rig.results.windows()[0].posts, len(rig.results.posts())) == (101, 153)
    rig.restart()
    rig.work()
    assert (rig.results.windows()[0].posts, len(rig.results.posts())) == (103, 153)


def test_a_late_post_whose_window_s_model_has_gone_is_counted_there_with_no_topic(client, monkeypatch):
    monkeypatch.setattr(late, "KEPT_MODELS", 2)
    rig = Rig(client, partitions=1)
    rig.produce(POSTS)
    before = rig.finish().windows()[0]
    rig.produce([post("late", 5, before.topics[0].examples[0].text)])
    results = rig.finish()
    assert client.hlen(rig.ledger.keys.models) == 2
    assert (results.windows()[0].posts, results.windows()[0].topics) == (101, before.topics)
    assert results.posts(START).filter(id="late")["topic"].to_list() == [None]


def test_an_old_file_after_a_newer_one_is_classified_kept_and_counted_late(client):
    rig = Rig(client)
    rig.produce(POSTS)
    before = mined(rig.finish())[0]
    rig.produce(records(2, 100, start=START - 48 * HOUR, seed=1))
    results = rig.finish()
    assert receipt(results)["late"] == 200
    assert mined(results)[0] == before
    late = results.posts().filter(pl.col("window") < START)
    assert (len(late), late["topic"].count()) == (200, 0)
    assert late["class"].count() > 150


def test_a_task_takes_its_tag_between_its_start_and_end_and_then_completes(client, wait):
    rig = Rig(client, partitions=1, tag="a", start=START + HOUR, end=START + 2 * HOUR)
    assert rig.results.summary().state == "not started"
    rig.produce([post(str(index), index * 60, tag="ab"[index % 2]) for index in range(180)])
    rig.read(0, 100)
    rig.work()
    assert rig.results.summary().state == "running"
    rig.read_all()
    wait(11)
    rig.work()
    assert receipt(rig.results) == {"used": 30, "duplicate": 0, "skipped": 150, "rejected": 0, "late": 0}
    assert (rig.results.summary().state, rig.closed()) == ("completed", [1])


def test_a_stopped_task_mines_what_it_has_and_takes_no_more(client):
    rig = Rig(client, partitions=1)
    rig.produce(POSTS)
    rig.read(0, 150)
    Tasks(client).stop("default")
    assert not rig.read(0)
    rig.work()
    assert rig.results.summary().state == "stopped"
    assert mined(rig.results) == mined(embedded(POSTS[:150]))


def test_windows_that_are_closed_by_force_give_a_watermark(client):
    rig = Rig(client, partitions=1)
    rig.produce(records(1, 50))
    rig.read(0)
    assert rig.finish().summary().watermark.timestamp() == START + HOUR


def test_days_in_a_zone_are_the_same_in_both_runners_through_daylight_saving(client):
    saturday = 89 * 86400 - HOUR  # Midnight in Paris, the day before its clocks go forward.
    posts = [
        post(str(number), saturday + number * 600, json.loads(record)["text"])
        for number, record in enumerate(POSTS)
    ]
    rig = Rig(client, window_seconds=86400, window_zone="Europe/Paris")
    rig.produce(posts)
    results = rig.finish(size=30)
    assert [window.posts for window in results.windows()] == [24 * 6, 23 * 6, 400 - 47 * 6]
    assert mined(results) == mined(embedded(posts, window="1d", window_zone="Europe/Paris"))
