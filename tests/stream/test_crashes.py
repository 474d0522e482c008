"""Each post counts once, and the same posts give the same topics, wherever a process dies."""

from contextlib import suppress
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from redis import Redis
from redis.client import Pipeline

from tests.stream.rig import Rig, embedded
from tests.support import START, mined, receipt, records
from topicstorm.stream import learning, turns
from topicstorm.stream.closing import close_ended_windows
from topicstorm.stream.ledger import Overtaken

POSTS = records(3, 120)
STREAM = [*POSTS[:200], b"not json", *POSTS[150:180], *POSTS[200:]]
RECEIPT = {"used": 360, "duplicate": 30, "skipped": 0, "rejected": 1, "late": 0}


class Crash(BaseException):
    pass


@pytest.fixture(scope="module")
def expected():
    return embedded(POSTS)


@pytest.fixture(autouse=True)
def frequent_snapshots(monkeypatch):
    monkeypatch.setattr(learning, "SNAPSHOT_ENTRIES", 3)


def assert_undisturbed(results, expected):
    assert receipt(results) == RECEIPT
    assert mined(results) == mined(expected)
    figures = results.summary().classes
    assert figures.labelled == expected.summary().classes.labelled
    assert sum(figures.volumes.values()) + figures.unclassified == len(POSTS)


def crash_everywhere(client, monkeypatch, parts, check):
    """Finish each part in turn, crashing once, at each point in turn. Returns how many there were."""
    execute, points, crash_at = Pipeline.execute, count(), None

    def execute_or_crash(pipe, *arguments, **options):
        writes = pipe.explicit_transaction
        if writes and next(points) == crash_at:
            pipe.reset()
            raise Crash
        replies = execute(pipe, *arguments, **options)
        if writes and next(points) == crash_at:
            raise Crash
        return replies

    monkeypatch.setattr(Pipeline, "execute", execute_or_crash)
    for crash_at in count():  # noqa: B007
        client.flushall()
        rig, points, crashed = Rig(client), count(), False
        for part in parts:
            rig.produce(part, stretch=70)
            try:
                rig.finish(size=70)
            except Crash:
                rig.restart()
                rig.finish(size=90)
                crashed = True
        check(rig.results)
        if not crashed:
            break  # There was no such point: all of them have been tried.
    return crash_at


def test_a_crash_before_or_after_any_transaction_changes_nothing(client, expected, monkeypatch):
    """The window in which the stream pauses is provisional, then reopened, then provisional, then final."""
    parts = [STREAM[:170], STREAM[170:271], STREAM[271:]]
    assert (
        crash_everywhere(client, monkeypatch, parts, lambda found: assert_undisturbed(found, expected)) > 30
    )


def test_a_crash_at_any_transaction_counts_each_late_post_once(client, monkeypatch):
    def check(results):
        assert receipt(results)["late"] == 20
        assert [window.posts for window in results.windows()] == [120, 10]
        assert results.windows()[0].assigned == results.posts(START)["topic"].count()
        assert len(results.posts()) == 130

    assert crash_everywhere(client, monkeypatch, [POSTS[20:130], POSTS[:20]], check) > 10


@pytest.mark.parametrize(("seconds", "writes"), [(0, 40), (1e9, 4)])
def test_small_windows_give_the_same_topics_however_many_share_a_turn(client, monkeypatch, seconds, writes):
    monkeypatch.setattr(turns, "TURN_SECONDS", seconds)
    rig, posts = Rig(client, partitions=1), records(40, 12)
    rig.produce(posts)
    assert mined(rig.finish()) == mined(embedded(posts))
    assert int(client.hget(rig.ledger.keys.mining, "version")) == writes


STEPS = st.tuples(
    st.sampled_from(["read", "prepare", "replay", "step", "restart", "export"]), st.integers(1, 120)
)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEPS, min_size=15, max_size=60), st.integers(20, 90), st.integers(1, 4))
def test_any_order_of_steps_replays_and_restarts_changes_nothing(
    client, expected, steps, stretch, partitions
):
    client.flushall()
    rig, prepared = Rig(client, partitions=partitions), []
    rig.produce([*POSTS[:200], b"not json", *POSTS[200:]], stretch)
    for kind, number in steps:
        if kind == "read":
            rig.read(number % partitions, number)
        elif kind == "prepare":
            prepared += filter(None, [rig.batch(number % partitions, number)])
        elif kind == "replay" and prepared:
            rig.committers[number % 2].commit(prepared[number % len(prepared)])
        elif kind == "step":
            rig.closer.step()
            with suppress(Overtaken):
                rig.window_steps[number % len(rig.window_steps)]()
        elif kind == "export" and (pending := rig.ledger.pending()):
            if len(pending) == 1 and max(pending) == START:  # No window can be closed for good too soon.
                close_ended_windows(rig.ledger, START)
        elif kind == "restart":
            rig.restart()
    rig.produce(POSTS[150:180])
    assert_undisturbed(rig.finish(), expected)


def test_two_processes_that_commit_one_post_at_once_count_it_once(client, monkeypatch):
    rig = Rig(client)
    rig.log[0] += POSTS[:50]
    rig.log[1] += POSTS[30:80]
    commit = rig.ledger.commit

    def let_the_other_in_first(*arguments):
        monkeypatch.setattr(rig.ledger, "commit", commit)
        assert rig.read(1)
        commit(*arguments)

    monkeypatch.setattr(rig.ledger, "commit", let_the_other_in_first)
    assert rig.read(0)
    results = rig.finish()
    assert receipt(results) == RECEIPT | {"used": 80, "duplicate": 20, "rejected": 0}
    assert results.summary().classes.labelled == embedded(POSTS[:80]).summary().classes.labelled


def test_a_post_that_comes_at_any_moment_of_a_provisional_report_is_in_the_next(client, monkeypatch):
    expected, execute = mined(embedded(POSTS[:60])), client.execute_command

    def let_a_post_in(*arguments, **options):
        if next(moments) == moment:
            rig.produce(POSTS[50:55])
            assert other.read(0)
        return execute(*arguments, **options)

    for moment in count():
        client.flushall()
        rig, moments = Rig(client, partitions=1), count()
        other = Rig(Redis(connection_pool=client.connection_pool), partitions=1)
        other.log = rig.log
        rig.produce(POSTS[:50])
        rig.read(0)
        close_ended_windows(rig.ledger, START)
        with monkeypatch.context() as patch:
            patch.setattr(client, "execute_command", let_a_post_in)
            rig.work()
        if next(moments) <= moment:
            break
        rig.produce(POSTS[55:60])
        assert mined(rig.finish()) == expected
    assert moment > 20


def test_without_info_a_broken_connection_voids_what_was_remembered(client, expected):
    client.execute_command("ACL SETUSER default -info")
    rig = Rig(client)
    rig.produce(STREAM)
    era = rig.ledger.view().era
    assert rig.read(0, 50) and rig.ledger.view().era == era
    client.connection_pool.disconnect()
    assert rig.ledger.view().era != era
    assert_undisturbed(rig.finish(), expected)


def test_a_full_redis_refuses_a_batch_whole_and_takes_it_once_there_is_room(client, expected):
    rig = Rig(client)
    rig.produce(STREAM)
    rig.read(0, 50)
    client.config_set("maxmemory", 1)
    with pytest.raises(Exception, match="maxmemory"):
        rig.read(0, 50)
    assert rig.results.summary().read == 50
    client.config_set("maxmemory", 0)
    assert_undisturbed(rig.finish(), expected)
