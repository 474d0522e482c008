"""Streams as they really are: idle, skewed, paused and out of order."""

import polars as pl

from tests.stream.rig import Rig, embedded
from tests.support import HOUR, START, mined, post, receipt, records
from topicstorm.store.tasks import Tasks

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
    assert rig.closed() == [0]
    rig.produce(POSTS[150:])
    assert mined(rig.finish()) == mined(embedded(POSTS))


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


def test_a_late_post_stays_in_its_own_window(client):
    rig = Rig(client, partitions=1)
    rig.produce(POSTS[:250])
    rig.read_all()
    assert rig.closed() == [0, 1]
    rig.produce([post("older", 10), post("just late", HOUR + 10), post("just late", HOUR + 20)])
    results = rig.finish()
    assert receipt(results) == {"used": 252, "duplicate": 1, "skipped": 0, "rejected": 0, "late": 2}
    posts = results.posts()
    assert posts.filter(id="older")["window"].to_list() == [START]
    assert posts.filter(id="just late")["window"].to_list() == [START + HOUR]
    assert results.windows()[2].posts == 50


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


def test_a_task_takes_its_tag_between_its_start_and_end_and_then_completes(client):
    rig = Rig(client, partitions=1, tag="a", start=START + HOUR, end=START + 2 * HOUR)
    assert rig.results.summary().state == "not started"
    rig.produce([post(str(index), index * 60, tag="ab"[index % 2]) for index in range(180)])
    rig.read(0, 100)
    rig.work()
    assert rig.results.summary().state == "running"
    rig.read_all()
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
