"""`export --follow`: a folder that keeps all of a task, whatever Redis lets go."""

import signal
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from tests.cluster.fixtures import eventually
from tests.local.support import assert_files_agree
from tests.stream.rig import Rig
from tests.support import COMMAND, HOUR, mined, post, receipt, records, topicstorm
from topicstorm import open_results
from topicstorm.core.errors import UsageError
from topicstorm.engine.steering import Action
from topicstorm.sources.kafka import encode_deletions
from topicstorm.store import holds, retention
from topicstorm.store.folder_writer import FolderWriter
from topicstorm.store.tasks import Tasks
from topicstorm.stream.archive import Archive

POSTS = records(6, 150)
TIGHT = {"partitions": 1, "keep_posts_mb": 0.01, "keep_windows": 2}  # Less than one window's posts.


@contextmanager
def archiving(rig, folder):
    with FolderWriter(folder, archive=True) as writer:
        archive = Archive(rig.ledger, writer)
        archive.copy()
        yield archive


def feed(lines, *rigs):
    for rig in rigs:
        rig.produce(lines)
        rig.finish()
        rig.reporter.upkeep.expire(rig.ledger.view())


def late(number, hour):
    return [post(f"late{number}", hour * HOUR + number), post(f"ancient{number}", -99 * HOUR)]


def test_it_equals_a_task_that_drops_nothing_through_late_posts_pauses_and_stops(client, tmp_path):
    rig, roomy = Rig(client, **TIGHT), Rig(client, "roomy", partitions=1)
    with archiving(rig, tmp_path) as archive:
        for part in (POSTS[:200], [*POSTS[200:380], b"{not json"], late(1, 1)):
            feed(part, rig, roomy)
            archive.copy()
            assert mined(open_results(tmp_path)) == mined(roomy.results)
        rig.produce(POSTS[380:400])
        rig.read_all()
        archive.copy(last=True)
        assert_files_agree(tmp_path)
    feed(POSTS[380:400], roomy)
    feed(late(2, 1) + POSTS[400:800] + late(3, 4), rig, roomy)  # While it is stopped.
    for part in (POSTS[800:], late(4, 4), [b"{nor this"]):
        with archiving(rig, tmp_path) as archive:
            feed(part, rig, roomy)
            archive.copy()
    results = open_results(tmp_path)
    assert_files_agree(tmp_path)
    assert mined(results) == mined(roomy.results)
    assert receipt(results) == receipt(roomy.results)
    assert [rejection.record for rejection in results.rejections()] == ["{not json", "{nor this"]
    assert (results.summary().dropped_posts, results.summary().notes) == (0, [])
    feed([], rig)
    assert rig.results.summary().dropped_windows == 4


@pytest.mark.parametrize("limit", ["time", "size"])
def test_an_abandoned_archive_cannot_fill_redis_and_says_what_it_missed(limit, client, tmp_path, monkeypatch):
    if limit == "time":
        monkeypatch.setattr(holds, "HOLD_SECONDS", 0)
    else:
        monkeypatch.setattr(retention, "HELD_WINDOWS", 0)
    rig = Rig(client, partitions=1, keep_windows=2)
    feed(POSTS[:300], rig)
    with archiving(rig, tmp_path):
        pass
    feed(POSTS[300:], rig)
    assert rig.closed() == [4, 5]
    with archiving(rig, tmp_path):
        summary = open_results(tmp_path).summary()
    assert (summary.dropped_posts, summary.dropped_windows) == (450, 3)
    assert "450 of the 900 posts are missing, and 3 whole windows" in summary.notes[0]


def test_a_post_that_is_deleted_while_it_is_stopped_is_erased_from_it(client, tmp_path):
    rig = Rig(client, **TIGHT)
    with archiving(rig, tmp_path) as archive:
        feed([post("regret", 5, "Zebrafinch"), *POSTS[:450]], rig)
        archive.copy()
    assert b"Zebrafinch" in (tmp_path / "posts.jsonl").read_bytes()
    feed(encode_deletions(["regret"]), rig)
    feed(POSTS[450:], rig)
    list(rig.reporter.upkeep.sweep(rig.ledger.view()))
    with archiving(rig, tmp_path):
        pass
    assert not [path for path in tmp_path.iterdir() if b"Zebrafinch" in path.read_bytes()]
    list(rig.reporter.upkeep.sweep(rig.ledger.view()))
    assert not rig.results.deleted()


def test_late_posts_count_once_when_redis_loses_writes_that_it_had_copied(client, tmp_path):
    rig = Rig(client, partitions=1)
    feed(POSTS[:450], rig)
    with archiving(rig, tmp_path) as archive:
        earlier = {key: client.dump(key) for key in client.scan_iter()}
        for number in (1, 2):
            feed(late(number, 0), rig)
            archive.copy()
    client.flushall()
    for key, value in earlier.items():
        client.restore(key, 0, value)
    rig.restart()
    with archiving(rig, tmp_path) as archive:
        feed(late(3, 0), rig)  # All three now come as one batch, under a number that was used before.
        archive.copy()
    assert mined(open_results(tmp_path)) == mined(rig.results)


def test_it_takes_the_task_s_steering_and_keeps_its_own(client, tmp_path):
    own, theirs = (Action(kind="mute", target=word, at=datetime.now(UTC)) for word in ("rain", "sun"))
    rig = Rig(client)
    with archiving(rig, tmp_path) as archive:
        open_results(tmp_path).steer(own)
        rig.results.steer(theirs)
        archive.copy()
    assert open_results(tmp_path).steering() == [theirs, own]


def test_nothing_else_is_written_into_it(client, tmp_path):
    with archiving(Rig(client), tmp_path):
        pass
    for options in ({}, {"resume": True}, {"live": True}):
        with pytest.raises(UsageError, match=r"archive.*export --follow"):
            FolderWriter(tmp_path, **options)
    with pytest.raises(UsageError, match="archive of another task"), archiving(Rig(client, "b"), tmp_path):
        pass


def test_the_command_outlasts_a_break_resumes_after_a_kill_and_ends_with_its_task(
    client, redis_url, tmp_path
):
    rig, out = Rig(client, **TIGHT), tmp_path / "out"
    command = ["export", "--follow", "--out", out, "--redis", redis_url]
    for first, number, status in ((0, signal.SIGKILL, -signal.SIGKILL), (300, signal.SIGTERM, 0)):
        with subprocess.Popen([COMMAND, *command], stderr=subprocess.PIPE, text=True) as follower:
            try:
                assert ("Resuming" if first else "Keeping") in follower.stderr.readline()
                client.client_kill_filter(_type="normal", skipme=True)
                feed(POSTS[first : first + 300], rig)
                eventually(lambda: open_results(out).summary().used == first + 300)  # noqa: B023
            finally:
                follower.send_signal(number)
        assert follower.returncode == status
    feed(POSTS[600:], rig)
    Tasks(client).stop("default")
    rig.work()
    assert "The archive is in" in topicstorm(*command, timeout=120).stdout
    assert_files_agree(out)
    assert (len(open_results(out).posts()), (out / "report.html").exists()) == (900, True)
    assert "--follow takes no" in topicstorm(*command, "--csv", status=2).stderr
